"""OpenVINO, on the CPU, an Intel GPU or an NPU."""

import sys
import time
from collections import defaultdict
from functools import cached_property
from importlib import import_module
from threading import get_ident
from typing import Any, cast

import numpy as np

from edge_reid import __version__
from edge_reid.core import extras
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import DeviceError, ModelError
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.core.parallel import MOST_WORKERS, usable_cores
from edge_reid.inference.backends import cache
from edge_reid.inference.backends.base import Backend, gist

METADATA_PLACE = ["framework", METADATA_KEY]
"""Where OpenVINO puts an ONNX file's metadata. Our .xml files keep it there too."""

_CONVERTER = "openvino.tools.ovc"
_ONE_THREAD_MACS = 250_000_000
_BACK_TO_BACK_S, _STREAK = 0.001, 32


def _import_openvino() -> Any:
    """Its converter takes most of the import's time, so that is loaded only if the user's program asks for it."""
    if "openvino" not in sys.modules:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
        try:
            vars(import_module("openvino"))["__getattr__"] = _from_converter
        finally:
            del sys.modules[_CONVERTER]
    return import_module("openvino")


def _from_converter(name: str) -> Any:
    if name not in ("convert_model", "tools"):
        raise AttributeError(f"module 'openvino' has no attribute '{name}'")
    converter = import_module(_CONVERTER)
    return converter.convert_model if name == "convert_model" else sys.modules["openvino.tools"]


class _Lane:
    def __init__(self, compiled: Any) -> None:
        self.request = compiled.create_infer_request()
        self.input = self.request.get_input_tensor().data
        self.output = self.request.get_output_tensor().data


class OpenVinoBackend(Backend):
    name = "openvino"
    suffixes = (".onnx", ".xml")
    devices = ("cpu", "gpu", "npu")

    def _load(self, threads: int | None) -> None:
        extras.require("openvino", "The openvino back end")
        openvino = _import_openvino()
        core = openvino.Core()
        device = self.device.upper()
        if device != "CPU" and not any(found.startswith(device) for found in core.available_devices):
            raise DeviceError(f"OpenVINO finds no {device} here, only {', '.join(core.available_devices)}")
        self._core, self._cores = core, threads or usable_cores()
        graph, weights = self.path.read_bytes(), self._weights()
        maker = __version__, openvino.__version__, core.get_property(device, "FULL_DEVICE_NAME"), self._cores
        key = cache.key(repr(maker).encode(), graph, weights)
        if device == "CPU" and (stored := cache.recall(key)):
            del graph, weights
            metadata, self._blob = stored
            self.info = ModelInfo.from_json(metadata, self.path)
            compiled = self._import(self._usual_threads)
        else:
            compiled = self._compile(self._read(core, graph, weights))
            if device == "CPU":
                self._blob = bytearray(compiled.export_model().getbuffer())
                cache.remember(key, self.info.to_json(), self._blob)
        self._idle = defaultdict(list, {self._usual_threads: [_Lane(compiled)]})
        self._streak, self._last_caller, self._last_end = 0, 0, 0.0
        self.lanes = min(self._cores, MOST_WORKERS) if self._usual_threads == 1 and device == "CPU" else 1

    @cached_property
    def _usual_threads(self) -> int:
        """One for a short run: waking more costs as much CPU time again, and they do better on other frames."""
        macs = sum(part["macs"] for part in self.info.costs.values())
        short = self.device == "cpu" and self.info.precision == "int8" and macs < _ONE_THREAD_MACS
        return 1 if short else self._cores

    def _choose_threads(self) -> int:
        """All of them once a lone caller does little else but wait for the network."""
        hurried = get_ident() == self._last_caller and time.perf_counter() - self._last_end < _BACK_TO_BACK_S
        self._streak, self._last_caller = self._streak + 1 if hurried else 0, get_ident()
        return self._cores if self._streak >= _STREAK else self._usual_threads

    def _settings(self, threads: int) -> dict[str, Any]:
        settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
        if self.device == "cpu":
            settings |= {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        if self.device != "npu":
            # Left alone it picks bf16 or f16, and an FP32 file would no longer give FP32's answers.
            half = self.device == "gpu" and self.info.precision == "fp16"
            settings["INFERENCE_PRECISION_HINT"] = "f16" if half else "f32"
        return settings

    def _import(self, threads: int) -> Any:
        """From a tensor, so that every lane reads the weights where they are."""
        blob = _import_openvino().Tensor(np.frombuffer(self._blob, np.uint8), shared_memory=True)
        return self._core.import_model(blob, "CPU", self._settings(threads))

    def _weights(self) -> bytes:
        if self.path.suffix.lower() != ".xml":
            return b""
        if not self.path.with_suffix(".bin").is_file():
            raise ModelError(f"{self.path.with_suffix('.bin')} is missing: an .xml needs the .bin beside it")
        return self.path.with_suffix(".bin").read_bytes()

    def _read(self, core: Any, graph: bytes, weights: bytes) -> Any:
        try:
            # As bytes, because OpenVINO cannot open a path that is not UTF-8.
            model = core.read_model(graph, weights)
        except RuntimeError as error:
            files = f"{self.path} or its .bin" if weights else self.path
            raise ModelError(f"{files} is truncated or is not a model ({gist(error)})") from None
        metadata = model.get_rt_info(METADATA_PLACE).astype(str) if model.has_rt_info(METADATA_PLACE) else None
        self.info = ModelInfo.from_json(metadata, self.path)
        if weights:
            self._check_payload(self.path.with_suffix(".bin"))
        return model

    def _compile(self, model: Any) -> Any:
        try:
            # A fixed shape lets it choose its fastest kernels, and an NPU takes no other.
            model.reshape([1, *self.info.input_size, 3])
            return self._core.compile_model(model, self.device.upper(), self._settings(self._usual_threads))
        except RuntimeError as error:
            raise ModelError(f"OpenVINO cannot compile {self.path} for the {self.device} ({gist(error)})") from None

    def _run(self, crops: Pixels) -> Floats:
        threads = self._choose_threads()
        try:
            lane = self._idle[threads].pop()
        except IndexError:  # made only now, so that a device that names one frame wakes no later for them
            lane = _Lane(self._import(threads))
        lane.input[:] = crops
        lane.request.infer(share_outputs=True)
        vectors = cast(Floats, lane.output.copy())
        self._idle[threads].append(lane)
        self._last_end = time.perf_counter()
        return vectors
