"""Real engines are built with TensorRT-RTX, which needs no GPU. They run against a fake device."""

import ctypes
import json
import sys
from enum import IntEnum
from importlib import import_module
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from onnx import TensorProto

from edge_reid import Embedder, builtin
from edge_reid.core.errors import ModelError
from edge_reid.export import export, tensorrt
from edge_reid.export.tensorrt import gpu_name
from edge_reid.inference.backends import nvidia
from edge_reid.inference.detector import Detector
from edge_reid.media import resize
from tests.helpers import save, scene, shot
from tests.inference import test_layouts

trt = pytest.importorskip("tensorrt_rtx", reason="needs the trt-rtx extra")
driver = import_module("cuda.bindings.driver")
IMAGES = [shot(number) for number in range(5)]


@pytest.fixture(scope="module", autouse=True)
def _only_a_cast_reads_the_pixels():
    """TensorRT 10 takes nothing else, though RTX does. So this holds for every engine that is built here."""
    build = tensorrt._build

    def checked(trt, model, *settings):
        readers = [node for node in model.graph.node if "crops" in node.input]
        assert [(node.op_type, node.attribute[0].i) for node in readers] == [("Cast", TensorProto.FLOAT)]
        return build(trt, model, *settings)

    with mock.patch.object(tensorrt, "_build", checked):
        yield


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    return {each: export(None, "trt", each, out=folder, max_batch=4) for each in ("fp32", "fp16", "int8")}


def test_the_builtin_model_builds_in_all_three_precisions(engines):
    sizes = [each.path.stat().st_size for each in engines.values()]
    assert sizes[0] > max(sizes[1:]) and min(sizes) > 2e6
    assert all(each.verified == (gpu_name() is not None) and each.verifications for each in engines.values())
    assert sorted(file.suffix for file in engines["fp32"].path.parent.iterdir()) == [".engine"] * 3 + [".json"] * 3


@pytest.mark.skipif(gpu_name() is not None, reason="needs a machine with no GPU")
def test_without_a_gpu_loading_is_a_clear_error(engines):
    with pytest.raises(ModelError, match="no NVIDIA GPU"):
        Embedder(engines["fp32"])


Status = IntEnum("Status", {"CUDA_SUCCESS": 0})


class FakeDevice:
    """Device memory is host memory, and nothing on the stream happens until it is synchronised."""

    CUstream_flags = driver.CUstream_flags

    def __init__(self, network):
        self.network, self.memory, self.queue, self.tensors, self.batches = network, {}, [], {}, []
        self.loads = True

    def __getattr__(self, name):
        # The real bindings are Cython, and state each signature in the first line of its docstring.
        count = getattr(driver, name).__doc__.splitlines()[0].count(",") + 1

        def call(*arguments):
            assert len(arguments) == count, name
            return Status.CUDA_SUCCESS, self.answer(name, *arguments)

        return call

    def answer(self, name, *arguments):
        if name in ("cuMemAlloc", "cuMemAllocHost"):
            block = ctypes.create_string_buffer(arguments[0])
            self.memory[ctypes.addressof(block)] = block
            return ctypes.addressof(block)
        if name in ("cuMemFree", "cuMemFreeHost"):
            del self.memory[arguments[0]]
        elif name.startswith("cuMemcpy"):
            self.queue.append(lambda: ctypes.memmove(*arguments[:3]))
        elif name == "cuStreamSynchronize":
            while self.queue:
                self.queue.pop(0)()
        return {"cuDeviceGetName": b"Fake GPU\0\0", "cuStreamCreate": 7}.get(name, 1)

    def runtime(self, logger):
        assert isinstance(logger, trt.ILogger)
        context, engine, runtime = (mock.create_autospec(each, instance=True) for each in self.real_classes)
        context.set_tensor_address.side_effect = self.tensors.__setitem__
        context.set_input_shape.side_effect = lambda name, shape: self.batches.append(shape) or shape[0] <= 4
        context.execute_async_v3.side_effect = lambda stream: self.queue.append(self.execute) or stream == 7
        engine.create_execution_context.return_value = context
        runtime.deserialize_cuda_engine.return_value = engine if self.loads else None
        return runtime

    real_classes = trt.IExecutionContext, trt.ICudaEngine, trt.Runtime

    def execute(self):
        shape = self.batches[-1]
        outputs = self.network(
            np.frombuffer(self.memory[self.tensors["crops"]], np.uint8, np.prod(shape)).reshape(shape)
        )
        for name, values in zip(list(self.tensors)[1:], outputs, strict=False):
            ctypes.memmove(self.tensors[name], values.ctypes.data, values.nbytes)


