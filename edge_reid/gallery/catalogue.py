"""The catalogue of individuals and their photos."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.names import clean_name, clean_tag, individual_name
from edge_reid.store.database import Database, new_id, now_ms
from edge_reid.store.records import Individual, Shot, StoredPhoto

# A change counts as later than the one before it even on a device whose clock has been reset.
LATER = "changed_ms = max(changed_ms + 1, ?)"
_OWNED = ("photos", "sightings")


class Gallery:
    """A gallery file, for looking at it and correcting it. No model is loaded. Each method is one transaction."""

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path)
        self.db = Database(self.path, create=create)

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def writing(self) -> AbstractContextManager[None]:
        return self.db.writing()

    def watched_files(self) -> dict[str, tuple[int, int]]:
        return {row["path"]: (row["size"], row["modified_ns"]) for row in self.db.rows("SELECT * FROM watched_files")}

    def mark_watched(self, stamps: Mapping[str, tuple[int, int]]) -> None:
        with self.db.writing():
            for path, (size, modified_ns) in stamps.items():
                row = {"path": path, "size": size, "modified_ns": modified_ns}
                self.db.insert("watched_files", row, on_conflict="REPLACE")

    def __len__(self) -> int:
        """The number of individuals."""
        return int(self.db.value("SELECT count(*) FROM individuals"))

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def individuals(self) -> list[Individual]:
        rows = self.db.rows(
            """SELECT id, name, species,
                (SELECT count(*) FROM photos WHERE individual = individuals.id) AS photos,
                (SELECT count(*) FROM sightings WHERE individual = individuals.id) AS sightings
            FROM individuals ORDER BY name"""
        )
        return [Individual(**row) for row in rows]

    def photos(self, name: str) -> list[StoredPhoto]:
        sql = "SELECT id, source, viewpoint, camera, taken_at FROM photos WHERE individual = ? ORDER BY number"
        return [StoredPhoto(**row) for row in self.db.rows(sql, self.individual_id(name))]

    def crop(self, photo_id: str) -> bytes:
        """The stored crop, as a JPEG."""
        with self.db.reading():
            return bytes(self.db.value("SELECT jpeg FROM crops WHERE photo = ?", self._photo(photo_id)["number"]))

    def owner(self, content_hash: str, box: str) -> str | None:
        """The individual under which this picture and box are enrolled."""
        sql = (
            "SELECT name FROM photos JOIN individuals ON individuals.id = individual WHERE content_hash = ? AND box = ?"
        )
        name: str | None = self.db.value(sql, content_hash, box)
        return name

    def add(self, name: str, shot: Shot, vector: Floats, species: str | None = None) -> str | None:
        """Store a photo and return its id, or None if it was there already. Images go in by `Identifier.enroll`."""
        with self.db.writing():
            owner = self.owner(shot.content_hash, shot.box)
            if owner not in (None, clean_name(name)):
                raise RefusedError(f"this photo is already enrolled as '{owner}'")
            individual = self._find_or_create(name, clean_tag(species))
            if owner is not None:
                return None
            photo = new_id()
            row = {"id": photo, "individual": individual, "changed_ms": now_ms()} | shot.columns()
            self.insert_photo(row, shot.jpeg, vector)
            return photo

    def insert_photo(self, row: dict[str, object], jpeg: bytes, vector: Floats) -> None:
        number = self.db.insert("photos", row)
        self.db.insert("crops", {"photo": number, "jpeg": jpeg})
        self.db.insert("vectors", {"photo": number, "vector": np.asarray(vector, "<f4").tobytes()})

    def rename(self, name: str, new_name: str) -> None:
        with self.db.writing():
            individual, taken = self.individual_id(name), self._find(new_name)
            if taken and taken["id"] != individual:
                raise RefusedError(f"'{new_name}' is already in the gallery: merge the two if they are one animal")
            self._change("individuals", individual, "name", individual_name(new_name))

    def set_species(self, name: str, species: str | None) -> None:
        with self.db.writing():
            self._change("individuals", self.individual_id(name), "species", clean_tag(species))

    def merge(self, name: str, into: str) -> None:
        """Two names turned out to be one animal: give all photos and sightings of `name` to `into`."""
        with self.db.writing():
            merged = self._individual(name)
            if merged["id"] == self.individual_id(into):
                raise RefusedError(f"'{name}' cannot be merged into itself")
            self.merge_ids(merged["id"], self._find_or_create(into, merged["species"]))

    def merge_ids(self, merged: str, kept: str) -> None:
        for table in _OWNED:
            self.db.run(f"UPDATE {table} SET individual = ? WHERE individual = ?", kept, merged)
        self.delete("individuals", merged, merged_into=kept)

    def remove(self, name: str) -> None:
        """Delete an individual and its photos. Its sightings stay, with no name."""
        with self.db.writing():
            for photo in self.photos(name):
                self.delete("photos", photo.id)
            self.delete("individuals", self.individual_id(name))

    def remove_photo(self, photo_id: str) -> None:
        with self.db.writing():
            photo = self._photo(photo_id)
            self.delete("photos", photo["id"])
            self.drop_if_unused(photo["individual"])

    def move_photo(self, photo_id: str, to: str) -> None:
        """Give one photo to another individual, which is created if the name is new."""
        with self.db.writing():
            photo, individual = self._photo(photo_id), self._find_or_create(to, None)
            self._change("photos", photo["id"], "individual", individual)
            sql = f"UPDATE sightings SET individual = ?, {LATER} WHERE enrolled_photo = ?"
            self.db.run(sql, individual, now_ms(), photo["id"])
            self.drop_if_unused(photo["individual"])

    def drop_if_unused(self, individual: str) -> None:
        """An individual goes with its last photo, unless sightings still bear its name."""
        if not any(self.db.row(f"SELECT id FROM {t} WHERE individual = ? LIMIT 1", individual) for t in _OWNED):
            self.delete("individuals", individual)

    def individual_id(self, name: str) -> str:
        return str(self._individual(name)["id"])

    def delete(self, table: str, row_id: str, merged_into: str | None = None) -> None:
        """Deletions are recorded, so that merging with an older copy does not undo them."""
        self.db.run(f"DELETE FROM {table} WHERE id = ?", row_id)
        record = {"id": row_id, "merged_into": merged_into, "changed_ms": now_ms()}
        self.db.insert("deletions", record, on_conflict="IGNORE")
        self.db.mark_changed()

    def _change(self, table: str, row_id: str, column: str, value: str | None) -> None:
        self.db.run(f"UPDATE {table} SET {column} = ?, {LATER} WHERE id = ?", value, now_ms(), row_id)
        self.db.mark_changed()

    def _find(self, name: str) -> dict[str, Any] | None:
        return self.db.row("SELECT * FROM individuals WHERE name = ?", clean_name(name))

    def _individual(self, name: str) -> dict[str, Any]:
        if found := self._find(name):
            return found
        raise RefusedError(f"there is no individual '{name}' in {self.path}")

    def _find_or_create(self, name: str, species: str | None) -> str:
        found = self._find(name)
        if found is None:
            found = {"id": new_id(), "name": individual_name(name), "species": species, "changed_ms": now_ms()}
            self.db.insert("individuals", found)
        elif species and found["species"] is None:
            self._change("individuals", found["id"], "species", species)
        elif species and found["species"] != species:
            raise RefusedError(f"the species of '{name}' is {found['species']}, not {species}")
        return str(found["id"])

    def _photo(self, photo_id: str) -> dict[str, Any]:
        """By its id, or by as much of the start of it as names one photo."""
        found = self.db.rows("SELECT * FROM photos WHERE id >= ? AND id < ? LIMIT 2", photo_id, photo_id + "~")
        if len(found) != 1 or not photo_id:
            raise RefusedError(
                f"{'several photos have' if found else 'no photo has'} an id that starts with '{photo_id}'"
            )
        return found[0]
