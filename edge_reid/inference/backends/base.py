"""What every back end offers."""

import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ModelError
from edge_reid.core.files import sha256_of
from edge_reid.core.model_info import ModelInfo


class Backend(ABC):
    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    devices: ClassVar[tuple[str, ...]]
    """The first is the default."""

    info: ModelInfo
    max_batch = 1
    lanes = 1
    """How many threads may be in `_run` at once."""

    def __init__(self, path: Path, device: str, threads: int | None) -> None:
        self.path, self.device = path, device
        self._free_lanes = threading.Semaphore()
        self._load(threads)  # which may already run crops
        self._free_lanes = threading.Semaphore(self.lanes)

    @abstractmethod
    def _load(self, threads: int | None) -> None: ...

    @abstractmethod
    def _run(self, crops: Pixels) -> Floats:
        """Embed up to `max_batch` crops, and return only when the device has finished."""

    def run(self, crops: Pixels) -> Floats:
        """uint8 crops (N, height, width, 3) to unit vectors (N, D). Threads may share a back end."""
        if crops.dtype != np.uint8 or crops.shape[1:] != (*self.info.input_size, 3):
            raise ModelError(f"the model takes uint8 crops of {self.info.input_size}, not {crops.dtype} {crops.shape}")
        vectors = np.empty((len(crops), self.info.embedding_dim), np.float32)
        with self._free_lanes:
            for start in range(0, len(crops), self.max_batch):
                rows = slice(start, start + self.max_batch)
                vectors[rows] = self._run(np.ascontiguousarray(crops[rows]))
        if not np.isfinite(vectors).all():
            raise ModelError(f"{self.name} returned values that are not finite for {self.path}")
        return vectors

    def _check_payload(self, payload: Path) -> None:
        if not payload.is_file() or sha256_of(payload) != self.info.payload_sha256:
            raise ModelError(
                f"{payload} is missing, truncated or from another export: copy both files, or export again"
            )


def gist(error: Exception) -> str:
    """The runtimes' messages run to many lines, of which the last that has words says the most."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[-1][:300] if lines else type(error).__name__
