"""The GPU rows, for every GPU back end that is installed. It needs no network and no photos.

    python -m benchmarks.gpu

Each row has its time and how well it agrees with the CPU. Without PyTorch, as on a Jetson, its two rows are left out.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from edge_reid import Detector, EdgeReidError, Embedder, builtin
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.export import export
from edge_reid.export.tensorrt import gpu_name
from edge_reid.media import resize
from edge_reid.media.drawn import Animal, herd, landscape

BATCHES = (1, 64)
RUNS = 200
FRAMES = 8
DEVICE = "cuda"
GPU_EXPORTS = (("onnx", "fp16"), ("trt", "fp32"), ("trt", "fp16"), ("trt", "int8"))
EAGER = "PyTorch, eager FP32"
Run = Callable[[Pixels], tuple[Floats, Floats]]
"""Crops to their vectors and their feature maps, as naming an animal needs them."""


def pytorch_runners(folder: Path) -> Iterator[tuple[str, Run]]:
    import torch

    from edge_reid.models import checkpoint
    from edge_reid.train.start import load_start

    network, info = load_start(builtin.NAME)
    checkpoint.save(network, info, folder / "student.safetensors")
    try:
        graphed = Embedder(folder / "student.safetensors", device=DEVICE)
    except EdgeReidError as error:
        print(f"PyTorch: not run, because {error}", file=sys.stderr)
        return
    network.eval().to(DEVICE)

    @torch.inference_mode()
    def eager(crops: Pixels) -> tuple[Floats, Floats]:
        vectors, maps = network.embeddings_and_maps(torch.from_numpy(crops).to(DEVICE))
        return vectors.cpu().numpy(), maps.cpu().numpy()

    yield EAGER, eager
    yield "PyTorch, FP16 in CUDA graphs", graphed.backend.run_with_maps


def exports_on_gpu(model: str, load: type, folder: Path) -> Iterator[tuple[str, Embedder | Detector]]:
    for target, precision in GPU_EXPORTS:
        try:
            file = export(model, target, precision, out=folder, max_batch=max(BATCHES) if load is Embedder else 1)
            yield f"{target}, {precision}", load(file, device=DEVICE)
        except EdgeReidError as error:
            print(f"{model}: {target}, {precision}: not run, because {error}", file=sys.stderr)


def medians_ms(works: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a drift in the GPU's clock falls on all alike."""
    durations: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(RUNS):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            durations[name].append(1e3 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in durations.items()}


def least_cosine(found: Floats, expected: Floats) -> float:
    """Of any crop, with all of its values taken as one vector."""
    found, expected = (each.reshape(len(each), -1).astype(np.float32) for each in (found, expected))
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
    return float(((found * expected).sum(1) / lengths).min())


def report_embedder(folder: Path) -> None:
    source = Embedder(builtin.MASTER)
    crops = np.stack([resize(each, source.info.input_size) for each in herd(max(BATCHES), 1)[0]])
    runners = dict(pytorch_runners(folder)) if find_spec("torch") else {}
    runners |= {name: each.backend.run_with_maps for name, each in exports_on_gpu(builtin.NAME, Embedder, folder)}
    for size in BATCHES:
        batch = crops[:size]
        expected = source.backend.run_with_maps(batch)
        medians = medians_ms({name: partial(run, batch) for name, run in runners.items()})
        for name, median in medians.items():
            vectors, maps = map(least_cosine, runners[name](batch), expected)
            ratio = f", {medians[EAGER] / median:.2f}x eager" if EAGER in medians else ""
            print(f"batch {size}: {name}: {median:.2f} ms{ratio}; least cosine {vectors:.4f}, of maps {maps:.4f}")


def report_detector(folder: Path) -> None:
    rng = np.random.default_rng(0)
    frames = [Animal.drawn(each).standing_in(landscape(rng), 100 + 50 * each, 150, rng) for each in range(FRAMES)]
    detectors = {"the CPU's INT8": Detector(), **dict(exports_on_gpu(builtin.DETECTOR_NAME, Detector, folder))}
    found = {name: [each.detect(frame) for frame in frames] for name, each in detectors.items()}
    medians = medians_ms({name: partial(each.detect, frames[0]) for name, each in detectors.items()})
    on_cpu = next(iter(found.values()))
    for name, median in medians.items():
        pairs = zip(found[name], on_cpu, strict=True)
        overlaps = [ours[0].region.iou(theirs[0].region) if ours else 0 for ours, theirs in pairs if theirs]
        boxes = sum(map(len, found[name]))
        print(f"detector: {name}: {median:.2f} ms; {boxes} boxes, least overlap with the CPU's {min(overlaps):.3f}")


def main() -> None:
    gpu = gpu_name()
    if gpu is None:
        sys.exit("there is no NVIDIA GPU here, or the trt extra is not installed")
    print(f"{gpu}; medians of {RUNS} runs, from pixels on the host to outputs on the host")
    with tempfile.TemporaryDirectory() as folder:
        report_embedder(Path(folder))
        report_detector(Path(folder))


if __name__ == "__main__":
    main()
