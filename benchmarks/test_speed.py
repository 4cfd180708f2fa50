"""Ours is the public API or the command, with default settings and the built-in model."""

import dataclasses
import shutil
import subprocess
import sys
import time
from functools import cache

import pytest

from benchmarks import baselines, workloads
from benchmarks.hotspotter import HotSpotter
from edge_reid import Embedder, Identifier, builtin, enroll
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.media import Picture, resize
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.train import train
from edge_reid.train.start import load_start

NAMES = {
    "paper": "Paper path",
    "onnxruntime": "Tracker path, ONNX Runtime",
    "openvino": "Tracker path, OpenVINO",
    "wildlife": "Wildlife path, Swin-T",
}
FOLDER_FRAMES = 1000
SIZES = {"camera's size": None, "1280 x 720": (1280, 720), "4608 x 3456": (4608, 3456)}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    model = baselines.write_plain_mobilenet(tmp_path_factory.mktemp("plain") / "plain.onnx")
    makers = {"paper": baselines.paper_path, "wildlife": baselines.wildlife_path}
    return cache(lambda name: makers[name]() if name in makers else baselines.tracker_path(model, name))


@pytest.fixture(scope="module")
def crops(data):
    return [Picture(photo.path).crop() for photo in read_photos(data / "mpdd/query").photos]


@pytest.fixture(scope="module")
def tigers(data):
    return read_photos(data / "atrw/train").photos


def each(function, items):
    return lambda: [function(item) for item in items]


def each_frame(function, frames):
    return lambda: [function(*frame) for frame in frames]


@pytest.mark.parametrize(("against", "target"), [("paper", 8), ("onnxruntime", 2), ("openvino", 1.3)])
def test_one_crop(compare, baseline, crops, against, target):
    ours, theirs = each(Embedder().embed, crops), each(baseline(against), crops)
    compare("One crop to an embedding", ours, NAMES[against], theirs, len(crops), target=target)


def test_one_crop_with_a_small_model(compare, baseline, crops, data, tmp_path):
    """A graph's speed does not depend on how long it was trained."""
    model = export(train(data / "mpdd/query", tmp_path, "small", epochs=1, holdout=0, progress=False), "onnx", "int8")
    ours, theirs = each(Embedder(model).embed, crops), each(baseline("openvino"), crops)
    compare("One crop, with a `small` model", ours, NAMES["openvino"], theirs, len(crops), target=2)


def test_auto_picks_the_faster_back_end(compare, crops):
    ours, theirs = (each(embedder.embed, crops) for embedder in (Embedder(), Embedder(backend="onnxruntime")))
    compare("One crop to an embedding", ours, "Ours on ONNX Runtime", theirs, len(crops))


def test_the_cost_of_dara(compare, crops, data, tmp_path):
    student, info = load_start("builtin")
    plain = Network(dataclasses.replace(student.config, dara=None))
    plain.load_state_dict(student.state_dict(), strict=False)
    checkpoint.save(plain, checkpoint.describe(plain), tmp_path / "plain.safetensors")
    without = Embedder(export(tmp_path / "plain.safetensors", "onnx", "int8", samples=data / "mpdd/query"))
    sized = [resize(crop, info.input_size) for crop in crops] * 3
    ours, theirs = (each(embedder.embed, sized) for embedder in (Embedder(), without))
    compare("The INT8 graph", ours, "The same without DARA", theirs, len(sized), target=0.95, rounds=15)


@pytest.mark.parametrize(("against", "target"), [("openvino", 2), ("wildlife", 8)])
def test_one_real_frame(compare, baseline, data, gallery, against, target):
    frames = workloads.real_frames(data)
    with Identifier(gallery) as reid:
        ours, theirs = (each_frame(name, frames) for name in (reid.identify, baselines.from_frames(baseline(against))))
        compare("One real frame and a box to a name", ours, NAMES[against], theirs, len(frames), target=target)


@pytest.mark.parametrize("size", SIZES)
def test_one_pasted_frame(compare, baseline, data, gallery, tigers, size, tmp_path):
    frames = workloads.pasted_frames(data, tigers[:32], tmp_path, SIZES[size])
    with Identifier(gallery) as reid:
        ours, theirs = (each_frame(f, frames) for f in (reid.identify, baselines.from_frames(baseline("openvino"))))
        compare(f"One pasted frame, {size}", ours, NAMES["openvino"], theirs, len(frames), target=2, rounds=5)


