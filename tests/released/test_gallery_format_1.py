"""A gallery that the first release made of drawn animals. Never regenerate it.

It has a tuned metric, a rename, a merge, a removed photo and a removed individual. Each sighting's file is named
for what became of it.
"""

import gzip
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edge_reid import Gallery, Identifier
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.calibrating import choose_metric
from edge_reid.gallery.sync import Merged, merge_from
from tests.gallery.made import state

KILLED_WHILE_MIGRATING = """
import os, sys
from edge_reid import Gallery
from edge_reid.store.database import Database

run = Database.run

def run_until_killed(db, sql, *parameters):
    run(db, "PRAGMA cache_size = 1")  # so that the changes so far are in the file itself
    if sql.startswith(sys.argv[2]):
        os._exit(9)
    return run(db, sql, *parameters)

Database.run = run_until_killed
Gallery(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("gallery-format-1.db.gz").read_bytes()))
    return path


def stored(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def assert_whole(gallery):
    assert [(each.name, each.species, each.photos, each.sightings) for each in gallery.individuals()] == [
        ("007", None, 4, 0),
        ("Nova", None, 1, 1),
        ("Raja", "tiger", 2, 1),
        ("Rani II", None, 1, 0),
        ("Zoë", "tiger", 2, 0),
    ]
    log = {Path(each.path).stem: each for each in sightings.each(gallery)}
    assert [(log[name].identity, log[name].decided_by) for name in ("matched", "confirmed", "rejected")] == [
        ("Raja", "machine"),
        ("Nova", "human"),
        (None, "human"),
    ]
    waiting = {Path(each.path).stem for each in sightings.each(gallery, sightings.WAITING)}
    assert waiting == {"waiting", "undone", "orphan"}
    assert log["confirmed"].time == "2024-05-02T06:30:00" and all(each.has_crop for each in log.values())


def test_it_opens_whole(old):
    queries = [f"SELECT * FROM {table}" for table in ("crops", "vectors", "metric", "watched_files")]
    queries += ["SELECT number, id, individual, source FROM photos", "SELECT id, taken_at FROM sightings ORDER BY id"]
    before = [stored(old, sql) for sql in queries]
    with Gallery(old) as gallery:
        assert_whole(gallery)
        assert choose_metric(gallery).axes.tobytes() == before[2][0][1]
        assert [stored(old, sql) for sql in queries] == before and stored(old, "PRAGMA user_version") == [(2,)]
        assert stored(old, "PRAGMA foreign_key_check") == []
        verdicts.reopen(gallery, sightings.of_individual(gallery, "Nova"))
        gallery.remove("007")
        assert [each.name for each in gallery.individuals()] == ["Raja", "Rani II", "Zoë"]
        assert stored(old, "SELECT count(*) FROM crops") == [(5,)]


def test_a_read_only_one_is_searched_and_merged_from_without_being_changed(old, tmp_path):
    before = old.read_bytes()
    Gallery.new(tmp_path / "new.db").close()
    merge_from(tmp_path / "new.db", old)
    assert state(tmp_path / "new.db") == state(old)
    old.chmod(0o444)
    with Identifier(old) as reid:
        assert_whole(reid.gallery)
        assert reid.identify(reid.gallery.crop(reid.gallery.photos("Zoë")[0].id)).candidates[0].identity == "Zoë"
    assert old.read_bytes() == before


def test_corrections_hold_against_a_copy_that_is_still_in_format_1(old, tmp_path):
    copy = shutil.copy(old, tmp_path / "copy.db")
    with Gallery(old) as gallery:
        verdicts.reopen(gallery, sightings.of_individual(gallery, "Nova"))
        gallery.remove("Raja")
        gallery.rename("Zoë", "Zoe")
    before = state(old)
    assert merge_from(old, copy) == Merged() and state(old) == before


def test_its_deletions_reach_a_gallery_that_has_what_they_deleted(old, tmp_path):
    earlier = shutil.copy(old, tmp_path / "earlier.db")
    with closing(sqlite3.connect(old)) as connection, connection:  # as the first release removed a photo
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("INSERT INTO deletions SELECT id, NULL, changed_ms + 1 FROM photos WHERE number = 1")
        connection.execute("DELETE FROM photos WHERE number = 1")
    for direction in ((earlier, old), (old, earlier)):
        merge_from(*direction)
        with Gallery(direction[0]) as gallery:
            assert gallery.individual("Raja").photos == 1


@pytest.mark.parametrize("statement", ["INSERT INTO sighting_crops", "PRAGMA user_version ="])
def test_a_kill_during_the_migration_loses_nothing(statement, old):
    before = old.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_MIGRATING, old, statement]).returncode == 9
    assert old.read_bytes() != before and stored(old, "PRAGMA user_version") == [(1,)]
    with Gallery(old) as gallery:
        assert_whole(gallery)
