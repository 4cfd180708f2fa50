"""Finding the sightings in the log that look like some crops."""

from collections.abc import Iterator

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.gallery.catalogue import Gallery
from edge_reid.matching.metric import dots
from edge_reid.store import log
from edge_reid.store.database import Row

_ROWS_AT_ONCE = 4096
# The walk ends here, however many it has passed over. It keeps the time of a verdict from growing with the log.
_FURTHEST = 2048


class Nearby:
    """The log's vectors, read once, at 2 kB a sighting for the built-in model."""

    def __init__(self, gallery: Gallery, dim: int) -> None:
        self._db, self._dim = gallery.db, dim
        self._parts: list[tuple[Indices, Floats]] = []

    def forget(self) -> None:
        """Call this after storing a vector for an earlier sighting."""
        self._parts = []

    def rows(self, vectors: Floats) -> Iterator[Row]:
        """Sightings, the nearest to any of the vectors first."""
        self._read_new()
        if not self._parts or not len(vectors):
            return
        numbers = np.concatenate([numbers for numbers, _ in self._parts])
        similarity = np.concatenate([dots(vectors, part).max(0) for _, part in self._parts])
        for number in numbers[np.argsort(-similarity)[:_FURTHEST]].tolist():
            if row := log.with_number(self._db, number):
                yield row

    def _read_new(self) -> None:
        while True:
            last = int(self._parts[-1][0][-1]) if self._parts else 0
            numbers, vectors = log.vectors_after(self._db, last, self._dim, _ROWS_AT_ONCE)
            if not len(numbers):
                return
            self._parts.append((numbers, vectors))
