"""The rows of the log of sightings, with their crops and vectors."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.box import WHOLE, Box
from edge_reid.core.result import Candidate
from edge_reid.core.sighting import Sighting
from edge_reid.store import catalogue
from edge_reid.store.database import Database, Row, derived_id
from edge_reid.store.derived import parse_vector, parse_vectors, vector_bytes
from edge_reid.store.records import fields_from, key_columns
from edge_reid.store.settle import BY_KEY

SOURCE_COLUMNS = (
    *("source", "viewpoint", "camera", "taken_at", "species", "content", "fields"),
    *("burst", "visit", "visit_start", "visit_end", "video_position_s", "frame_pixels"),
)
ANSWER_COLUMNS = ("answer", "matched", "confidence", "reason", "candidates")

SENT_BACK = "a person sent it back to review"
TAKEN_OUT = "a person has said that it is not the individual that it matches"
_LOST_ITS_MATCH = "the individual that it matched was removed"


@dataclass(frozen=True)
class Filter:
    """Which sightings are meant. What is left at None does not matter."""

    waiting: bool | None = None
    status: str | None = None
    verdict: str | None = None
    camera: str | None = None
    visit: str | None = None
    individual: str | None = None
    """Its id."""
    first_day: date | None = None
    last_day: date | None = None
    """Days are those of the camera's own clock, and both are included."""

    def sql(self) -> tuple[str, list[object]]:
        wanted = {
            "waiting = ?": self.waiting,
            "status = ?": self.status,
            "verdict = ?": self.verdict,
            "camera = ?": self.camera,
            "visit = ?": self.visit,
            "individual = ?": self.individual,
            "taken_at >= ?": self.first_day and self.first_day.isoformat(),
            "taken_at < ?": self.last_day and f"{self.last_day.isoformat()}~",  # which sorts after any time of day
        }
        stated = {condition: value for condition, value in wanted.items() if value is not None}
        return " AND ".join(stated) or "1", list(stated.values())


def count(db: Database, only: Filter) -> int:
    condition, parameters = only.sql()
    return int(db.value(f"SELECT count(*) FROM sightings WHERE {condition}", *parameters))


def rows(db: Database, only: Filter, *, after: str | None = None, skip: int = 0, limit: int = -1) -> list[Row]:
    """In the order of logging, from the one after the sighting with the id `after`."""
    condition, parameters = only.sql()
    start = "coalesce((SELECT number FROM sightings WHERE id = ?), 0)"
    sql = f"SELECT * FROM sightings WHERE {condition} AND number > {start} ORDER BY number LIMIT ? OFFSET ?"
    return db.rows(sql, *parameters, after, limit, skip)


def with_id(db: Database, sighting_id: str | None) -> Row | None:
    return db.row("SELECT * FROM sightings WHERE id = ?", sighting_id)


def with_number(db: Database, number: int) -> Row | None:
    return db.row("SELECT * FROM sightings WHERE number = ?", number)


def with_key(db: Database, key: str) -> Row | None:
    return db.row(f"SELECT * FROM sightings WHERE {BY_KEY}", *key_columns(key).values())


def of_frame(db: Database, content_hash: str) -> list[Row]:
    return db.rows("SELECT * FROM sightings WHERE content_hash = ? ORDER BY number", content_hash)


def cameras(db: Database) -> list[str]:
    return db.values("SELECT DISTINCT camera FROM sightings WHERE camera IS NOT NULL ORDER BY camera")


def individuals_in_order_of_time(db: Database) -> list[str]:
    """The individual of each named sighting. Those with no time come last, in the order of logging."""
    sql = "SELECT individual FROM sightings WHERE individual IS NOT NULL ORDER BY taken_at IS NULL, taken_at, number"
    return db.values(sql)


def as_sightings(db: Database, found: Sequence[Row]) -> list[Sighting]:
    """With today's names, and with people's verdicts over the machine's answers."""
    individual = cache(partial(catalogue.individual_with_id, db))
    sightings = []
    with db.parsing():
        for row in found:
            candidates: dict[str, Candidate] = {}
            for candidate, similarity in json.loads(row["candidates"] or "[]"):
                if known := individual(candidate):  # two candidates may have been merged since
                    candidates.setdefault(known["name"], Candidate(known["name"], float(similarity)))
            owner = row["individual"] and individual(row["individual"])
            has_crop = db.row("SELECT 1 FROM sighting_crops WHERE sighting = ?", row["number"]) is not None
            sightings.append(_as_sighting(row, owner["name"] if owner else None, list(candidates.values()), has_crop))
    return sightings


def box_of(row: Row) -> Box | None:
    """None where the crop is the whole picture."""
    box = Box(*map(float, row["box"].split()))
    return None if box == WHOLE else box


