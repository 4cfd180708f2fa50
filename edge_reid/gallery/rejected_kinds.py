"""Carrying what people have rejected as another kind over to a new model. The gallery keeps no pixels of those."""

from contextlib import suppress

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import ImageError
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.whole_frame import whole_frame
from edge_reid.inference.embedder import Embedder
from edge_reid.store import log, rulings

MOST_TAUGHT = 4096


def embed_from_their_files(gallery: Gallery, embedder: Embedder) -> dict[int, Floats]:
    """New vectors, by the sightings' numbers. One whose file has gone or changed is left out."""
    with gallery.reading():
        numbers = rulings.rejected_as_other(gallery.db, MOST_TAUGHT)
        rows = [log.with_number(gallery.db, each) for each in numbers if log.vector(gallery.db, each) is not None]
    vectors = {}
    for row in filter(None, rows):
        if (pixels := whole_frame(row)) is not None:
            with suppress(ImageError):
                vectors[row["number"]] = embedder.embed([pixels], [log.box_of(row)])[0]
    return vectors
