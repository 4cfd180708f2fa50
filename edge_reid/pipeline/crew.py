"""Using every core of one machine for a long job.

Much of the time of a small crop is spent in Python, where threads wait for each other. So a long job gets a process
for each core, of which this one is the first. They are plain subprocesses: `multiprocessing` would run the user's
script again in each, and would leave them behind when this one is killed.
"""

import logging
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TypeVar

from edge_reid.core.parallel import MOST_WORKERS, ordered_map, usable_cores

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)

FEWEST_PICTURES = 500
"""Fewer small crops are done in about the second that a process takes to load the models."""
# Over twice what a process with both built-in models takes, so that a small board is never made to swap.
_MEMORY_BYTES_A_PROCESS = 450_000_000
# So many that this process has work for as long as the others take to start.
_ITEMS_AHEAD_A_PROCESS = 12
_START = f"import sys; sys.path[:] = sys.argv[1:]; import edge_reid.pipeline.job, {__name__}; {__name__}.serve()"


class Crew:
    """This process and, if the job is worth it, a helper process for each further core.

    Args:
        threads: How many cores to use. None is all.
        pictures: How long the job is.
        models: The job's MODEL arguments. A GPU's or PyTorch's model is too heavy to load more than once.
        device: Where they run.
    """

    def __init__(
        self, threads: int | None, pictures: int = 0, models: Iterable[object] = (), device: str | None = None
    ) -> None:
        cores = min(threads or MOST_WORKERS, usable_cores(), MOST_WORKERS)
        is_light = all(map(_is_light, models)) and str(device).lower() in ("none", "auto", "cpu")
        has_room = _memory_bytes() >= cores * _MEMORY_BYTES_A_PROCESS
        has_python = bool(sys.executable) and not getattr(sys, "frozen", False)
        is_worth_it = pictures >= FEWEST_PICTURES and is_light and has_room and has_python
        self._helpers = [_Helper() for _ in range(cores - 1)] if is_worth_it else []
        self.processes = 1 + len(self._helpers)
        self.threads = 1 if self._helpers else threads
        """How many the models of each process may use."""

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *error: object) -> None:
        for helper in self._helpers:
            helper.stop()

    def map(self, here: Callable[[T], R], elsewhere: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """The results in order. `elsewhere` does what `here` does, but can be pickled, and loads what it needs."""
        if not self._helpers:
            return ordered_map(here, items, self.threads)
        idle: SimpleQueue[_Helper | None] = SimpleQueue()
        for helper in (None, *self._helpers):
            idle.put(helper)

        def work_on(item: T) -> R:
            helper = idle.get()
            try:
                return helper.call(elsewhere, item, instead=here) if helper else here(item)
            finally:
                idle.put(helper)

        return ordered_map(work_on, items, self.processes, ahead=_ITEMS_AHEAD_A_PROCESS)


class _Helper:
    """A process that runs `serve`. It ends with its standard input, and so with this process, however that ends."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl+C is for this process
        )
        self._is_lost = False

    def call(self, function: Callable[[T], R], item: T, *, instead: Callable[[T], R]) -> R:
        """What ends a helper is tried again here, where it either passes or raises its own error."""
        assert self._process.stdin and self._process.stdout
        if self._is_lost:
            return instead(item)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            _send((function, item), self._process.stdin)
            answer: R = pickle.load(self._process.stdout)
            return answer
        self._is_lost = True
        answer = instead(item)
        log.warning("A helper process has ended early, so this one does its share")
        return answer

    def stop(self) -> None:
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            self._process.kill()


def serve() -> None:
    """A helper's whole life."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not get among the answers
    with suppress(EOFError):
        while True:
            function, item = pickle.load(sys.stdin.buffer)
            _send(function(item), answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _is_light(model: object) -> bool:
    """Whether it is a built-in model, or a file for ONNX Runtime or OpenVINO."""
    if not isinstance(model, str | os.PathLike):
        return model is None
    return Path(model).suffix.lower() in ("", ".onnx", ".xml") and not Path(model).is_dir()


def _memory_bytes() -> float:
    """Windows cannot say, and runs on no small board."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
