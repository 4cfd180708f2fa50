"""ONNX Runtime, on the CPU or with its CUDA provider."""

from typing import Any, cast

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import DeviceError, ModelError
from edge_reid.core.graph_io import INPUT, OUTPUT
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.core.parallel import usable_cores
from edge_reid.inference.backends.base import Backend, gist

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def open_session(content: bytes, name: object, device: str = "cpu", threads: int | None = None) -> Any:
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
    try:
        session = onnxruntime.InferenceSession(content, options, [_PROVIDERS[device]], enable_fallback=0)
    except Exception as error:  # its errors share no base class
        raise ModelError(f"{name} is truncated or is not an ONNX model that can run here ({gist(error)})") from None
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise missing
    return session


class OnnxRuntimeBackend(Backend):
    name = "onnxruntime"
    suffixes = (".onnx",)
    devices = tuple(_PROVIDERS)

    def _load(self, threads: int | None) -> None:
        self._session = open_session(self.path.read_bytes(), self.path, self.device, threads)
        self.info = ModelInfo.from_json(self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY), self.path)
        # On a CPU a larger batch falls out of the cache, and is slower for each crop.
        self.max_batch = 4 if self.device == "cpu" else 64

    def _run(self, crops: Pixels) -> Floats:
        return cast(Floats, self._session.run([OUTPUT], {INPUT: crops})[0])
