"""From crops to what the matcher compares."""

from edge_reid.core.arrays import Pixels
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.markings import Markings
from edge_reid.matching.spots import SIDE_PX, SQUARE
from edge_reid.media import resize


def needed_size(input_size: tuple[int, int]) -> tuple[int, int]:
    """The least height and width at which a crop serves both the model and the markings."""
    return max(input_size[0], SIDE_PX), max(input_size[1], SIDE_PX)


def describe(embedder: Embedder, crop: Pixels, model_input: Pixels | None = None) -> Appearance:
    """The appearance of a crop of any size. `model_input` is the same at the model's size, if the caller has that."""
    if model_input is None:
        model_input = resize(crop, embedder.info.input_size)
    vectors, maps = embedder.backend.run_with_maps(model_input[None])
    square = resize(crop, SQUARE)
    return Appearance(square, vectors[0], None if maps is None else maps[0], Markings.of(square))
