"""Trying a crop's strongest spots on many photos, to find the few that are worth a full look."""

from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.matching.markings import STRONGEST, Markings
from edge_reid.matching.poses import TURNS, Pose, turned_descriptors

# This many find the right photos as well as all of them do, in a fifth of the time.
_SPOTS = 32
# Only an animal that is seen from above turns, and then it shows the same spots in every photo.
_SPOTS_AT_EACH_TURN = 20


def promise(pose: Pose, photos: Sequence[Markings]) -> Floats:
    """How much better each photo suits the spots than the others do."""
    return _promise(pose.descriptors[None, :_SPOTS], photos)[:, 0]


def promise_at_each_turn(pose: Pose, photos: Sequence[Markings]) -> Floats:
    """(photos, `TURNS`)."""
    return _promise(turned_descriptors(pose.descriptors[:_SPOTS_AT_EACH_TURN], TURNS), photos)


def _promise(descriptors: NDArray[np.int8], photos: Sequence[Markings]) -> Floats:
    """`descriptors` is (poses, spots, dimensions), and the result (photos, poses)."""
    poses, spots, _ = descriptors.shape
    rows = descriptors.reshape(poses * spots, -1)
    best, starts = np.empty((len(photos), len(rows)), np.int32), np.arange(len(rows)) * STRONGEST
    for photo, of_photo in zip(photos, best, strict=True):
        products = np.asarray(numkong.dots_packed(rows, photo.strongest_packed))
        np.maximum.reduceat(products.ravel(), starts, out=of_photo)  # quicker than `max` on short rows
    offered = best.astype(np.float32).reshape(len(photos), poses, spots)
    return np.asarray(np.square(np.maximum(offered - offered.mean((0, 1)), 0)).sum(2), np.float32)
