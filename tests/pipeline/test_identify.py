import csv
import io
import json
import os
import shutil

import numpy as np
import pytest

from edge_reid import Box, Gallery, enroll, identify
from edge_reid.core.errors import InputError
from edge_reid.pipeline.bursts import link
from edge_reid.pipeline.examine import Examiner
from tests.helpers import LEFT, RIGHT, detections, encode, save, scene, shot


def summary(rows):
    return [(os.path.basename(row.path), row.identity or row.status) for row in rows]  # noqa: PTH119


def test_one_row_for_each_animal_and_for_each_file_with_none_or_a_fault(gallery, tmp_path):
    card = tmp_path / "card"
    boxes = {"0.jpg": [], "1.jpg": [LEFT], "2.jpg": [LEFT, RIGHT], "3.jpg": [[0.5, 0.5, 0, 0], RIGHT]}
    for name in (*boxes, "unlisted.jpg"):
        save(card / name, scene(0, 1))
    save(card / "cut.jpg", encode(scene(0, 1))[:100_000])
    save(card / "cut-and-empty.jpg", encode(scene())[:100_000])
    (card / "clip.mp4").touch()
    file = detections(tmp_path / "d.json", boxes | {"cut.jpg": [[0, 0, 0.2, 0.1]], "cut-and-empty.jpg": []})
    found = identify(gallery, card, detections=file)
    assert summary(found) == [
        ("0.jpg", "empty"),
        ("1.jpg", "drawn-0"),
        ("2.jpg", "drawn-0"),
        ("2.jpg", "drawn-1"),
        ("3.jpg", "error"),
        ("3.jpg", "drawn-1"),
        ("cut-and-empty.jpg", "error"),
        ("cut.jpg", "error"),
        ("unlisted.jpg", "error"),
    ]
    rows = found.sightings
    assert (rows[3].box, rows[3].camera) == (Box(*RIGHT), str(card))
    assert "no area" in rows[4].error and "truncated" in rows[7].error and found.not_read == [card / "clip.mp4"]


def test_boxes_from_a_detector_that_saw_the_picture_turned_are_refused(gallery, tmp_path):
    save(tmp_path / "card/1.jpg", scene(0))
    document = json.loads(detections(tmp_path / "d.json", {"1.jpg": [LEFT]}).read_text())
    document["images"][0] |= {"width": 480, "height": 640}
    (tmp_path / "d.json").write_text(json.dumps(document))
    assert "turned" in identify(gallery, tmp_path / "card", detections=tmp_path / "d.json").sightings[0].error


def test_a_burst_gives_one_decision_for_each_animal_even_if_they_change_places(gallery, tmp_path):
    frames = {"c1/1.jpg": (0, 1, "00:00"), "c1/2.jpg": (1, 0, "00:01"), "c1/3.jpg": (0, 31, "00:02")}
    frames |= {"c1/4.jpg": (0, 1, "05:00"), "c2/1.jpg": (0, 1, "05:01")}
    for seed, (name, (left, right, time)) in enumerate(frames.items()):
        save(tmp_path / "card" / name, scene(left, right, seed), time=f"2024:05:01 03:{time}")
    file = detections(tmp_path / "d.json", {name: [LEFT, RIGHT] for name in frames})
    rows = identify(gallery, tmp_path / "card", detections=file).sightings
    assert [row.identity and int(row.identity[-1]) for row in rows] == [0, 1, 1, 0, 0, None, 0, 1, 0, 1]
    assert [row.burst for row in rows] == [rows[0].path] * 6 + [None] * 4
    assert rows[0].candidates == rows[3].candidates == rows[4].candidates != rows[6].candidates
    assert rows[2].time == "2024-05-01T03:00:01"


def test_frames_with_no_exif_time_stand_alone_whatever_their_file_times(gallery, tmp_path):
    for seed in range(3):
        os.utime(save(tmp_path / f"card/{seed}.jpg", shot(0, seed)), (1e9, 1e9))
    assert [(row.burst, row.time) for row in identify(gallery, tmp_path / "card")] == [(None, None)] * 3


