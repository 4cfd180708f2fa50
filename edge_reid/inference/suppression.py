"""From a detector's many overlapping candidates to one box for each object."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

LEAST_VOTE = 0.05
"""A candidate under the threshold still helps to place a box, from this confidence up."""

_SAME_OBJECT_IOU = 0.45  # YOLO's usual value
# These three were set from the boxes on training tigers pasted into camera-trap frames, and on drawn pairs.
_VOTER_IOU = 0.6
_ECHO_COVERED_SHARE = 0.7
_ECHO_CONFIDENCE_SHARE = 0.75


class Candidates(NamedTuple):
    corners: NDArray[Any]
    """Left, top, right and bottom, in pixels of the detector's input."""
    confidences: NDArray[Any]
    classes: NDArray[Any]

    def take(self, rows: Any) -> "Candidates":
        return Candidates(self.corners[rows], self.confidences[rows], self.classes[rows])


def areas(corners: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((corners[..., 2:] - corners[..., :2]).clip(0).prod(-1))


def shared_areas(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    starts, ends = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return np.asarray((ends - starts).clip(0).prod(-1))


def iou(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The intersection over the union, of corners that broadcast against each other."""
    shared = shared_areas(first, second)
    return np.asarray(shared / (areas(first) + areas(second) - shared).clip(1e-9))


def to_corners(centres_and_sizes: NDArray[Any]) -> NDArray[Any]:
    centres, halves = centres_and_sizes[..., :2], centres_and_sizes[..., 2:4] / 2
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def distinct(candidates: Candidates, threshold: float, *, refine: bool) -> Candidates:
    """The best candidate of each object, most confident first.

    To `refine` is to move each box to the mean of the candidates that agree with it, which averages out most of
    INT8's noise, and to drop a doubtful box that surer ones cover: a part of one animal, or a span over two.
    """
    sure = candidates.take(candidates.confidences >= threshold)
    if not len(sure.corners):
        return sure
    starts_and_sizes = np.hstack([sure.corners[:, :2], sure.corners[:, 2:] - sure.corners[:, :2]])
    kept = cv2.dnn.NMSBoxesBatched(
        starts_and_sizes.tolist(), sure.confidences.tolist(), sure.classes.tolist(), 0, _SAME_OBJECT_IOU
    )
    best = sure.take(np.asarray(kept, int))
    if not refine:
        return best
    votes = (iou(best.corners[:, None], candidates.corners) >= _VOTER_IOU) * candidates.confidences
    corners = votes @ candidates.corners / votes.sum(1, keepdims=True).clip(1e-9)
    is_surer = _ECHO_CONFIDENCE_SHARE * best.confidences > best.confidences[:, None]
    covered = (shared_areas(corners[:, None], corners) * is_surer).sum(1)
    is_echo = covered >= _ECHO_COVERED_SHARE * areas(corners)
    return Candidates(corners, best.confidences, best.classes).take(~is_echo)
