"""A TensorRT engine, with its metadata in a .json beside it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import ModelError
from edge_reid.core.graph_io import EMBEDDINGS, INPUT
from edge_reid.core.model_info import METADATA_KEY
from edge_reid.inference.backends import nvidia
from edge_reid.inference.backends.base import Backend, Signature


def metadata_path(engine: Path) -> Path:
    return engine.with_suffix(".json")


def _signature(engine: Path) -> Signature:
    sidecar = metadata_path(engine)
    if not sidecar.is_file():
        raise ModelError(f"{sidecar} is missing: an engine needs the .json that export wrote beside it")
    return Signature({METADATA_KEY: sidecar.read_text("ascii", "replace")})


class TensorRtBackend(Backend):
    name = "tensorrt"
    suffixes = (".engine",)
    devices = ("cuda",)

    def _load(self, threads: int | None) -> None:
        self._identify(_signature(self.path))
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
        self._input = self._bind(INPUT, self.input_shape, np.uint8)
        # A record of format 1 lists no outputs, since it has only the one.
        shapes = built.get("outputs", {EMBEDDINGS: [self.info.embedding_dim]})
        self._outputs = [self._bind(name, tuple(shape), np.float32) for name, shape in shapes.items()]
        self.output_count = len(self._outputs)
        self._check_against_references()

    def _bind(self, name: str, shape: tuple[int, ...], dtype: type) -> tuple[NDArray[Any], int]:
        """A tensor's array on the host, and its address on the device."""
        host, address = self._gpu.allocate((self.max_batch, *shape), dtype)
        self._context.set_tensor_address(name, address)
        return host, address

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
        from edge_reid.inference.references import digests, reference_crops  # only a GPU device needs these

        built = self.info.engine
        crops = reference_crops(built["reference_crops"], self.info.input_size)
        alone = [self.infer(crop[None], self.output_count) for crop in crops]
        singly = [np.concatenate(each) for each in zip(*alone, strict=True)]
        for outputs in (singly, self.infer(crops, self.output_count)):
            for name, found in digests(self.info, outputs).items():
                cosine = float((found * built[name]).sum(1).mean())
                least = built["mean_cosine" if name == "reference_vectors" else "digest_cosine"]
                if cosine < least:
                    what = name.removeprefix("reference_").replace("vectors", "embeddings")
                    raise ModelError(
                        f"{self.path} gives wrong {what} on this GPU (cosine {cosine:.3f} to its source, "
                        f"and {least} is the least allowed): export it again on this device"
                    )

    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        count = len(batch)
        self._gpu.activate()
        staging, input_address = self._input
        staging[:count] = batch
        self._gpu.upload(staging[:count], input_address)
        if not (self._context.set_input_shape(INPUT, batch.shape) and self._context.execute_async_v3(self._gpu.stream)):
            raise ModelError(f"TensorRT failed to run {self.path}: {self._last_error()}")
        for host, address in self._outputs[:outputs]:
            self._gpu.download(host[:count], address)
        return [host[:count].copy() for host, _ in self._outputs[:outputs]]
