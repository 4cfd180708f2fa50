"""Copying history from one gallery, or change file, to another. Copying it twice changes nothing the second time."""

from dataclasses import dataclass, field

from edge_reid.store import log
from edge_reid.store.database import Database, Row
from edge_reid.store.records import key_columns, key_of

_EDIT_COLUMNS = ("subject", "stamp", "kind", "value")
_VERDICT_COLUMNS = (
    *("action", "subject", "stamp", "kind", "individual", "name"),
    *("decided_by", "decided_at", "undoes", "before"),
)
_SIGHTING_COLUMNS = ("stamp", *log.ANSWER_COLUMNS, *log.SOURCE_COLUMNS, "answered_at")
# These only add things, or go with a verdict. The other edits are corrections.
_ADDITIONS = ("create", "enrol", "ruled")


@dataclass
class Copied:
    keys: list[str] = field(default_factory=list)
    """The photos and sightings that there was news of."""
    individuals: list[str] = field(default_factory=list)
    enrolled: list[str] = field(default_factory=list)
    """The keys of the enrolments that were copied."""
    sightings: list[tuple[int, str]] = field(default_factory=list)
    """The source's number, and the key, of every sighting that was offered."""
    sightings_added: int = 0
    corrections: int = 0


def latest_mark(db: Database) -> str:
    return str(db.value("SELECT token FROM marks WHERE own ORDER BY number DESC LIMIT 1"))


def own_mark_number(db: Database, token: str) -> int | None:
    number: int | None = db.value("SELECT number FROM marks WHERE own AND token = ?", token)
    return number


def has_reached(db: Database, token: str) -> bool:
    """Whether this gallery holds all that some gallery held at this mark."""
    return db.row("SELECT 1 FROM marks WHERE token = ?", token) is not None


def has_crop_news(db: Database, sighting: int, after_mark: int) -> bool:
    """False if the sighting's crop had come by this mark, and so has been sent."""
    return not db.value("SELECT crop_mark <= ? FROM sightings WHERE number = ?", after_mark, sighting)


def copy_history(source: Database, target: Database, after_mark: int = 0) -> Copied:
    """Give `target` what it lacks of all that `source` has learnt after this mark. Crops are left to the caller."""
    copied = Copied()
    with source.parsing():
        for token in source.values("SELECT token FROM marks WHERE number > ? ORDER BY number", after_mark):
            target.insert("marks", {"token": token, "own": False}, on_conflict="IGNORE")
        _copy_edits(source, target, after_mark, copied)
        _copy_sightings(source, target, after_mark, copied)
        _copy_verdicts(source, target, after_mark, copied)
        clock = int(source.meta()["clock"])
    target.run("UPDATE meta SET value = ?1 WHERE key = 'clock' AND value < ?1", clock)
    return copied


def _copy_edits(source: Database, target: Database, after_mark: int, copied: Copied) -> None:
    same = " AND ".join(f"{column} = ?" for column in _EDIT_COLUMNS)
    for edit in source.rows(f"SELECT {', '.join(_EDIT_COLUMNS)} FROM edits WHERE mark > ? ORDER BY rowid", after_mark):
        if target.row(f"SELECT 1 FROM edits WHERE {same}", *edit.values()):
            continue
        target.insert("edits", edit | {"mark": target.mark()})
        subject = edit["subject"]
        (copied.keys if " " in subject else copied.individuals).append(subject)
        copied.corrections += edit["kind"] not in _ADDITIONS
        if edit["kind"] == "enrol":
            copied.enrolled.append(subject)
        elif edit["kind"] == "remove":  # format 1 removed a photo by its id
            copied.keys += map(key_of, target.rows("SELECT content_hash, box FROM photos WHERE id = ?", subject))


def _rank(sighting: Row) -> tuple[int, str]:
    """The later answer holds. Two with one stamp are told apart in a way that every device agrees on."""
    return int(sighting["stamp"]), ascii([sighting[column] for column in _SIGHTING_COLUMNS])


def _copy_sightings(source: Database, target: Database, after_mark: int, copied: Copied) -> None:
    for number in source.values("SELECT number FROM sightings WHERE mark > ? ORDER BY number", after_mark):
        (theirs,) = source.rows("SELECT * FROM sightings WHERE number = ?", number)
        key = key_of(theirs)
        ours = log.with_key(target, key)
        copied.sightings.append((number, key))
        news = {}
        if ours is None or _rank(theirs) > _rank(ours):
            news = {column: theirs[column] for column in _SIGHTING_COLUMNS} | {"basis": None}
        if ours is None or theirs["id"] < ours["id"]:  # format 1 gave random ids
            news["id"] = theirs["id"]
        if news:
            log.store(target, key, news)
            copied.keys.append(key)
            copied.sightings_added += ours is None
            copied.corrections += ours is not None and theirs["answer"] != ours["answer"]


def _copy_verdicts(source: Database, target: Database, after_mark: int, copied: Copied) -> None:
    sql = f"SELECT {', '.join(_VERDICT_COLUMNS)} FROM verdicts WHERE mark > ? ORDER BY rowid"
    for entry in source.rows(sql, after_mark):
        if not target.row("SELECT 1 FROM verdicts WHERE action = ? AND subject = ?", entry["action"], entry["subject"]):
            target.insert("verdicts", entry | {"mark": target.mark()})
            copied.keys.append(entry["subject"])
            copied.corrections += entry["decided_by"] == "human"


def finish_change_file(db: Database, since: str | None) -> None:
    """Say what it follows. It has no marks of its own, and none of the indexes that only a gallery needs."""
    db.set_meta(since=since)
    db.run("DELETE FROM marks WHERE own")
    for index in db.values("SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"):
        db.run(f"DROP INDEX {index}")


def store_loose_photo(db: Database, key: str, jpeg: bytes) -> int:
    """In a change file, a photo's row serves only to find its crop and vector by its key."""
    db.insert("individuals", {"id": "", "name": ""}, on_conflict="IGNORE")
    number = db.insert("photos", {"id": key, "individual": ""} | key_columns(key))
    db.insert("crops", {"photo": number, "jpeg": jpeg})
    return number
