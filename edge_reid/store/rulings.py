"""What people have ruled, as identifying reads it."""

from edge_reid.store.database import Database


def count(db: Database) -> int:
    """How many verdicts people have given. An undo is one more, so it never falls."""
    return int(db.value("SELECT count(*) FROM verdicts WHERE decided_by = 'human'"))


def last_entry(db: Database) -> int:
    """Changes with each verdict, the machine's too, and takes no time to read."""
    return int(db.value("SELECT max(rowid) FROM verdicts") or 0)


def any_given(db: Database) -> bool:
    return db.row("SELECT 1 FROM verdicts WHERE decided_by = 'human' LIMIT 1") is not None


def rejected_as_other(db: Database, limit: int) -> list[int]:
    """The numbers of the latest sightings that a person said are of another kind."""
    sql = "SELECT number FROM sightings WHERE status = 'other' AND verdict = 'other' ORDER BY number DESC LIMIT ?"
    return db.values(sql, limit)
