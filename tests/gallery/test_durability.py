"""EDGE_REID_KILLS sets the number of kills for each job. The default is the short form."""

import os
import random
import subprocess
import sys
import time

import pytest

from edge_reid import Gallery, builtin
from edge_reid.core.errors import GalleryError
from tests.helpers import shot

KILLS = int(os.environ.get("EDGE_REID_KILLS", "4"))


def writer(pytestconfig, *arguments):
    command = [sys.executable, "-m", "tests.gallery.writer", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=pytestconfig.rootpath)


def assert_whole(path, acknowledged):
    with Gallery(path) as gallery:
        db = gallery.db
        assert db.value("PRAGMA integrity_check") == "ok" and not db.rows("PRAGMA foreign_key_check")
        counts = {each.name: each.photos for each in gallery.individuals()}
        assert acknowledged <= counts.keys()
        assert all(photos == (4 if name.startswith("drawn") else 3) for name, photos in counts.items())
        sizes = db.rows(
            "SELECT length(vector) / 4 AS dim, count(*) AS photos FROM vectors JOIN crops USING (photo) GROUP BY 1"
        )
        assert sizes == [{"dim": db.meta()["embedding_dim"], "photos": sum(counts.values())}]


@pytest.mark.parametrize("job", ["enroll", "merge", "reembed"])
def test_kills_at_random_moments_lose_nothing_acknowledged(job, gallery, other_model, pytestconfig):
    rng, acknowledged = random.Random(0), {"drawn-0"}
    for kill in range(KILLS):
        with writer(pytestconfig, job, gallery, 1000 * kill, 1000, builtin.INT8, other_model) as process:
            assert process.stdout.readline() == "ready\n"
            time.sleep(rng.uniform(0, 0.15))
            # Every second kill waits for a transaction to be under way.
            deadline = time.monotonic() + 2 * (kill % 2)
            while not os.path.exists(f"{gallery}-journal") and time.monotonic() < deadline:  # noqa: PTH110
                pass
            assert process.poll() is None
            process.kill()
            acknowledged |= set(process.stdout.read().split("\n")[:-1])
        assert_whole(gallery, acknowledged)


def test_four_writers_at_once_on_a_new_file(tmp_path, pytestconfig):
    processes = [writer(pytestconfig, "enroll", tmp_path / "new.db", 1000 * each, 12) for each in range(4)]
    acknowledged = {name for process in processes for name in process.communicate()[0].split()[1:]}
    assert len(acknowledged) == 48
    assert_whole(tmp_path / "new.db", acknowledged)


def test_a_full_disk_is_an_error_and_loses_nothing(reid):
    db, acknowledged = reid.gallery.db, set()
    db.value(f"PRAGMA max_page_count = {db.value('PRAGMA page_count') + 20}")
    with pytest.raises(GalleryError, match="disk is full"):
        for number in range(100):
            reid.enroll(f"n{number}", [shot(10 + number, seed) for seed in range(3)])
            acknowledged.add(f"n{number}")
    assert acknowledged and reid.identify(shot(0)).identity == "drawn-0"
    assert_whole(reid.gallery.path, acknowledged)
