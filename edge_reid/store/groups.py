"""The groups that sightings wait in. They can be made again, and belong to this copy of the gallery alone."""

from collections.abc import Collection, Iterable, Sequence

from edge_reid.store.database import Database, Row
from edge_reid.store.log import Filter

_UNGROUPED = "sightings INDEXED BY sightings_of_group WHERE grouping IS NULL AND waiting = 1"


def count_ungrouped(db: Database) -> int:
    return int(db.value(f"SELECT count(*) FROM {_UNGROUPED}"))


def ungrouped(db: Database, limit: int) -> list[Row]:
    """Waiting sightings, in the order of logging."""
    return db.rows(f"SELECT * FROM {_UNGROUPED} ORDER BY number LIMIT ?", limit)


def grouped_mates(db: Database, sighting: Row) -> list[Row]:
    """The waiting sightings that are grouped, of the same picture or visit."""
    sql = "SELECT * FROM sightings WHERE (content_hash = ? OR visit = ?) AND +waiting AND +grouping IS NOT NULL"
    return db.rows(sql, sighting["content_hash"], sighting["visit"])


def store(db: Database, numbers: Sequence[int], group: int | None) -> None:
    """Add sightings to the end of a group, or of a new one. Any that another process has grouped stays as it is."""
    group = group or db.insert("sighting_groups", {"waiting": 0})
    start = db.value("SELECT coalesce(max(place) + 1, 0) FROM sightings WHERE grouping = ?", group)
    for place, number in enumerate(numbers, start):
        sql = "UPDATE sightings SET grouping = ?, place = ? WHERE number = ? AND grouping IS NULL"
        db.run(sql, group, place, number)


def take_out(db: Database, sighting_ids: Iterable[str | None]) -> None:
    """They will be grouped afresh."""
    for sighting_id in sighting_ids:
        db.run("UPDATE sightings SET grouping = NULL WHERE id = ?", sighting_id)


def largest(db: Database, only: Filter, but_for: Collection[str | None]) -> list[Row]:
    """Those that pass the filter, and lack these ids, of the group with most waiting. Else an ungrouped one."""
    condition, parameters = only.sql()
    in_group = f"FROM sightings INDEXED BY sightings_of_group WHERE grouping IS {{}} AND waiting = 1 AND {condition}"
    has_any = f"EXISTS (SELECT 1 {in_group.format('sighting_groups.number')})"
    by_size = f"SELECT number FROM sighting_groups WHERE waiting > 0 AND {has_any} ORDER BY waiting DESC, number"
    with db.reading():
        for (group,) in db.run(by_size, *parameters):
            members = db.rows(f"SELECT * {in_group.format('?')} ORDER BY place", group, *parameters)
            if wanted := [row for row in members if row["id"] not in but_for]:
                return wanted
        loose = db.rows(f"SELECT * {in_group.format('NULL')} LIMIT ?", *parameters, len(but_for) + 1)
        return [row for row in loose if row["id"] not in but_for][:1]
