"""Replace the built-in detector. Every copy stays in git, so do it rarely.

python -m benchmarks.make_detector

It fetches MegadetectorLite's weights with pip, and calibrates on the photos under EDGE_REID_DATA.
"""

import hashlib
import io
import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import platformdirs
import torch

from benchmarks.yolox import Yolox
from edge_reid import builtin
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.files import staged
from edge_reid.core.model_info import ModelInfo
from edge_reid.export import detector_int8
from edge_reid.export.costs import count_costs
from edge_reid.export.graph import run_graph
from edge_reid.export.samples import Samples
from edge_reid.export.source import Source, with_info
from edge_reid.export.verify_detector import verify_detector
from edge_reid.inference.backends import installed_backends
from edge_reid.media import Picture, load_crop, resize

WHEEL = "zamba==2.7.2"
WEIGHTS = "zamba/object_detection/yolox/assets/yolox_tiny_640_20220528.pth"
WEIGHTS_SHA256 = "31f8690fc62f9d0756f1e8c09b0b02e5ade106173ed0a30743d47c004f88f4e0"
CACHE = platformdirs.user_cache_path("edge-reid-benchmarks")

# A 4:3 frame fills it. It found as much as 320 x 416 in the calibration frames and in pasted training animals.
SIZE = (288, 384)
THRESHOLD = 0.3
PUBLISHED_SIZE = (640, 640)


def published_weights() -> dict[str, Floats]:
    if not any(CACHE.glob("zamba-2.7.2-*.whl")):
        options = ["--quiet", "--no-deps", "--ignore-requires-python", "--dest", str(CACHE)]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, WHEEL], check=True)
    with zipfile.ZipFile(next(CACHE.glob("zamba-2.7.2-*.whl"))) as wheel:
        content = wheel.read(WEIGHTS)
    if hashlib.sha256(content).hexdigest() != WEIGHTS_SHA256:
        sys.exit(f"{WEIGHTS} in {WHEEL} is not the file that the detector was made from")
    tensors = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)["model"]
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def published_detector(size: tuple[int, int] = PUBLISHED_SIZE) -> Path:
    """The benchmarks' baseline: the whole network in FP32, as an ONNX file in the user's cache folder.

    It takes float32 RGB planes from 0 to 255, (N, 3, height, width). It gives (N, candidates, 5): centre x, centre y,
    width and height in pixels, and the object score times the class score. Its authors keep what scores 0.25 or more,
    and suppress at an overlap of 0.45.
    """
    path = CACHE / f"megadetector-lite-{size[0]}x{size[1]}.onnx"
    if not path.exists():
        with staged(path) as draft:
            draft.write_bytes(Yolox(published_weights(), size, published=True).build().SerializeToString())
    return path


def with_dogs(frames: Pixels, data: Path, seed: int) -> Pixels:
    """Each frame with a training dog pasted in, at 15 to 70% of its height."""
    rng, dogs = np.random.default_rng(seed), sorted((data / "mpdd/train").rglob("*.jpg"))
    pasted = frames.copy()
    for frame in pasted:
        dog = Picture(dogs[rng.integers(len(dogs))]).crop()
        height = round(SIZE[0] * rng.uniform(0.15, 0.7))
        width = min(round(height * dog.shape[1] / dog.shape[0]), SIZE[1] - 1)
        top, left = rng.integers(SIZE[0] - height), rng.integers(SIZE[1] - width)
        frame[top : top + height, left : left + width] = resize(dog, (height, width))
    return pasted


def main(data: Path) -> None:
    frames = np.stack([load_crop(path, SIZE) for path in sorted((data / "caltech").rglob("*.jpg"))])
    calibration = np.concatenate([frames, with_dogs(frames, data, seed=0)])
    exact = Yolox(published_weights(), SIZE, published=False).build()
    ranges = detector_int8.measure_detector_ranges(exact, calibration)
    weights_rounded = detector_int8.with_rounded_weights(exact, ranges, calibration)
    graph = detector_int8.with_rounded_activations(weights_rounded, ranges)
    info = ModelInfo(
        embedding_space="",
        input_size=SIZE,
        embedding_dim=0,
        precision="int8",
        activation_ranges=ranges,
        provenance={"weights": f"MegadetectorLite, from {WHEEL}", "weights_sha256": WEIGHTS_SHA256},
        costs={"detector": count_costs(exact)["backbone"]},
        detector={"contents": ["animal"], "classes": 1, "threshold": THRESHOLD, "refine": True},
    )
    mirrored = np.ascontiguousarray(frames[:, :, ::-1])
    checks = Samples(mirrored, with_dogs(mirrored, data, seed=1), names=None, generated=False)
    with staged(builtin.DETECTOR) as draft:
        draft.write_bytes(with_info(graph, info).SerializeToString())
        backends = (each(draft, "cpu", None) for each in installed_backends(draft))
        for verification in verify_detector(Source(exact, info, partial(run_graph, exact)), backends, checks):
            print(verification)
            verification.check("int8")


if __name__ == "__main__":
    main(Path(os.environ["EDGE_REID_DATA"]))
