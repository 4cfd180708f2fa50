"""Merging another device's gallery into this one. Doing it twice changes nothing the second time."""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.embedder import Embedder

Row = dict[str, Any]

SAME_NAME = ("refuse", "merge", "keep-both")
_CONFLICTS_SHOWN = 10


@dataclass
class Merged:
    individuals_added: int = 0
    photos_added: int = 0
    sightings_added: int = 0
    changes: int = 0
    """Renames, moves, merges and removals that were carried over."""


def merge_from(
    gallery: PathLike, other: PathLike, *, same_name: str = "refuse", model: PathLike | None = None
) -> Merged:
    """Add all that `other` holds, and repeat its corrections. `other` is not changed. On a conflict, neither is.

    `same_name` settles individuals that were enrolled apart under one name. `model` is this gallery's
    model, needed only if the other gallery was made with a different one.
    """
    if same_name not in SAME_NAME:
        raise InputError(f"same_name must be one of {', '.join(SAME_NAME)}, not '{same_name}'")
    with Gallery(gallery) as ours, Gallery(other) as theirs:
        if ours.path.samefile(theirs.path):
            raise RefusedError("a gallery cannot be merged into itself")
        with ours.db.writing(), theirs.db.reading():
            return _Merge(ours, theirs, same_name, model).run()


def _authority(sighting: Row) -> tuple[bool, int]:
    """A person's verdict outranks a later answer from a model."""
    return bool(sighting["verdict"]), sighting["changed_ms"]


def _follow(individual: str, alive: Container[str], deletion: Callable[[str], Row | None]) -> str:
    """The end of a chain of merges."""
    seen = {None, individual}
    while individual not in alive and (gone := deletion(individual)) and gone["merged_into"] not in seen:
        individual = gone["merged_into"]
        seen.add(individual)
    return individual


