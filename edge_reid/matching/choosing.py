"""Choosing the few crops of a group that are worth enrolling."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.metric import dots
from edge_reid.matching.quality import CONTRAST, SHARPNESS

MOST_CHOSEN = 6
# A crop with this cosine to one that is enrolled adds nothing. On the training splits, such pairs are video frames.
_SAME_VIEW = 0.97
# Against the group's usual crop: the logarithms of the least contrast, and of the least and most fine detail.
_LEAST_CONTRAST, _LEAST_SHARPNESS, _MOST_NOISE = -0.7, -0.4, 0.5


def choose_to_enrol(crops: Sequence[Appearance], enrolled: Floats) -> list[int]:
    """The places of one or more good crops that together are near to all the others, the most typical first.

    That prefers a view that several crops share to an odd one, which may be another animal that nobody noticed.
    `enrolled` has the vectors of the individual's photos so far.
    """
    vectors = np.array([crop.vector for crop in crops])
    similarity = dots(vectors, vectors)
    covered = dots(vectors, enrolled).max(1, initial=-1)
    is_open = _is_good(crops)
    chosen: list[int] = []
    while is_open.any() and len(chosen) < MOST_CHOSEN:
        gain = np.maximum(similarity - covered, 0).sum(1)
        chosen.append(int(np.where(is_open, gain, -1).argmax()))
        covered = np.maximum(covered, similarity[chosen[-1]])
        is_open &= covered < _SAME_VIEW
    return chosen


def _is_good(crops: Sequence[Appearance]) -> NDArray[np.bool_]:
    """The crop of middling sharpness always is."""
    quality = np.array([crop.markings.quality for crop in crops])
    contrast, sharpness = (quality - np.median(quality, 0)).T[[CONTRAST, SHARPNESS]]
    is_good = (contrast >= _LEAST_CONTRAST) & (sharpness >= _LEAST_SHARPNESS) & (sharpness <= _MOST_NOISE)
    is_good[np.argsort(sharpness)[len(crops) // 2]] = True
    return np.asarray(is_good)