def test_lookalikes_are_not_pooled_within_a_frame_or_against_their_own_answers():
    same = np.ones((3, 1), np.float32)
    assert link(same, [0, 0, 1], [None] * 3, 0.9) == [[0, 2], [1]]
    assert link(same, [0, 1, 2], ["Raja", None, "Rani"], 0.9) == [[0, 1], [2]]


def test_two_animals_of_a_frame_do_not_get_one_name(gallery, tmp_path):
    save(tmp_path / "card/1.jpg", scene(0, 0))
    rows = identify(gallery, tmp_path / "card", detections=detections(tmp_path / "d.json", {"1.jpg": [LEFT, RIGHT]}))
    assert [row.status for row in rows] == ["uncertain"] * 2


@pytest.mark.parametrize("gallery_changes", [False, True])
def test_a_killed_run_resumes_unless_its_inputs_have_changed(gallery_changes, gallery, passing, tmp_path, monkeypatch):
    seen, real = [], Examiner._examine

    def dies_once(self, frame, *rest):
        seen.append(frame)
        if len(seen) == 7:
            raise KeyboardInterrupt
        return real(self, frame, *rest)

    monkeypatch.setattr(Examiner, "_examine", dies_once)
    with pytest.raises(KeyboardInterrupt):
        identify(gallery, passing, out=tmp_path / "r.jsonl", threads=1)
    with (tmp_path / "r.jsonl.partial").open("a") as journal:
        journal.write('{"frames": 1, "ro')
    if gallery_changes:
        with Gallery(gallery) as opened:
            opened.rename("drawn-0", "Raja")
    assert identify(gallery, passing, out=tmp_path / "r.jsonl", threads=1).counts.total() == 10
    assert len(seen) == 7 + (10 if gallery_changes else 4)
    identify(gallery, passing, format="jsonl", out=(whole := io.StringIO()), threads=1)
    assert (tmp_path / "r.jsonl").read_text() == whole.getvalue() and not (tmp_path / "r.jsonl.partial").exists()


def test_results_replace_only_earlier_results(gallery, passing, tmp_path):
    (tmp_path / "manifest.csv").write_text("path,identity\n")
    (tmp_path / "notes.txt").write_text("\nField notes, after a blank line\n")
    for out in (gallery, tmp_path / "manifest.csv", tmp_path / "notes.txt", passing / "drawn-0/000.jpg"):
        before = out.read_bytes()
        with pytest.raises(InputError, match="will not be replaced"):
            identify(gallery, passing, out=out)
        assert out.read_bytes() == before
    for name in ("r.csv", "r.jsonl", "r.txt") * 2:
        assert identify(gallery, passing, out=tmp_path / name).counts.total() == 10


def test_csv_is_inert_in_a_spreadsheet(gallery, passing, tmp_path):
    with Gallery(gallery) as opened:
        opened.rename("drawn-0", "=SUM(A1)")
    identify(gallery, passing, out=tmp_path / "r.csv")
    row = next(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert row["identity"] == "'=SUM(A1)" and json.loads(row["candidates"])[0]["identity"] == "=SUM(A1)"


def test_enrolment_goes_on_past_bad_files_and_never_guesses_between_boxes(known, tmp_path):
    folder = shutil.copytree(known, tmp_path / "known")
    shutil.copy(folder / "drawn-0/000.jpg", folder / "drawn-1/copy.jpg")
    save(folder / "drawn-1/text.jpg", b"text")
    save(folder / "unknown/1.jpg", shot(30))
    report = enroll(tmp_path / "g.db", folder)
    assert (report.added, report.unnamed, report.individuals, len(report.errors)) == (32, 1, 8, 2)
    assert "already enrolled as 'drawn-0'" in report.errors[0] and enroll(tmp_path / "g.db", folder).already_there == 32
    boxes = {"A/1.jpg": [LEFT], "A/2.jpg": [LEFT, RIGHT], "A/3.jpg": []}
    for seed, name in enumerate(boxes):
        save(tmp_path / "frames" / name, scene(20, 21, seed))
    report = enroll(tmp_path / "g.db", tmp_path / "frames", detections=detections(tmp_path / "d.json", boxes))
    assert report.added == 1 and "2 animals" in report.errors[0] and "no animal" in report.errors[1]
