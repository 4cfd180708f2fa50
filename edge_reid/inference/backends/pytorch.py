"""A checkpoint in PyTorch: FP32 on the CPU, and FP16 in CUDA graphs on a GPU."""

from typing import Any, cast

from numpy.typing import NDArray

from edge_reid.core import extras
from edge_reid.core.arrays import Floats
from edge_reid.core.model_info import METADATA_KEY
from edge_reid.inference.backends.base import Backend, Signature


class TorchBackend(Backend):
    name = "torch"
    suffixes = (".safetensors",)
    devices = ("cpu", "cuda")
    output_count = 2

    def _load(self, threads: int | None) -> None:
        extras.require("train", "Running a checkpoint")
        from edge_reid.models import checkpoint, inference

        device = inference.choose_device(self.device, threads)
        network, info = checkpoint.load(self.path)
        self._identify(Signature({METADATA_KEY: info.to_json()}))
        self._runner: Any = (inference.CudaGraphs if self.device == "cuda" else inference.Eager)(network.to(device))
        self.max_batch = self._runner.max_batch

    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        return cast(list[Floats], self._runner(batch, outputs))
