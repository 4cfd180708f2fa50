"""The profile command."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg

from edge_reid.core.errors import InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import usable_cores
from edge_reid.inference.backends import installed_backends, model_path
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.decision import Judge
from edge_reid.matching.index import Index
from edge_reid.matching.metric import unit
from edge_reid.media import Box, Picture, resize
from edge_reid.media.drawn import herd

MAX_BATCH, MAX_RUNS = 1024, 1_000_000
GALLERY_PHOTOS = 1000
_WARM_UP_RUNS = 5
_FRAME_RUNS = 20
_FRAME_SIZE = (1536, 2048)
_BOX = Box(0.3, 0.35, 0.35, 0.35)


@dataclass(frozen=True)
class Timing:
    backend: str
    device: str
    p50_ms: float
    p95_ms: float
    p99_ms: float
    """Latencies are for one whole batch, from uint8 crops on the host to embeddings on the host."""
    images_per_s: float
    cpu_ms_per_image: float
    cold_start_ms: float
    """From starting a new Python process to its first embedding."""
    peak_memory_mb: float | None
    frame_ms: dict[str, float]
    """The median time to decode a frame, crop its box, run the network and search `GALLERY_PHOTOS` photos."""


@dataclass(frozen=True)
class Profile:
    model: str
    precision: str
    input_size: tuple[int, int]
    batch: int
    threads: int
    costs: dict[str, dict[str, int]]
    timings: list[Timing]


def profile(
    model: PathLike | None = None,
    *,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    batch: int = 1,
    runs: int = 200,
    frame: PathLike | None = None,
) -> Profile:
    """Time a model on one back end or, by default, on each installed one that opens it on that device."""
    if not (1 <= batch <= MAX_BATCH and 1 <= runs <= MAX_RUNS):
        raise InputError(f"the batch must be from 1 to {MAX_BATCH}, and the runs from 1 to {MAX_RUNS:,}")
    path = model_path(model)
    able = [each.name for each in installed_backends(path) if device is None or device.lower() in each.devices]
    jpeg = _drawn_frame() if frame is None else Path(frame).read_bytes()
    timings = []
    for name in able if backend == "auto" and able else [backend]:
        embedder = Embedder(path, name, threads, device)
        timings.append(_time(embedder, batch, runs, jpeg))
    info = embedder.info
    return Profile(path.name, info.precision, info.input_size, batch, threads or usable_cores(), info.costs, timings)


def _durations_ms(work: Callable[[], object], runs: int) -> list[float]:
    durations = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        durations.append(1e3 * (time.perf_counter() - started))
    return durations


def _time(embedder: Embedder, batch: int, runs: int, jpeg: bytes) -> Timing:
    size, backend = embedder.info.input_size, embedder.backend
    crops = np.resize([resize(each, size) for each in herd(4, 1)[0]], (batch, *size, 3))
    _durations_ms(lambda: backend.run(crops), _WARM_UP_RUNS)
    cpu_started = time.process_time()
    durations = _durations_ms(lambda: backend.run(crops), runs)
    cpu_ms = 1e3 * (time.process_time() - cpu_started) / (runs * batch)
    p50, p95, p99 = np.percentile(durations, (50, 95, 99)).tolist()
    images_per_s = 1e3 * runs * batch / sum(durations)
    return Timing(
        backend.name,
        backend.device,
        p50,
        p95,
        p99,
        images_per_s,
        cpu_ms,
        *_wake(embedder),
        _frame_split(embedder, jpeg),
    )


def _wake(embedder: Embedder) -> tuple[float, float | None]:
    backend = embedder.backend
    settings = {
        "model": str(backend.path),
        "backend": backend.name,
        "device": backend.device,
        "threads": embedder.threads,
    }
    command = [sys.executable, "-m", "edge_reid.profiling.wake", json.dumps(settings)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        line = child.stdout.readline() if child.stdout else b""
        elapsed_ms = 1e3 * (time.perf_counter() - started)
    if not line:
        raise ModelError(f"{backend.path} did not start in a new process")
    peak_bytes = json.loads(line)
    return elapsed_ms, peak_bytes and peak_bytes / 1e6


def _frame_split(embedder: Embedder, jpeg: bytes) -> dict[str, float]:
    size, rng = embedder.info.input_size, np.random.default_rng(0)
    vectors = unit(rng.standard_normal((GALLERY_PHOTOS, embedder.info.embedding_dim), np.float32))
    judge = Judge(Index.of(vectors, [str(number // 5) for number in range(GALLERY_PHOTOS)]))
    window = Picture(jpeg, quick=True).crop(_BOX, size)
    crop = resize(window, size)[None]
    vector = embedder.backend.run(crop)
    steps: dict[str, Callable[[], object]] = {
        "decode": lambda: Picture(jpeg, quick=True).crop(_BOX, size),
        "crop": lambda: resize(window, size),
        "network": lambda: embedder.backend.run(crop),
        "search": lambda: judge.decide(vector),
    }
    return {name: float(np.median(_durations_ms(work, _FRAME_RUNS))) for name, work in steps.items()}


def _drawn_frame() -> bytes:
    """With enough grain to weigh what a camera trap's 3-megapixel frame does, about 0.9 MB."""
    grain = np.random.default_rng(0).normal(0, 9, (*_FRAME_SIZE, 1))
    pixels = (resize(herd(1, 1)[0][0], _FRAME_SIZE) + grain).clip(0, 255).astype(np.uint8)
    return bytes(simplejpeg.encode_jpeg(pixels, quality=85, colorsubsampling="422"))
