"""A gallery's vectors in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.parallel import usable_cores
from edge_reid.matching import int8_search
from edge_reid.matching.metric import Metric, dots

UNSTATED = 0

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

    @cached_property
    def numbers(self) -> Indices:
        """Each photo's number in the gallery."""
        return self._column("numbers")

    @property
    def last_number(self) -> int:
        return int(self.numbers[-1]) if self.photos else 0

    @cached_property
    def species(self) -> list[str]:
        """Those that any photo states."""
        stated = set(np.unique(self._column("species")).tolist())
        return sorted(text for text, tag in self.tags.items() if text and tag in stated)

    def with_room(self, photos: int, individuals: Iterable[tuple[str, str, str | None]]) -> "Index":
        """Ready for this many more photos, of the individuals with these ids, names and species."""
        names, tags, places = list(self.names), dict(self.tags), dict(self.places)
        for individual, name, species in individuals:
            if individual not in places:
                places[individual] = len(names), tags.setdefault(species, len(tags))
                names.append(name)
        room, needed = self.room, self.photos + photos
        if needed > len(room["labels"]):
            room = {name: np.empty((needed + needed // 4, *old.shape[1:]), old.dtype) for name, old in room.items()}
            for name, column in room.items():
                column[: self.photos] = self._column(name)
        return replace(self, room=room, names=names, tags=tags, places=places)

    def with_photos(
        self, numbers: Sequence[int], individuals: Sequence[str], viewpoints: Sequence[str | None], vectors: Floats
    ) -> "Index":
        """With these photos in the spare rows that `with_room` made."""
        tags = dict(self.tags)
        labels, species = zip(*(self.places[individual] for individual in individuals), strict=True)
        sides = [tags.setdefault(viewpoint, len(tags)) for viewpoint in viewpoints]
        end = self.photos + len(numbers)
        for name, values in _columns(self.project(vectors), labels, species, sides, numbers).items():
            self.room[name][self.photos : end] = values
        return replace(self, photos=end, tags=tags)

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
        return list(map(int, self.numbers[own[order]]))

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
