"""Bringing the present state of a gallery in line with its history, after a change here or a merge."""

from collections.abc import Iterable
from typing import Any

from edge_reid.store import edits, replay
from edge_reid.store.database import Database, Row
from edge_reid.store.records import fields_column, key_columns, key_of

BY_KEY = "content_hash = ? AND box = ?"
_PHOTO_DETAILS = ("source", "viewpoint", "camera", "taken_at")


def current(db: Database, individual: str) -> str:
    """Where an individual is now, after every merge."""
    return str(db.value("SELECT individual FROM aliases WHERE id = ?", individual) or individual)


def ids_of(db: Database, individual: str) -> list[str]:
    """Its own id, and every id that has been joined to it."""
    return [individual, *db.values("SELECT id FROM aliases WHERE individual = ?", individual)]


def state_of(db: Database, individual: str) -> replay.IndividualState:
    """What the edits say of an individual, whether or not it is in the gallery now."""
    twins = db.values("SELECT id FROM aliases WHERE individual = ?1 AND twin = ?1", individual)
    return replay.individual(edits.of_individual(db, individual), {individual, *twins})


def standing_verdict(db: Database, key: str) -> tuple[Row | None, int]:
    """A person's last verdict on a sighting, and how many there have been. Taking it out of a group decides nothing."""
    sql = "SELECT * FROM verdicts WHERE subject = ? AND +decided_by = 'human' ORDER BY +stamp, action"
    given = db.rows(sql, key)
    return given[-1] if given else None, sum(each["kind"] != "excluded" for each in given)


