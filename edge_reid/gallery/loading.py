"""From a gallery file to the index that `matching` searches."""

import logging
from dataclasses import replace

import numpy as np

from edge_reid.core.errors import GalleryError
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.stored_photos import embed_photos
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.index import Index
from edge_reid.matching.metric import Metric
from edge_reid.store import catalogue, derived

log = logging.getLogger(__name__)


def load_index(
    gallery: Gallery, earlier: Index | None = None, embedder: Embedder | None = None, metric: Metric | None = None
) -> Index:
    """The gallery as it is now.

    Args:
        gallery: The gallery.
        earlier: Its last index. That is returned if nothing has changed, and only new photos are read if it grew.
        embedder: The gallery's model. With it, a damaged vector is made again from its crop, in memory.
        metric: What the vectors go through. With None, they stay as the model gave them.
    """
    db = gallery.db
    with db.parsing():
        meta, index = db.meta(), earlier
        if index is None or index.revision != meta["revision"] or index.metric is not metric:
            index = replace(
                Index.of(np.empty((0, derived.embedding_dim(db)), np.float32), []),
                metric=metric,
                revision=meta["revision"],
                threads=embedder.threads if embedder else None,
            )
        last = index.last_number
        if catalogue.last_photo_number(db) <= last:
            return index
        owners = [(row["id"], row["name"], row["species"]) for row in derived.owners_of_photos_after(db, last)]
        index = index.with_room(derived.count_photos_after(db, last), owners)
        for photos in derived.vectors_after(db, last, index.vectors.shape[1]):
            if not photos.sound.all():
                _mend(gallery, photos, embedder)
            index = index.with_photos(photos.numbers, photos.individuals, photos.viewpoints, photos.vectors)
        return index


def _mend(gallery: Gallery, photos: derived.PhotoVectors, embedder: Embedder | None) -> None:
    problem = f"some vectors in {gallery.path} are damaged: `edge-reid gallery reembed` stores them again"
    if embedder is None:
        raise GalleryError(problem)
    log.warning("%s", problem)
    places = np.flatnonzero(~photos.sound).tolist()
    remade = embed_photos(gallery, embedder, [photos.numbers[place] for place in places])
    photos.vectors[places] = list(remade.values())
