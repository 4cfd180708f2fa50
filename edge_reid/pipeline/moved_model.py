"""Finding the model that a gallery has been moved to."""

import os
from contextlib import suppress
from pathlib import Path

from edge_reid.core.errors import EdgeReidError
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.backends import model_path, options_that_suit
from edge_reid.inference.embedder import Embedder


def gallerys_model(
    gallery: Gallery, last: Path | None, backend: str, device: str | None, threads: int | None
) -> Embedder | None:
    """The model that made the gallery's vectors, or None if it cannot be found.

    The file that was `last` in use comes first, because a new export may have replaced it.
    """
    meta = gallery.db.meta()
    places: list[Path | None] = [last] if last else []
    if meta.get("builtin"):
        places.append(None)
    elif recorded := meta.get("model_path"):
        path = Path(os.fsdecode(recorded))
        places += [path, gallery.path.with_name(path.name)]
    for place in places:
        with suppress(EdgeReidError):
            suited_backend, suited_device = options_that_suit(model_path(place), backend, device)
            embedder = Embedder(place, suited_backend, threads, suited_device)
            if space.is_in_space(gallery, embedder):
                return embedder
    return None
