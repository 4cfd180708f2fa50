"""From a picture and a box to the pixels that the network sees."""

import math
from typing import cast

import cv2
import numpy as np
import simplejpeg

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import Region
from edge_reid.media.picture import Image, Picture

_BLANK_SHARE = 0.95


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Stretch to (height, width), averaging over areas so that fine stripes do not alias.

    Bilinear sampling misses no pixel while it shrinks by two or less, and at exactly two it is an average. So this
    goes to a power of two times the size and then halves, which is up to three times as fast as INTER_AREA.
    """
    if pixels.shape[:2] == size:
        return pixels
    ratio = max(pixels.shape[0] / size[0], pixels.shape[1] / size[1])
    halvings = max(math.ceil(math.log2(ratio)) - 1, 1) if ratio > 1 else 0
    for left in range(halvings, -1, -1):
        pixels = cast(Pixels, cv2.resize(pixels, (size[1] << left, size[0] << left), interpolation=cv2.INTER_LINEAR))
    return pixels


def limit_side(pixels: Pixels, longest_px: int) -> Pixels:
    """Shrink to at most this long side, keeping the aspect."""
    height, width = pixels.shape[:2]
    scale = min(longest_px / max(height, width), 1)
    return resize(pixels, (max(round(height * scale), 1), max(round(width * scale), 1)))


def load_crop(image: Image, size: tuple[int, int], region: Region = None) -> Pixels:
    return resize(Picture(image, quick=True).crop(region, size), size)


def to_jpeg(pixels: Pixels) -> bytes:
    """At a quality that leaves an embedding all but unchanged."""
    return cast(bytes, simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=95, colorsubsampling="444"))


def is_blank(crop: Pixels) -> bool:
    """Whether nearly all of a crop is one shade, as in a black frame with a line of text on it."""
    counts = np.bincount(crop[::4, ::4, 1].ravel(), minlength=256)
    return bool(np.convolve(counts, np.ones(3)).max() >= _BLANK_SHARE * counts.sum())
