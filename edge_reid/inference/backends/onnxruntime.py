"""ONNX Runtime, on the CPU or with its CUDA provider."""

import tempfile
import threading
from pathlib import Path
from typing import Any, cast

import msgspec
from numpy.typing import NDArray

from edge_reid import __version__
from edge_reid.core.arrays import Floats
from edge_reid.core.errors import DeviceError, ModelError
from edge_reid.core.parallel import usable_cores
from edge_reid.inference.backends import cache, jetson
from edge_reid.inference.backends.base import Backend, Signature, gist
from edge_reid.inference.backends.choosing import instruction_sets, is_int8_graph
from edge_reid.inference.backends.threads import ThreadChoice

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_TYPES = {"tensor(uint8)": "uint8", "tensor(float)": "float32", "tensor(float16)": "float16"}
_CUDA_BATCH = 64
# On a CPU a larger batch falls out of the cache, and is slower for each crop.
_CPU_BATCH = 4


def _runtime() -> Any:
    jetson.check_that_onnxruntime_starts()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _no_cuda() -> DeviceError:
    if jetson.is_jetson():
        return DeviceError("ONNX Runtime cannot use CUDA here: on a Jetson, export with --target trt to use the GPU")
    return DeviceError("ONNX Runtime cannot use CUDA here: it needs a GPU, and onnxruntime-gpu for onnxruntime")


def open_session(
    content: bytes,
    name: object,
    device: str = "cpu",
    threads: int | None = None,
    *,
    integer_kernels: bool = True,
    is_optimised: bool = False,
    save_optimised_as: Path | None = None,
) -> Any:
    """Without `integer_kernels`, an INT8 graph rounds as it says but computes in floats, alike on every processor."""
    onnxruntime = _runtime()
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise _no_cuda()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 4
    # Spinning between frames would hold a core busy, and drain a battery.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if is_optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if save_optimised_as:
        options.optimized_model_filepath = str(save_optimised_as)
    if not integer_kernels:
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        session = onnxruntime.InferenceSession(content, options, [_PROVIDERS[device]], enable_fallback=0)
    except Exception as error:  # its errors share no base class
        raise ModelError(f"{name} is truncated or is not an ONNX model that can run here ({gist(error)})") from None
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise _no_cuda()
    return session


def _signature(session: Any) -> Signature:
    inputs = session.get_inputs()
    types = tuple(_TYPES.get(each.type, each.type) for each in inputs)
    shape = tuple(side if isinstance(side, int) else None for each in inputs[:1] for side in each.shape)
    return Signature(session.get_modelmeta().custom_metadata_map, types, shape)


def _optimised(graph: bytes) -> tuple[Signature, bytes] | None:
    """The graph with its layers fused for this processor, which loads in a fifth of the time. None if that fails."""
    maker = __version__, "onnxruntime", _runtime().__version__, instruction_sets()
    key = cache.key(ascii(maker).encode(), graph)
    if stored := cache.recall(key):
        return msgspec.json.decode(stored[0], type=Signature), bytes(stored[1])
    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "optimised.onnx")
            signature = _signature(open_session(graph, file, threads=1, save_optimised_as=file))
            optimised = file.read_bytes()
    except (OSError, ModelError):  # a full or read-only disk, or a bad file, which loading it as it is will report
        return None
    cache.remember(key, msgspec.json.encode(signature).decode(), optimised)
    return signature, optimised


class OnnxRuntimeBackend(Backend):
    name = "onnxruntime"
    suffixes = (".onnx",)
    devices = tuple(_PROVIDERS)
    integer_kernels = True

    def _load(self, threads: int | None) -> None:
        self._graph = self.path.read_bytes()
        self._sessions: dict[int, Any] = {}
        self._opening = threading.Lock()
        runs_integers = self.device == "cpu" and self.integer_kernels and is_int8_graph(self.path)
        optimised = _optimised(self._graph) if runs_integers else None
        self._is_optimised = optimised is not None
        if optimised:
            signature, self._graph = optimised
        else:
            signature = _signature(self._session(threads or usable_cores()))
        self._identify(signature)
        self._threads = ThreadChoice(self.info, self.device, threads)
        self.lanes = self._threads.lanes

        session = self._session(self._threads.at_first)
        if self.lanes == 1:
            del self._graph  # no other session will be opened
        self._input = session.get_inputs()[0].name
        self._outputs = [each.name for each in session.get_outputs()]
        self.output_count = len(self._outputs)
        # INT8's rounding magnifies the last bit, and a crop must get the same vector whatever it is batched with.
        cpu_batch = 1 if runs_integers else _CPU_BATCH
        self.max_batch = signature.input_shape[0] or (cpu_batch if self.device == "cpu" else _CUDA_BATCH)

    def _session(self, threads: int) -> Any:
        """The one that has this many threads. Callers may run it side by side."""
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = open_session(
                    self._graph,
                    self.path,
                    self.device,
                    threads,
                    integer_kernels=self.integer_kernels,
                    is_optimised=self._is_optimised,
                )
            return self._sessions[threads]

    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        session = self._session(self._threads.start_run())
        try:
            return cast(list[Floats], session.run(self._outputs[:outputs], {self._input: batch}))
        except Exception as error:  # its errors share no base class
            raise ModelError(f"ONNX Runtime failed to run {self.path} ({gist(error)})") from None
        finally:
            self._threads.end_run()


class StandIn(OnnxRuntimeBackend):
    """Runs the graph of an engine that cannot run here.

    It computes in floats, because x86 without VNNI would saturate on TensorRT's full-range weights, and a GPU does not.
    """

    integer_kernels = False
