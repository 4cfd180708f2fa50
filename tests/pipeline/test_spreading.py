"""Batches, threads and helper processes give what one thread gives."""

import os
import shutil
from dataclasses import astuple, replace
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import evaluate, identify
from edge_reid.core.errors import InputError
from edge_reid.formats.frame import Frame
from edge_reid.gallery.rulings import REJECTED
from edge_reid.pipeline import crew
from edge_reid.pipeline.batches import cut_batches
from edge_reid.pipeline.bursts import split_bursts
from edge_reid.pipeline.crew import Crew
from tests.helpers import jsonl
from tests.pipeline.season import BURSTS, log_of


@pytest.fixture
def two_processes(monkeypatch):
    monkeypatch.setattr(crew, "FEWEST_PICTURES", 1)
    monkeypatch.setattr(crew, "usable_cores", lambda: 2)
    monkeypatch.setattr(crew, "_memory_bytes", lambda: 8e9)


@pytest.fixture
def helped(two_processes, monkeypatch):
    """The items that a helper process has answered."""
    items, call = [], crew._Helper.call

    def noted(self, function, item, *, instead):
        items.append(item)
        return call(self, function, item, instead=lambda _: pytest.fail("the helper has ended"))

    monkeypatch.setattr(crew._Helper, "call", noted)
    return items


@given(st.lists(st.tuples(st.integers(1, 70), st.booleans()), min_size=1, max_size=20))
def test_no_cut_splits_a_burst_and_a_resumed_run_cuts_alike(runs):
    frames = []
    for number, (length, has_clip) in enumerate(runs):
        start = datetime(2024, 5, 1) + timedelta(hours=number)
        frames += [Frame(Path(f"{number}-{i}.jpg"), "c", time=start + timedelta(seconds=i)) for i in range(length)]
        frames += [Frame(Path(f"{number}.mp4"), "c")] * has_clip
    batches = list(cut_batches(frames, 5))
    bursts = split_bursts(frames, lambda frame: (frame.camera, frame.time), 5)
    assert [frame for batch in batches for frame in batch] == frames
    assert set(accumulate(map(len, batches))) <= set(accumulate(map(len, bursts)))
    assert all(len(batch) == 1 for batch in batches if any(frame.is_clip for frame in batch))
    assert list(cut_batches(frames, 5, start=len(batches[0]))) == batches[1:]


def test_the_seasons_bursts_are_whole_and_its_verdict_holds(season):
    rows = [row for row in jsonl(season.rows) if Path(row["path"]).stem[3:].isdecimal() and not row["error"]]
    bursts = [row["burst"] or row["path"] for row in rows]
    expected = [part for length in BURSTS for part in ((30, length - 30) if length > 30 else (length,))]
    assert [bursts.count(burst) for burst in dict.fromkeys(bursts)] == expected
    assert [Path(row["path"]).name for row in rows if row["reason"] == REJECTED] == ["09-00.jpg"]


def test_two_processes_give_the_rows_and_the_log_of_one_thread(season, helped, tmp_path):
    gallery = shutil.copy(season.gallery, tmp_path)
    identify(gallery, season.photos, out=tmp_path / "rows.jsonl", log=True)
    assert helped and (tmp_path / "rows.jsonl").read_text() == season.rows
    assert log_of(gallery) == season.log


def test_two_processes_evaluate_as_one_thread_does(known, passing, helped, tmp_path):
    options = {"corrupt": "seen", "trials": 2, "open_set": True}
    queries = tmp_path / "queries"
    for copy in range(4):
        for photo in passing.glob("*/*.jpg"):
            (queries / photo.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, queries / photo.parent.name / f"{copy}.jpg")
    two, one = (evaluate(known, queries, **options, threads=threads) for threads in (None, 1))
    assert replace(two, open_set=None) == replace(one, open_set=None)
    for condition in ("clean", "corrupted"):  # each run enrols its own galleries, which may round differently
        assert astuple(two.open_set[condition].mean) == pytest.approx(astuple(one.open_set[condition].mean), abs=0.01)
    assert {type(item) for item in helped} == {list, int}


def test_the_work_of_a_helper_that_ends_is_done_here(two_processes):
    with Crew(None, 10) as team:
        assert list(team.map(abs, os._exit, range(-50, 0))) == list(range(50, 0, -1))


def test_an_error_in_a_helper_is_raised_here_as_itself(two_processes):
    def refuse(item):
        raise InputError("refused")

    with Crew(None, 10) as team, pytest.raises(InputError, match="refused"):
        list(team.map(refuse, int, ["not a number"] * 4))


@pytest.mark.parametrize(
    "reason",
    [{"threads": 1}, {"pictures": 0}, {"device": "cuda"}, {"models": ["tigers.engine"]}, {"models": [object()]}],
)
def test_one_process_is_enough(reason, two_processes):
    with Crew(**{"threads": None, "pictures": 10} | reason) as team:
        assert team.processes == 1


def test_a_small_board_gets_threads(two_processes, monkeypatch):
    monkeypatch.setattr(crew, "_memory_bytes", lambda: 512e6)
    with Crew(None, 10) as team:
        assert (team.processes, team.threads) == (1, None)
