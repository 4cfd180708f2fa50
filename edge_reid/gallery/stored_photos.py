"""Reading a gallery's photos by their numbers, as the matcher needs them."""

import shlex
from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import GalleryError, ImageError
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.markings import Markings
from edge_reid.matching.spots import SQUARE
from edge_reid.media import Picture, load_crop
from edge_reid.store import catalogue, derived

# At most 40 MB: each is kept as stored, and laid out for the processor.
_MARKINGS_KEPT = 1024
_CROPS_AT_ONCE = 256


class StoredPhotos:
    """A photo's number is never used again and its crop never changes, so what has been read can be kept."""

    def __init__(self, gallery: Gallery) -> None:
        self._db = gallery.db
        self._markings = lru_cache(_MARKINGS_KEPT)(self._read_markings)
        self._id = lru_cache(_MARKINGS_KEPT)(partial(catalogue.photo_id, self._db))

    def markings(self, number: int) -> Markings:
        """The stored ones, or else those of its crop."""
        return self._markings(number)

    def id(self, number: int) -> str | None:
        return self._id(number)

    def vector(self, number: int) -> Floats:
        """As the model gave it. One that is damaged or gone is like nothing."""
        found = derived.vector(self._db, number)
        return np.zeros(derived.embedding_dim(self._db), np.float32) if found is None else found

    def crop(self, number: int) -> Pixels:
        """A crop that is damaged, or that another process has just removed, is black and matches nothing."""
        try:
            return Picture(catalogue.crop(self._db, number) or b"").crop()
        except ImageError:
            return np.zeros((*SQUARE, 3), np.uint8)

    def _read_markings(self, number: int) -> Markings:
        return Markings.from_bytes(derived.markings(self._db, number)) or Markings.of(self.crop(number))


def embed_photos(gallery: Gallery, embedder: Embedder, numbers: Iterable[int]) -> dict[int, Floats]:
    """Vectors made afresh from the stored crops. A photo that has been removed meanwhile is left out."""

    def decode(photo: tuple[str, bytes]) -> Pixels:
        try:
            return load_crop(photo[1], embedder.info.input_size)
        except ImageError as error:
            command = shlex.join(["edge-reid", "gallery", "remove", str(gallery.path), "--photo", photo[0]])
            raise GalleryError(f"a stored crop is damaged ({error}). Remove it: {command}") from None

    vectors: dict[int, Floats] = {}
    for batch in batched(numbers, _CROPS_AT_ONCE):
        with gallery.reading():
            ids = {number: found for number in batch if (found := catalogue.photo_id(gallery.db, number))}
            photos = [(photo_id, catalogue.crop(gallery.db, number) or b"") for number, photo_id in ids.items()]
        vectors.update(zip(ids, embedder.embed_crops(ordered_map(decode, photos, embedder.threads)), strict=True))
    return vectors
