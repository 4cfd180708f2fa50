"""A gallery's vectors in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.arrays import Floats, Indices
from edge_reid.errors import GalleryError
from edge_reid.gallery.database import Database
from edge_reid.gallery.metric import Metric

UNSTATED = ""


@dataclass(frozen=True)
class Index:
    """One state of a gallery. It never changes, so threads can search it while another loads the next."""

    vectors: Floats
    """One row for each photo, after the metric."""
    labels: Indices
    """Each photo's place in `names`."""
    names: Sequence[str]
    species: NDArray[np.str_]
    viewpoints: NDArray[np.str_]
    numbers: Indices
    metric: Metric | None = None
    revision: object = None
    room: Floats | None = None
    """The array of which `vectors` is the start, so that one more photo needs no copy of all the rest."""

    @classmethod
    def of(cls, vectors: Floats, identities: Sequence[str], metric: Metric | None = None) -> "Index":
        """An index that is not backed by a file."""
        names, labels = np.unique(identities, return_inverse=True)
        unstated = np.full(len(labels), UNSTATED)
        vectors = metric.apply(vectors) if metric else vectors
        return cls(vectors, labels, names.tolist(), unstated, unstated, np.arange(len(labels)), metric)

    @property
    def last_number(self) -> int:
        return int(self.numbers[-1]) if len(self.numbers) else 0

    def project(self, vectors: Floats) -> Floats:
        return self.metric.apply(vectors) if self.metric else vectors

    def nearest_photos(self, name: str, vector: Floats) -> list[int]:
        """The numbers of one individual's photos, the most similar first."""
        own = np.flatnonzero(self.labels == self.names.index(name))
        return list(map(int, self.numbers[own[np.argsort(-self.vectors[own] @ self.project(vector))]]))

    def limited_to(self, species: str | None, viewpoint: str | None) -> "Index":
        """Without the photos that state another species or viewpoint."""
        kept = np.ones(len(self.labels), bool)
        for stated, wanted in ((self.species, species), (self.viewpoints, viewpoint)):
            if wanted:
                kept &= (stated == wanted) | (stated == UNSTATED)
        present, labels = np.unique(self.labels[kept], return_inverse=True)
        names = [self.names[label] for label in present]
        columns = self.species[kept], self.viewpoints[kept], self.numbers[kept]
        return self if kept.all() else Index(self.vectors[kept], labels, names, *columns, self.metric)


def load(db: Database, *, tuned: bool = True) -> Index:
    with db.reading():
        meta = db.meta()
        return refresh(_empty(meta, Metric.load(db) if tuned else None), db, meta)


def _empty(meta: dict[str, Any], metric: Metric | None) -> Index:
    nothing = np.empty((0, meta.get("embedding_dim", 0)), np.float32)
    return replace(Index.of(nothing, []), metric=metric, revision=meta["revision"])


def refresh(index: Index | None, db: Database, meta: dict[str, Any]) -> Index:
    """The gallery as it is now. That is `index` itself if nothing has changed; only new photos are read if it grew."""
    if index is None or index.revision != meta["revision"]:
        index = _empty(meta, Metric.load(db))
    if (db.value("SELECT max(number) FROM photos") or 0) <= index.last_number:
        return index
    rows = db.run(
        """SELECT number, individual, CAST(viewpoint AS BLOB), vector
        FROM photos JOIN vectors ON photo = number WHERE number > ? ORDER BY number""",
        index.last_number,
    ).fetchall()
    numbers, owners, viewpoints, blobs = zip(*rows, strict=True)
    try:
        added = index.project(np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), index.vectors.shape[1]))
    except ValueError:
        raise GalleryError(
            f"the vectors in {db.path} are damaged: `edge-reid gallery reembed` makes them again"
        ) from None
    individuals = {row["id"]: row for row in db.rows("SELECT id, name, species FROM individuals")}
    places = {name: place for place, name in enumerate(index.names)}
    labels = [places.setdefault(individuals[owner]["name"], len(places)) for owner in owners]
    before, after = len(index.vectors), len(index.vectors) + len(added)
    room = index.room
    if room is None or len(room) < after:
        room = np.empty((after + after // 4, added.shape[1]), np.float32)
        room[:before] = index.vectors
    room[before:after] = added
    return replace(
        index,
        vectors=room[:after],
        room=room,
        names=list(places),
        labels=np.append(index.labels, labels),
        species=np.append(index.species, [individuals[owner]["species"] or UNSTATED for owner in owners]),
        viewpoints=np.append(index.viewpoints, [(each or b"").decode(errors="surrogateescape") for each in viewpoints]),
        numbers=np.append(index.numbers, numbers),
    )
