"""A TensorRT engine, with its metadata in a .json beside it."""

import base64
from pathlib import Path

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ModelError
from edge_reid.core.graph_io import INPUT, OUTPUT
from edge_reid.core.model_info import ModelInfo
from edge_reid.inference.backends import nvidia
from edge_reid.inference.backends.base import Backend
from edge_reid.media import load_crop


def metadata_path(engine: Path) -> Path:
    return engine.with_suffix(".json")


def read_info(engine: Path) -> ModelInfo:
    sidecar = metadata_path(engine)
    if not sidecar.is_file():
        raise ModelError(f"{sidecar} is missing: an engine needs the .json that export wrote beside it")
    return ModelInfo.from_json(sidecar.read_text("ascii", "replace"), sidecar)


def reference_crops(encoded: list[str], size: tuple[int, int]) -> Pixels:
    return np.stack([load_crop(base64.b64decode(text), size) for text in encoded])


class TensorRtBackend(Backend):
    name = "tensorrt"
    suffixes = (".engine",)
    devices = ("cuda",)

    def _load(self, threads: int | None) -> None:
        self.info = read_info(self.path)
        self._check_payload(self.path)
        built = self.info.engine
        trt = nvidia.load_tensorrt(built["edition"])
        gpu = nvidia.Gpu()
        self._logger = nvidia.recording_logger(trt)
        runtime = trt.Runtime(self._logger)
        engine = runtime.deserialize_cuda_engine(self.path.read_bytes())
        if engine is None:
            raise ModelError(f"{self.path} {self._mismatch(trt.__version__, gpu.name)}: export it again on this device")
        self._context = engine.create_execution_context()
        if self._context is None:
            raise ModelError(f"TensorRT cannot start {self.path}: {self._last_error()}")
        # Set in the order in which they must be freed.
        self._engine, self._runtime, self._gpu = engine, runtime, gpu
        self.max_batch = built["max_batch"]
        self._crops, self._crops_address = gpu.allocate((self.max_batch, *self.info.input_size, 3), np.uint8)
        self._vectors, self._vectors_address = gpu.allocate((self.max_batch, self.info.embedding_dim), np.float32)
        self._context.set_tensor_address(INPUT, self._crops_address)
        self._context.set_tensor_address(OUTPUT, self._vectors_address)
        self._check_against_references()

    def _last_error(self) -> str:
        return str(self._logger.errors[-1]) if self._logger.errors else "it gave no reason"

    def _mismatch(self, version: str, gpu_name: str) -> str:
        built = self.info.engine
        if built["version"] != version:
            return f"was built by TensorRT {built['version']}, and this is {version}"
        if built["gpu"] and built["gpu"] != gpu_name:
            return f"was built for the {built['gpu']}, and this is the {gpu_name}"
        return f"does not load on the {gpu_name} ({self._last_error()})"

    def _check_against_references(self) -> None:
        """It costs a few milliseconds, and an engine may have been built where it could not run."""
        built = self.info.engine
        crops = reference_crops(built["reference_crops"], self.info.input_size)
        singly, together = np.concatenate([self.run(crop[None]) for crop in crops]), self.run(crops)
        cosine = min(float((each * built["reference_vectors"]).sum(1).mean()) for each in (singly, together))
        if cosine < built["mean_cosine"]:
            raise ModelError(
                f"{self.path} gives wrong embeddings on this GPU (cosine {cosine:.3f} to its source, "
                f"and {built['mean_cosine']} is the least allowed): export it again on this device"
            )

    def _run(self, crops: Pixels) -> Floats:
        count = len(crops)
        self._gpu.activate()
        self._crops[:count] = crops
        self._gpu.upload(self._crops[:count], self._crops_address)
        if not (self._context.set_input_shape(INPUT, crops.shape) and self._context.execute_async_v3(self._gpu.stream)):
            raise ModelError(f"TensorRT failed to run {self.path}: {self._last_error()}")
        self._gpu.download(self._vectors[:count], self._vectors_address)
        return self._vectors[:count]
