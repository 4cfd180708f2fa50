from dataclasses import astuple

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge_reid import builtin, identify
from edge_reid.core.errors import ModelError
from edge_reid.inference.detector import Detector
from edge_reid.media import Picture
from tests.helpers import LEFT, RIGHT, save, scene

# LEFT and RIGHT of a 640 x 480 frame, in a letterbox of 320: left, top, right, bottom, confidence, class.
FOUND = np.array(
    [[20, 100, 148, 196, 0.9, 0], [170, 100, 298, 196, 0.8, 0], [0, 50, 60, 99, 0.9, 1], [9, 50, 70, 99, 0.05, 0]]
)


def raw(objectness):
    found = np.vstack([FOUND, FOUND[0] + [2, 2, 2, 2, -0.2, 0]])
    scores = np.eye(3)[found[:, 5].astype(int)]
    columns = [found[:, 4:5], scores] if objectness else [found[:, 4:5] * scores]
    rows = np.hstack([(found[:, :2] + found[:, 2:4]) / 2, found[:, 2:4] - found[:, :2], *columns])
    return np.pad(rows, [(0, 100), (0, 0)])


def detector(path, output):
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
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 320, 320])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


@pytest.mark.parametrize(
    "output",
    [np.pad(FOUND, [(0, 20), (0, 0)]), raw(False), raw(False).T, raw(True)],
    ids=["suppressed", "raw", "transposed", "yolov5"],
)
def test_each_layout_gives_the_animals_in_frame_fractions(output, tmp_path):
    boxes = Detector(detector(tmp_path / "d.onnx", output)).detect(Picture(scene()))
    assert np.allclose([astuple(box) for box in boxes], [LEFT, RIGHT], atol=2e-4)


def test_identify_with_a_detector(gallery, tmp_path):
    photo, model = save(tmp_path / "1.jpg", scene(2, 3)), detector(tmp_path / "d.onnx", raw(False).T)
    assert [row.identity for row in identify(gallery, photo, detector=model)] == ["drawn-2", "drawn-3"]
    assert [row.status for row in identify(gallery, photo, detector=model, threshold=0.95)] == ["empty"]


def test_a_model_that_is_no_detector_is_refused():
    with pytest.raises(ModelError, match="not a YOLO-style detector"):
        Detector(builtin.INT8)
