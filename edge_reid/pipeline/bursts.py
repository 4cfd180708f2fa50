"""Bursts: frames that one trigger of a camera took, and which animal is which across them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import combinations
from typing import TypeVar

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.calibration import Calibration
from edge_reid.matching.scores import EMBEDDING

T = TypeVar("T")
Moment = tuple[str | None, datetime | None]
"""A frame's camera, and the time on that camera's clock."""

DEFAULT_GAP_S = 5.0
MAX_FRAMES = 30
_SAME_ANIMAL_DISTANCE, _FEW_INDIVIDUALS, _SAME_WITHOUT_EVIDENCE = 0.7, 5, 0.9


def follows(last: Moment, this: Moment, gap_s: float) -> bool:
    """Whether two frames share a camera and are close in time."""
    (last_camera, last_time), (camera, time) = last, this
    if time is None or last_time is None or camera != last_camera:
        return False
    return abs((time - last_time).total_seconds()) <= gap_s


def split_bursts(frames: Iterable[T], moment: Callable[[T], Moment], gap_s: float) -> Iterator[list[T]]:
    """Group the frames that follow each other. A frame with no time stands alone."""
    burst: list[T] = []
    for frame in frames:
        _, time = this = moment(frame)
        if burst and (len(burst) == MAX_FRAMES or not follows(moment(burst[-1]), this, gap_s)):
            yield burst
            burst = []
        burst.append(frame)
        if time is None or not gap_s:
            yield burst
            burst = []
    if burst:
        yield burst


def same_animal(calibration: Calibration | None) -> float:
    """The similarity above which two frames of a burst are taken for one animal."""
    if calibration is None:
        return _SAME_WITHOUT_EVIDENCE
    strangers = calibration.strangers
    rare_stranger = strangers.centre[EMBEDDING] + 1.64 * strangers.width[EMBEDDING]  # one in twenty gets nearer
    similarity = 1 - _SAME_ANIMAL_DISTANCE * math.exp(-rare_stranger)
    return similarity if calibration.individuals >= _FEW_INDIVIDUALS else max(similarity, _SAME_WITHOUT_EVIDENCE)


def link(vectors: Floats, frames: Sequence[int], leanings: Sequence[str | None], bar: float) -> list[list[int]]:
    """Group the crops of a burst by animal, leaving a crop alone where there is any doubt.

    Two groups join only if they share no frame, if every pair across them is more alike than `bar`,
    and if their crops, each judged alone, do not lean to different individuals.
    """
    similarity = vectors @ vectors.T
    groups = {index: [index] for index in range(len(vectors))}
    for first, second in sorted(combinations(groups, 2), key=lambda pair: -similarity[pair]):
        one, other = groups[first], groups[second]
        joined = one + other
        if (
            len({frames[index] for index in joined}) == len(joined)
            and similarity[np.ix_(one, other)].min() > bar
            and len({leanings[index] for index in joined} - {None}) <= 1
        ):
            groups |= dict.fromkeys(joined, joined)
    return [sorted(group) for index, group in groups.items() if index == min(group)]
