"""Ours is the public API with its default settings and the built-in model."""

import dataclasses
import os
import subprocess
import sys

import pytest

from benchmarks import baselines
from edge_reid import Embedder, Identifier, builtin, enroll
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.formats.frame import to_frames
from edge_reid.formats.megadetector import apply_detections
from edge_reid.images import Picture, resize
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.train.start import load_start

NAMES = {
    "paper": "The same student in eager PyTorch",
    "onnxruntime": "Plain MobileNetV2, tracker path, ONNX Runtime",
    "openvino": "Plain MobileNetV2, tracker path, OpenVINO",
    "wildlife": "Swin-T, wildlife path",
}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    model = baselines.write_plain_mobilenet(tmp_path_factory.mktemp("plain") / "plain.onnx")
    makers = {"paper": baselines.paper_path, "wildlife": baselines.wildlife_path}
    return lambda name: makers[name]() if name in makers else baselines.tracker_path(model, name)


@pytest.fixture(scope="module")
def crops(data):
    return [Picture(photo.path).crop() for photo in read_photos(data / "mpdd/query").photos]


@pytest.fixture(scope="module")
def gallery(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "dogs.db"
    enroll(path, data / "mpdd/train")
    return path


def each(function, items):
    return lambda: [function(item) for item in items]


@pytest.mark.parametrize("against", ["paper", "onnxruntime", "openvino"])
@pytest.mark.parametrize("sized", [True, False], ids=["at-input-size", "any-size"])
def test_one_crop(compare, baseline, crops, against, sized):
    embedder = Embedder()
    ours = [resize(crop, embedder.info.input_size) for crop in crops] if sized else crops
    theirs = [resize(crop, (256, 128)) for crop in crops] if sized and against != "paper" else ours
    work = "One crop at the input size" if sized else "One crop of any size"
    compare(
        work,
        each(lambda crop: embedder.embed([crop]), ours),
        NAMES[against],
        each(baseline(against), theirs),
        len(crops),
    )


def test_auto_picks_the_faster_back_end(compare, crops):
    auto, other = Embedder(), Embedder(backend="onnxruntime")
    ours, theirs = (each(embedder.embed, crops) for embedder in (auto, other))
    compare("One crop of any size", ours, "Ours on ONNX Runtime", theirs, len(crops))


def test_the_cost_of_dara(compare, crops, data, tmp_path):
    student, info = load_start("builtin")
    plain = Network(dataclasses.replace(student.config, dara=None))
    plain.load_state_dict(student.state_dict(), strict=False)
    checkpoint.save(plain, checkpoint.describe(plain), tmp_path / "plain.safetensors")
    without = Embedder(export(tmp_path / "plain.safetensors", "onnx", "int8", samples=data / "mpdd/query"))
    sized = [resize(crop, info.input_size) for crop in crops] * 3
    ours, theirs = (each(embedder.embed, sized) for embedder in (Embedder(), without))
    compare("One crop at the input size", ours, "Our INT8 graph without DARA", theirs, len(sized), rounds=15)


@pytest.mark.parametrize("against", ["openvino", "wildlife"])
def test_one_frame_to_a_name(compare, baseline, data, gallery, against):
    found = read_photos(data / "camera-trap/frames")
    frames = apply_detections(to_frames(found.photos), found.root, data / "camera-trap/megadetector.json")
    boxes = [(frame.path, frame.animals[0].region) for frame in frames if frame.animals] * 2
    theirs = baselines.from_frames(baseline(against))
    with Identifier(gallery) as reid:
        ours = each(lambda pair: reid.identify(*pair), boxes)
        compare(
            "One JPEG frame and a box to a name",
            ours,
            NAMES[against],
            each(lambda pair: theirs(*pair), boxes),
            len(boxes),
        )


def test_a_new_process_to_its_first_name(compare, data, gallery, tmp_path):
    photo = read_photos(data / "mpdd/query").photos[0].path
    checkpoint.save(*load_start(builtin.NAME), tmp_path / "student.safetensors")

    # Without stored bytecode, importing PyTorch would take several times as long as it does for its users.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

    def wake(*arguments):
        code = "import os, sys, edge_reid; edge_reid.Identifier(*sys.argv[2:]).identify(sys.argv[1]); os._exit(0)"
        return lambda: subprocess.run(
            [sys.executable, "-c", code, photo, gallery, *arguments], check=True, env=environment
        )

    compare(
        "A new process to its first name", wake(), NAMES["paper"], wake(tmp_path / "student.safetensors"), 1, rounds=5
    )
