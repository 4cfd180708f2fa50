"""What people run today, each as its own users would run it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import openvino
import PIL.Image
import timm
import torch
from numpy.typing import NDArray
from torchvision import transforms

from edge_reid import Box
from edge_reid.core.arrays import Pixels
from edge_reid.core.parallel import usable_cores
from edge_reid.media import resize
from edge_reid.train.start import load_start

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
GALLERY_PHOTOS = 1000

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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()  # what it would choose on a machine with only these cores
    session = onnxruntime.InferenceSession(model, options) if runtime == "onnxruntime" else None
    compiled = None if session else openvino.compile_model(model, "CPU")

    def embed(bgr: Pixels) -> NDArray[Any]:
        rgb = cv2.cvtColor(cv2.resize(bgr, (128, 256)), cv2.COLOR_BGR2RGB)
        batch = ((rgb.astype(np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]
        vector = (compiled(batch) if compiled else session.run(None, {"images": batch}))[0][0]  # type: ignore[union-attr]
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


def from_frames(embed: Embed) -> Callable[[Path, Box], int]:
    """Decode the whole frame, slice, embed, and take the nearest of a gallery."""
    gallery = np.random.default_rng(0).random((GALLERY_PHOTOS, len(embed(np.zeros((64, 64, 3), np.uint8)))), np.float32)

    def name(path: Path, box: Box) -> int:
        frame: Any = cv2.imread(str(path))
        return int((gallery @ embed(frame[box.window(*frame.shape[:2])])).argmax())

    return name
