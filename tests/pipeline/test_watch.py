import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edge_reid import Gallery, watch
from edge_reid.gallery import sightings
from edge_reid.pipeline.arrivals import Arrivals
from tests.helpers import encode, jsonl, save, shot


def test_a_file_is_ready_only_when_it_is_whole_and_still(tmp_path):
    content, arrivals = encode(shot(0)), Arrivals(tmp_path, {}.get, settle_s=2)
    file = save(tmp_path / "1.jpg", content[:5000])
    assert [bool(arrivals.poll(now)) for now in (0, 3, 20)] == [False] * 3
    file.write_bytes(content)
    assert [list(arrivals.poll(now)) for now in (21, 22, 23)] == [[], [], [file]]


def test_each_file_is_handled_once_across_restarts(gallery, tmp_path):
    def run():
        return [row.identity or row.status for row in watch(tmp_path / "card", gallery, settle=0.02, once=True)]

    save(tmp_path / "card/1.jpg", shot(0))
    save(tmp_path / "card/2.jpg", b"never finished")
    assert run() == ["drawn-0", "error"] and run() == []
    save(tmp_path / "card/1.jpg", shot(1))
    assert run() == ["drawn-1"]
    with Gallery(gallery) as opened:
        assert [len(sightings.of_individual(opened, f"drawn-{number}")) for number in range(3)] == [1, 1, 0]
        assert {each.photos for each in opened.individuals()} == {4}


def test_the_command_streams_rows_and_stops_cleanly(gallery, tmp_path):
    (tmp_path / "card").mkdir()
    command = [sys.executable, "-m", "edge_reid", "watch", tmp_path / "card", "--gallery", gallery, "--settle", "0.1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Watching")
            save(tmp_path / "card/1.jpg", shot(2))
            assert jsonl(process.stdout.readline())[0]["identity"] == "drawn-2"
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


PHOTO = encode(shot(0)[:16, :16])


class Card:
    """A watched folder with its own clock, in which each ready file is marked as handled."""

    def __init__(self, root, photos=0, folders=1, events=False):
        for number in range(photos):
            save(root / f"{number % folders}/{number}.jpg", PHOTO)
        self.done, self.now = {}, 0
        self.arrivals = Arrivals(root, self.done.get, settle_s=1, events=events)
        assert len(self.polls(6)) == photos

    def polls(self, count):
        found = []
        for _ in range(count):
            self.now += 1
            for path, stamp in self.arrivals.poll(self.now).items():
                self.done[str(path)] = stamp
                found.append(path)
        return found


def refuse(patch, owner, call, refused):
    real = getattr(owner, call)

    def guarded(path, *arguments, **options):
        if path == refused:
            raise OSError(errno.EACCES, "Permission denied")
        return real(path, *arguments, **options)

    patch.setattr(owner, call, guarded)


def test_a_file_that_could_not_be_read_is_tried_again_after_a_restart(gallery, tmp_path):
    def run():
        return [row.identity or row.status for row in watch(tmp_path / "card", gallery, settle=0.02, once=True)]

    locked = save(tmp_path / "card/1.jpg", shot(0))
    save(tmp_path / "card/2.jpg", shot(1))
    with pytest.MonkeyPatch.context() as patch:
        refuse(patch, Path, "open", locked)
        assert sorted(run()) == ["drawn-1", "error"]
    assert run() == ["drawn-0"] and run() == []


def test_a_file_that_could_not_be_read_is_tried_again_while_running(gallery, tmp_path):
    locked = save(tmp_path / "card/1.jpg", shot(0))
    rows = watch(tmp_path / "card", gallery, settle=0.02)
    with pytest.MonkeyPatch.context() as patch:
        refuse(patch, Path, "open", locked)
        assert "cannot be read" in next(rows).error
        save(tmp_path / "card/2.jpg", shot(1))
        assert next(rows).identity == "drawn-1"
    assert next(rows).identity == "drawn-0"
    rows.close()


def test_a_folder_that_cannot_be_listed_hides_no_other_and_is_tried_again(tmp_path):
    card = Card(tmp_path)
    first, second = (save(tmp_path / camera / "1.jpg", PHOTO) for camera in "ab")
    with pytest.MonkeyPatch.context() as patch:
        refuse(patch, os, "scandir", first.parent)
        assert card.polls(4) == [second]
    assert card.polls(4) == [first]


@pytest.mark.parametrize("folders", [1, 400])
def test_an_idle_poll_looks_at_a_fixed_number_of_files(tmp_path, monkeypatch, folders):
    card, looks, real = Card(tmp_path, 1200, folders), [], Path.stat
    card.polls(10)
    monkeypatch.setattr(Path, "stat", lambda path, **options: looks.append(path) or real(path, **options))
    assert card.polls(10) == [] and not card.arrivals.waiting
    assert len(looks) < 10 * 300


def test_with_no_events_a_new_file_is_found_at_once_and_a_rewritten_one_by_the_sweep(tmp_path):
    card = Card(tmp_path, 600)
    new = save(tmp_path / "0/new/1.jpg", PHOTO)
    assert card.polls(3) == [new]
    rewritten = save(tmp_path / "0/300.jpg", PHOTO + b"more")
    assert card.polls(9) == [rewritten]


def test_events_show_a_rewritten_file_without_the_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_reid.pipeline.folder_changes.FILES_A_POLL", 0)
    card = Card(tmp_path, 3, events=True)
    rewritten = save(tmp_path / "0/1.jpg", PHOTO + b"more")
    found = next(filter(None, (time.sleep(0.02) or card.polls(1) for _ in range(500))), None)
    card.arrivals.close()
    assert found == [rewritten]


@pytest.mark.parametrize("events", [False, True])
def test_a_swapped_card_is_read_and_the_first_is_not_read_twice(tmp_path, events):
    slot = tmp_path / "slot"
    card = Card(slot, 3, events=events)
    slot.rename(tmp_path / "first")
    assert card.polls(3) == []
    other = save(slot / "0/\udce9.jpg", PHOTO)
    assert card.polls(3) == [other]
    another = save(slot / "0/\udce8.jpg", PHOTO)
    assert card.polls(3) == [another]
    slot.rename(tmp_path / "second")
    (tmp_path / "first").rename(slot)
    assert card.polls(6) == []
    card.arrivals.close()


def test_hidden_files_and_link_loops_are_passed_over(tmp_path):
    card = Card(tmp_path, 1)
    for name in ("._1.jpg", ".Trashes/1.jpg", "0/Thumbs.db"):
        save(tmp_path / name, PHOTO)
    (tmp_path / "0/up").symlink_to(tmp_path)
    (tmp_path / "self.jpg").symlink_to(tmp_path / "self.jpg")
    assert card.polls(20) == []
