"""Crops that have left the gallery, and that an undo can still bring back.

They are in a temporary table, which is no part of the gallery file and goes when the connection does.
"""

from edge_reid.store.database import Database

_TABLE = "CREATE TEMP TABLE IF NOT EXISTS set_aside (sighting INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)"


def keep_crop(db: Database, sighting_id: str | None) -> None:
    db.run(_TABLE)
    sql = "REPLACE INTO set_aside SELECT sighting, jpeg FROM sighting_crops JOIN sightings ON number = sighting"
    db.run(f"{sql} WHERE id = ?", sighting_id)


def crop(db: Database, sighting_number: int) -> bytes | None:
    db.run(_TABLE)
    jpeg: bytes | None = db.value("SELECT jpeg FROM set_aside WHERE sighting = ?", sighting_number)
    return jpeg
