"""What every back end offers. A back end runs one graph, whether it embeds or detects."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ModelError
from edge_reid.core.files import sha256_of
from edge_reid.core.model_info import METADATA_KEY, ModelInfo


@dataclass(frozen=True)
class Signature:
    """What a file says of itself, as any runtime can read it."""

    metadata: dict[str, str]
    input_types: tuple[str, ...] = ("uint8",)
    input_shape: tuple[int | None, ...] = ()
    """Of the first input. None is a side that the file leaves free."""


Describe = Callable[[Signature, Path], ModelInfo]
"""Says what a file is, or raises `ModelError` if it is not what the caller needs."""


def describe_ours(signature: Signature, path: Path) -> ModelInfo:
    return ModelInfo.from_json(signature.metadata.get(METADATA_KEY), path)


class Backend(ABC):
    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    devices: ClassVar[tuple[str, ...]]
    """The first is the default."""

    info: ModelInfo
    output_count: int
    max_batch = 1
    lanes = 1
    """How many threads may be in `_run` at once."""

    def __init__(self, path: Path, device: str, threads: int | None, describe: Describe = describe_ours) -> None:
        self.path, self.device, self._describe = path, device, describe
        self._free_lanes = threading.Semaphore()
        self._load(threads)  # which may already run crops
        self._free_lanes = threading.Semaphore(self.lanes)

    @abstractmethod
    def _load(self, threads: int | None) -> None:
        """Open the file, call `_identify`, and set `output_count`."""

    @abstractmethod
    def _run(self, batch: NDArray[Any], outputs: int) -> list[Floats]:
        """The first `outputs` outputs for up to `max_batch` inputs, as arrays that the caller may keep."""

    def _identify(self, signature: Signature) -> None:
        self.info = self._describe(signature, self.path)
        self.input_type = np.dtype(signature.input_types[0])
        # Our graphs take pixels as they lie in memory. Other people's take planes of floats.
        size = self.info.input_size
        self.input_shape = (*size, 3) if self.input_type == np.uint8 else (3, *size)

    def infer(self, batch: NDArray[Any], outputs: int = 1) -> list[Floats]:
        """The graph's first `outputs` outputs, for one input or more. Threads may share a back end."""
        if batch.dtype != self.input_type or batch.shape[1:] != self.input_shape:
            raise ModelError(
                f"the model takes {self.input_type} crops of {self.info.input_size}, not {batch.dtype} {batch.shape}"
            )
        pieces = (batch[start : start + self.max_batch] for start in range(0, len(batch), self.max_batch))
        with self._free_lanes:
            answers = [self._run(np.ascontiguousarray(piece), outputs) for piece in pieces]
        joined = answers[0] if len(answers) == 1 else [np.concatenate(each) for each in zip(*answers, strict=True)]
        if not all(np.isfinite(each).all() for each in joined):
            raise ModelError(f"{self.name} returned values that are not finite for {self.path}")
        return joined

    def run(self, crops: Pixels) -> Floats:
        """uint8 crops (N, height, width, 3) to unit vectors (N, D)."""
        return self.infer(crops)[0] if len(crops) else np.empty((0, self.info.embedding_dim), np.float32)

    def run_with_maps(self, crops: Pixels) -> tuple[Floats, Floats | None]:
        """The vectors, and the crops' feature maps (N, rows, columns, channels), or None if the file has none."""
        if self.output_count == 1:
            return self.run(crops), None
        # With no crop, only running one tells the maps' shape.
        batch = crops if len(crops) else np.zeros((1, *self.input_shape), np.uint8)
        vectors, maps = self.infer(batch, outputs=2)
        return vectors[: len(crops)], maps[: len(crops)]

    def _check_payload(self, payload: Path) -> None:
        if not payload.is_file() or sha256_of(payload) != self.info.payload_sha256:
            raise ModelError(
                f"{payload} is missing, truncated or from another export: copy both files, or export again"
            )


def gist(error: Exception) -> str:
    """The runtimes' messages run to many lines, of which the last that has words says the most."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[-1][:300] if lines else type(error).__name__
