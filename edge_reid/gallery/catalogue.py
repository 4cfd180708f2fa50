"""The catalogue of individuals and their photos."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from edge_reid.core.arrays import Floats
from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.names import clean_fields, clean_name, clean_tag, individual_name
from edge_reid.gallery import editing
from edge_reid.gallery.editing import Ruling
from edge_reid.store import catalogue, edits, log
from edge_reid.store.database import Row
from edge_reid.store.opening import Create, open_gallery
from edge_reid.store.records import Cutout, Individual, StoredPhoto, key_of
from edge_reid.store.settle import Settling


class Gallery:
    """A gallery file, for looking at it and correcting it. No model is loaded. Each method is one transaction.

    Args:
        path: The file.
        create: True makes the file if it is missing. "later" waits with that until something is stored.
        read_only: Never change the file, not even to bring it to today's format.

    Example:
        with Gallery("reserve.db") as gallery:
            gallery.rename("T-17", "Raja")
    """

    def __init__(self, path: PathLike, *, create: Create = False, read_only: bool = False) -> None:
        self.path = Path(path)
        self.db = open_gallery(self.path, create=create, read_only=read_only)

    @classmethod
    def new(cls, path: PathLike) -> "Gallery":
        """Make an empty gallery, for a study that starts with no names. A file that is there already is refused."""
        if os.path.lexists(path):
            raise GalleryError(f"{path} is there already")
        return cls(path, create=True)

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def reading(self) -> AbstractContextManager[None]:
        """A block that sees one state of the gallery."""
        return self.db.reading()

    def writing(self) -> AbstractContextManager[None]:
        """A block whose changes are all on the disk when it ends, or none of them."""
        return self.db.writing(create=True)

    def __len__(self) -> int:
        """The number of individuals."""
        return catalogue.count_individuals(self.db)

    def __contains__(self, name: str) -> bool:
        return catalogue.individual_named(self.db, clean_name(name)) is not None

    def individuals(self) -> list[Individual]:
        """All of them, by name."""
        return catalogue.individuals(self.db)

    def individual(self, name: str) -> Individual:
        with self.reading():
            return catalogue.individuals(self.db, self.individual_id(name))[0]

    def individual_id(self, name: str) -> str:
        if found := catalogue.individual_named(self.db, clean_name(name)):
            return str(found["id"])
        raise RefusedError(f"there is no individual '{name}' in {self.path}")

    def photos(self, name: str) -> list[StoredPhoto]:
        """One individual's, in the order in which they came."""
        return catalogue.photos(self.db, self.individual_id(name))

    def crop(self, photo_id: str) -> bytes:
        """The stored crop, as a JPEG."""
        with self.reading():
            return catalogue.crop(self.db, self.photo_row(photo_id)["number"]) or b""

    def add(self, detection: Detection, cutout: Cutout, vector: Floats) -> int | None:
        """Store a photo under `detection.identity`, and return its number, or None if it was there already.

        Images go in by `Identifier.enroll`, which calls this.
        """
        name = individual_name(detection.identity or "")
        with self.writing():
            return editing.enrol(self.db, name, detection, cutout, vector)

    def rename(self, name: str, new_name: str) -> None:
        """Refused if another individual has the new name."""
        with self.db.writing():
            individual = self.individual_id(name)
            if new_name in self and self.individual_id(new_name) != individual:
                raise RefusedError(f"'{new_name}' is already in the gallery: merge the two if they are one animal")
            edits.append(self.db, "rename", individual, individual_name(new_name))
            Settling(self.db).settle(individuals=[individual])

    def set_species(self, name: str, species: str | None) -> None:
        """None or `unknown` clears it."""
        with self.db.writing():
            editing.set_species(self.db, self.individual_id(name), clean_tag(species))

    def set_fields(self, name: str, fields: Mapping[str, str]) -> None:
        """Set fields of your own on an individual, such as `{"sex": "f"}`. An empty value clears one."""
        with self.db.writing():
            individual = self.individual_id(name)
            edits.append(self.db, "fields", individual, clean_fields(fields))
            Settling(self.db).settle(individuals=[individual])

    def set_viewpoint(self, photo_id: str, viewpoint: str | None) -> None:
        """State which side one photo shows. None or `unknown` clears it."""
        with self.db.writing():
            key = key_of(self.photo_row(photo_id))
            edits.append(self.db, "viewpoint", key, clean_tag(viewpoint))
            Settling(self.db).settle([key])

    def merge(self, name: str, into: str) -> None:
        """Two names turned out to be one animal: give all photos and sightings of `name` to `into`."""
        with self.db.writing():
            merged, kept = self.individual(name), self.individual(into)
            if merged.id == kept.id:
                raise RefusedError(f"'{name}' cannot be merged into itself")
            editing.check_species(kept.name, kept.species, merged.species)
            edits.append(self.db, "merge", merged.id, kept.id)
            settling = Settling(self.db)
            settling.regroup()
            settling.settle()

    def keep_apart(self, name: str, other: str) -> None:
        """Note that a person has compared two individuals, and that they are not one animal."""
        with self.db.writing():
            edits.append(self.db, "apart", self.individual_id(name), self.individual_id(other))

    def kept_apart(self) -> list[set[str]]:
        """Those pairs, by today's names."""
        with self.db.parsing():
            pairs = [(edit.subject, edit.value) for edit in edits.partings(self.db)]
            found = [[catalogue.individual_with_id(self.db, each) for each in pair] for pair in pairs]
            return [{one["name"], other["name"]} for one, other in found if one and other]

    def remove(self, name: str) -> None:
        """Delete an individual and its photos. Its sightings, confirmed ones too, go back to review."""
        with self.db.writing():
            individual = self.individual_id(name)
            sightings = log.rows(self.db, log.Filter(individual=individual))
            editing.rule(self.db, [(row, Ruling("undone")) for row in sightings if row["verdict"] == "named"])
            keys = [key_of(photo) for photo in catalogue.photo_rows(self.db, individual)]
            for subject in (*keys, individual):
                edits.append(self.db, "remove", subject)
            Settling(self.db).settle(keys, [individual])

    def remove_photo(self, photo_id: str) -> None:
        """An individual goes with its last photo, unless sightings still bear its name."""
        with self.db.writing():
            key = key_of(self.photo_row(photo_id))
            edits.append(self.db, "remove", key)
            Settling(self.db).settle([key])

    def move_photo(self, photo_id: str, to: str) -> None:
        """Give one photo to another individual, which is created if the name is new. Its verdict goes with it."""
        with self.db.writing():
            key, name = key_of(self.photo_row(photo_id)), individual_name(to)
            individual = editing.find_or_create(self.db, name, None)
            edits.append(self.db, "move", key, individual)
            sighting = log.with_key(self.db, key)
            if sighting and sighting["verdict"] == "named":
                editing.rule(self.db, [(sighting, Ruling("named", individual, name, enrolled=True))])
            Settling(self.db).settle([key])

    def watched_stamp(self, path: str) -> tuple[int, int] | None:
        """The size and modification time, in nanoseconds, that a file had when `watch` handled it."""
        return catalogue.watched_stamp(self.db, path)

    def mark_watched(self, stamps: Mapping[str, tuple[int, int]]) -> None:
        with self.db.writing():
            catalogue.mark_watched(self.db, stamps)

    def photo_row(self, photo_id: str) -> Row:
        """By its id, or by as much of the start of it as names one photo."""
        found = catalogue.photos_starting(self.db, photo_id)
        if len(found) == 1 and photo_id:
            return found[0]
        raise RefusedError(f"{'several photos have' if found else 'no photo has'} an id that starts with '{photo_id}'")
