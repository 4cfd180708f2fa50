"""A gallery's vectors in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.errors import GalleryError
from edge_reid.core.parallel import usable_cores
from edge_reid.matching import int8_search
from edge_reid.matching.metric import Metric, dots
from edge_reid.store.database import Database

UNSTATED = 0
_ROWS_AT_ONCE = 512

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Index:
    """One state of a gallery. It never changes, so threads can search it while another loads the next."""

    room: Columns
    """One row for each photo, and spare rows after them, so that one more photo needs no copy of all the rest."""
    photos: int
    names: Sequence[str]
    metric: Metric | None = None
    revision: object = None
    tags: dict[str | None, int] = field(default_factory=lambda: {None: UNSTATED})
    """The number that stands for each species and viewpoint."""
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For loading: the label and the species of each individual's id."""
    threads: int | None = None

    @classmethod
    def of(cls, vectors: Floats, identities: Sequence[str], metric: Metric | None = None) -> "Index":
        """An index that is not backed by a file."""
        names, labels = np.unique(identities, return_inverse=True)
        unstated = np.full(len(labels), UNSTATED)
        columns = _columns(metric.apply(vectors) if metric else vectors, labels, unstated, unstated, range(len(labels)))
        return cls(columns, len(labels), names.tolist(), metric)

    def _column(self, name: str) -> NDArray[Any]:
        return self.room[name][: self.photos]

    @cached_property
    def vectors(self) -> Floats:
        """After the metric."""
        return self._column("vectors")

    @cached_property
    def labels(self) -> Indices:
        """Each photo's place in `names`."""
        return self._column("labels")

    @property
    def last_number(self) -> int:
        return int(self._column("numbers")[-1]) if self.photos else 0

    def project(self, vectors: Floats) -> Floats:
        return self.metric.apply(vectors) if self.metric else vectors

    def shortlist(self, queries: Floats, individuals: int) -> Indices | slice:
        """The rows that can hold each projected query's nearest photo of one of its nearest `individuals`."""
        if self.photos < int8_search.LEAST_PHOTOS:
            return slice(None)
        codes = int8_search.Codes(self._column("levels"), self._column("steps"))
        rows = int8_search.shortlist(codes, self.labels, queries, individuals, self.threads or usable_cores())
        return rows if len(rows) < self.photos // 4 else slice(None)  # gathering many rows costs more than it saves

    def nearest_photos(self, name: str, vector: Floats) -> list[int]:
        """The numbers of one individual's photos, the most similar first."""
        own = np.flatnonzero(self.labels == self.names.index(name))
        order = np.argsort(-dots(self.project(vector[None]), self.vectors[own])[0])
        return list(map(int, self._column("numbers")[own[order]]))

    def limited_to(self, species: str | None, viewpoint: str | None) -> "Index":
        """Without the photos that state another species or viewpoint."""
        kept = np.ones(self.photos, bool)
        for stated, wanted in ((self._column("species"), species), (self._column("viewpoints"), viewpoint)):
            if wanted:
                kept &= (stated == self.tags.get(wanted, UNSTATED)) | (stated == UNSTATED)
        if kept.all():
            return self
        present, labels = np.unique(self.labels[kept], return_inverse=True)
        room = {name: self._column(name)[kept] for name in self.room} | {"labels": labels}
        return replace(self, room=room, photos=len(labels), names=[self.names[label] for label in present])


def _columns(vectors: Floats, *integers: Any) -> Columns:
    named = zip(("labels", "species", "viewpoints", "numbers"), integers, strict=True)
    return (
        {"vectors": vectors} | vars(int8_search.Codes.of(vectors)) | {name: np.asarray(v, np.intp) for name, v in named}
    )


def load(db: Database, *, tuned: bool = True) -> Index:
    with db.reading():
        meta = db.meta()
        return refresh(_empty(meta, Metric.load(db) if tuned else None), db, meta)


def _empty(meta: dict[str, Any], metric: Metric | None, threads: int | None = None) -> Index:
    nothing = np.empty((0, meta.get("embedding_dim", 1)), np.float32)
    return replace(Index.of(nothing, []), metric=metric, revision=meta["revision"], threads=threads)


def refresh(index: Index | None, db: Database, meta: dict[str, Any], threads: int | None = None) -> Index:
    """The gallery as it is now. That is `index` itself if nothing has changed; only new photos are read if it grew."""
    if index is None or index.revision != meta["revision"]:
        index = _empty(meta, Metric.load(db), threads)
    last = index.last_number
    if (db.run("SELECT max(number) FROM photos").fetchone()[0] or 0) <= last:
        return index
    names, tags, places = list(index.names), dict(index.tags), dict(index.places)

    def tag(text: str | None) -> int:
        return tags.setdefault(text, len(tags))

    for row in db.rows(
        "SELECT id, name, species FROM individuals WHERE id IN (SELECT individual FROM photos WHERE number > ?)", last
    ):
        if row["id"] not in places:
            places[row["id"]] = len(names), tag(row["species"])
            names.append(row["name"])
    room = _with_room(index, db.value("SELECT count(*) FROM photos WHERE number > ?", last))
    photos = index.photos
    cursor = db.run(
        """SELECT number, individual, CAST(viewpoint AS BLOB), vector
        FROM photos JOIN vectors ON photo = number WHERE number > ? ORDER BY number""",
        last,
    )
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        numbers, owners, sides, blobs = zip(*rows, strict=True)
        try:
            added = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), index.vectors.shape[1])
        except ValueError:
            raise GalleryError(
                f"the vectors in {db.path} are damaged: `edge-reid gallery reembed` makes them again"
            ) from None
        labels, species = zip(*map(places.__getitem__, owners), strict=True)
        viewpoints = [tag(side.decode(errors="surrogateescape")) if side else UNSTATED for side in sides]
        for name, values in _columns(index.project(added), labels, species, viewpoints, numbers).items():
            room[name][photos : photos + len(rows)] = values
        photos += len(rows)
    return replace(index, room=room, photos=photos, names=names, tags=tags, places=places)


def _with_room(index: Index, more: int) -> Columns:
    needed = index.photos + more
    if needed <= len(index.room["labels"]):
        return index.room
    room = {name: np.empty((needed + needed // 4, *old.shape[1:]), old.dtype) for name, old in index.room.items()}
    for name, column in room.items():
        column[: index.photos] = index.room[name][: index.photos]
    return room
