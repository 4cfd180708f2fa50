"""A first pass over a large gallery in INT8. It reads a quarter of the memory, and leaves few rows to re-score."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices

LEAST_PHOTOS = 2048
"""In a smaller gallery, scoring every row exactly is as quick."""

_LEVELS = 127
_ROWS_A_THREAD = 32_768
_BLOCKS = 256
# Rounding moves a similarity by a sum of hundreds of small errors. This many of its standard deviations cover it.
_DEVIATIONS = 10


@dataclass(frozen=True)
class Codes:
    """Each row is close to its levels times its step."""

    levels: NDArray[np.int8]
    steps: Floats

    @classmethod
    def of(cls, vectors: Floats) -> "Codes":
        steps = np.maximum(np.maximum(vectors.max(1), -vectors.min(1)), 1e-9) / _LEVELS
        return cls(np.rint(vectors / steps[:, None]).astype(np.int8), np.asarray(steps, np.float32))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because a fork inherits no threads."""
    return ThreadPoolExecutor()


def shortlist(gallery: Codes, labels: Indices, queries: Floats, individuals: int, threads: int) -> Indices:
    """Rows, in order, among which each query has its nearest photo of each of its nearest `individuals`."""
    asked = Codes.of(queries)
    largest_step = gallery.steps.max()
    kept = np.zeros(len(labels), bool)
    for scores, step in zip(_scan(gallery, asked, threads), asked.steps, strict=True):
        # The best rows of the blocks set a floor under the last individual that counts, with no sorting of the rest.
        blocks = scores[: len(scores) // _BLOCKS * _BLOCKS].reshape(_BLOCKS, -1)
        peaks = blocks.argmax(1) + np.arange(0, blocks.size, blocks.shape[1])
        peaks = peaks[np.argsort(-scores[peaks])]
        firsts = np.sort(np.unique(labels[peaks], return_index=True)[1])
        floor = scores[peaks[firsts[individuals - 1]]] if len(firsts) >= individuals else -np.inf
        kept |= scores >= floor - _DEVIATIONS * np.hypot(largest_step, step) / np.sqrt(12) / step
    return np.flatnonzero(kept)


def _scan(gallery: Codes, asked: Codes, threads: int) -> Floats:
    """Similarities (queries, rows), in units of each query's step."""
    rows = len(gallery.steps)
    scores = np.empty((len(asked.steps), rows), np.float32)
    packed = numkong.dots_pack(asked.levels, dtype="int8") if len(scores) > 1 else None

    def fill(part: slice) -> None:
        if packed is None:
            dots = np.asarray(numkong.cdist(asked.levels, gallery.levels[part], "dot", out_dtype="float32"))
        else:
            dots = np.asarray(numkong.dots_packed(gallery.levels[part], packed)).T
        np.multiply(dots, gallery.steps[part], out=scores[:, part], dtype=np.float32)

    edges = np.linspace(0, rows, max(min(threads, rows // _ROWS_A_THREAD), 1) + 1).astype(int)
    first, *others = (slice(*edge) for edge in pairwise(edges))
    running = [_pool(os.getpid()).submit(fill, part) for part in others]
    fill(first)
    for each in running:
        each.result()
    return scores
