"""Clips and live frames, through the public calls."""

import csv
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from edge_reid import Detector, Gallery, Identifier, identify, watch
from edge_reid.core.errors import InputError
from edge_reid.gallery import sightings
from tests.helpers import CLIP_FPS, encode, shot, walk, write_clip

START = datetime(2024, 5, 1, 6)
GAP = walk(None) * 3


def feed(camera, frames, start=START):
    times = (start + timedelta(seconds=number / CLIP_FPS) for number in range(len(frames)))
    return [visit for frame, time in zip(frames, times, strict=True) for visit in camera.feed(frame, time)]


def logged(path):
    with Gallery(path) as opened:
        return list(sightings.each(opened))


def test_a_clip_gives_a_row_for_each_visit_and_a_second_run_logs_none_twice(gallery, tmp_path):
    write_clip(tmp_path / "card/1.AVI", walk(1) + GAP + walk(4))
    write_clip(tmp_path / "card/2.avi", GAP)
    for _ in range(2):
        identify(gallery, tmp_path / "card", log=True, out=tmp_path / "r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [row["identity"] or row["status"] for row in rows] == ["drawn-1", "drawn-4", "empty"]
    assert float(rows[0]["video_position_s"]) < 2 and 5 <= float(rows[1]["video_position_s"]) < 7
    assert [(each.visit, each.has_crop) for each in logged(gallery)] == [(row["visit"], True) for row in rows[:2]]


def test_two_animals_that_cross_are_two_visits(reid):
    with reid.camera("feeder") as camera:
        visits = feed(camera, walk(1, 4, steps=16) + GAP)
    assert sorted(str(visit.identity) for visit in visits) == ["drawn-1", "drawn-4"]
    assert {(visit.camera, visit.start[:19]) for visit in visits} == {("feeder", "2024-05-01T06:00:00")}


def test_close_ups_that_follow_each_other_are_not_pooled(gallery, tmp_path):
    clip = write_clip(tmp_path / "1.avi", [shot(number, seed) for number in (1, 4, 6) for seed in range(3)])
    assert [row.candidates[0].identity for row in identify(gallery, clip)] == ["drawn-1", "drawn-4", "drawn-6"]


def test_a_clip_that_was_cut_gives_what_it_has_and_an_error(gallery, tmp_path):
    clip = write_clip(tmp_path / "1.avi", walk(1) + GAP)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    rows = identify(gallery, clip).sightings
    assert [row.identity or row.status for row in rows] == ["drawn-1", "error"] and "truncated" in rows[1].error


def test_an_animal_that_stands_still_is_one_visit_and_is_looked_at_once(reid, monkeypatch):
    looks, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *arguments: looks.append(1) or detect(*arguments))
    with reid.camera("feeder") as camera:
        (visit,) = feed(camera, [walk(1)[4]] * 300 + GAP)
    assert (visit.identity, visit.end, len(looks)) == ("drawn-1", "2024-05-01T06:00:59.800", 2)


def test_frames_may_come_in_one_reused_array_and_without_times(reid):
    buffer, visits = np.empty_like(GAP[0]), []
    with reid.camera("feeder") as camera:
        for frame in (walk(1) + GAP * 5) * 2:
            buffer[:] = frame
            visits += camera.feed(buffer)
        with pytest.raises(InputError, match="datetime"):
            camera.feed(buffer, "noon")
    assert [visit.identity for visit in visits] == ["drawn-1"] * 2
    first, _ = sightings.each(reid.gallery)
    assert reid.identify(sightings.crop(reid.gallery, first.id)).identity == "drawn-1"


def test_a_kill_loses_only_the_open_visit_and_a_restart_logs_none_twice(gallery):
    frames = walk(1) + GAP + walk(4)
    with Identifier(gallery) as reid:
        feed(reid.camera("feeder"), frames)  # never closed
    assert [each.identity for each in logged(gallery)] == ["drawn-1"]
    with Identifier(gallery) as reid, reid.camera("feeder") as camera:
        feed(camera, frames)
    assert [each.identity for each in logged(gallery)] == ["drawn-1", "drawn-4"]


def test_a_clock_that_is_set_back_ends_the_visit(reid):
    with reid.camera("feeder") as camera:
        assert feed(camera, walk(1)) == []
        assert [visit.identity for visit in camera.feed(GAP[0], START - timedelta(hours=1))] == ["drawn-1"]


def test_watch_reads_a_clip_once(gallery, tmp_path):
    write_clip(tmp_path / "card/1.avi", walk(2))
    runs = [[row.identity for row in watch(tmp_path / "card", gallery, settle=0.02, once=True)] for _ in range(2)]
    assert runs == [["drawn-2"], []]


def test_watch_follows_a_stream_and_keeps_its_password_out_of_the_log(gallery, tmp_path):
    frames = [encode(frame) for frame in walk(2, steps=30)]

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in frames:
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/live"
        rows = list(watch(f"http://me:secret@{address}", gallery, once=True))
    assert {row.identity for row in rows[:-1]} == {"drawn-2"} and "stopped" in rows[-1].error
    assert {each.camera for each in logged(gallery)} == {f"http://{address}"}


def test_clips_of_trees_give_no_sighting(gallery, data):
    for name in ("06260042.AVI", "06260048.mp4"):
        assert [row.status for row in identify(gallery, data / "video" / name)] == ["empty"]
