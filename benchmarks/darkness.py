"""Underexposed photos, as at dusk or at the edge of a flash. ImageNet-C has no such operator."""

import io
import shutil
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from edge_reid.core.arrays import Pixels
from edge_reid.media import Picture

_SHARE_OF_THE_LEVELS = 0.1, 0.3
_NOISE_LEVELS, _JPEG_QUALITY = 2, 90


def dark_jpeg(crop: Pixels, rng: Generator) -> bytes:
    dark = crop * rng.uniform(*_SHARE_OF_THE_LEVELS) + rng.normal(0, _NOISE_LEVELS, crop.shape)
    saved = io.BytesIO()
    Image.fromarray(dark.round().clip(0, 255).astype(np.uint8)).save(saved, "JPEG", quality=_JPEG_QUALITY)
    return saved.getvalue()


def darken_queries(folder: Path, into: Path) -> None:
    shutil.copytree(folder / "gallery", into / "gallery")
    _darken(folder / "query", into / "query", np.random.default_rng(0))


def darken_all(folder: Path, into: Path) -> None:
    for seed, split in enumerate(("query", "gallery")):
        _darken(folder / split, into / split, np.random.default_rng(seed))


def _darken(split: Path, into: Path, rng: Generator) -> None:
    for path in sorted(split.glob("*/*")):
        (animal := into / path.parent.name).mkdir(parents=True, exist_ok=True)
        (animal / path.name).write_bytes(dark_jpeg(Picture(path).crop(), rng))
