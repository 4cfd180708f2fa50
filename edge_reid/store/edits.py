"""The catalogue's history. Edits are only ever added, and `settle` works out the catalogue from them.

| Of an individual | Value | Of a photo | Value |
| `create` | its name and species | `enrol` | its id, individual and details |
| `rename`, `species` | the new one | `move`, `viewpoint` | the new one |
| `fields` | those that change | `fields` | those that change |
| `merge`, `same`, `apart` | the other's id | `ruled` | the individual that a verdict on its sighting named, or null |
| `remove` | | `remove` | |
"""

import json
from typing import Any, NamedTuple

from edge_reid.store.database import Database
from edge_reid.store.records import to_json


class Edit(NamedTuple):
    stamp: int
    kind: str
    subject: str
    value: Any


def append(db: Database, kind: str, subject: str, value: object = None, *, stamp: int | None = None) -> None:
    stamp = db.next_stamp() if stamp is None else stamp
    db.insert("edits", {"subject": subject, "stamp": stamp, "kind": kind, "value": to_json(value), "mark": db.mark()})


def _read(db: Database, condition: str, *parameters: object) -> list[Edit]:
    """In an order that is the same on every device."""
    sql = f"SELECT stamp, kind, subject, value FROM edits WHERE {condition} ORDER BY stamp, kind, subject, value"
    rows = db.rows(sql, *parameters)
    return [Edit(int(row["stamp"]), row["kind"], row["subject"], json.loads(row["value"])) for row in rows]


def of_subject(db: Database, subject: str) -> list[Edit]:
    return _read(db, "subject = ?", subject)


def of_individual(db: Database, individual: str) -> list[Edit]:
    """With those of every id that has been joined to it."""
    return _read(db, "subject IN (SELECT ?1 UNION SELECT id FROM aliases WHERE individual = ?1)", individual)


def joins(db: Database) -> list[Edit]:
    return _read(db, "kind IN ('same', 'merge')")


def partings(db: Database) -> list[Edit]:
    return _read(db, "kind = 'apart'")


def repeated_enrolments(db: Database) -> list[Edit]:
    """The enrolments of the photos that have more than one."""
    repeated = "SELECT subject FROM edits WHERE kind = 'enrol' GROUP BY subject HAVING count(*) > 1"
    return _read(db, f"kind = 'enrol' AND subject IN ({repeated})")


def has(db: Database, kind: str, subject: str) -> bool:
    return db.row("SELECT 1 FROM edits WHERE subject = ? AND kind = ? LIMIT 1", subject, kind) is not None
