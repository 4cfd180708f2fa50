"""The log of sightings, and a person's verdicts on them."""

from dataclasses import dataclass, fields
from typing import Any

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import RefusedError
from edge_reid.core.names import clean_tag
from edge_reid.gallery.catalogue import LATER, Gallery
from edge_reid.store.database import new_id, now_ms
from edge_reid.store.records import Shot

_COLUMNS = "id, source, camera, taken_at, species, viewpoint, status, confidence, verdict"
_TO_REVIEW = "verdict IS NULL AND individual IS NULL"


@dataclass(frozen=True)
class LoggedSighting:
    id: str
    source: str | None
    camera: str | None
    taken_at: str | None
    species: str | None
    viewpoint: str | None
    status: str
    confidence: float
    verdict: str | None
    """None, `named` or `rejected`."""


def record(
    gallery: Gallery, shot: Shot, species: str | None, status: str, name: str | None, confidence: float | None
) -> None:
    """Log a sighting once. Seeing it again updates the answer, unless a person has already ruled on it."""
    with gallery.db.writing():
        individual = gallery.individual_id(name) if name and name in gallery else None
        answer = {"status": status, "individual": individual, "confidence": confidence or 0.0}
        row = {"id": new_id(), "species": clean_tag(species), "changed_ms": now_ms(), "jpeg": shot.jpeg}
        gallery.db.insert("sightings", row | shot.columns() | answer, on_conflict="IGNORE")
        gallery.db.run(
            f"""UPDATE sightings SET status = ?, individual = ?, confidence = ?, {LATER}
            WHERE content_hash = ? AND box = ? AND verdict IS NULL AND (status != ? OR individual IS NOT ?)""",
            *answer.values(),
            now_ms(),
            *(shot.content_hash, shot.box, status, individual),
        )


def waiting(gallery: Gallery) -> int:
    return int(gallery.db.value(f"SELECT count(*) FROM sightings WHERE {_TO_REVIEW}"))


def to_review(gallery: Gallery, skip: int = 0, limit: int = -1) -> list[LoggedSighting]:
    sql = f"SELECT {_COLUMNS} FROM sightings WHERE {_TO_REVIEW} ORDER BY rowid LIMIT ? OFFSET ?"
    return [LoggedSighting(**row) for row in gallery.db.rows(sql, limit, skip)]


def of_individual(gallery: Gallery, name: str) -> list[LoggedSighting]:
    sql = f"SELECT {_COLUMNS} FROM sightings WHERE individual = ? ORDER BY taken_at DESC, rowid DESC"
    return [LoggedSighting(**row) for row in gallery.db.rows(sql, gallery.individual_id(name))]


def crop(gallery: Gallery, sighting_id: str) -> bytes:
    return bytes(_row(gallery, sighting_id)["jpeg"])


def give_name(gallery: Gallery, sighting_id: str, name: str, vector: Floats) -> None:
    """Confirm a sighting as an individual, known or new, and enrol its crop."""
    with gallery.db.writing():
        row = _row(gallery, sighting_id)
        shot = Shot(**{each.name: row[each.name] for each in fields(Shot)})
        photo = gallery.add(name, shot, vector, row["species"]) or row["enrolled_photo"]
        _rule(gallery, sighting_id, "named", gallery.individual_id(name), photo)


def reject(gallery: Gallery, sighting_id: str) -> None:
    """The sighting stays in the log, with no name, and leaves the queue."""
    with gallery.db.writing():
        reopen(gallery, sighting_id)
        _rule(gallery, sighting_id, "rejected")


def reopen(gallery: Gallery, sighting_id: str) -> None:
    """Undo a verdict, and the enrolment that came with it."""
    with gallery.db.writing():
        row = _row(gallery, sighting_id)
        _rule(gallery, sighting_id, None)
        if row["enrolled_photo"]:
            gallery.remove_photo(row["enrolled_photo"])


def _rule(
    gallery: Gallery, sighting_id: str, verdict: str | None, individual: str | None = None, photo: str | None = None
) -> None:
    sql = f"UPDATE sightings SET verdict = ?, individual = ?, enrolled_photo = ?, {LATER} WHERE id = ?"
    gallery.db.run(sql, verdict, individual, photo, now_ms(), sighting_id)


def _row(gallery: Gallery, sighting_id: str) -> dict[str, Any]:
    if row := gallery.db.row("SELECT * FROM sightings WHERE id = ?", sighting_id):
        return row
    raise RefusedError(f"there is no sighting {sighting_id}")
