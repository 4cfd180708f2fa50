"""From raw frames and clips to names, against the detector as published and then the tracker path."""

import time
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import onnxruntime
import openvino
import PIL.Image
import pytest

from benchmarks import baselines, made_clips
from benchmarks.make_detector import PUBLISHED_SIZE, SIZE, published_detector
from edge_reid import Identifier, enroll, identify
from edge_reid.core.parallel import usable_cores
from edge_reid.media import Picture

FRAMES = 10


def detect_and_name(detector, runtime, embed):
    """A BGR frame through the published FP32 detector, and each box through `embed` to the nearest of a gallery."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(detector, options)
    compiled = openvino.compile_model(detector, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    (planes,) = session.get_inputs()
    height, width = planes.shape[2:]
    gallery = np.random.default_rng(0).random(
        (baselines.GALLERY_PHOTOS, len(embed(np.zeros((64, 64, 3), np.uint8)))), np.float32
    )

    def names(bgr):
        scale = min(height / bgr.shape[0], width / bgr.shape[1])
        shrunk = cv2.resize(bgr, (int(bgr.shape[1] * scale), int(bgr.shape[0] * scale)))
        padded = np.full((height, width, 3), 114, np.uint8)
        padded[: shrunk.shape[0], : shrunk.shape[1]] = shrunk
        batch = cv2.dnn.blobFromImage(padded, swapRB=True)
        rows = (compiled(batch) if runtime == "openvino" else session.run(None, {planes.name: batch}))[0][0]
        rows = rows[rows[:, 4] >= 0.25]
        boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]]) / scale
        kept = boxes[list(cv2.dnn.NMSBoxes(boxes.tolist(), rows[:, 4].tolist(), 0.25, 0.45))].clip(0).astype(int)
        crops = (bgr[y : y + h, x : x + w] for x, y, w, h in kept)
        return [int((gallery @ embed(crop)).argmax()) for crop in crops if crop.size]

    return names


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    """For an input size: the loop on the runtime that is faster here."""
    plain = baselines.write_plain_mobilenet(tmp_path_factory.mktemp("plain") / "plain.onnx")
    embed, frame = baselines.tracker_path(plain, "openvino"), np.zeros((720, 1280, 3), np.uint8)

    def fastest(size):
        loops = [detect_and_name(published_detector(size), runtime, embed) for runtime in ("onnxruntime", "openvino")]
        return min(loops, key=lambda loop: min(seconds(loop, frame) for _ in range(4)))

    return cache(fastest)


@pytest.fixture(scope="module")
def tigers(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("tigers") / "tigers.db"
    enroll(path, data / "atrw/gallery")
    return path


@pytest.fixture(scope="module")
def queries(data):
    return sorted((data / "atrw/query").rglob("*.jpg"))


@pytest.mark.parametrize(("size", "target"), [(PUBLISHED_SIZE, 3), (SIZE, None)])
def test_a_raw_frame(compare, baseline, data, tigers, queries, size, target, tmp_path):
    rng, loop = np.random.default_rng(0), baseline(size)
    paths = [tmp_path / f"{number}.jpg" for number in range(FRAMES)]
    for path, scenery, tiger in zip(paths, made_clips.sceneries(data), queries[::20], strict=False):
        frame, _ = made_clips.pasted(Picture(tiger).crop(), scenery, rng)
        PIL.Image.fromarray(frame).save(path, quality=80, subsampling="4:2:2")  # about the size of the originals
    with Identifier(tigers) as reid:
        compare(
            "A raw frame to names",
            lambda: [reid.identify_frame(path) for path in paths],
            f"Published detector at {size[1]} px, then the tracker path",
            lambda: [loop(cv2.imread(str(path))) for path in paths],
            FRAMES,
            target=target,
            rounds=5,
        )


def test_a_clip(compare, baseline, data, tigers, queries, tmp_path):
    """A tiger walks for four of its five and a half seconds, and ours includes opening the gallery and the models."""
    rng, loop = np.random.default_rng(0), baseline(PUBLISHED_SIZE)
    passage = replace(made_clips.Passage.of(queries[0], 0.5, rng, leftwards=False), duration_s=4)
    clip = made_clips.write_clip(
        tmp_path / "clip.mp4", made_clips.frames(made_clips.sceneries(data)[0], [passage], rng)
    )
    frames = int(cv2.VideoCapture(str(clip)).get(cv2.CAP_PROP_FRAME_COUNT))

    def every_frame():
        capture = cv2.VideoCapture(str(clip))
        while (read := capture.read())[0]:
            loop(read[1])

    against = "Published detector at 640 px, then the tracker path, on every frame"
    compare("A frame of a 720p clip", lambda: identify(tigers, clip), against, every_frame, frames, target=8, rounds=1)
