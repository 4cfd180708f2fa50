"""Giving a crew work that needs the model."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from edge_reid.inference.embedder import Embedder
from edge_reid.pipeline.crew import Crew

T = TypeVar("T")
R = TypeVar("R")


def spread(crew: Crew, embedder: Embedder, work: Callable[[Embedder, T], R], items: Iterable[T]) -> Iterator[R]:
    """`work` for each item, in order. It must be one that can be pickled. Each helper process loads the model once."""
    in_helper = partial(_with_own_model, embedder.backend.path, embedder.backend.name, work)
    return crew.map(partial(work, embedder), in_helper, items)


def _with_own_model(path: Path, backend: str, work: Callable[[Embedder, T], R], item: T) -> R:
    return work(_loaded_once(path, backend), item)


@lru_cache(1)
def _loaded_once(path: Path, backend: str) -> Embedder:
    return Embedder(path, backend, threads=1)
