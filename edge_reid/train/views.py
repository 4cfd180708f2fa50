"""Random views of a clean photo. A fourth channel, where there is one, is the mask of the animal."""

import cv2
import numpy as np
import PIL.Image
import torch
from numpy.random import Generator
from torchvision.transforms.v2 import AugMix

from edge_reid.core.arrays import Pixels
from edge_reid.media import resize

_SHIFT_PX = 10


def mirrored(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.flip(pixels, 1))


def shifted(pixels: Pixels, size: tuple[int, int], rng: Generator) -> Pixels:
    """The usual re-identification view: resize, pad and crop back."""
    padded = cv2.copyMakeBorder(resize(pixels, size), _SHIFT_PX, _SHIFT_PX, _SHIFT_PX, _SHIFT_PX, cv2.BORDER_REFLECT)
    top, left = rng.integers(2 * _SHIFT_PX + 1, size=2)
    return np.asarray(padded[top : top + size[0], left : left + size[1]])


def trimmed(pixels: Pixels, most: float, rng: Generator) -> Pixels:
    """As another box around the same animal would show it. Up to the share `most` goes from each side."""
    (top, left), (bottom, right) = (rng.uniform(0, most, (2, 2)) * pixels.shape[:2]).astype(int)
    return np.ascontiguousarray(pixels[top : len(pixels) - bottom, left : pixels.shape[1] - right])


def augmixed(pixels: Pixels, rng: Generator) -> Pixels:
    """AugMix (Hendrycks and others, 2020), without the operations that overlap with ImageNet-C."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**31)))
        return np.asarray(AugMix(all_ops=False)(PIL.Image.fromarray(pixels)))


def varied(pixels: Pixels, rng: Generator, painted_share: float) -> Pixels:
    """A view that need not show the same animal any more.

    A teacher supplies its target, so it can stray far from the few photos at hand, which keeps the
    student good on coats and species that they do not show.
    """
    height, width = pixels.shape[:2]
    kept_height, kept_width = np.ceil(rng.uniform(0.55, 1.1, 2).clip(max=1) * (height, width)).astype(int)
    top, left = rng.integers(height - kept_height + 1), rng.integers(width - kept_width + 1)
    view = np.ascontiguousarray(pixels[top : top + kept_height, left : left + kept_width])
    if rng.random() < 0.5:
        view = mirrored(view)
    if rng.random() < 0.1:
        view = np.ascontiguousarray(np.rot90(view, int(rng.integers(1, 4))))
    if rng.random() < 0.15:
        view = np.dstack([view[..., rng.permutation(3)], view[..., 3:]])
    if rng.random() < painted_share:
        view = patterned(view, rng)
    return view


def colours(view: Pixels) -> Pixels:
    """Without the mask."""
    return np.ascontiguousarray(view[..., :3])


def moved(view: Pixels, ground: Pixels) -> Pixels:
    """The animal of a view that has a mask, on other ground of the same size."""
    on_animal = view[..., 3].astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(colours(view), ground, on_animal, 1 - on_animal))


def patterned(pixels: Pixels, rng: Generator) -> Pixels:
    """Paint wavy stripes or patches over the animal or, with no mask, over the middle of the picture."""
    height, width = pixels.shape[:2]

    def field(cells: int) -> np.ndarray:
        coarse = rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    y = np.linspace(-1, 1, height, dtype=np.float32)[:, None]
    x = np.linspace(-1, 1, width, dtype=np.float32)
    if rng.random() < 0.6:
        angle = rng.normal(0, 0.5)
        phase = rng.uniform(15, 70) * (x * float(np.cos(angle)) + y * float(np.sin(angle)))
        marks = np.sin(phase + rng.uniform(1, 4) * field(5) + field(14)) + 0.4 * field(12)
    else:
        marks = field(int(rng.integers(4, 24))) + 0.25 * field(30)
    body = (4 * (rng.uniform(0.6, 1.6) - x * x - y * y + 0.2 * field(4))).clip(0, 1)
    if pixels.shape[2] > 3:
        body = pixels[..., 3].astype(np.float32) / 255
    ink = ((marks - rng.uniform(-0.2, 0.7)) * 5).clip(0, 1) * body * rng.uniform(0.7, 1)
    colour = pixels.copy()
    colour[..., :3] = rng.integers(0, 45) if rng.random() < 0.75 else rng.integers(190, 256)
    return np.asarray(cv2.blendLinear(pixels, colour, 1 - ink, ink))