class Settling:
    """The only writer of `individuals`, `aliases`, `photos`, and the columns of `sightings` that follow from others."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.new_photos: dict[str, int] = {}
        """The number of each photo that has come in, by its key. The caller stores its crop and vector."""
        self.disputed_photos: dict[str, list[str]] = {}
        """The individuals of each photo that has more than one."""
        self.disputed_species: dict[str, list[str]] = {}
        self._keys: list[str] = []
        self._individuals: set[str] = set()

    def regroup(self) -> None:
        """Work out which ids are one individual. `settle` then moves their photos and sightings."""
        db = self.db
        with db.parsing():
            # What format 1 deleted by its id is no sign of anything.
            repeated = [each for each in edits.repeated_enrolments(db) if not self._is_deleted(each.value)]
            after = replay.aliases(edits.joins(db), repeated)
            before = {row["id"]: (row["twin"], row["individual"]) for row in db.rows("SELECT * FROM aliases")}
            for alias in before.keys() | after.keys():
                if before.get(alias) == after.get(alias):
                    continue
                was = current(db, alias)
                db.run("DELETE FROM aliases WHERE id = ?", alias)
                if alias in after:
                    db.insert("aliases", {"id": alias, "twin": after[alias][0], "individual": after[alias][1]})
                self._individuals |= {was, current(db, alias)}
            for individual in self._individuals:
                for table in ("photos", "sightings"):
                    rows = db.rows(f"SELECT content_hash, box FROM {table} WHERE individual = ?", individual)
                    self._keys += map(key_of, rows)
                self._keys += self._matches_of(individual)

    def settle(self, keys: Iterable[str] = (), individuals: Iterable[str] = ()) -> None:
        """Work out afresh these photos or sightings, these individuals, and whatever depends on them."""
        with self.db.parsing():
            self._individuals |= {current(self.db, each) for each in individuals}
            for key in dict.fromkeys([*keys, *self._keys]):
                self._settle_photo(key)
                self._settle_sighting(key)
            for individual in sorted(self._individuals):
                self._settle_individual(individual)
            self._keys, self._individuals = [], set()

    def _is_deleted(self, enrolment: dict[str, Any]) -> bool:
        return edits.has(self.db, "remove", enrolment["id"])

    def _settle_photo(self, key: str) -> None:
        db = self.db
        history = edits.of_subject(db, key)
        if not history:
            return
        standing = replay.enrolments(history, lambda individual: current(db, individual))
        standing = [each for each in standing if not self._is_deleted(each)]
        owners = list(dict.fromkeys(each["individual"] for each in standing))
        self.disputed_photos.pop(key, None)
        if len(owners) > 1:
            self.disputed_photos[key] = owners
        was = db.row(f"SELECT * FROM photos WHERE {BY_KEY}", *key_columns(key).values())
        self._individuals.update(owners, [was["individual"]] if was else [])
        if not standing:
            if was:
                db.run("DELETE FROM photos WHERE number = ?", was["number"])
                db.mark_changed()
            return
        now = _photo_row(standing)
        if was is None:
            self.new_photos[key] = db.insert("photos", key_columns(key) | now)
        elif now != {column: was[column] for column in now}:
            db.update("photos", was["number"], now)
            db.mark_changed()

    def _settle_sighting(self, key: str) -> None:
        db = self.db
        was = db.row(f"SELECT * FROM sightings WHERE {BY_KEY}", *key_columns(key).values())
        if was is None:
            return
        verdict, version = standing_verdict(db, key)
        status, individual = _outcome(db, was, verdict)
        kind = verdict and verdict["kind"]
        now: Row = {
            "status": status,
            "individual": individual and current(db, individual),
            "verdict": kind,
            "verdict_at": verdict and verdict["decided_at"],
            "version": version,
            "waiting": status in ("uncertain", "new") and kind != "rejected",
        }
        if now != {column: was[column] for column in now}:
            db.update("sightings", was["number"], now)
            self._individuals |= {was["individual"], now["individual"]} - {None}
        if status == "other":
            db.run("DELETE FROM sighting_crops WHERE sighting = ?", was["number"])

    def _settle_individual(self, individual: str) -> None:
        db = self.db
        state = state_of(db, individual)
        was = db.row("SELECT * FROM individuals WHERE id = ?", individual)
        self.disputed_species.pop(individual, None)
        if not self._is_present(individual, state):
            # What the machine had matched to it goes back to review.
            sql = "UPDATE sightings SET individual = NULL, status = 'uncertain', waiting = 1 WHERE individual = ?"
            db.run(sql, individual)
            if db.run("DELETE FROM individuals WHERE id = ?", individual).rowcount:
                db.mark_changed()
            return
        if len(state.species) > 1:
            self.disputed_species[individual] = state.species
        species = next(iter(state.species), None)
        now = {"id": individual, "name": state.name, "species": species, "fields": fields_column(state.fields)}
        if now != was:
            db.insert("individuals", now, on_conflict="REPLACE")
            if was:
                db.mark_changed()
        if was is None:  # it may be back from a removal, and its matches with it
            for key in self._matches_of(individual):
                self._settle_sighting(key)

    def _is_present(self, individual: str, state: replay.IndividualState) -> bool:
        """A photo or a person's verdict keeps an individual. The machine's matches do so unless it was removed."""
        holders = ["photos WHERE individual = ?", "sightings WHERE individual = ? AND verdict = 'named'"]
        if state.name and not state.removed:
            holders.append("sightings WHERE individual = ?")
        return any(self.db.row(f"SELECT 1 FROM {holder} LIMIT 1", individual) for holder in holders)

    def _matches_of(self, individual: str) -> list[str]:
        sql = "SELECT content_hash, box FROM sightings WHERE matched = ?"
        return [key_of(row) for each in ids_of(self.db, individual) for row in self.db.rows(sql, each)]


def _photo_row(enrolments: list[dict[str, Any]]) -> Row:
    """The first enrolment's word holds, and the others add what it does not state."""
    row = {"id": enrolments[0]["id"], "individual": enrolments[0]["individual"]}
    for detail in _PHOTO_DETAILS:
        row[detail] = next((each[detail] for each in enrolments if each[detail]), None)
    fields = {name: value for each in reversed(enrolments) for name, value in each["fields"].items()}
    return row | {"fields": fields_column(fields), "by_verdict": all(each["by_verdict"] for each in enrolments)}


def _outcome(db: Database, sighting: Row, verdict: Row | None) -> tuple[str, str | None]:
    """A sighting's status and individual. A person's verdict outranks the machine's answer."""
    answer = sighting["answer"]
    if verdict is None or verdict["kind"] in ("released", "excluded"):
        if answer != "match":
            return answer, None
        matched, ruled_out = sighting["matched"], verdict and verdict["individual"]
        if not matched or (ruled_out and current(db, ruled_out) == current(db, matched)):
            return "uncertain", None
        return "match", matched
    if verdict["kind"] == "named":
        return "match", verdict["individual"]
    if verdict["kind"] == "other":
        return "other", None
    return "new" if answer == "new" else "uncertain", None
