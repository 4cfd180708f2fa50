"""All that the matcher knows of one crop."""

from dataclasses import dataclass, field

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching.markings import Markings


@dataclass(frozen=True, eq=False)
class Appearance:
    crop: Pixels = field(repr=False)
    """Stretched to the markings' square."""
    vector: Floats = field(repr=False)
    """The embedding, as the model gave it."""
    feature_map: Floats | None = field(repr=False)
    """(rows, columns, channels) from inside the network, or None for a model file that gives none."""
    markings: Markings = field(repr=False)
