import io
import json
import os
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
from PIL.ExifTags import IFD, Base

from edge_reid.media.drawn import Animal, herd, landscape

TINY_RECIPE = """
[network]
height = 96
width = 96
embedding_dim = 64

[[stage]]
kind = "finetune"
epochs = 2
learning_rate = 5e-5
identities = 4
update_batchnorm = false

[[stage]]
kind = "retrofit"
epochs = 2
learning_rate = 1e-3
identities = 4
corrupted_share = 1
individual_weight = 10
relation_weight = 10
update_batchnorm = false
"""

VIT = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
TINY_SCL = f"""
[network]
backbone = "{VIT}"
height = 96
width = 96
embedding_dim = 64
fdsnorm = true

[cnm]
warm_up_epochs = 1

[[stage]]
kind = "finetune"
epochs = 3
learning_rate = 1e-4
identities = 4
cnm = true
"""

JPEG_OPTIONS = {"quality": 95, "subsampling": 0}


def shot(number, seed=9):
    return Animal.drawn(number).shot(np.random.default_rng(seed))


def encode(pixels, format="JPEG", *, time=None, orientation=None, **options):
    image = pixels if isinstance(pixels, PIL.Image.Image) else PIL.Image.fromarray(pixels)
    exif = PIL.Image.Exif()
    if orientation:
        exif[Base.Orientation] = orientation
    if time:
        exif[IFD.Exif] = {Base.DateTimeOriginal: time}
    buffer = io.BytesIO()
    image.save(
        buffer,
        format,
        **(JPEG_OPTIONS if format == "JPEG" else {}) | ({"exif": exif} if exif else {}) | options,
    )
    return buffer.getvalue()


def save(path, pixels, format="JPEG", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pixels if isinstance(pixels, bytes) else encode(pixels, format, **options))
    return path


def write_herd(folder, individuals, shots_each, seed):
    for index, (pixels, name) in enumerate(zip(*herd(individuals, shots_each, seed), strict=True)):
        save(folder / name / f"{index:03d}.jpg", pixels)
    return folder


LEFT, RIGHT = [0.0625, 0.25, 0.4, 0.4], [0.53125, 0.25, 0.4, 0.4]


def scene(left=None, right=None, seed=9):
    """A 640 x 480 frame, with the numbered animals in the boxes LEFT and RIGHT."""
    frame = np.random.default_rng(seed).integers(90, 130, (480, 640, 3), np.uint8)
    for number, x in ((left, 40), (right, 340)):
        if number is not None:
            frame[120:312, x : x + 256] = shot(number, seed)
    return frame


CLIP_FPS = 5


def walk(rightwards, leftwards=None, steps=10):
    """Frames of the numbered animals crossing a scene from each side. With neither, a second of the empty scene."""
    ground = landscape(np.random.default_rng(0))[:480, :854]
    if rightwards is None and leftwards is None:
        return [ground] * CLIP_FPS
    frames, rng = [], np.random.default_rng(1)
    for left_px in np.linspace(15, 583, steps).astype(int):
        frame = ground
        if rightwards is not None:
            frame = Animal.drawn(rightwards).standing_in(frame, left_px, 120, rng)
        if leftwards is not None:
            frame = Animal.drawn(leftwards).standing_in(frame, 598 - left_px, 170, rng)
        frames.append(frame)
    return frames


def write_clip(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), CLIP_FPS, frames[0].shape[1::-1])
    for frame in frames:
        video.write(frame[..., ::-1].copy())
    video.release()
    return path


def detections(path, images, categories=None, **top):
    """Write MegaDetector JSON from a map of file names to boxes."""
    entries = [
        {"file": file, "detections": [{"category": "1", "conf": 0.9, "bbox": box} for box in boxes]}
        for file, boxes in images.items()
    ]
    categories = categories or {"1": "animal", "2": "person", "3": "vehicle"}
    path.write_text(
        json.dumps({"info": {"format_version": "1.4"}, "detection_categories": categories, "images": entries} | top)
    )
    return path


def cli(*arguments, env=None, **options):
    command = [sys.executable, "-m", "edge_reid", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | (env or {}), **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def jsonl(text):
    return [json.loads(line) for line in text.splitlines()]
