"""OpenVINO, on the CPU, an Intel GPU or an NPU."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge_reid import __version__
from edge_reid.core import extras
from edge_reid.core.arrays import Floats
from edge_reid.core.errors import DeviceError, ModelError
from edge_reid.core.graph_io import RESTORED, SILU_GATE, SILU_SUM
from edge_reid.core.parallel import usable_cores
from edge_reid.inference.backends import cache
from edge_reid.inference.backends.base import Backend, Signature, gist
from edge_reid.inference.backends.threads import ThreadChoice

METADATA_SECTION = "framework"
"""Where OpenVINO puts an ONNX file's metadata. Our .xml files keep it there too."""

_TYPES = {"u8": "uint8", "f32": "float32", "f16": "float16"}


def _signature(model: Any) -> Signature:
    keys = model.get_rt_info([METADATA_SECTION]).astype(dict) if model.has_rt_info([METADATA_SECTION]) else {}
    types = [each.element_type.get_type_name() for each in model.inputs]
    sides = [side for each in model.inputs[:1] if each.partial_shape.rank.is_static for side in each.partial_shape]
    return Signature(
        {key: model.get_rt_info([METADATA_SECTION, key]).astype(str) for key in keys},
        tuple(_TYPES.get(name, name) for name in types),
        tuple(side.get_length() if side.is_static else None for side in sides),
    )


def _unround_silus(model: Any) -> None:
    """Our detector rounds inside each SiLU, as ONNX Runtime needs. OpenVINO would then not fuse it with its layer."""
    tensors = {name: output for node in model.get_ops() for output in node.outputs() for name in output.get_names()}
    for name, rounded in tensors.items():
        if name.endswith((SILU_SUM + RESTORED, SILU_GATE + RESTORED)):
            for reader in rounded.get_target_inputs():
                reader.replace_source_output(tensors[name.removesuffix(RESTORED)])


class _Lane:
    """One request, which one thread uses at a time."""

    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self._input = self._request.get_input_tensor().data

    def run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        self._input[:] = batch
        self._request.infer(share_outputs=True)
        return [self._request.get_output_tensor(index).data.copy() for index in range(outputs)]


class OpenVinoBackend(Backend):
    name = "openvino"
    suffixes = (".onnx", ".xml")
    devices = ("cpu", "gpu", "npu")

    def _load(self, threads: int | None) -> None:
        extras.require("openvino", "The openvino back end")
        import openvino

        self._core, self._cores = openvino.Core(), threads or usable_cores()
        if self.device == "cpu":
            compiled = self._recall_or_compile(openvino.__version__)
        else:
            self._check_device()
            compiled = self._compile(self._read(self.path.read_bytes(), self._weights()))
        self.output_count = len(compiled.outputs)
        self._idle = defaultdict(list, {self._threads.at_first: [_Lane(compiled)]})
        self.lanes = self._threads.lanes

    def _check_device(self) -> None:
        wanted, found = self.device.upper(), self._core.available_devices
        if not any(each.startswith(wanted) for each in found):
            raise DeviceError(f"OpenVINO finds no {wanted} here, only {', '.join(found)}")

    def _recall_or_compile(self, version: str) -> Any:
        graph, weights = self.path.read_bytes(), self._weights()
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        # The name counts too, since it can be all that tells the input size of a user's detector.
        maker = __version__, version, processor, self._cores, self.path.name
        key = cache.key(ascii(maker).encode(), graph, weights)
        if stored := cache.recall(key):
            del graph, weights
            signature, self._blob = stored
            self._identify(msgspec.json.decode(signature, type=Signature))
            return self._import(self._threads.at_first)
        model = self._read(graph, weights)
        signature = msgspec.json.encode(_signature(model)).decode()
        compiled = self._compile(model)
        self._blob = bytearray(compiled.export_model().getbuffer())
        cache.remember(key, signature, self._blob)
        return compiled

    @cached_property
    def _threads(self) -> ThreadChoice:
        """It depends on what the file is, which is known only halfway through loading."""
        return ThreadChoice(self.info, self.device, self._cores)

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
        import openvino

        blob = openvino.Tensor(np.frombuffer(self._blob, np.uint8), shared_memory=True)
        return self._core.import_model(blob, "CPU", self._settings(threads))

    def _weights(self) -> bytes:
        if self.path.suffix.lower() != ".xml":
            return b""
        if not self.path.with_suffix(".bin").is_file():
            raise ModelError(f"{self.path.with_suffix('.bin')} is missing: an .xml needs the .bin beside it")
        return self.path.with_suffix(".bin").read_bytes()

    def _read(self, graph: bytes, weights: bytes) -> Any:
        try:
            # As bytes, because OpenVINO cannot open a path that is not UTF-8.
            model = self._core.read_model(graph, weights)
        except RuntimeError as error:
            files = f"{self.path} or its .bin" if weights else self.path
            raise ModelError(f"{files} is truncated or is not a model ({gist(error)})") from None
        self._identify(_signature(model))
        if weights and self.info.payload_sha256:
            self._check_payload(self.path.with_suffix(".bin"))
        return model

    def _compile(self, model: Any) -> Any:
        _unround_silus(model)
        try:
            # A fixed shape lets it choose its fastest kernels, and an NPU takes no other.
            model.reshape([1, *self.input_shape])
            return self._core.compile_model(model, self.device.upper(), self._settings(self._threads.at_first))
        except RuntimeError as error:
            raise ModelError(f"OpenVINO cannot compile {self.path} for the {self.device} ({gist(error)})") from None

    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        threads = self._threads.start_run()
        try:
            lane = self._idle[threads].pop()
        except IndexError:  # made only now, so that a device that names one frame wakes no later for them
            lane = _Lane(self._import(threads))
        try:
            return lane.run(batch, outputs)
        except RuntimeError as error:
            raise ModelError(f"OpenVINO failed to run {self.path} ({gist(error)})") from None
        finally:
            self._idle[threads].append(lane)
            self._threads.end_run()
