"""A copy of a gallery that gives the same answers, without the season's log that may be most of the file."""

from contextlib import closing
from pathlib import Path

from edge_reid.store.database import Database

_RULED_ON = "SELECT number FROM sightings WHERE verdict IS NOT NULL"
# The rows that are kept of each table. Any other table is copied whole.
_KEPT = {
    "sightings": "verdict IS NOT NULL",
    "sighting_vectors": f"sighting IN ({_RULED_ON})",
    "verdicts": "decided_by = 'human'",
    "sighting_crops": "0",
    "sighting_groups": "0",
    "watched_files": "0",
    "marks": "0",
}


def write_snapshot(db: Database, path: Path) -> None:
    """Write the catalogue and people's verdicts to a new file, which is for answering from and for nothing else."""
    with closing(Database(path)) as copy:
        copy.connect(path)
        with db.reading(), copy.reshaping():
            for pragma in ("application_id", "user_version"):
                copy.run(f"PRAGMA {pragma} = {int(db.value(f'PRAGMA {pragma}'))}")
            for table in _parts(db, "table"):
                copy.run(table["sql"])
                _copy_rows(db, copy, table["name"])
            for index in _parts(db, "index"):
                copy.run(index["sql"])


def _parts(db: Database, kind: str) -> list[dict[str, str]]:
    return db.rows("SELECT name, sql FROM sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*'", kind)


def _copy_rows(db: Database, copy: Database, table: str) -> None:
    quoted = '"' + table.replace('"', '""') + '"'
    for row in db.run(f"SELECT * FROM {quoted} WHERE {_KEPT.get(table, '1')}"):
        copy.run(f"INSERT INTO {quoted} VALUES ({', '.join('?' * len(row))})", *row)
