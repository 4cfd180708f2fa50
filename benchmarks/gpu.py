"""The GPU rows, for every GPU back end that is installed. It needs no network and no photos.

python -m benchmarks.gpu
"""

import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from edge_reid import EdgeReidError, Embedder, builtin
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.export import export
from edge_reid.inference.detector import Detector
from edge_reid.media import resize
from edge_reid.media.drawn import herd
from edge_reid.models import checkpoint
from edge_reid.train.start import load_start

BATCHES = (1, 64)
RUNS = 200
GPU_EXPORTS = (("onnx", "fp16"), ("trt", "fp32"), ("trt", "fp16"), ("trt", "int8"))
Run = Callable[[Pixels], Floats]


def runners(folder: Path) -> Iterator[tuple[str, Run]]:
    network, info = load_start(builtin.NAME)
    checkpoint.save(network, info, folder / "student.safetensors")
    network.cuda()
    yield (
        "PyTorch, eager FP32",
        torch.inference_mode()(lambda crops: network(torch.from_numpy(crops).cuda()).cpu().numpy()),
    )
    yield "PyTorch, FP16 in CUDA graphs", Embedder(folder / "student.safetensors", device="cuda").backend.run
    for target, precision in GPU_EXPORTS:
        try:
            model = export(None, target, precision, out=folder, max_batch=max(BATCHES))
            yield f"{target}, {precision}", Embedder(model, device="cuda").backend.run
        except EdgeReidError as error:
            print(f"{target}, {precision}: not run, because {error}", file=sys.stderr)


def report_detector(folder: Path, frames: list[Pixels]) -> None:
    """Each export checks itself on the GPU. The count shows whether it then finds what the CPU does."""
    on_cpu = Detector()
    expected = sum(len(on_cpu.detect(frame)) for frame in frames)
    for target, precision in GPU_EXPORTS:
        try:
            detector = Detector(export(builtin.DETECTOR_NAME, target, precision, out=folder), device="cuda")
        except EdgeReidError as error:
            print(f"detector: {target}, {precision}: not run, because {error}", file=sys.stderr)
            continue
        found = sum(len(detector.detect(frame)) for frame in frames)
        median = 1e3 * statistics.median(timeit.repeat(partial(detector.detect, frames[0]), number=1, repeat=RUNS))
        print(f"detector: {target}, {precision}: {median:.2f} ms, {found} boxes against the CPU's {expected}")


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device here")
    source = Embedder(builtin.MASTER)
    crops = np.stack([resize(each, source.info.input_size) for each in herd(16, 4)[0]])
    expected = source.embed(crops)
    print(f"{torch.cuda.get_device_name()}; medians of {RUNS} interleaved runs, from host crops to host embeddings")
    with tempfile.TemporaryDirectory() as folder:
        found = dict(runners(Path(folder)))
        for batch in BATCHES:
            durations: dict[str, list[float]] = {name: [] for name in found}
            for _ in range(RUNS):
                for name, run in found.items():
                    started = time.perf_counter()
                    run(crops[:batch])
                    durations[name].append(1e3 * (time.perf_counter() - started))
            medians = {name: statistics.median(each) for name, each in durations.items()}
            for name, median in medians.items():
                least = (found[name](crops[:batch]) * expected[:batch]).sum(1).min()
                ratio = medians["PyTorch, eager FP32"] / median
                print(f"batch {batch}: {name}: {median:.2f} ms, {ratio:.2f}x eager, least cosine {least:.4f}")
        report_detector(Path(folder), list(herd(16, 1)[0]))


if __name__ == "__main__":
    main()
