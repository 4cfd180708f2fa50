"""From format 1, which kept only the present state, to format 2, which keeps how it came about.

Nothing here is random or reads the clock, so two copies of one old gallery get the same history, and merge cleanly.
"""

import hashlib
from datetime import datetime, timezone
from pathlib import Path

from edge_reid.store import edits
from edge_reid.store.database import Database, Row, derived_id
from edge_reid.store.records import key_of, to_json
from edge_reid.store.settle import Settling

_REPLACED_TABLES = ("individuals", "photos", "sightings", "deletions")
_REPLACED_INDEXES = ("photos_of_individual", "sightings_of_individual", "sightings_of_photo")
_PHOTO_DETAILS = ("source", "viewpoint", "camera", "taken_at")
_US_PER_MS = 1000
# It is here because a script is split at each semicolon.
_COUNT_WAITING = """CREATE TRIGGER count_waiting AFTER UPDATE OF waiting, grouping ON sightings BEGIN
    UPDATE sighting_groups SET waiting = waiting - old.waiting WHERE number = old.grouping;
    UPDATE sighting_groups SET waiting = waiting + new.waiting WHERE number = new.grouping;
END"""


def upgrade(db: Database) -> None:
    for index in _REPLACED_INDEXES:
        db.run(f"DROP INDEX {index}")
    for table in _REPLACED_TABLES:
        db.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    db.run_script(Path(__file__).with_name("format_2.sql"))
    db.run(_COUNT_WAITING)
    with db.parsing():
        _carry_individuals(db)
        _carry_photos(db)
        _carry_sightings(db)
    settling = Settling(db)
    settling.regroup()
    settling.settle(keys=[key_of(row) for row in db.rows("SELECT content_hash, box FROM sightings")])
    _start_history(db)
    for table in _REPLACED_TABLES:
        db.run(f"DROP TABLE old_{table}")


def _edit(db: Database, old: Row, kind: str, subject: str, value: object = None) -> None:
    edits.append(db, kind, subject, value, stamp=int(old["changed_ms"]) * _US_PER_MS)


def _carry_individuals(db: Database) -> None:
    db.run("INSERT INTO individuals (id, name, species) SELECT id, name, species FROM old_individuals")
    for old in db.rows("SELECT * FROM old_individuals ORDER BY id"):
        _edit(db, old, "create", old["id"], {"name": old["name"], "species": old["species"]})
    # A deletion does not say whether it was of a photo or of an individual. Both look for it under their id.
    for old in db.rows("SELECT * FROM old_deletions WHERE id NOT IN (SELECT id FROM old_individuals)"):
        _edit(db, old, "merge" if old["merged_into"] else "remove", old["id"], old["merged_into"])


def _carry_photos(db: Database) -> None:
    columns = ", ".join(("number", "id", "individual", "content_hash", "box", *_PHOTO_DETAILS))
    by_verdict = "id IN (SELECT enrolled_photo FROM old_sightings WHERE enrolled_photo IS NOT NULL)"
    db.run(f"INSERT INTO photos ({columns}, by_verdict) SELECT {columns}, {by_verdict} FROM old_photos")
    sql = """SELECT photos.*, name, old_photos.changed_ms FROM photos JOIN old_photos USING (number)
        JOIN individuals ON individuals.id = photos.individual ORDER BY number"""
    for old in db.rows(sql):
        claim = {column: old[column] for column in ("id", "individual", *_PHOTO_DETAILS)}
        claim |= {"first_name": old["name"], "by_verdict": bool(old["by_verdict"]), "fields": {}}
        _edit(db, old, "enrol", key_of(old), claim)


def _carry_sightings(db: Database) -> None:
    kept = ("id", "content_hash", "box", *_PHOTO_DETAILS, "species", "confidence")
    sql = f"""SELECT rowid AS number, {", ".join(kept)}, status, individual, verdict, changed_ms,
        (SELECT name FROM individuals WHERE id = individual) AS name FROM old_sightings ORDER BY rowid"""
    for old in db.rows(sql):
        stamp = int(old["changed_ms"]) * _US_PER_MS
        changed_at = datetime.fromtimestamp(old["changed_ms"] // 1000, timezone.utc).isoformat()
        # A verdict took the place of the machine's name for the animal.
        matched = None if old["verdict"] else old["individual"]
        answer = {"answer": old["status"], "matched": matched, "answered_at": changed_at}
        row = {column: old[column] for column in ("number", *kept)}
        db.insert("sightings", row | answer | {"stamp": stamp, "mark": db.mark(), "crop_mark": db.mark()})
        if old["verdict"]:
            _carry_verdict(db, old, stamp, changed_at)
    db.run("INSERT INTO sighting_crops SELECT rowid, jpeg FROM old_sightings")


def _carry_verdict(db: Database, old: Row, stamp: int, decided_at: str) -> None:
    key = key_of(old)
    lost_its_individual = old["verdict"] == "named" and old["individual"] is None
    verdict = {
        "action": derived_id(f"{key} {stamp} {old['individual']}"),
        "subject": key,
        "stamp": stamp + lost_its_individual,  # after the verdict itself, which another copy may still hold
        "kind": "undone" if lost_its_individual else old["verdict"],
        "individual": old["individual"],
        "name": old["name"],
        "decided_by": "human",
        "decided_at": decided_at,
        "before": to_json({"kind": "undone"}),
    }
    db.insert("verdicts", verdict | {"mark": db.mark()})
    _edit(db, old, "ruled", key, old["individual"])


def _start_history(db: Database) -> None:
    """Set the clock after every stamp, and name the first mark after all that it holds."""
    digest, latest = hashlib.sha256(), 0
    for sql in ("SELECT stamp, subject, kind, value FROM edits", "SELECT stamp, id, answer, matched FROM sightings"):
        for row in db.run(sql):
            digest.update(ascii(row).encode())
            latest = max(latest, row[0])
    db.set_meta(clock=latest + 1)
    db.run("UPDATE marks SET token = ? WHERE number = ?", digest.hexdigest()[:16], db.mark())
