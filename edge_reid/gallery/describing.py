"""From crops to what the matcher compares."""

from edge_reid.core.arrays import Pixels
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.markings import Markings


def describe(embedder: Embedder, crop: Pixels) -> Appearance:
    """The appearance of a crop that has the model's input size."""
    vectors, maps = embedder.backend.run_with_maps(crop[None])
    return Appearance(crop, vectors[0], None if maps is None else maps[0], Markings.of(crop))
