"""Running a network on NumPy crops."""

import torch
from torch import Tensor

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import DeviceError, InputError
from edge_reid.models.network import Network

_WARM_UP_RUNS = 3
_Recording = tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, Tensor]]
"""A graph, and the tensors that it reads and writes."""


def choose_device(name: str | None, threads: int | None) -> torch.device:
    """CUDA when there is one, unless a device is named."""
    if name not in (None, "auto", "cpu", "cuda"):
        raise InputError(f"there is no device '{name}' for PyTorch: choose cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise DeviceError("PyTorch finds no CUDA device here")
    if threads:
        torch.set_num_threads(threads)
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Eager:
    max_batch = 8

    def __init__(self, network: Network) -> None:
        self._network = network

    @torch.inference_mode()
    def __call__(self, crops: Pixels, outputs: int) -> list[Floats]:
        results = self._network.embeddings_and_maps(torch.tensor(crops))
        return [each.numpy() for each in results[:outputs]]


class CudaGraphs:
    """One recorded graph for each power of two of the batch size, since a graph has fixed shapes."""

    max_batch = 64

    def __init__(self, network: Network) -> None:
        self._network = network
        self._graphs: dict[int, _Recording] = {}

    @torch.inference_mode()
    def __call__(self, crops: Pixels, outputs: int) -> list[Floats]:
        size = 1 << (len(crops) - 1).bit_length()
        if size not in self._graphs:
            self._graphs[size] = self._record(size)
        graph, inputs, results = self._graphs[size]
        inputs[: len(crops)].copy_(torch.asarray(crops if crops.flags.writeable else crops.copy()))
        graph.replay()
        return [each[: len(crops)].cpu().numpy() for each in results[:outputs]]

    def _record(self, size: int) -> _Recording:
        inputs = torch.zeros((size, *self._network.config.size, 3), dtype=torch.uint8, device="cuda")
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        # A recorded graph cannot use autocast's cache of converted weights, which is freed on leaving.
        with torch.autocast("cuda", torch.float16, cache_enabled=False):
            with torch.cuda.stream(side):
                for _ in range(_WARM_UP_RUNS):
                    self._network.embeddings_and_maps(inputs)
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph):
                results = self._network.embeddings_and_maps(inputs)
        return graph, inputs, results
