"""ONNX Runtime, on the CPU or with its CUDA provider."""

from typing import Any, cast

from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import DeviceError, ModelError
from edge_reid.core.parallel import usable_cores
from edge_reid.inference.backends.base import Backend, Signature, gist

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_TYPES = {"tensor(uint8)": "uint8", "tensor(float)": "float32", "tensor(float16)": "float16"}


def open_session(
    content: bytes, name: object, device: str = "cpu", threads: int | None = None, *, integer_kernels: bool = True
) -> Any:
    """Without `integer_kernels`, an INT8 graph rounds as it says but computes in floats, alike on every processor."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    missing = DeviceError("ONNX Runtime cannot use CUDA here: it needs a GPU, and onnxruntime-gpu for onnxruntime")
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise missing
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 4
    # Spinning between frames would hold a core busy, and drain a battery.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not integer_kernels:
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        session = onnxruntime.InferenceSession(content, options, [_PROVIDERS[device]], enable_fallback=0)
    except Exception as error:  # its errors share no base class
        raise ModelError(f"{name} is truncated or is not an ONNX model that can run here ({gist(error)})") from None
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise missing
    return session


def _signature(session: Any) -> Signature:
    inputs = session.get_inputs()
    types = tuple(_TYPES.get(each.type, each.type) for each in inputs)
    shape = tuple(side if isinstance(side, int) else None for each in inputs[:1] for side in each.shape)
    return Signature(session.get_modelmeta().custom_metadata_map, types, shape)


class OnnxRuntimeBackend(Backend):
    name = "onnxruntime"
    suffixes = (".onnx",)
    devices = tuple(_PROVIDERS)
    integer_kernels = True

    def _load(self, threads: int | None) -> None:
        content = self.path.read_bytes()
        self._session = open_session(content, self.path, self.device, threads, integer_kernels=self.integer_kernels)
        signature = _signature(self._session)
        self._identify(signature)
        self._input = self._session.get_inputs()[0].name
        self._outputs = [each.name for each in self._session.get_outputs()]
        self.output_count = len(self._outputs)
        # On a CPU a larger batch falls out of the cache, and is slower for each crop.
        usual_batch = 4 if self.device == "cpu" else 64
        self.max_batch = signature.input_shape[0] or usual_batch

    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        try:
            return cast(list[Floats], self._session.run(self._outputs[:outputs], {self._input: batch}))
        except Exception as error:  # its errors share no base class
            raise ModelError(f"ONNX Runtime failed to run {self.path} ({gist(error)})") from None


class StandIn(OnnxRuntimeBackend):
    """Runs the graph of an engine that cannot run here.

    It computes in floats, because x86 without VNNI would saturate on TensorRT's full-range weights, and a GPU does not.
    """

    integer_kernels = False
