"""The training photos, and batches drawn from them."""

import hashlib
import logging
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from edge_reid.core.arrays import Indices, Pixels
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.progress import track
from edge_reid.media import Picture
from edge_reid.media.crop import limit_side

log = logging.getLogger(__name__)

UNNAMED = -1
_CACHED_PHOTOS = 6000


class TrainingSet:
    """Photos that were read once without error. Those that failed are in `failures`, with the cause."""

    def __init__(self, photos: Sequence[Detection], longest_px: int, *, progress: bool = False) -> None:
        self._longest_px = longest_px
        self._load = lru_cache(_CACHED_PHOTOS)(self._read)
        self.photos: list[Detection] = []
        self.failures: list[tuple[Detection, str]] = []
        digest = hashlib.sha256()
        for photo in track(photos, "Reading photos", len(photos), show=progress):
            try:
                digest.update(ascii(photo.identity).encode() + self._load(photo).tobytes())
                self.photos.append(photo)
            except ImageError as error:
                log.warning("%s is left out: %s", photo.path, error)
                self.failures.append((photo, str(error)))
        if len(self.photos) < 2:
            raise InputError("training needs at least two readable photos")
        self.fingerprint = digest.hexdigest()
        self.names = sorted({photo.identity for photo in self.photos if photo.identity})
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(self.names)}
        self.labels = np.array([numbers.get(photo.identity, UNNAMED) for photo in self.photos])
        self.named = np.flatnonzero(self.labels != UNNAMED)
        self.species = np.unique([photo.species or "" for photo in self.photos], return_inverse=True)[1]
        self.stated_species = len({photo.species for photo in self.photos} - {None})
        self.groups = [np.flatnonzero(self.labels == label) for label in range(len(self.names))]

    def _read(self, photo: Detection) -> Pixels:
        crop = Picture(photo.path).crop(photo.region, (self._longest_px // 2,) * 2)
        return limit_side(crop, self._longest_px).copy()

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int | np.integer) -> Pixels:
        return self._load(self.photos[index])

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        return rng.choice(len(self), count, replace=count > len(self))

    def draw_balanced(self, identities: int, photos_each: int, rng: np.random.Generator) -> Indices:
        """`photos_each` photos of each of some individuals, repeating a photo only where one has too few."""
        chosen = rng.permutation(len(self.groups))[:identities]
        return np.concatenate([np.resize(rng.permutation(self.groups[label]), photos_each) for label in chosen])
