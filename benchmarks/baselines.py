"""What people run today, each as its own users would run it."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import timm
import torch
from numpy.typing import NDArray
from torchvision import transforms

from benchmarks.make_detector import published_detector
from benchmarks.published import crop_finder, open_graph
from benchmarks.workloads import Boxed
from edge_reid.core.arrays import Pixels
from edge_reid.media import resize
from edge_reid.train.start import load_start

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
GALLERY_PHOTOS = 1000
RUNTIMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}

Embed = Callable[[Pixels], NDArray[Any]]


def paper_path() -> Embed:
    """The built-in DARA student in eager FP32 PyTorch."""
    network, info = load_start("builtin")

    @torch.inference_mode()
    def embed(crop: Pixels) -> NDArray[Any]:
        return np.asarray(network(torch.from_numpy(resize(crop, info.input_size)[None]))[0])

    return embed


def write_plain_mobilenet(path: Path) -> Path:
    network = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True, num_classes=512).eval()
    torch.onnx.export(
        network, (torch.zeros(1, 3, 256, 128),), path, input_names=["images"], external_data=False, verbose=False
    )
    return path


def tracker_path(model: Path, runtime: str) -> Embed:
    """As boxmot does it: a BGR crop, float normalisation, and a runtime with its default settings."""
    run = open_graph(model, runtime, {})

    def embed(bgr: Pixels) -> NDArray[Any]:
        rgb = cv2.cvtColor(cv2.resize(bgr, (128, 256)), cv2.COLOR_BGR2RGB)
        batch = ((rgb.astype(np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]
        vector = run(batch)[0]
        return np.asarray(vector / np.linalg.norm(vector))

    return embed


def wildlife_path() -> Embed:
    """As wildlife-tools does it, with a Swin-T. Random weights take the same time as MegaDescriptor's."""
    network = timm.create_model("swin_tiny_patch4_window7_224", num_classes=0).eval()
    prepare = transforms.Compose(
        [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    )

    @torch.inference_mode()
    def embed(bgr: Pixels) -> NDArray[Any]:
        image = PIL.Image.fromarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        return np.asarray(torch.nn.functional.normalize(network(prepare(image)[None]))[0])

    return embed


def tracker_paths(model: Path) -> dict[str, Embed]:
    return {f"Tracker path, {name}": tracker_path(model, runtime) for runtime, name in RUNTIMES.items()}


def _nearest_of_a_gallery(embed: Embed) -> Callable[[Pixels], int]:
    gallery = np.random.default_rng(0).random((GALLERY_PHOTOS, len(embed(np.zeros((64, 64, 3), np.uint8)))), np.float32)
    return lambda crop: int((gallery @ embed(crop)).argmax())


def from_boxed_frames(embed: Embed) -> Callable[[Boxed], int]:
    """Decode the whole frame, slice, embed, and take the nearest of a gallery."""
    nearest = _nearest_of_a_gallery(embed)

    def name(boxed: Boxed) -> int:
        frame: Any = cv2.imread(str(boxed[0]))
        return nearest(frame[boxed[1].window(*frame.shape[:2])])

    return name


def from_raw_frames(model: Path, size: tuple[int, int]) -> dict[str, Callable[[Path | Pixels], list[int]]]:
    """A file or a BGR frame through the published detector, and each box through the tracker path, on any runtimes."""
    finders = {runtime: crop_finder(published_detector(size), size, runtime) for runtime in RUNTIMES}
    trackers = {runtime: _nearest_of_a_gallery(tracker_path(model, runtime)) for runtime in RUNTIMES}

    def names(detecting: str, embedding: str, frame: Path | Pixels) -> list[int]:
        bgr: Any = cv2.imread(str(frame)) if isinstance(frame, Path) else frame
        return [trackers[embedding](crop) for crop in finders[detecting](bgr)]

    loops = {}
    for detecting, embedding in product(RUNTIMES, repeat=2):
        runtimes = " and ".join(dict.fromkeys((RUNTIMES[detecting], RUNTIMES[embedding])))
        label = f"Published detector at {size[1]} px, then the tracker path, {runtimes}"
        loops[label] = partial(names, detecting, embedding)
    return loops
