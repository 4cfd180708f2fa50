"""Steps that several operators use."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Pixels

Operator = Callable[[Pixels, int, np.random.Generator], Pixels]
"""Takes pixels, a level from 0 to 4, and the source of its randomness."""


def to_unit(pixels: Pixels) -> Floats:
    return pixels.astype(np.float32) / np.float32(255)


def to_pixels(unit: NDArray[Any]) -> Pixels:
    # The offset keeps float32 rounding from taking a level off values that are whole.
    return np.asarray(unit.clip(0, 1) * 255 + 1e-3, np.uint8)


def streak(unit: Floats, radius: int, sigma: float, degrees: float) -> NDArray[Any]:
    """Blur along one direction, to one side, with Gaussian weights."""
    taps = np.arange(2 * radius + 1)
    weights = np.exp(-(taps**2) / (2 * sigma**2))
    rows = np.ceil(taps * np.sin(np.radians(degrees)) - 0.5).astype(int)
    columns = np.ceil(taps * np.cos(np.radians(degrees)) - 0.5).astype(int)
    inside = (abs(rows) < unit.shape[0]) & (abs(columns) < unit.shape[1])
    kernel = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.float32)
    np.add.at(kernel, (rows - rows.min(), columns - columns.min()), weights * inside / weights.sum())
    anchor = (-int(columns.min()), -int(rows.min()))
    return cv2.filter2D(unit, -1, kernel, anchor=anchor, borderType=cv2.BORDER_REPLICATE)
