"""INT8 as on x86 with AVX2 and no VNNI, whose kernels saturate on large weights, whatever this processor has."""

import json
import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import onnx
import pytest

from edge_reid import builtin
from edge_reid.export.graph import simplify
from edge_reid.export.int8 import to_int8
from edge_reid.export.source import read_onnx, with_info
from edge_reid.inference.detector import Detector
from edge_reid.media import resize
from tests.helpers import scene, shot

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")
RUN = """
import json, pathlib, sys, numpy
from edge_reid.inference.backends.onnxruntime import OnnxRuntimeBackend as onnxruntime, StandIn
from edge_reid.inference.backends.openvino import OpenVinoBackend as openvino
backend = globals()[sys.argv[1]](pathlib.Path(sys.argv[2]), "cpu", 1)
print(json.dumps(backend.infer(numpy.load(sys.argv[3]))[0].tolist()))
"""


@pytest.fixture
def crops(embedder):
    return np.stack([resize(shot(number), embedder.info.input_size) for number in range(2)])


def run_on_avx2(backend, model, batch, folder):
    """OpenVINO can be held to AVX2. ONNX Runtime asks the processor, so it gets an emulated Haswell."""
    np.save(folder / "batch.npy", batch)
    emulator = [] if backend == "openvino" else ["qemu-x86_64", "-cpu", "Haswell"]
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "XDG_CACHE_HOME": str(folder)}
    command = [*emulator, sys.executable, "-c", RUN, backend, model, folder / "batch.npy"]
    return np.array(json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout))


@pytest.mark.parametrize(
    "backend", [pytest.param("openvino", marks=needs_openvino), pytest.param("onnxruntime", marks=needs_qemu)]
)
def test_the_builtin_model_and_detector_are_right(backend, crops, float_embedder, tmp_path):
    vectors = run_on_avx2(backend, builtin.INT8, crops, tmp_path)
    assert (vectors * float_embedder.backend.run(crops)).sum(1).min() > 0.98
    frame, _ = Detector(backend="onnxruntime").letterbox(scene(2))
    (candidates,) = run_on_avx2(backend, builtin.DETECTOR, frame[None], tmp_path)
    *box, confidence = candidates[candidates[:, 4].argmax()]
    assert confidence > 0.8 and np.allclose(box, [101, 130, 154, 115], atol=25)


@needs_qemu
def test_the_check_of_an_engines_graph_does_not_saturate(crops, float_embedder, tmp_path):
    master, info = read_onnx(builtin.MASTER)
    graph = to_int8(simplify(master), info.activation_ranges, crops, symmetric=True)
    onnx.save(with_info(graph, info), tmp_path / "symmetric.onnx")
    vectors = run_on_avx2("StandIn", tmp_path / "symmetric.onnx", crops[:1], tmp_path)
    assert vectors[0] @ float_embedder.backend.run(crops[:1])[0] > 0.96
