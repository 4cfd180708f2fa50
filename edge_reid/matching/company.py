"""Whether a candidate has rivals of its own kind. Without them, what its whole species shares looks like its own."""

from collections.abc import Callable

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.calibration import Kinship
from edge_reid.matching.looks import Look
from edge_reid.matching.metric import dots

FEWEST_IN_COMPANY = 4
"""Among fewer individuals, nothing shows what is common."""
# A cosine. One in five of a gallery's own kind falls this far short, and nearly every zebra among tigers.
_SHORTFALL = 0.025


def may_be_alone(look: Look, candidate: int, kinship: Kinship, vector_of: Callable[[int], Floats]) -> bool:
    """`candidate` is a row of the look's scores. `vector_of` gives a row of the index as the model embedded it."""
    # A model scatters the species that it knows so widely that an animal of another one hides among them.
    if kinship.is_of_a_known_species or len(look.scores.labels) < FEWEST_IN_COMPANY:
        return True
    own = np.array([vector_of(row) for row in look.rows[look.labels == look.scores.labels[candidate]]])
    return bool(np.median(dots(own, kinship.sample)) < kinship.between_any_two - _SHORTFALL)