class _Merge:
    def __init__(self, ours: Gallery, theirs: Gallery, same_name: str, model: PathLike | None) -> None:
        self.ours, self.theirs, self.same_name, self.model = ours, theirs, same_name, model
        self.db = ours.db
        self.report = Merged()
        self.conflicts: list[str] = []
        self.shared: list[tuple[str, str]] = []  # pictures that both enrolled: our photo, and their individual
        self.embedder: Embedder | None = None
        self.their_individuals = {row["id"]: row for row in theirs.db.rows("SELECT * FROM individuals")}
        self.their_deletions = {row["id"]: row for row in theirs.db.rows("SELECT * FROM deletions")}
        # Names are settled last, in memory, because two of them may have swapped.
        self.individuals = {row["id"]: row for row in self.db.rows("SELECT * FROM individuals")}
        self.before = set(self.individuals)
        self.same_space = len({each.db.meta().get("embedding_space") for each in (ours, theirs)}) == 1

    def run(self) -> Merged:
        self.db.run("UPDATE individuals SET name = id")
        self._take_individuals()
        self._take_deletions()
        self._take_photos()
        self._take_sightings()
        self._drop_removed_individuals()
        self._settle_names()
        self._check_shared_photos()
        if self.conflicts:
            more = len(self.conflicts) - _CONFLICTS_SHOWN
            shown = "; ".join(self.conflicts[:_CONFLICTS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
            raise RefusedError(f"nothing was merged, because {shown}")
        if self.report != Merged():
            self.db.mark_changed()
        return self.report

    def _deletion(self, row_id: str) -> Row | None:
        return self.db.row("SELECT * FROM deletions WHERE id = ?", row_id)

    def _current(self, individual: str) -> str:
        """Where an individual is now, after the merges of both devices."""
        return _follow(individual, self.individuals, self._deletion)

    def _home(self, theirs: str) -> str:
        """The individual to file a new photo under. One that was removed here comes back, so that none is lost."""
        individual = self._current(theirs)
        if individual not in self.individuals:
            self._add_individual(
                self.their_individuals.get(individual) or self.their_individuals[theirs] | {"id": individual}
            )
        return individual

    def _add_individual(self, row: Row) -> None:
        self.individuals[row["id"]] = dict(row)
        self.db.insert("individuals", row | {"name": row["id"]})
        self.report.individuals_added += 1

    def _join(self, merged: str, kept: str) -> None:
        self.individuals[kept]["species"] = self.individuals[kept]["species"] or self.individuals[merged]["species"]
        self.db.run("DELETE FROM deletions WHERE id = ?", merged)
        self.ours.merge_ids(merged, kept)
        del self.individuals[merged]
        self.report.individuals_added -= merged not in self.before
        self.report.changes += merged in self.before

    def _take_individuals(self) -> None:
        for key, row in self.their_individuals.items():
            if key not in self.individuals and not self._deletion(key):
                self._add_individual(row)
            elif key in self.individuals and row["changed_ms"] > self.individuals[key]["changed_ms"]:
                self.individuals[key] = dict(row)
                self.report.changes += 1

    def _take_deletions(self) -> None:
        for key, row in self.their_deletions.items():
            self.db.insert("deletions", row, on_conflict="IGNORE")
            self.report.changes += self.db.run("DELETE FROM photos WHERE id = ?", key).rowcount
        for key, row in self.their_deletions.items():
            if row["merged_into"] and key in self.individuals and key not in self.their_individuals:
                target = _follow(key, self.their_individuals, self.their_deletions.get)
                if target not in self.their_individuals:
                    continue
                if self._current(target) == key:  # we merged the same two the other way round
                    self._add_individual(self.their_individuals[target])
                self._join(key, self._home(target))

    def _take_photos(self) -> None:
        for row in self.theirs.db.rows("SELECT * FROM photos ORDER BY number"):
            number = row.pop("number")
            mine = self.db.row(
                "SELECT * FROM photos WHERE content_hash = ? AND box = ?", row["content_hash"], row["box"]
            )
            if self._deletion(row["id"]):
                continue
            if mine is None:
                jpeg = self.theirs.db.value("SELECT jpeg FROM crops WHERE photo = ?", number)
                self.ours.insert_photo(
                    row | {"individual": self._home(row["individual"])}, jpeg, self._vector(number, jpeg)
                )
                self.report.photos_added += 1
            elif mine["id"] != row["id"]:
                self.shared.append((mine["id"], row["individual"]))
            elif row["changed_ms"] > mine["changed_ms"]:
                sql = "UPDATE photos SET individual = ?, changed_ms = ? WHERE id = ?"
                self.db.run(sql, self._home(row["individual"]), row["changed_ms"], row["id"])
                self.report.changes += 1

    def _vector(self, number: int, jpeg: bytes) -> Floats:
        if self.same_space:
            return np.frombuffer(self.theirs.db.value("SELECT vector FROM vectors WHERE photo = ?", number), "<f4")
        if self.embedder is None:
            self.embedder = Embedder(self.model)
            space.bind(self.ours, self.embedder)
        vector: Floats = self.embedder.embed(jpeg)[0]
        return vector

    def _take_sightings(self) -> None:
        for listed in self.theirs.db.rows("SELECT id, content_hash, box, verdict, changed_ms FROM sightings"):
            sql = "SELECT id, verdict, changed_ms FROM sightings WHERE content_hash = ? AND box = ?"
            mine = self.db.row(sql, listed["content_hash"], listed["box"])
            if mine and _authority(listed) <= _authority(mine):
                continue
            (row,) = self.theirs.db.rows("SELECT * FROM sightings WHERE id = ?", listed["id"])
            individual = row["individual"] and self._current(row["individual"])
            row["individual"] = individual if individual in self.individuals else None
            row["enrolled_photo"] = self.db.value("SELECT id FROM photos WHERE id = ?", row["enrolled_photo"])
            self.db.insert("sightings", row, on_conflict="REPLACE")
            self.report.sightings_added += mine is None
            self.report.changes += mine is not None

    def _drop_removed_individuals(self) -> None:
        """One that has gained a photo since the other device removed it stays."""
        for key in self.individuals.keys() & self.their_deletions.keys() - self.their_individuals.keys():
            if not self.db.row("SELECT id FROM photos WHERE individual = ? LIMIT 1", key):
                self.ours.delete("individuals", key)
                del self.individuals[key]
                self.report.changes += 1

    def _owner(self, photo: str) -> str:
        return str(self.db.value("SELECT individual FROM photos WHERE id = ?", photo))

    def _settle_names(self) -> None:
        # The same photo under the same name on both devices shows that the two are one animal.
        proven = {frozenset((self._owner(photo), self._current(theirs))) for photo, theirs in self.shared}
        holders: dict[str, str] = {}
        taken = Counter(row["name"] for row in self.individuals.values())
        for key, row in list(self.individuals.items()):
            holder = holders.setdefault(row["name"], key)
            if holder == key:
                continue
            if self.same_name == "merge" or {holder, key} in proven:
                self._join(key, holder)
            elif self.same_name == "keep-both":
                free = (f"{row['name']} ({number})" for number in range(2, len(taken) + 3))
                row.update(name=next(name for name in free if name not in taken), changed_ms=row["changed_ms"] + 1)
                taken[row["name"]] += 1
            else:
                self.conflicts.append(f"each gallery has its own '{row['name']}' (use --same-name merge or keep-both)")
        for row in self.individuals.values() if not self.conflicts else ():
            sql = "UPDATE individuals SET name = ?, species = ?, changed_ms = ? WHERE id = ?"
            self.db.run(sql, row["name"], row["species"], row["changed_ms"], row["id"])

    def _check_shared_photos(self) -> None:
        for photo, theirs in self.shared:
            if (owner := self._owner(photo)) != self._current(theirs):
                names = self.individuals[owner]["name"], self.their_individuals[theirs]["name"]
                self.conflicts.append(
                    f"photo {photo[:8]} is '{names[0]}' here and '{names[1]}' there (move or remove it)"
                )
