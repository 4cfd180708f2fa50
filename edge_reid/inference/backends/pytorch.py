"""A checkpoint in PyTorch: FP32 on the CPU, and FP16 in CUDA graphs on a GPU."""

from typing import Any, cast

from edge_reid.core import extras
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.inference.backends.base import Backend


class TorchBackend(Backend):
    name = "torch"
    suffixes = (".safetensors",)
    devices = ("cpu", "cuda")

    def _load(self, threads: int | None) -> None:
        extras.require("train", "Running a checkpoint")
        from edge_reid.models import checkpoint, inference

        device = inference.choose_device(self.device, threads)
        network, self.info = checkpoint.load(self.path)
        self._runner: Any = (inference.CudaGraphs if self.device == "cuda" else inference.Eager)(network.to(device))
        self.max_batch = self._runner.max_batch

    def _run(self, crops: Pixels) -> Floats:
        return cast(Floats, self._runner(crops))
