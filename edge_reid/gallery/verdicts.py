"""A person's verdicts on logged sightings. Each call is one action, which is kept in the history and undone as one.

The calls take sightings as they were read from the log. If anyone has ruled on one since, the whole call is refused.
"""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.names import individual_name
from edge_reid.core.sighting import Decider, Sighting
from edge_reid.gallery import editing
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.editing import Ruling
from edge_reid.gallery.sightings import row_of
from edge_reid.store import catalogue, history, log
from edge_reid.store.database import Database, Row
from edge_reid.store.records import Action, Cutout, fields_from, key_of
from edge_reid.store.settle import current

Embed = Callable[[bytes], Floats]
"""From a stored crop to its vector in the gallery's space: `Recogniser.embed_for_storing`."""


def give_name(
    gallery: Gallery,
    sightings: Sequence[Sighting],
    name: str,
    embed: Embed,
    *,
    enrol: Collection[str] | None = None,
    taken_out: Sequence[Sighting] = (),
) -> str:
    """Confirm sightings as one individual, known or new, and return the action's id.

    Args:
        gallery: Where they are logged.
        sightings: As they were shown to the person.
        name: The individual.
        embed: Makes the vectors of the crops that are enrolled.
        enrol: The ids of the sightings whose crops become photos of it. The default is all that have a crop.
        taken_out: Sightings that were shown with them, and are not this individual. The machine will not say otherwise.
    """
    db, name = gallery.db, individual_name(name)
    with db.writing():
        rows = unchanged(gallery, sightings)
        species = sorted({row["species"] for row in rows if row["species"]})
        if len(species) > 1:
            raise RefusedError(f"one animal cannot be of several species: {', '.join(species)}")
        individual = editing.find_or_create(db, name, next(iter(species), None))
        rulings = []
        for row in rows:
            enrolled = enrol is None or row["id"] in enrol or catalogue.photo_with_key(db, key_of(row)) is not None
            rulings.append((row, Ruling("named", individual, name, enrolled)))
        for row in (row_of(gallery, each.id) for each in taken_out):
            if row["verdict"] in (None, "released"):
                rulings.append((row, Ruling("excluded", individual)))
            elif row["verdict"] == "excluded":  # from a second individual, so the machine has had its chance
                rulings.append((row, Ruling("undone")))
        return _rule_and_enrol(db, rulings, embed)


def reject(
    gallery: Gallery, sightings: Sequence[Sighting], *, other: bool = False, taken_out: Sequence[Sighting] = ()
) -> str:
    """They stay in the log, with no name, and leave the queue.

    With `other`, they are not the gallery's kind of animal, and their pixels are dropped. Those that were shown
    with them and `taken_out` then wait for a person, or the machine would take them for the same kind.
    """
    with gallery.db.writing():
        rulings = [(row, Ruling("other" if other else "rejected")) for row in unchanged(gallery, sightings)]
        spared = [row_of(gallery, each.id) for each in taken_out] if other else []
        return editing.rule(gallery.db, rulings + [(row, Ruling("undone")) for row in spared if row["waiting"]])


def reopen(gallery: Gallery, sightings: Sequence[Sighting]) -> str:
    """Send them back to review, whoever decided them. They wait there until a person rules again."""
    with gallery.db.writing():
        return editing.rule(gallery.db, [(row, Ruling("undone")) for row in unchanged(gallery, sightings)])


def undo(gallery: Gallery, action: str, embed: Embed) -> str:
    """Put the sightings of one action back as they were before it, with their photos. This is an action too."""
    db = gallery.db
    with db.writing():
        entries = history.entries(db, action)
        if not entries or entries[0]["decided_by"] != "human":
            raise RefusedError(f"there is no verdict {action} of a person to undo")
        if history.is_undone(db, action):
            raise RefusedError("that is already undone")
        rulings, recreated = [], dict[str, str]()
        for entry in entries:
            row = log.with_key(db, entry["subject"])
            if row is None or not _still_holds(db, entry, row):
                raise RefusedError("that cannot be undone, because the sighting has been decided again since")
            with db.parsing():
                before = Ruling(**json.loads(entry["before"]))
            rulings.append((row, _brought_up_to_date(db, before, recreated)))
        return _rule_and_enrol(db, rulings, embed, undoes=action)


def actions(gallery: Gallery, *, decided_by: Decider = "human", skip: int = 0, limit: int = 50) -> list[Action]:
    """A page of the history, the newest first."""
    return history.latest(gallery.db, decided_by, skip, limit)


def sightings_of(gallery: Gallery, action: str) -> list[Sighting]:
    """As they are now."""
    with gallery.reading():
        rows = (log.with_key(gallery.db, entry["subject"]) for entry in history.entries(gallery.db, action))
        return log.as_sightings(gallery.db, [row for row in rows if row])


def last_standing(gallery: Gallery) -> str | None:
    """The action that a plain "undo" means. Undoing again and again goes further back."""
    return history.last_standing(gallery.db)


def of_sighting(gallery: Gallery, sighting_id: str) -> list[Action]:
    """All that people and the machine have decided of one sighting, the newest first."""
    return history.of_sighting(gallery.db, key_of(row_of(gallery, sighting_id)))


def unchanged(gallery: Gallery, sightings: Sequence[Sighting]) -> list[Row]:
    """Their rows, unless anyone has ruled on one of them since it was read."""
    if not sightings:
        raise InputError("a verdict needs at least one sighting")
    rows = {}
    for sighting in sightings:
        row = rows[sighting.id] = row_of(gallery, sighting.id)
        if row["version"] != sighting.version:
            raise RefusedError("Already decided: someone has ruled on this sighting since it was shown")
    return list(rows.values())


def _still_holds(db: Database, entry: Row, sighting: Row) -> bool:
    if entry["kind"] != sighting["verdict"]:
        return False
    return bool(entry["kind"] != "named" or current(db, entry["individual"]) == sighting["individual"])


def _brought_up_to_date(db: Database, ruling: Ruling, recreated: dict[str, str]) -> Ruling:
    """Its individual may have been renamed or merged since, or have gone with its last photo."""
    if ruling.individual is None or ruling.name is None:
        return ruling
    if found := catalogue.individual_with_id(db, ruling.individual):
        return replace(ruling, individual=found["id"], name=found["name"])
    if ruling.name not in recreated:
        recreated[ruling.name] = editing.find_or_create(db, ruling.name, None)
    return replace(ruling, individual=recreated[ruling.name])


def _rule_and_enrol(
    db: Database, rulings: Sequence[tuple[Row, Ruling]], embed: Embed, undoes: str | None = None
) -> str:
    for row, ruling in rulings:
        photo = None if ruling.kind == "excluded" else catalogue.photo_with_key(db, key_of(row))
        if photo and not photo["by_verdict"] and ruling.individual not in (None, photo["individual"]):
            raise RefusedError(f"this photo is already enrolled as '{photo['name']}'")
    action = editing.rule(db, rulings, undoes)
    for row, ruling in rulings:
        key = key_of(row)
        if not (ruling.enrolled and ruling.individual and ruling.name) or catalogue.photo_with_key(db, key):
            continue
        if jpeg := log.crop(db, row["number"]):
            details = {column: row[column] for column in ("source", "viewpoint", "camera", "taken_at")}
            with db.parsing():
                details |= {"fields": fields_from(row["fields"]), "by_verdict": True}
            editing.add_photo(db, ruling.individual, ruling.name, details, Cutout(key, jpeg), embed(jpeg))
    return action
