"""The log of sightings. What is read from it has people's verdicts over the machine's answers."""

from collections.abc import Iterator

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import RefusedError
from edge_reid.core.names import clean_fields, clean_tag
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store import catalogue, history, log
from edge_reid.store.database import Database, Row, new_id
from edge_reid.store.log import Filter as Filter
from edge_reid.store.records import Cutout, fields_column, key_of, to_json
from edge_reid.store.settle import Settling, current

ALL, WAITING = Filter(), Filter(waiting=True)
_ROWS_AT_ONCE = 500


def record(
    gallery: Gallery, sighting: Sighting, cutout: Cutout, vector: Floats | None = None, basis: str | None = None
) -> str:
    """Log a sighting once, and return its id. Seeing it again updates it, but never overrules a person.

    `basis` is the state of the catalogue that the answer came from. No pixels are stored of one that is `other`.
    """
    db = gallery.db
    stated = {
        "source": sighting.path or None,
        "viewpoint": clean_tag(sighting.viewpoint),
        "camera": sighting.camera,
        "taken_at": sighting.time,
        "species": clean_tag(sighting.species),
        "content": sighting.content,
        "fields": fields_column(clean_fields(sighting.fields)),
        "burst": sighting.burst,
        "visit": sighting.visit,
        "visit_start": sighting.start,
        "visit_end": sighting.end,
        "video_position_s": sighting.video_position_s,
        "frame_pixels": cutout.frame_pixels,
    }
    with db.writing():
        stated = {column: value for column, value in stated.items() if value is not None}
        row = _store(db, cutout.key, stated, sighting, basis)
        wants_crop = row["status"] != "other" and not row["crop_dropped"]
        if cutout.jpeg and wants_crop and log.crop(db, row["number"]) != cutout.jpeg:
            log.store_crop(db, row["number"], cutout.jpeg)
        if vector is not None and log.vector(db, row["number"]) is None:
            log.store_vector(db, row["number"], vector)
        return str(row["id"])


def revise(gallery: Gallery, sighting_id: str, result: Result, basis: str | None = None) -> None:
    """Store the machine's new answer for a logged sighting. A person's verdict still outranks it."""
    with gallery.db.writing():
        _store(gallery.db, key_of(row_of(gallery, sighting_id)), {}, result, basis)


def _store(db: Database, key: str, stated: Row, answer: Sighting | Result, basis: str | None) -> Row:
    known = log.with_key(db, key) or {}
    # Once a person has enrolled a sighting's crop, the machine would only find that crop again.
    is_open = known.get("verdict") not in ("named", "rejected", "other")
    values = stated | _answer_columns(db, answer) if is_open else stated
    if any(value != known.get(column) for column, value in values.items()):
        log.store(db, key, values | {"stamp": db.next_stamp(), "answered_at": history.now()})
        if is_open and values["matched"] != (known.get("matched") and current(db, known["matched"])):
            kind = "named" if values["matched"] else "undone"
            entry = {"kind": kind, "individual": values["matched"], "name": answer.identity, "decided_by": "machine"}
            history.append(db, new_id(), key, entry)
        Settling(db).settle([key])
    row = log.with_key(db, key) or {}
    if is_open and row["basis"] != basis:
        log.store_basis(db, row["number"], basis)
    return row


def _answer_columns(db: Database, answer: Sighting | Result) -> Row:
    """Individuals are stored by id, so that the answer outlives a rename."""

    def id_of(name: str | None) -> str | None:
        found = catalogue.individual_named(db, name) if name else None
        return str(found["id"]) if found else None

    candidates = [[known, each.similarity] for each in answer.candidates if (known := id_of(each.identity))]
    return {
        "answer": answer.status,
        "matched": id_of(answer.identity),
        "confidence": answer.confidence,
        "reason": answer.reason,
        "candidates": to_json(candidates),
    }


def count(gallery: Gallery, only: Filter = ALL) -> int:
    return log.count(gallery.db, only)


def waiting(gallery: Gallery) -> int:
    """How many wait for review."""
    return count(gallery, WAITING)


def find(
    gallery: Gallery, only: Filter = ALL, *, after: str | None = None, skip: int = 0, limit: int = -1
) -> list[Sighting]:
    """A page of the log, in the order of logging. Going on `after` a sighting's id costs the same on any page."""
    with gallery.reading():
        return log.as_sightings(gallery.db, log.rows(gallery.db, only, after=after, skip=skip, limit=limit))


def each(gallery: Gallery, only: Filter = ALL) -> Iterator[Sighting]:
    """The whole log, or a part of it, in little memory and without holding up a writer."""
    page = find(gallery, only, limit=_ROWS_AT_ONCE)
    while page:
        yield from page
        page = find(gallery, only, after=page[-1].id, limit=_ROWS_AT_ONCE)


def of_individual(gallery: Gallery, name: str) -> list[Sighting]:
    """The latest first."""
    found = find(gallery, Filter(individual=gallery.individual_id(name)))
    return sorted(found, key=lambda sighting: sighting.time or "")[::-1]


def of_same_frame(gallery: Gallery, sighting_id: str) -> list[Sighting]:
    """Every sighting in the picture that this one is from, itself included."""
    with gallery.reading():
        return log.as_sightings(gallery.db, log.of_frame(gallery.db, row_of(gallery, sighting_id)["content_hash"]))


def get(gallery: Gallery, sighting_id: str) -> Sighting:
    with gallery.reading():
        return log.as_sightings(gallery.db, [row_of(gallery, sighting_id)])[0]


def with_key(gallery: Gallery, key: str) -> Sighting | None:
    """The sighting of this picture and box, if it has been logged."""
    with gallery.reading():
        row = log.with_key(gallery.db, key)
        return log.as_sightings(gallery.db, [row])[0] if row else None


def cameras(gallery: Gallery) -> list[str]:
    return log.cameras(gallery.db)


def crop(gallery: Gallery, sighting_id: str) -> bytes:
    """The stored crop, as a JPEG."""
    if jpeg := log.crop(gallery.db, row_of(gallery, sighting_id)["number"]):
        return jpeg
    raise RefusedError(f"the gallery keeps no crop of the sighting {sighting_id}")


def drop_crops(gallery: Gallery, budget_bytes: int) -> int:
    """Drop crops until those of the log fit the budget, and return how many. Rows and verdicts always stay.

    Those of the surest matches go first, and those that wait for review last. The file reuses the room.
    """
    db, dropped = gallery.db, 0
    with db.writing():
        excess_bytes = log.crop_bytes(db) - budget_bytes
        for row in log.crops_by_worth(db) if excess_bytes > 0 else ():
            log.drop_crop(db, row["number"])
            dropped += 1
            excess_bytes -= row["size"]
            if excess_bytes <= 0:
                break
    return dropped


def row_of(gallery: Gallery, sighting_id: str | None) -> Row:
    if row := log.with_id(gallery.db, sighting_id):
        return row
    raise RefusedError(f"there is no sighting {sighting_id}")
