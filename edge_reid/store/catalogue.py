"""Reading the individuals and photos as they stand, and the files that `watch` has handled."""

from collections import defaultdict
from collections.abc import Mapping

from edge_reid.store.database import Database, Row
from edge_reid.store.records import Individual, StoredPhoto, fields_from, key_columns
from edge_reid.store.settle import BY_KEY, current


def count_individuals(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM individuals"))


def count_photos_and_owners(db: Database) -> tuple[int, int]:
    """How many photos there are, and how many individuals have one."""
    with db.reading():
        photos, owners = db.run("SELECT count(*), count(DISTINCT individual) FROM photos").fetchone()
    return photos, owners


def individuals(db: Database, only: str | None = None) -> list[Individual]:
    """All of them by name, or `only` the one with this id."""
    among, parameters = ("= ?", [only]) if only else ("IS NOT NULL", [])
    with db.parsing():
        stated: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        sql = f"SELECT DISTINCT individual, fields FROM photos WHERE fields IS NOT NULL AND individual {among}"
        for row in db.rows(sql, *parameters):
            for name, value in fields_from(row["fields"]).items():
                stated[row["individual"]][name].add(value)
        sql = f"""SELECT id, name, species, fields,
                (SELECT count(*) FROM photos WHERE individual = individuals.id) AS photos,
                (SELECT count(*) FROM sightings WHERE individual = individuals.id) AS sightings
            FROM individuals WHERE id {among} ORDER BY name"""
        found = []
        for row in db.rows(sql, *parameters):
            agreed = {name: values.pop() for name, values in stated[row["id"]].items() if len(values) == 1}
            row["fields"] = agreed | fields_from(row["fields"])
            found.append(Individual(**row))
        return found


def names(db: Database) -> list[str]:
    return db.values("SELECT name FROM individuals ORDER BY name")


def individual_named(db: Database, name: str) -> Row | None:
    return db.row("SELECT * FROM individuals WHERE name = ?", name)


def individual_with_id(db: Database, individual: str) -> Row | None:
    """It is followed through merges."""
    with db.reading():
        return db.row("SELECT * FROM individuals WHERE id = ?", current(db, individual))


def individual_ids(db: Database) -> set[str]:
    return set(db.values("SELECT id FROM individuals"))


def namesakes(db: Database) -> dict[str, list[str]]:
    """The ids under each name that several individuals have, as only a merge that is under way can cause."""
    shared = db.values("SELECT name FROM individuals GROUP BY name HAVING count(*) > 1")
    return {name: db.values("SELECT id FROM individuals WHERE name = ? ORDER BY id", name) for name in shared}


def photo_rows(db: Database, individual: str) -> list[Row]:
    return db.rows("SELECT * FROM photos WHERE individual = ? ORDER BY number", individual)


def photos(db: Database, individual: str | None = None) -> list[StoredPhoto]:
    """One individual's, or all, in the order of their numbers."""
    with db.parsing():
        rows = photo_rows(db, individual) if individual else db.rows("SELECT * FROM photos ORDER BY number")
        return [
            StoredPhoto(
                row["id"], row["source"], row["viewpoint"], row["camera"], row["taken_at"], fields_from(row["fields"])
            )
            for row in rows
        ]


def photos_starting(db: Database, start: str) -> list[Row]:
    """Up to two of the photos whose id starts so."""
    return db.rows("SELECT * FROM photos WHERE id >= ? AND id < ? LIMIT 2", start, start + "~")


def photo_with_key(db: Database, key: str) -> Row | None:
    """With the `name` of its individual."""
    sql = f"SELECT photos.*, name FROM photos JOIN individuals ON individuals.id = individual WHERE {BY_KEY}"
    return db.row(sql, *key_columns(key).values())


def photo_id(db: Database, number: int) -> str | None:
    found: str | None = db.value("SELECT id FROM photos WHERE number = ?", number)
    return found


def photo_numbers(db: Database) -> list[int]:
    return db.values("SELECT number FROM photos ORDER BY number")


def last_photo_number(db: Database) -> int:
    return int(db.value("SELECT max(number) FROM photos") or 0)


def crop(db: Database, number: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT CAST(jpeg AS BLOB) AS jpeg FROM crops WHERE photo = ?", number)
    return jpeg


def store_crop(db: Database, number: int, jpeg: bytes) -> None:
    db.insert("crops", {"photo": number, "jpeg": jpeg})


def watched_stamp(db: Database, path: str) -> tuple[int, int] | None:
    row = db.row("SELECT size, modified_ns FROM watched_files WHERE path = ?", path)
    return (row["size"], row["modified_ns"]) if row else None


def mark_watched(db: Database, stamps: Mapping[str, tuple[int, int]]) -> None:
    for path, (size, modified_ns) in stamps.items():
        db.insert("watched_files", {"path": path, "size": size, "modified_ns": modified_ns}, on_conflict="REPLACE")
