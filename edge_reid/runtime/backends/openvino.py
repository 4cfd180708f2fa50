"""OpenVINO, on the CPU, an Intel GPU or an NPU."""

from typing import Any, cast

from edge_reid import __version__, extras
from edge_reid.arrays import Floats, Pixels
from edge_reid.errors import ModelError
from edge_reid.parallel import usable_cores
from edge_reid.runtime.backends import cache
from edge_reid.runtime.backends.base import Backend, DeviceError, gist
from edge_reid.runtime.model_info import METADATA_KEY, ModelInfo

METADATA_PLACE = ["framework", METADATA_KEY]
"""Where OpenVINO puts an ONNX file's metadata. Our .xml files keep it there too."""


class OpenVinoBackend(Backend):
    name = "openvino"
    suffixes = (".onnx", ".xml")
    devices = ("cpu", "gpu", "npu")

    def _load(self, threads: int | None) -> None:
        extras.require("openvino", "The openvino back end")
        import openvino

        core = openvino.Core()
        device = self.device.upper()
        if device != "CPU" and not any(found.startswith(device) for found in core.available_devices):
            raise DeviceError(f"OpenVINO finds no {device} here, only {', '.join(core.available_devices)}")
        settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
        if device == "CPU":
            settings |= {"INFERENCE_NUM_THREADS": threads or usable_cores(), "ENABLE_CPU_PINNING": False}
        if device != "NPU":
            # Left alone it picks bf16 or f16, and an FP32 file would no longer give FP32's answers.
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        graph, weights = self.path.read_bytes(), self._weights()
        maker = __version__, openvino.__version__, core.get_property(device, "FULL_DEVICE_NAME"), settings
        key = repr(maker).encode() + graph + weights
        if device == "CPU" and (stored := cache.recall(key)):
            metadata, _, blob = stored.partition(b"\n")
            self.info = ModelInfo.from_json(metadata.decode(), self.path)
            compiled = core.import_model(blob, device, settings)
        else:
            compiled = self._compile(core, self._read(core, graph, weights), settings)
            if device == "CPU":
                cache.remember(key, self.info.to_json().encode() + b"\n" + compiled.export_model().getvalue())
        self._request = compiled.create_infer_request()
        self._input = self._request.get_input_tensor().data
        self._output = self._request.get_output_tensor().data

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

    def _compile(self, core: Any, model: Any, settings: dict[str, Any]) -> Any:
        if self.device == "gpu" and self.info.precision == "fp16":
            settings = settings | {"INFERENCE_PRECISION_HINT": "f16"}
        try:
            # A fixed shape lets it choose its fastest kernels, and an NPU takes no other.
            model.reshape([1, *self.info.input_size, 3])
            return core.compile_model(model, self.device.upper(), settings)
        except RuntimeError as error:
            raise ModelError(f"OpenVINO cannot compile {self.path} for the {self.device} ({gist(error)})") from None

    def _run(self, crops: Pixels) -> Floats:
        self._input[:] = crops
        self._request.infer(share_outputs=True)
        return cast(Floats, self._output)
