"""The built-in detector."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from importlib.util import find_spec

import numpy as np
import onnx
import pytest

from edge_reid import Embedder, builtin
from edge_reid.core.errors import ImageError, InputError, ModelError
from edge_reid.inference.detector import Detector
from edge_reid.inference.suppression import Candidates, distinct
from edge_reid.media import Picture
from tests.helpers import LEFT, RIGHT, encode, save, scene

needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")


@pytest.fixture(scope="module", params=["onnxruntime", pytest.param("openvino", marks=needs_openvino)])
def detector(request):
    return Detector(backend=request.param)


def boxes(found):
    return np.array(sorted(astuple(each.region) for each in found))


def test_it_finds_two_animals_in_any_kind_of_image_and_none_in_an_empty_one(detector, tmp_path):
    frame = scene(2, 3)
    turned = encode(np.rot90(frame), orientation=6)
    for image in (frame, Picture(frame), save(tmp_path / "1.jpg", frame), turned):
        found = detector.detect(image)
        assert np.allclose(boxes(found), [LEFT, RIGHT], atol=0.08)
        assert all(each.content == "animal" and 0.5 < each.confidence <= 1 for each in found)
    assert detector.detect(scene()) == detector.detect(np.zeros((9, 2000, 3), np.uint8)) == []


@pytest.mark.parametrize("padding", [((0, 0), (100, 113)), ((200, 173), (0, 0))], ids=["wide", "tall"])
def test_boxes_are_fractions_of_a_frame_of_any_shape(detector, padding):
    frame = np.pad(scene(2), [*padding, (0, 0)], constant_values=110)
    in_pixels = boxes(detector.detect(frame)) * np.tile(frame.shape[1::-1], 2)
    assert np.allclose(in_pixels, [[40 + padding[1][0], 120 + padding[0][0], 256, 192]], atol=45)


def test_threads_share_one(detector):
    frames = [scene(number) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.detect, frames)) == [detector.detect(frame) for frame in frames]


def test_bad_input_is_named(detector, tmp_path):
    with pytest.raises(ImageError, match=r"cut\.jpg.*truncated"):
        detector.detect(save(tmp_path / "cut.jpg", encode(scene(1))[:9000]))
    with pytest.raises(InputError, match="from 0 to 1"):
        Detector(threshold=30)
    with pytest.raises(ModelError, match="is a detector"):
        Embedder(builtin.DETECTOR, "onnxruntime")


def test_no_sum_can_saturate_on_x86_without_vnni():
    tensors = onnx.load(builtin.DETECTOR).graph.initializer
    weights = [onnx.numpy_helper.to_array(each) for each in tensors if each.name.endswith(".weight.quantised")]
    assert len(weights) == 68 and max(abs(each.astype(int)).max() for each in weights) <= 64


def test_refining_averages_a_box_and_drops_echoes_but_not_a_sure_cub():
    rows = np.array(
        [
            [0, 0, 100, 100, 0.9],
            [10, 0, 110, 100, 0.1],  # votes for the first
            [120, 0, 220, 100, 0.95],
            [130, 60, 160, 100, 0.8],  # a cub in front of it
            [10, 10, 40, 40, 0.4],  # a head
            [40, 0, 180, 100, 0.35],  # a span over both
        ]
    )
    kept = distinct(Candidates(rows[:, :4], rows[:, 4], np.zeros(6, int)), 0.3, refine=True)
    assert np.allclose(kept.corners, [rows[2, :4], [1, 0, 101, 100], rows[3, :4]])


def test_real_frames(detector, data):
    found = {path: bool(detector.detect(path)) for path in (data / "caltech").glob("*/*.jpg")}
    assert sum(hit for path, hit in found.items() if path.parent.name not in ("car", "empty")) >= 14
    assert sum(hit for path, hit in found.items() if path.parent.name == "empty") <= 3
