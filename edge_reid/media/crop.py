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
# Both sides are halved together, which OpenCV does fastest, though that first enlarges the shorter one. Past this many
# doublings it is left behind, or a sliver would grow to gigabytes.
_MOST_SPARE_DOUBLINGS = 2


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Stretch to (height, width), averaging over areas so that fine stripes do not alias.

    Bilinear sampling misses no pixel while it shrinks by two or less, and at exactly two it is an average. So this
    goes to a power of two times the size and then halves, which is up to three times as fast as INTER_AREA.
    """
    if pixels.shape[:2] == size:
        return pixels
    height, width = size
    down, across = _halvings(pixels.shape[0] / height), _halvings(pixels.shape[1] / width)
    most_down, most_across = down + _MOST_SPARE_DOUBLINGS, across + _MOST_SPARE_DOUBLINGS
    for halvings_left in range(max(down, across), -1, -1):
        step_height = height * 2 ** min(halvings_left, most_down)
        step_width = width * 2 ** min(halvings_left, most_across)
        pixels = cast(Pixels, cv2.resize(pixels, (step_width, step_height), interpolation=cv2.INTER_LINEAR))
    return pixels


def _halvings(ratio: float) -> int:
    """How often to halve a side that shrinks by this ratio, after a first step that shrinks it by two or less."""
    return max(math.ceil(math.log2(ratio)) - 1, 1) if ratio > 1 else 0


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
    sampled_green = crop[::4, ::4, 1].ravel()
    shade_counts = np.bincount(sampled_green, minlength=256)
    within_one_level = np.convolve(shade_counts, np.ones(3))
    return bool(within_one_level.max() >= _BLANK_SHARE * len(sampled_green))
