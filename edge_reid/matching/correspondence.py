"""Finding a query's points in other photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.markings import LEVELS, SIDE_PX, Markings

# The constants were compared on the training splits of dogs, tigers and cattle.
_ON_ANIMAL = 0.4
_MOST_POINTS = 144
_NEIGHBOURS = 10
# Nearer points see the same pixels, so they would agree by themselves.
_OVERLAP_PX, _ELSEWHERE_PX = 6, 16
# Two points moved together if their moves differ by no more than this, which allows a coat to turn and stretch.
_SLACK_PX, _SLACK_FOR_EACH_PX = 3.0, 0.25
_CORE_RADIUS_PX = 48


class Correspondences(NamedTuple):
    """Each array is (photos, the query's points)."""

    partner: Indices
    """The photo's most similar point."""
    similarity: Floats
    agreement: Floats
    """The share of the point's neighbours that moved the same way, or 0 if its partner prefers another point."""


class QueryPoints:
    """The points of one crop that lie on the animal."""

    def __init__(self, markings: Markings, on_animal: Floats) -> None:
        """`on_animal` is what `foreground.on_animal` gives for the crop."""
        chosen = np.flatnonzero(on_animal > _ON_ANIMAL)[:_MOST_POINTS]
        self.count = len(chosen)
        # With none, one that matches nothing keeps every array in shape.
        self.points = markings.points[chosen] if self.count else np.zeros((1, 2), np.uint8)
        self._descriptors = markings.descriptors[chosen] if self.count else np.zeros_like(markings.descriptors[:1])
        self._places = _as_complex(self.points)
        self.in_core: NDArray[np.bool_] = abs(self._places - complex(SIDE_PX, SIDE_PX) / 2) < _CORE_RADIUS_PX
        """Whether each is near the middle, where no ground, banner or fence can be."""

        gaps_px = abs(self._places[:, None] - self._places)
        packed = numkong.dots_pack(self._descriptors, dtype="int8")
        among_own = np.asarray(numkong.dots_packed(self._descriptors, packed))
        self.repetition: Floats = (among_own * (gaps_px > _ELSEWHERE_PX)).max(1).astype(np.float32) / LEVELS**2
        """How like each point is to one elsewhere on the same crop: what any coat of this kind would offer it."""

        gaps_px[gaps_px <= _OVERLAP_PX] = np.inf
        neighbours = min(_NEIGHBOURS, len(self.points))
        self._neighbours = np.argpartition(gaps_px, neighbours - 1, axis=1)[:, :neighbours].T
        nearest_px = np.take_along_axis(gaps_px.T, self._neighbours, 0)
        slack_px = _SLACK_PX + _SLACK_FOR_EACH_PX * nearest_px
        self._squared_slack = np.where(np.isfinite(nearest_px), slack_px**2, -1)[..., None]

    def find_in(self, photos: Sequence[Markings]) -> Correspondences:
        shape = len(photos), len(self.points)
        partner = np.empty(shape, np.intp)
        best, partners_best = np.empty((2, *shape), np.int32)
        for row, photo in enumerate(photos):
            products = np.asarray(numkong.dots_packed(self._descriptors, photo.packed))
            products.argmax(1, out=partner[row])
            best[row] = products[np.arange(shape[1]), partner[row]]
            partners_best[row] = products.max(0)[partner[row]]
        places = _as_complex(np.array([photo.points for photo in photos]))
        moves = np.take_along_axis(places, partner, 1) - self._places
        agreement = self._agreement(moves) * (best >= partners_best)
        return Correspondences(partner, best.astype(np.float32) / LEVELS**2, agreement)

    def _agreement(self, moves: NDArray[np.complex64]) -> Floats:
        across, down = np.ascontiguousarray(moves.real.T), np.ascontiguousarray(moves.imag.T)
        squared_difference = np.square(across[self._neighbours] - across) + np.square(down[self._neighbours] - down)
        together = (squared_difference <= self._squared_slack).sum(0, dtype=np.uint8)
        return np.asarray(together.T / np.float32(_NEIGHBOURS), np.float32)


def _as_complex(points: NDArray[np.uint8]) -> NDArray[np.complex64]:
    """x + iy, so that `abs` of a difference is a distance."""
    return points.astype(np.float32).view(np.complex64)[..., 0]
