"""Finding a query's points in other photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.markings import LEVELS, POINTS, Markings
from edge_reid.matching.poses import Pose
from edge_reid.matching.spots import SIDE_PX

# The constants were compared on the training splits of dogs, tigers and cattle.
_ON_ANIMAL = 0.5
_MOST_POINTS = 144
_NEIGHBOURS = 10
# Nearer points see the same pixels, so they would agree by themselves.
_OVERLAP_PX, _ELSEWHERE_PX = 6, 16
# Two points moved together if their moves differ by no more than this, which allows a coat to turn and stretch.
_SLACK_PX, _SLACK_FOR_EACH_PX = 3.0, 0.25
_CORE_RADIUS_PX = 48
# On the training splits of tigers and cattle, 98 in 100 of the points that agree have moved by less than this.
_FURTHEST_MOVE_PX, _AS_A_PATCH = 64, 0.15
_NO_NEIGHBOUR = 4 * SIDE_PX**2  # further than any two points are, squared


class Correspondences(NamedTuple):
    """Each array is (photos, the query's points)."""

    partner: Indices
    """The photo's most similar point."""
    similarity: Floats
    agreement: Floats
    """The share of the point's neighbours that moved the same way, or 0 if its partner prefers another point."""


def _moves(photos: Sequence[Markings], poses: Sequence[Pose], partner: Indices) -> Floats:
    """From each of the query's points to its partner: (x and y, the query's points, photos)."""
    landed = np.array([photo.points for photo in photos])[np.arange(len(photos))[:, None], partner]
    return np.asarray(np.subtract(landed.T, np.array([pose.places for pose in poses]).T, order="C"))


class QueryPoints:
    """The points of one crop that lie on the animal."""

    def __init__(self, markings: Markings, on_animal: Floats) -> None:
        """`on_animal` is what `foreground.on_animal` gives for the crop."""
        chosen = np.flatnonzero(on_animal > _ON_ANIMAL)[:_MOST_POINTS]
        self.count = len(chosen)
        # With none, one that matches nothing keeps every array in shape.
        self.points = markings.points[chosen] if self.count else np.zeros((1, 2), np.uint8)
        descriptors = markings.descriptors[chosen] if self.count else np.zeros_like(markings.descriptors[:1])
        self.as_seen = Pose(self.points.astype(np.float32), descriptors)
        x, y = self.points.T.astype(np.int32, order="C")
        self.in_core: NDArray[np.bool_] = np.hypot(x - SIDE_PX / 2, y - SIDE_PX / 2) < _CORE_RADIUS_PX
        """Whether each is near the middle, where no ground, banner or fence can be."""

        squared_gaps = np.square(x[:, None] - x) + np.square(y[:, None] - y)
        among_own = np.asarray(numkong.dots_packed(descriptors, numkong.dots_pack(descriptors, dtype="int8")))
        self.repetition: Floats = (among_own * (squared_gaps > _ELSEWHERE_PX**2)).max(1).astype(np.float32) / LEVELS**2
        """How like each point is to one elsewhere on the same crop: what any coat of this kind would offer it."""

        # Each point's number rides in the low byte of its gap, because sorting values is ten times as fast as ranking.
        squared_gaps[squared_gaps <= _OVERLAP_PX**2] = _NO_NEIGHBOUR
        keys = squared_gaps * 256 + np.arange(len(self.points), dtype=np.int32)
        nearest_squared, neighbours = np.divmod(np.sort(keys, 1)[:, :_NEIGHBOURS].T, 256)
        self._neighbours = neighbours.astype(np.intp)
        slack_px = _SLACK_PX + _SLACK_FOR_EACH_PX * np.sqrt(nearest_squared, dtype=np.float32)
        self._squared_slack = np.where(nearest_squared < _NO_NEIGHBOUR, slack_px**2, -1)[..., None]

    def find_on_same_animal(self, photos: Sequence[Markings], poses: Sequence[Pose] = ()) -> Correspondences:
        """As `find_in`, but a patch that lies in quite another part of a photo's box counts for nothing.

        In a herd, that is a neighbour in the corner of one of the crops. `poses` may give the query's for each photo.
        """
        found, moves = self._find(photos, poses or [self.as_seen] * len(photos))
        is_neighbour = (np.square(moves).sum(0).T > _FURTHEST_MOVE_PX**2) & (found.agreement > _AS_A_PATCH)
        similarity = np.where(is_neighbour, np.minimum(found.similarity, self.repetition), found.similarity)
        return Correspondences(found.partner, similarity, found.agreement * ~is_neighbour)

    def find_in(self, photos: Sequence[Markings]) -> Correspondences:
        return self._find(photos, [self.as_seen] * len(photos))[0]

    def _find(self, photos: Sequence[Markings], poses: Sequence[Pose]) -> tuple[Correspondences, Floats]:
        shape = len(photos), len(self.points)
        partner, best = np.empty(shape, np.intp), np.empty(shape, np.int32)
        best_for_theirs = np.empty((len(photos), POINTS), np.int32)
        row_starts = np.arange(len(self.points)) * POINTS
        for row, (photo, pose) in enumerate(zip(photos, poses, strict=True)):
            products = np.asarray(numkong.dots_packed(pose.descriptors, photo.packed))
            products.argmax(1, out=partner[row])
            best[row] = products.take(row_starts + partner[row])
            np.maximum.reduce(products, 0, out=best_for_theirs[row])
        is_mutual = best >= best_for_theirs[np.arange(len(photos))[:, None], partner]
        similarity = np.divide(best, LEVELS**2, dtype=np.float32)
        moves = _moves(photos, poses, partner)
        return Correspondences(partner, similarity, self._agreement(*moves) * is_mutual), moves

    def _agreement(self, across: Floats, down: Floats) -> Floats:
        squared_difference = np.square(across[self._neighbours] - across) + np.square(down[self._neighbours] - down)
        together = (squared_difference <= self._squared_slack).sum(0, dtype=np.uint8)
        return np.asarray(together.T / np.float32(_NEIGHBOURS), np.float32)
