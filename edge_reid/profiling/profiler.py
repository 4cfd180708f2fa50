"""The profile command."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import simplejpeg

from edge_reid import builtin
from edge_reid.core.errors import InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import usable_cores
from edge_reid.gallery.describing import describe, needed_size
from edge_reid.inference.backends import installed_backends, model_path
from edge_reid.inference.detector import Detector
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.decision import decide
from edge_reid.matching.index import Index
from edge_reid.matching.markings import Markings
from edge_reid.matching.matcher import Matcher, PhotosInMemory, calibrate
from edge_reid.matching.metric import unit
from edge_reid.matching.spots import SQUARE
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
    detector_ms: dict[str, float]
    """To decode that frame at a low scale, and to find its animals. Empty if the back end cannot open the detector."""

    @property
    def steps_ms(self) -> dict[str, float]:
        """Every step from a raw frame to a name, in order."""
        return self.detector_ms | self.frame_ms


@dataclass(frozen=True)
class Profile:
    model: str
    precision: str
    input_size: tuple[int, int]
    batch: int
    threads: int
    costs: dict[str, dict[str, int]]
    timings: list[Timing]
    detector_costs: dict[str, dict[str, int]]


def profile(
    model: PathLike | None = None,
    *,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    batch: int = 1,
    runs: int = 200,
    frame: PathLike | None = None,
    detector: PathLike | None = None,
) -> Profile:
    """Count the operations of a model and a detector, and time them on this machine.

    Args:
        model: A model file or a run's folder. None is the built-in model.
        backend: One back end. "auto" is each installed one that opens the model on that device.
        device: cpu, gpu, npu or cuda. None is each back end's usual one.
        threads: How many a back end may use. None is all.
        batch: The crops in each timed call.
        runs: How many calls are timed.
        frame: One of your frames, in place of a drawn one of 3 megapixels.
        detector: A detector's file. None is the built-in detector.

    Example:
        >>> for timing in profile(runs=50).timings:
        ...     print(timing.backend, timing.p50_ms, timing.detector_ms["detect"])
    """
    if not (1 <= batch <= MAX_BATCH and 1 <= runs <= MAX_RUNS):
        raise InputError(f"the batch must be from 1 to {MAX_BATCH}, and the runs from 1 to {MAX_RUNS:,}")
    path = model_path(model)
    able = [each.name for each in installed_backends(path) if device is None or device.lower() in each.devices]
    jpeg = _drawn_frame() if frame is None else Path(frame).read_bytes()
    detector_path = model_path(detector, builtin.DETECTOR, "detector")
    detector_backends = [each.name for each in installed_backends(detector_path)]
    timings = []
    detector_costs: dict[str, dict[str, int]] = {}
    for name in able if backend == "auto" and able else [backend]:
        embedder = Embedder(path, name, threads, device)
        finder = Detector(detector_path, None, name, threads, device) if name in detector_backends else None
        detector_costs = finder.info.costs if finder else detector_costs
        timings.append(_time(embedder, finder, batch, runs, jpeg))
    info, cores = embedder.info, threads or usable_cores()
    return Profile(path.name, info.precision, info.input_size, batch, cores, info.costs, timings, detector_costs)


def _durations_ms(work: Callable[[], object], runs: int) -> list[float]:
    durations = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        durations.append(1e3 * (time.perf_counter() - started))
    return durations


def _time(embedder: Embedder, detector: Detector | None, batch: int, runs: int, jpeg: bytes) -> Timing:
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
        _detector_split(detector, jpeg) if detector else {},
    )


def _medians_ms(steps: dict[str, Callable[[], object]]) -> dict[str, float]:
    return {name: float(np.median(_durations_ms(work, _FRAME_RUNS))) for name, work in steps.items()}


def _detector_split(detector: Detector, jpeg: bytes) -> dict[str, float]:
    shrunk, _ = detector.letterbox(jpeg)
    return _medians_ms({"shrink": lambda: detector.letterbox(jpeg), "detect": lambda: detector.detect(shrunk)})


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
    size = embedder.info.input_size
    needed = needed_size(size)
    window = Picture(jpeg, quick=True).crop(_BOX, needed)
    batch, appearance = resize(window, size)[None], describe(embedder, window)
    matcher = _gallery_with(appearance, embedder)
    steps: dict[str, Callable[[], object]] = {
        "decode": lambda: Picture(jpeg, quick=True).crop(_BOX, needed),
        "crop": lambda: (resize(window, size), resize(window, SQUARE)),
        "network": lambda: embedder.backend.run(batch),
        "markings": lambda: Markings.of(appearance.crop),
        "search": lambda: decide(matcher, [appearance]),
    }
    return _medians_ms(steps)


def _gallery_with(known: Appearance, embedder: Embedder) -> Matcher:
    """One animal among others, which repeat a few drawn ones' markings under random vectors."""
    drawn = [describe(embedder, shot) for shot in herd(9, 1)[0][1:]]
    vectors = unit(np.random.default_rng(0).standard_normal((GALLERY_PHOTOS - 1, len(known.vector)), np.float32))
    photos = PhotosInMemory([known])
    photos += [replace(drawn[number % len(drawn)], vector=vector) for number, vector in enumerate(vectors)]
    index = Index.of(np.array([photo.vector for photo in photos]), [str(number // 5) for number in range(len(photos))])
    calibration = calibrate(index, photos, lambda numbers: [photos[number] for number in numbers], probes=4)
    return Matcher(index, photos, calibration)


def _drawn_frame() -> bytes:
    """With enough grain to weigh what a camera trap's 3-megapixel frame does, about 0.9 MB."""
    grain = np.random.default_rng(0).normal(0, 9, (*_FRAME_SIZE, 1))
    pixels = (resize(herd(1, 1)[0][0], _FRAME_SIZE) + grain).clip(0, 255).astype(np.uint8)
    return bytes(simplejpeg.encode_jpeg(pixels, quality=85, colorsubsampling="422"))
