"""Enrolled photos that show no animal, such as a detector's false alarm. The same ground would match them."""

from collections.abc import Callable

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.calibration import Kinship
from edge_reid.matching.index import Index
from edge_reid.matching.metric import dots
from edge_reid.matching.scores import nearness

# On the training splits of tigers and cattle, patches of ground reach a third of the nearness that the animals have to
# one another, and 99 in 100 of the animals reach two thirds.
_SHARE_OF_USUAL = 0.5
# Ground is under a third as near to an individual's photos as they are to each other. The limits allow for photos that
# have little in common, and for near-duplicates.
_SHARE_OF_SIBLINGS, _LIMITS = 1 / 3, (0.15, 0.45)
_SIBLINGS_ASKED = 8


def is_junk(row: int, index: Index, kinship: Kinship, vector_of: Callable[[int], Floats]) -> bool:
    """Whether a photo is unlike the rest of its individual's, or unlike every animal of the gallery.

    `vector_of` gives a photo's vector as the model gave it, by the photo's number, or zeros if it is lost.
    """
    least = _SHARE_OF_USUAL * kinship.usual
    others = np.flatnonzero(index.labels == index.labels[row])
    others = others[others != row]
    vector = vector_of(int(index.numbers[row]))
    if not vector.any():
        return False
    is_odd = kinship.nearness(vector, without_nearest=True) < least  # the nearest may be itself
    if not len(others):
        return is_odd

    by_similarity = others[np.argsort(-dots(index.vectors[row][None], index.vectors[others])[0])]
    spread_out = by_similarity[:: -(-len(others) // _SIBLINGS_ASKED)]  # the nearest is among them
    siblings = np.array([vector_of(number) for number in index.numbers[spread_out].tolist()])
    siblings = siblings[siblings.any(1)]
    if not len(siblings):
        return is_odd
    if nearness(dots(vector[None], siblings)).max() < max(least, _least_among(siblings)):
        # Of two photos that have nothing in common, the one that is more like the gallery's animals is kept.
        return len(others) > 1 or kinship.nearness(vector, True) < kinship.nearness(siblings[0], True)
    # An individual whose photos are mostly odd is only of another species.
    return is_odd and np.mean([kinship.nearness(each, without_nearest=True) < least for each in siblings]).item() < 0.5


def _least_among(siblings: Floats) -> float:
    """The nearness below which a photo does not belong with these."""
    similarity = dots(siblings, siblings)
    np.fill_diagonal(similarity, 0)
    return float(np.clip(_SHARE_OF_SIBLINGS * np.median(nearness(similarity.max(1))), *_LIMITS))