@pytest.fixture(scope="module")
def known_tigers(data, tmp_path_factory):
    enroll(path := tmp_path_factory.mktemp("tigers") / "tigers.db", data / "atrw/gallery")
    return path


def test_one_pasted_frame_of_a_known_animal(compare, baseline, data, known_tigers, tmp_path):
    frames = workloads.pasted_frames(data, read_photos(data / "atrw/query").photos[::8], tmp_path)
    with Identifier(known_tigers) as reid:
        ours, theirs = (each_frame(f, frames) for f in (reid.identify, baselines.from_frames(baseline("openvino"))))
        compare("One pasted frame, of a known animal", ours, NAMES["openvino"], theirs, len(frames), target=2, rounds=5)


@pytest.fixture(scope="module")
def hotspotter(data):
    photos = read_photos(data / "atrw/gallery").photos[:500]
    return HotSpotter([Picture(photo.path).crop() for photo in photos], [photo.identity for photo in photos])


@pytest.mark.parametrize("photos", [500, 5000])
def test_one_crop_to_a_name(compare, data, hotspotter, known_tigers, tigers, photos, tmp_path):
    """The baseline keeps its 500 photos in both, since ten times as many would need over 10 GB. That favours it."""
    path = shutil.copy(known_tigers, tmp_path)
    if photos > 500:
        enroll(path, workloads.write_manifest(tigers, photos - 557, tmp_path / "more.csv"))
    crops = [Picture(photo.path).crop() for photo in read_photos(data / "atrw/query").photos[::12]]
    with Identifier(path) as reid:
        ours, theirs = each(reid.identify, crops), each(hotspotter.name, crops)
        work = f"One crop to a name, among {photos:,} photos"
        compare(work, ours, "HotSpotter's method, among 500", theirs, len(crops), target=10, rounds=2)


def test_a_folder(compare, baseline, data, gallery, tigers, tmp_path):
    frames = workloads.pasted_frames(data, tigers[:FOLDER_FRAMES], tmp_path / "card")
    boxes, rows = workloads.write_detections(frames, tmp_path / "boxes.json"), tmp_path / "rows.jsonl"
    command = [sys.executable, "-m", "edge_reid", "identify", gallery, tmp_path / "card", "--detections", boxes]
    compare(
        "A folder of 1,000 frames, by the command",
        lambda: subprocess.run([*command, "--out", rows], check=True, capture_output=True),
        NAMES["openvino"],
        each_frame(baselines.from_frames(baseline("openvino")), frames),
        len(frames),
        target=3,
        rounds=2,
    )
    assert len(rows.read_text().splitlines()) == FOLDER_FRAMES and '"status": "error"' not in rows.read_text()


def test_cpu_time_at_one_frame_a_second(compare, baseline, data, gallery):
    def paced(name):
        for frame in frames:
            started = time.monotonic()
            name(*frame)
            time.sleep(max(started + 1 - time.monotonic(), 0))

    frames, theirs = workloads.real_frames(data), baselines.from_frames(baseline("onnxruntime"))
    with Identifier(gallery) as reid:
        compare(
            "CPU time a frame, at one a second",
            lambda: paced(reid.identify),
            NAMES["onnxruntime"],
            lambda: paced(theirs),
            len(frames),
            target=3,
            rounds=2,
            clock=time.process_time,
        )


def test_a_new_process_to_its_first_name(compare, benchmark, data, gallery, tmp_path):
    photo = read_photos(data / "mpdd/query").photos[0].path
    checkpoint.save(*load_start(builtin.NAME), tmp_path / "student.safetensors")
    code = (
        "import os, sys, edge_reid; edge_reid.Identifier(*sys.argv[2:]).identify(sys.argv[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], flush=True); os._exit(0)"
    )

    def wake(*model):
        return int(subprocess.check_output([sys.executable, "-c", code, photo, gallery, *model]))

    paper = NAMES["paper"]
    compare(
        "A new process to its first name",
        wake,
        paper,
        lambda: wake(tmp_path / "student.safetensors"),
        1,
        target=8,
        rounds=5,
    )
    benchmark.extra_info["work"] += f", in {wake() * 1024 / 1e6:.0f} MB"
