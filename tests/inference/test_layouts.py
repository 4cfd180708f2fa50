"""Users' own detectors, as made graphs that give a fixed answer."""

from dataclasses import astuple
from importlib.util import find_spec

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge_reid import builtin, identify
from edge_reid.core.errors import ModelError
from edge_reid.inference.detector import Detector
from tests.helpers import LEFT, RIGHT, save, scene

# LEFT and RIGHT of a 640 x 480 frame, in a letterbox of 320: left, top, right, bottom, confidence, class.
FOUND = np.array(
    [[20, 100, 148, 196, 0.9, 0], [170, 100, 298, 196, 0.8, 0], [0, 50, 60, 99, 0.9, 1], [9, 50, 70, 99, 0.05, 0]]
)


CELLS = 40 * 40 + 20 * 20 + 10 * 10
BACKENDS = [
    "onnxruntime",
    pytest.param("openvino", marks=pytest.mark.skipif(not find_spec("openvino"), reason="needs it")),
]


def centred(found):
    return np.hstack([(found[:, :2] + found[:, 2:4]) / 2, found[:, 2:4] - found[:, :2], found[:, 4:]])


def padded(rows, count):
    return np.pad(rows, [(0, count - len(rows)), (0, 0)])


def raw(objectness, classes=3, count=105, unit=1):
    found = centred(np.vstack([FOUND, FOUND[0] + [2, 2, 2, 2, -0.2, 0]]))
    found = found[found[:, 5] < classes]
    scores = np.eye(classes)[found[:, 5].astype(int)]
    columns = [found[:, 4:5], scores] if objectness else [found[:, 4:5] * scores]
    return padded(np.hstack([found[:, :4] / unit, *columns]), count)


LAYOUTS = {
    "suppressed": padded(FOUND, 300),
    "suppressed, with no padding": FOUND,
    "yolov8": raw(False, count=CELLS).T,
    "yolov8 by rows": raw(False),
    "yolov8 of one class": raw(False, 1, CELLS).T,
    "yolov8 of two classes": raw(False, 2, CELLS).T,
    "yolov8 of four classes": raw(False, 4, CELLS).T,
    "yolov5": raw(True),
    "yolov5 of one class": raw(True, 1, 3 * CELLS),
    "yolov5 of one class, on other grids": raw(True, 1),
    "yolov5 of two classes": raw(True, 2, 3 * CELLS),
    "rt-detr": raw(False, 3, 300, unit=320),
    "rt-detr of two classes": raw(False, 2, 300, unit=320),
    "rt-detr of four classes": raw(False, 4, 300, unit=320),
    "rt-detr with class numbers": padded(centred(FOUND) / [320, 320, 320, 320, 1, 1], 300),
}


def detector(path, output, sides=(320, 320), **metadata):
    """A graph that gives a fixed answer, but only to a letterbox padded with 114 / 255."""
    constants = {"answer": output[None].astype(np.float32), "corner": np.array([0]), "grey": np.float32(114 / 255)}
    steps = [
        ("Flatten", ["images"], "flat"),
        ("Gather", ["flat", "corner"], "pixel"),
        ("Div", ["pixel", "grey"], "ratio"),
        ("Round", ["ratio"], "one"),
        ("Mul", ["answer", "one"], "output"),
    ]
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out], **({"axis": 1} if op == "Gather" else {})) for op, inputs, out in steps],
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, *sides])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_animals_in_frame_fractions(layout, backend, tmp_path):
    found = Detector(detector(tmp_path / "d.onnx", LAYOUTS[layout]), backend=backend).detect(scene())
    animals = [each for each in found if each.content == "animal"]
    assert np.allclose([astuple(each.region) for each in animals], [LEFT, RIGHT], atol=2e-4)
    assert [each.confidence for each in animals] == [0.9, 0.8]
    assert [each.content for each in found if each not in animals] == ([] if "one class" in layout else ["human"])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("names", "contents"),
    [
        ({0: "Person", 1: "Grevy's zebra", 2: "car"}, ["animal", "human", "human"]),
        ({0: "truck", 1: "chair", 2: "toothbrush"}, ["vehicle", "vehicle"]),
    ],
)
def test_the_files_own_names_say_what_each_class_is(names, contents, backend, tmp_path):
    model = detector(tmp_path / "d.onnx", raw(False).T, names=str(names))
    assert sorted(each.content for each in Detector(model, backend=backend).detect(scene())) == contents


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "metadata", "size"),
    [("d", {}, (1280, 1280)), ("md_v1000.0.0-sorrel", {}, (960, 960)), ("d", {"imgsz": "[480, 640]"}, (480, 640))],
)
def test_a_free_size_is_the_one_that_it_was_trained_at(name, metadata, size, backend, tmp_path):
    model = detector(tmp_path / f"{name}.onnx", FOUND, ("height", "width"), **metadata)
    for _ in ("compiled", "cached"):
        finder = Detector(model, backend=backend)
        assert finder.backend.input_shape == (3, *size)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (raw(False) * [1, 1, 1, 1, 9, 9, 9], "not scores from 0 to 1"),
        (raw(True, 1, CELLS) - [0, 0, 3, 3, 0, 0], "negative sizes"),
        (raw(False, 9), "object score"),
        (np.zeros((100, 4)), "no room"),
        (np.zeros(100), "its shape"),
    ],
)
def test_an_output_that_cannot_be_read_is_refused(output, cause, tmp_path):
    with pytest.raises(ModelError, match=cause):
        Detector(detector(tmp_path / "d.onnx", output)).detect(scene())


def test_a_frame_with_no_rows_is_empty(tmp_path):
    assert Detector(detector(tmp_path / "d.onnx", np.zeros((0, 6))), backend="onnxruntime").detect(scene()) == []


def test_identify_with_a_detector(gallery, tmp_path):
    photo, model = save(tmp_path / "1.jpg", scene(2, 3)), detector(tmp_path / "d.onnx", raw(False).T)
    assert [row.identity or row.content for row in identify(gallery, photo, detector=model)] == [
        "drawn-2",
        "drawn-3",
        "human",
    ]
    assert [row.status for row in identify(gallery, photo, detector=model, threshold=0.95)] == ["empty"]


def test_a_model_that_is_no_detector_is_refused():
    with pytest.raises(ModelError, match="not a YOLO-style detector"):
        Detector(builtin.INT8)
