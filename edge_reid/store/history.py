"""The history of verdicts. Entries are only ever added."""

from collections.abc import Mapping
from datetime import datetime, timezone

from edge_reid.core.sighting import Decider
from edge_reid.store import log
from edge_reid.store.database import Database, Row
from edge_reid.store.records import Action


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def append(db: Database, action: str, key: str, entry: Mapping[str, object]) -> None:
    when = {"stamp": db.next_stamp(), "decided_at": now(), "mark": db.mark()}
    db.insert("verdicts", {"action": action, "subject": key, **entry, **when})


def entries(db: Database, action: str) -> list[Row]:
    return db.rows("SELECT * FROM verdicts WHERE action = ? ORDER BY stamp, subject", action)


def is_undone(db: Database, action: str) -> bool:
    """Undoing an undo makes the action hold again."""
    undone = False
    sql = """SELECT action FROM verdicts WHERE undoes = ?1
        AND stamp > (SELECT max(stamp) FROM verdicts WHERE action = ?1) ORDER BY stamp DESC LIMIT 1"""
    while action := db.value(sql, action):
        undone = not undone
    return undone


def count(db: Database, decided_by: Decider) -> int:
    return int(db.value("SELECT count(DISTINCT action) FROM verdicts WHERE decided_by = ?", decided_by))


def last_standing(db: Database) -> str | None:
    """A person's last action that has not been undone, and is not itself an undo."""
    sql = "SELECT action FROM verdicts WHERE decided_by = 'human' AND undoes IS NULL ORDER BY stamp DESC"
    with db.parsing():
        return next((action for (action,) in db.run(sql) if not is_undone(db, action)), None)


def latest(db: Database, decided_by: Decider, skip: int, limit: int) -> list[Action]:
    """The newest first."""
    found: dict[str, None] = {}
    with db.parsing():
        for (action,) in db.run("SELECT action FROM verdicts WHERE decided_by = ? ORDER BY stamp DESC", decided_by):
            if len(found) == skip + limit:
                break
            found[action] = None
        return [action_with_id(db, action) for action in list(found)[skip:]]


def of_sighting(db: Database, key: str) -> list[Action]:
    """People's and the machine's, the newest first."""
    with db.parsing():
        sql = "SELECT action FROM verdicts WHERE subject = ? ORDER BY stamp DESC, action DESC"
        return [action_with_id(db, action) for action in db.values(sql, key)]


def action_with_id(db: Database, action: str) -> Action:
    given = entries(db, action)
    first = given[0]
    # Those that were taken out of a group come after it, with another kind.
    about = [entry for entry in given if first["undoes"] or entry["kind"] == first["kind"]]
    sightings = [row["id"] for entry in about if (row := log.with_key(db, entry["subject"]))]
    who_and_when = first["decided_by"], first["decided_at"]
    return Action(
        action, first["kind"], first["name"], sightings, *who_and_when, first["undoes"], is_undone(db, action)
    )
