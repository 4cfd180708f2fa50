import numpy as np
import pytest

from edge_reid import builtin
from edge_reid.core.errors import ExportError
from edge_reid.export import export, pipeline
from edge_reid.export.graph import Editor
from edge_reid.export.tensorrt import gpu_name
from edge_reid.inference.detector import Detector
from tests.helpers import save, scene


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for number in range(3):
        save(folder / f"{number}.jpg", scene(number, number + 3))
    return folder


needs_tensorrt = pytest.mark.skipif(gpu_name() is None, reason="needs a CUDA GPU and TensorRT")
ON_A_GPU = [pytest.param("trt", each, marks=needs_tensorrt) for each in ("fp32", "fp16", "int8")]


@pytest.mark.parametrize(("target", "precision"), [("onnx", "fp16"), ("openvino", "int8"), *ON_A_GPU])
def test_an_export_finds_what_the_builtin_detector_does(target, precision, frames, tmp_path):
    if target == "openvino":
        pytest.importorskip("openvino")
    exported = export(builtin.DETECTOR_NAME, target, precision, samples=frames, out=tmp_path)
    assert exported.path.name.startswith(f"builtin-detector.{precision}.")
    expected, found = (Detector(model).detect(scene(2)) for model in (None, exported))
    assert len(found) == 1 and np.isclose(found[0].region.w, expected[0].region.w, atol=0.03)


def test_a_damaged_detector_is_refused(frames, tmp_path, monkeypatch):
    def damaged(graph, *settings):
        editor = Editor(graph)
        name = "backbone.dark4.0.weight.quantised"
        editor.constant(name, editor.read(name)[::-1])
        return editor.finish()

    monkeypatch.setattr(pipeline, "_convert", damaged)
    with pytest.raises(ExportError, match="box overlap"):
        export(builtin.DETECTOR_NAME, "onnx", "int8", samples=frames, out=tmp_path)
    assert not any(tmp_path.iterdir())
