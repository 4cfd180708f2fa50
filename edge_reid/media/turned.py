"""Cutting a turned box out of a picture."""

import math
from typing import cast

import cv2
import numpy as np

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import MIN_SIDE_PX, PixelBox
from edge_reid.core.errors import ImageError


def cut_turned(pixels: Pixels, box: PixelBox) -> Pixels:
    """The box turned back upright, from a picture at full scale. What lies outside the picture is black."""
    if not MIN_SIDE_PX <= min(box.w, box.h) <= max(box.w, box.h) <= math.hypot(*pixels.shape[:2]):
        raise ImageError(f"a turned box of {box.w:g} x {box.h:g} pixels is too small, or larger than the picture")
    centre = box.x + box.w / 2 - 0.5, box.y + box.h / 2 - 0.5
    transform = cv2.getRotationMatrix2D(centre, math.degrees(box.turn_rad), 1)
    transform[:, 2] = transform[:, 2] - np.array((box.x, box.y))
    return cast(Pixels, cv2.warpAffine(np.ascontiguousarray(pixels), transform, (round(box.w), round(box.h))))