@pytest.fixture
def device(monkeypatch, float_embedder):
    fake = FakeDevice(float_embedder.backend.run_with_maps)
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", fake)
    fake.trt = SimpleNamespace(ILogger=trt.ILogger, Runtime=fake.runtime, __version__=trt.__version__)
    monkeypatch.setattr(nvidia, "load_tensorrt", lambda edition: fake.trt)
    return fake


def test_buffers_are_reused_large_batches_split_and_all_is_freed(engines, device, float_embedder):
    embedder = Embedder(engines["fp32"])
    allocated = set(device.memory)
    assert np.allclose(embedder.embed(IMAGES), float_embedder.embed(IMAGES), atol=1e-5)
    assert [shape[0] for shape in device.batches[-2:]] == [4, 1] and set(device.memory) == allocated
    del embedder
    assert not device.memory


@pytest.mark.parametrize("only_above_batch_1", [False, True])
def test_an_engine_that_is_wrong_fails_its_own_check(only_above_batch_1, engines, device, float_embedder):
    run = float_embedder.backend.run_with_maps
    device.network = lambda crops: run(crops if only_above_batch_1 and len(crops) == 1 else 255 - crops)
    with pytest.raises(ModelError, match="wrong embeddings on this GPU"):
        Embedder(engines["int8"])


def test_an_engine_gives_maps_and_fails_its_own_check_if_they_are_wrong(engines, device, float_embedder):
    run = float_embedder.backend.run_with_maps
    crops = np.stack([resize(image, float_embedder.info.input_size) for image in IMAGES])
    assert np.allclose(Embedder(engines["fp32"]).backend.run_with_maps(crops)[1], run(crops)[1], atol=1e-3)
    device.network = lambda crops: (run(crops)[0], run(crops)[1].swapaxes(1, 2).copy())
    with pytest.raises(ModelError, match="wrong maps on this GPU"):
        Embedder(engines["int8"])


def test_the_detector_builds_runs_and_checks_itself(request, tmp_path):
    save(tmp_path / "frames/1.jpg", scene(1, 2))
    engine = export(builtin.DETECTOR_NAME, "trt", "int8", samples=tmp_path / "frames", out=tmp_path, max_batch=4)
    on_cpu, device = Detector(), request.getfixturevalue("device")
    device.network = on_cpu.backend.infer
    assert Detector(engine).detect(scene(2, 3)) == on_cpu.detect(scene(2, 3))
    device.network = lambda frames: on_cpu.backend.infer(frames[:, ::-1])
    with pytest.raises(ModelError, match="wrong detections on this GPU"):
        Detector(engine)


def test_a_users_own_detector_builds_runs_and_checks_itself(request, tmp_path):
    theirs = test_layouts.detector(tmp_path / "theirs.onnx", test_layouts.LAYOUTS["yolov8"])
    engine, as_ours = export(theirs, "trt"), Detector(export(theirs, "onnx"))
    device = request.getfixturevalue("device")
    device.network = as_ours.backend.infer
    assert Detector(engine).detect(scene()) == as_ours.detect(scene()) == Detector(theirs).detect(scene()) != []
    device.network = lambda frames: [as_ours.backend.infer(frames)[0] * 0]
    with pytest.raises(ModelError, match="wrong detections on this GPU"):
        Detector(engine)


def test_an_engine_of_format_1_runs_without_maps(engines, device, float_embedder, tmp_path):
    source = engines["fp32"].path
    record = json.loads(source.with_suffix(".json").read_text()) | {"format_version": 1}
    for added in ("outputs", "reference_maps", "digest_cosine"):
        del record["engine"][added]
    (tmp_path / "m.json").write_text(json.dumps(record))
    (tmp_path / "m.engine").write_bytes(source.read_bytes())
    crops = resize(IMAGES[0], float_embedder.info.input_size)[None]
    vectors, maps = Embedder(tmp_path / "m.engine").backend.run_with_maps(crops)
    assert maps is None and np.allclose(vectors, float_embedder.backend.run(crops), atol=1e-5)


@pytest.mark.parametrize(
    ("built", "cause"),
    [({"version": "10.3.0"}, "built by TensorRT 10.3.0"), ({"gpu": "Orin"}, "for the Orin, and this is the Fake GPU")],
)
def test_an_engine_for_another_version_or_gpu_says_so(built, cause, engines, device, tmp_path):
    source = engines["int8"].path
    metadata = json.loads(source.with_suffix(".json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(metadata | {"engine": metadata["engine"] | built}))
    (tmp_path / "m.engine").write_bytes(source.read_bytes())
    device.loads = False
    with pytest.raises(ModelError, match=cause):
        Embedder(tmp_path / "m.engine")
    (tmp_path / "m.engine").write_bytes(source.read_bytes()[:-1])
    with pytest.raises(ModelError, match="truncated"):
        Embedder(tmp_path / "m.engine")
