"""Every other feature, by the API and by the command, at a usual size and at ten times that."""

import json
import os
import shutil
import subprocess
import urllib.request
from itertools import cycle, islice

import pytest

import edge_reid
from benchmarks.workloads import command, name_in_manifest, run_command, write_stations
from edge_reid.export import export
from edge_reid.gallery import check, dump, space, sync, tuning
from edge_reid.media.video import Video

PHOTOS = int(os.environ.get("EDGE_REID_USUAL_PHOTOS", "500"))
RAW_FRAMES, LIVE_FRAMES, QUESTIONS = PHOTOS // 10, PHOTOS // 2, 5
LIVE_FPS = 25
SIZES = {1: "Usual size", 10: "Ten times"}

pytestmark = pytest.mark.parametrize("times", SIZES, ids=["usual", "tenfold"])
both_ways = pytest.mark.parametrize("way", ["API", "command"])


@pytest.fixture
def timed(measure, times, tmp_path):
    """Times one cell. The work is a function for the API, and a list of arguments for the command."""

    def run(row, way, call, arguments=None):
        work = call if way == "API" or arguments is None else lambda: run_command(*arguments)
        return measure("features", row, f"{SIZES[times]}, {way}", work)

    yield run
    shutil.rmtree(tmp_path)


@pytest.fixture
def photos(prepared, times):
    return prepared.manifest(times * PHOTOS)


@pytest.fixture
def gallery(prepared, times, tmp_path):
    """Those photos, enrolled and waiting for review. It is a copy, which the feature may change."""
    return shutil.copy(prepared.unreviewed(times * PHOTOS), tmp_path / "gallery.db")


@pytest.fixture
def tigers(prepared, tmp_path):
    return shutil.copy(prepared.gallery(), tmp_path / "tigers.db")


@both_ways
def test_enroll(timed, way, photos, tmp_path):
    new = tmp_path / "new.db"
    timed(f"`enroll`, {PHOTOS} photos", way, lambda: edge_reid.enroll(new, photos), ["enroll", new, photos])


@both_ways
def test_identify(timed, way, gallery, photos):
    row = f"`identify`, {PHOTOS} crops"
    timed(row, way, lambda: edge_reid.identify(gallery, photos), ["identify", gallery, photos])


def test_identify_many(timed, prepared, times, tigers):
    paths = list(islice(cycle(photo.path for photo in prepared.photos("atrw/query")), times * PHOTOS))
    with edge_reid.Identifier(tigers) as reid:
        assert len(timed(f"`identify_many`, {PHOTOS} crops", "API", lambda: reid.identify_many(paths))) == len(paths)


@both_ways
def test_evaluate(timed, way, photos):
    timed(f"`evaluate`, {PHOTOS} photos", way, lambda: edge_reid.evaluate(photos), ["evaluate", "--gallery", photos])


@both_ways
def test_raw_frames(timed, way, prepared, times, tigers):
    def one_by_one():
        with edge_reid.Identifier(tigers) as reid:
            assert any([reid.identify_frame(path, log=True) for path in sorted(card.iterdir())])  # noqa: C419

    card = prepared.card(times * RAW_FRAMES)
    row = f"`identify_frame` or `identify`, {RAW_FRAMES} raw frames, logged"
    timed(row, way, one_by_one, ["identify", tigers, card, "--log"])


@both_ways
def test_watch(timed, way, prepared, times, tigers):
    card = prepared.card(times * RAW_FRAMES)
    timed(
        f"`watch --once`, {RAW_FRAMES} raw frames",
        way,
        lambda: list(edge_reid.watch(card, tigers, once=True, settle=0.1)),
        ["watch", card, "--gallery", tigers, "--once", "--settle", 0.1],
    )


def test_camera(timed, prepared, times, tigers):
    def feed():
        with edge_reid.Identifier(tigers) as reid, reid.camera("feeder") as camera:
            visits = []
            for number, frame in enumerate(islice(cycle(frames), times * LIVE_FRAMES)):
                visits += camera.feed(frame, 1e9 + number / LIVE_FPS)
            return visits + camera.close()

    with Video(prepared.clip()) as video:
        frames = [frame.pixels.copy() for frame in video.frames(0)]
    assert timed(f"`camera`, {LIVE_FRAMES} frames at 720p", "API", feed)


@both_ways
@pytest.mark.parametrize("action", ["reembed", "tune", "check", "merge-from", "export"])
def test_gallery(timed, way, action, gallery, tmp_path):
    def reembed():
        with edge_reid.Gallery(gallery) as opened:
            space.reembed(opened, edge_reid.Embedder())

    edge_reid.Gallery.new(empty := tmp_path / "empty.db").close()
    call, arguments = {
        "reembed": (reembed, [gallery]),
        "tune": (lambda: tuning.tune(gallery), [gallery]),
        "check": (lambda: check.check(gallery), [gallery]),
        "merge-from": (lambda: sync.merge_from(empty, gallery), [empty, gallery]),
        "export": (lambda: dump.export_crops(gallery, tmp_path / "crops"), [gallery, tmp_path / "crops"]),
    }[action]
    timed(f"`gallery {action}`, {PHOTOS} photos", way, call, ["gallery", action, *arguments])


@both_ways
@pytest.mark.parametrize("format", ["table", "csv", "jsonl", "camtrap-dp", "camtrapr", "secr"])
def test_sightings(timed, way, format, prepared, times, tmp_path):
    def call():
        assert edge_reid.sightings(named, **options).written > 0.9 * times * PHOTOS

    named, stations = prepared.named(times * PHOTOS), write_stations(tmp_path / "stations.csv")
    options = {"format": format, "out": tmp_path / "out", "deployments": stations, "timezone": "+03:00"}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    timed(f"`sightings` as {format}, {PHOTOS} rows", way, call, ["sightings", named, *arguments])


@both_ways
def test_review(timed, way, gallery):
    def browse(url):
        for route in ("", "page.js", "styles/base.css", "api/status", "api/individuals"):
            with urllib.request.urlopen(url + route) as response:
                assert response.read()
        while "progress" in json.load(urllib.request.urlopen(url + "api/question")):  # it is still grouping
            pass

    def by_api():
        served = edge_reid.review(gallery)
        browse(served.url)
        return served.close

    def by_command():
        process = subprocess.Popen(command("review", gallery), stdout=subprocess.PIPE, text=True)
        browse(next(word for line in process.stdout for word in line.split() if word.startswith("http")))
        return lambda: process.kill() or process.communicate()

    stop = timed(f"`review` of {PHOTOS} sightings, to its first question", way, by_api if way == "API" else by_command)
    stop()


def test_reviewer(timed, gallery):
    def rule():
        for _ in range(QUESTIONS):
            question = reviewer.next()
            first, *others = question.sightings
            reviewer.name(question, name_in_manifest(first), without=others)
        reviewer.undo()

    with edge_reid.Reviewer(gallery) as reviewer:
        reviewer.group()
        timed(f"`Reviewer` of {PHOTOS} grouped sightings: {QUESTIONS} questions, names and an undo", "API", rule)


@both_ways
def test_export(timed, way, photos, tmp_path):
    timed(
        f"`export` to INT8, {PHOTOS} samples",
        way,
        lambda: export(None, "onnx", "int8", samples=photos, out=tmp_path / "new"),
        ["export", "--target", "onnx", "--precision", "int8", "--samples", photos, "--out", tmp_path / "new"],
    )