def _as_sighting(row: Row, name: str | None, candidates: list[Candidate], has_crop: bool) -> Sighting:
    by_person = row["verdict"] in ("named", "rejected", "other")
    confidence = None if row["confidence"] is None else float(row["confidence"])
    if confidence is not None and not 0 <= confidence <= 1:
        raise ValueError(f"a confidence of {confidence}")
    reason = None
    if row["waiting"]:
        overruled = {"undone": SENT_BACK, "excluded": TAKEN_OUT}.get(row["verdict"], _LOST_ITS_MATCH)
        reason = row["reason"] if row["status"] == row["answer"] else overruled
    return Sighting(
        path=row["source"] or "",
        status=row["status"],
        identity=name,
        confidence=1.0 if row["verdict"] == "named" else confidence,
        candidates=candidates,
        box=box_of(row),
        time=row["taken_at"],
        camera=row["camera"],
        burst=row["burst"],
        reason=row["reason"] if row["status"] == "other" and not by_person else reason,
        content=row["content"],
        species=row["species"],
        viewpoint=row["viewpoint"],
        fields=fields_from(row["fields"]),
        visit=row["visit"],
        start=row["visit_start"],
        end=row["visit_end"],
        video_position_s=row["video_position_s"],
        id=row["id"],
        decided_by="human" if by_person else "machine",
        decided_at=row["verdict_at"] if by_person else row["answered_at"],
        verdict=row["verdict"],
        version=row["version"],
        has_crop=has_crop,
    )


def store(db: Database, key: str, values: Mapping[str, object]) -> int:
    """Add or change a sighting's row as a change that other devices will hear of, and return its number."""
    values = {**values, "mark": db.mark()}
    if known := with_key(db, key):
        db.update("sightings", known["number"], values)
        return int(known["number"])
    return db.insert("sightings", {"id": derived_id(key)} | key_columns(key) | values)


def store_basis(db: Database, number: int, basis: str | None) -> None:
    db.update("sightings", number, {"basis": basis})


def crop(db: Database, number: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT CAST(jpeg AS BLOB) AS jpeg FROM sighting_crops WHERE sighting = ?", number)
    return jpeg


def crop_size(db: Database, number: int) -> int:
    return int(db.value("SELECT length(jpeg) FROM sighting_crops WHERE sighting = ?", number) or 0)


def store_crop(db: Database, number: int, jpeg: bytes) -> None:
    db.insert("sighting_crops", {"sighting": number, "jpeg": jpeg}, on_conflict="REPLACE")
    db.update("sightings", number, {"mark": db.mark(), "crop_mark": db.mark()})


def crop_bytes(db: Database) -> int:
    return int(db.value("SELECT total(length(jpeg)) FROM sighting_crops"))


def crop_bytes_since(db: Database, mark: int) -> tuple[int, int]:
    """Those of the crops that were stored after the mark with this number, and the number of the latest mark."""
    sql = """SELECT total(length(jpeg)) FROM sightings INDEXED BY sightings_of_mark
        CROSS JOIN sighting_crops ON sighting = number WHERE mark > ?1 AND crop_mark > ?1"""
    return int(db.value(sql, mark)), int(db.value("SELECT coalesce(max(number), 0) FROM marks"))


def crops_by_worth(db: Database) -> list[Row]:
    """The `number` and `size` of each crop: those of settled sightings first, and of these the surest."""
    return db.rows(
        """SELECT number, length(jpeg) AS size FROM sighting_crops JOIN sightings ON number = sighting
        ORDER BY waiting, verdict IS NOT NULL, status != 'match', confidence * (status = 'match') DESC, number"""
    )


def drop_crop(db: Database, number: int) -> None:
    """For good: neither a rerun nor a merge brings it back."""
    db.run("DELETE FROM sighting_crops WHERE sighting = ?", number)
    db.update("sightings", number, {"crop_dropped": True})


def vector(db: Database, number: int) -> Floats | None:
    sql = "SELECT CAST(vector AS BLOB) AS vector FROM sighting_vectors WHERE sighting = ?"
    return parse_vector(db.value(sql, number))


def vectors_after(db: Database, number: int, dim: int, limit: int) -> tuple[Indices, Floats]:
    """The numbers of the next sightings that have a vector, and those vectors. A damaged one is all zeros."""
    sql = "SELECT sighting, CAST(vector AS BLOB) AS vector FROM sighting_vectors WHERE sighting > ? ORDER BY 1 LIMIT ?"
    found = db.rows(sql, number, limit)
    vectors, sound = parse_vectors([row["vector"] for row in found], dim)
    vectors[~sound] = 0
    return np.array([row["sighting"] for row in found], np.intp), vectors


def store_vector(db: Database, number: int, values: Floats) -> None:
    db.insert("sighting_vectors", {"sighting": number, "vector": vector_bytes(values)}, on_conflict="REPLACE")
