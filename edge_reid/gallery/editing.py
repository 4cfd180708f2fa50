"""The steps that corrections and verdicts share. The caller holds a write transaction."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from edge_reid.core.arrays import Floats
from edge_reid.core.detection import Detection
from edge_reid.core.errors import RefusedError
from edge_reid.core.names import clean_fields, clean_tag
from edge_reid.core.sighting import Verdict
from edge_reid.store import catalogue, derived, edits, history
from edge_reid.store.database import Database, Row, new_id
from edge_reid.store.records import Cutout, fields_from, key_of, to_json
from edge_reid.store.settle import Settling, ids_of, standing_verdict


@dataclass(frozen=True)
class Ruling:
    """A verdict on one sighting."""

    kind: Verdict
    individual: str | None = None
    name: str | None = None
    enrolled: bool = False
    """Whether its crop is a photo of that individual."""


def check_species(name: str, known: str | None, stated: str | None) -> None:
    if known and stated and known != stated:
        raise RefusedError(f"the species of '{name}' is {known}, not {stated}")


def set_species(db: Database, individual: str, species: str | None) -> None:
    for each in ids_of(db, individual):
        edits.append(db, "species", each, species)
    Settling(db).settle(individuals=[individual])


def find_or_create(db: Database, name: str, species: str | None) -> str:
    """The individual's id. A new one shows in the gallery once it has a photo or a sighting."""
    found = catalogue.individual_named(db, name)
    if found is None:
        individual = new_id()
        edits.append(db, "create", individual, {"name": name, "species": species})
        return individual
    check_species(name, found["species"], species)
    if species and found["species"] is None:
        set_species(db, found["id"], species)
    return str(found["id"])


def enrol(db: Database, name: str, detection: Detection, cutout: Cutout, vector: Floats) -> int | None:
    """Return the photo's number, or None if it was there already. It then only takes the fields that are given."""
    known = catalogue.photo_with_key(db, cutout.key)
    if known and known["name"] != name:
        raise RefusedError(f"this photo is already enrolled as '{known['name']}'")
    individual = find_or_create(db, name, clean_tag(detection.species))
    fields = {field: value for field, value in clean_fields(detection.fields).items() if value}
    if known is None:
        details = {
            "source": detection.source,
            "viewpoint": clean_tag(detection.viewpoint),
            "camera": detection.camera,
            "taken_at": detection.time.isoformat() if detection.time else None,
            "fields": fields,
            "by_verdict": False,
        }
        return add_photo(db, individual, name, details, cutout, vector)
    with db.parsing():
        has_them = fields.items() <= fields_from(known["fields"]).items()
    if not has_them:
        edits.append(db, "fields", cutout.key, fields)
        Settling(db).settle([cutout.key])
    return None


def add_photo(db: Database, individual: str, name: str, details: Row, cutout: Cutout, vector: Floats) -> int:
    if cutout.jpeg is None:
        raise RefusedError("a photo cannot be enrolled without its crop")
    # The name is noted only the first time, so two such notes on one photo must come from two devices.
    first_name = None if edits.has(db, "enrol", cutout.key) else name
    enrolment = {"id": new_id(), "individual": individual, "first_name": first_name}
    edits.append(db, "enrol", cutout.key, enrolment | details)
    settling = Settling(db)
    settling.settle([cutout.key])
    with db.parsing():
        number = settling.new_photos[cutout.key]
    catalogue.store_crop(db, number, cutout.jpeg)
    derived.store_vector(db, number, vector)
    return number


def rule(db: Database, rulings: Sequence[tuple[Row, Ruling]], undoes: str | None = None) -> str:
    """Add a person's verdicts on these sightings to the history as one action, and return its id.

    A photo that an earlier verdict enrolled follows the new one if that is `enrolled`, and goes otherwise.
    """
    action = new_id()
    for sighting, ruling in rulings:
        key = key_of(sighting)
        entry = {"kind": ruling.kind, "individual": ruling.individual, "name": ruling.name, "decided_by": "human"}
        history.append(db, action, key, entry | {"undoes": undoes, "before": to_json(asdict(_standing(db, sighting)))})
        edits.append(db, "ruled", key, ruling.individual if ruling.enrolled else None)
    Settling(db).settle([key_of(sighting) for sighting, _ in rulings])
    return action


def _standing(db: Database, sighting: Row) -> Ruling:
    """The verdict that would put a sighting back as it is now."""
    if sighting["verdict"] == "excluded" and (verdict := standing_verdict(db, key_of(sighting))[0]):
        return Ruling("excluded", verdict["individual"])
    if sighting["verdict"] != "named":
        return Ruling(sighting["verdict"] or ("undone" if sighting["waiting"] else "released"))
    individual = catalogue.individual_with_id(db, sighting["individual"])
    name = individual["name"] if individual else None
    return Ruling("named", sighting["individual"], name, catalogue.photo_with_key(db, key_of(sighting)) is not None)
