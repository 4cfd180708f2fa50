"""What a gallery knows of kinds: how its own animals look, and what people have rejected as something else."""

import zlib

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.rejected_kinds import MOST_TAUGHT
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.index import Index
from edge_reid.matching.kind import Kind
from edge_reid.matching.matcher import choose_probes
from edge_reid.matching.metric import dots
from edge_reid.store import derived, log, rulings

_LEAST_SAMPLE = 128
# By day, no crop of one species had a cosine of 0.7 with one of another. Small animals at night reach 0.78.
_LIKE_TAUGHT = 0.7
# One animal of the gallery's own kind that was rejected by mistake must not take its lookalikes with it.
_LEAD_OVER_GALLERY = 0.15


class Kinds:
    """Reads the gallery again only when it has changed. Threads may share one."""

    def __init__(self, gallery: Gallery, embedder: Embedder) -> None:
        self._gallery, self._embedder = gallery, embedder
        self._index: Index | None = None
        self._own: Kind | None = None
        self._taught_at: tuple[int, bool] | None = None
        self._taught: Floats = np.empty((0, embedder.info.embedding_dim), np.float32)
        self._taught_by: list[int] = []
        self._lesson = 0

    def own(self, index: Index) -> Kind | None:
        """The gallery's own kind, as that index holds it."""
        with self._gallery.reading():
            if index is not self._index:
                rows = choose_probes(index, max(_LEAST_SAMPLE, len(index.names))).tolist()
                stored = {row: derived.vector(self._gallery.db, int(index.numbers[row])) for row in rows}
                sound = {row: vector for row, vector in stored.items() if self._fits(vector)}
                self._own = Kind.fit(np.array(list(sound.values())), index.labels[list(sound)]) if sound else None
                self._index = index
            return self._own

    def is_taught(self, vector: Floats, index: Index | None) -> bool:
        """Whether a crop is much like one that a person rejected as another kind, and far less like the gallery."""
        taught = self._read_taught()
        if not len(taught):
            return False
        nearest = float(dots(vector[None], taught).max())
        if nearest < _LIKE_TAUGHT:
            return False
        own = self.own(index) if index else None
        return own is None or nearest >= own.nearest(vector) + _LEAD_OVER_GALLERY

    def lesson(self) -> int:
        """A number that changes with what has been taught."""
        self._read_taught()
        return self._lesson

    def _read_taught(self) -> Floats:
        db = self._gallery.db
        with self._gallery.reading():
            state = rulings.last_entry(db), space.is_in_space(self._gallery, self._embedder)
            if state != self._taught_at:
                numbers = rulings.rejected_as_other(db, MOST_TAUGHT) if state[1] and rulings.any_given(db) else []
                if numbers != self._taught_by:
                    vectors = [vector for number in numbers if self._fits(vector := log.vector(db, number))]
                    self._taught = np.array(vectors, np.float32).reshape(-1, self._embedder.info.embedding_dim)
                    self._lesson = zlib.crc32(self._taught.tobytes())
                self._taught_at, self._taught_by = state, numbers
            return self._taught

    def _fits(self, vector: Floats | None) -> bool:
        return vector is not None and len(vector) == self._embedder.info.embedding_dim
