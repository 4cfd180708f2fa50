"""A crop's markings: its most striking spots, each described by the edges around it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices, Pixels
from edge_reid.matching import weights
from edge_reid.matching.metric import unit
from edge_reid.media import resize

SIDE_PX = 176
"""Every crop is stretched to this square, whatever the model's input."""
SQUARE = SIDE_PX, SIDE_PX
POINTS, DIMENSIONS = 240, 64
"""As many as fit one 16 kB page of a gallery file."""
LEVELS = 127

# These sizes were compared on the training splits of tigers and cattle, where a third more or less did as well.
_SMOOTHING_PX, _POOLING_PX, _SPOT_PX = 1.0, 2.5, 1.2
_GRID_OFFSETS_PX = np.array([-9, -3, 3, 9])
_MARGIN_PX = 6
_HALF_SIDE = SIDE_PX // 2
_DIRECTIONS = 8
_HISTOGRAM = _DIRECTIONS * len(_GRID_OFFSETS_PX) ** 2
_FAINTEST_SPOT = 0.05  # in grey levels: less is rounding
# A box's rim is mostly ground, so a spot there must be stronger to be chosen.
_FROM_MIDDLE = np.linspace(-1, 1, SIDE_PX, dtype=np.float32)
_PREFERENCE = np.exp(-1.5 * (_FROM_MIDDLE[:, None] ** 2 + _FROM_MIDDLE**2))
# BLAS does a product this small on the caller's thread. Its own threads would spin afterwards, and drain a battery.
_ROWS_A_PRODUCT = 16

_RECORD = np.dtype(
    [("recipe", "<u4"), ("count", "<u2"), ("points", "u1", (POINTS, 2)), ("descriptors", "i1", (POINTS, DIMENSIONS))]
)


@dataclass(frozen=True, eq=False)
class Markings:
    """Rows past `count` are zeros, which match nothing."""

    count: int
    points: NDArray[np.uint8]
    """x and y in the square of `SIDE_PX`, the strongest first."""
    descriptors: NDArray[np.int8]
    """One for each point, as a vector of length `LEVELS`."""

    @classmethod
    def of(cls, crop: Pixels) -> "Markings":
        found, histograms = edge_histograms(crop)
        whitening = weights.shipped()
        points = np.zeros((POINTS, 2), np.uint8)
        centred = np.zeros((POINTS, _HISTOGRAM), np.float32)
        points[: len(found)] = found
        centred[: len(found)] = histograms - whitening["edge_mean"]
        whitened = centred.reshape(-1, _ROWS_A_PRODUCT, _HISTOGRAM) @ whitening["edge_axes"]
        descriptors = np.rint(unit(whitened.reshape(POINTS, DIMENSIONS)) * LEVELS).astype(np.int8)
        return cls(len(found), points, descriptors)

    @cached_property
    def packed(self) -> Any:
        """The descriptors, laid out for NumKong's integer products."""
        return numkong.dots_pack(self.descriptors, dtype="int8")

    def to_bytes(self) -> bytes:
        return np.array((weights.markings_version(), self.count, self.points, self.descriptors), _RECORD).tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> "Markings | None":
        """None if they are missing, or were made by another recipe. The crop then gives them again."""
        if stored is None or len(stored) != _RECORD.itemsize:
            return None
        record = np.frombuffer(stored, _RECORD)[0]
        if record["recipe"] != weights.markings_version():
            return None
        return cls(int(record["count"]), record["points"], record["descriptors"])


def grey_square(crop: Pixels) -> Floats:
    return cv2.cvtColor(np.ascontiguousarray(resize(crop, SQUARE)), cv2.COLOR_RGB2GRAY).astype(np.float32)


def blur(image: Floats, sigma_px: float) -> Floats:
    side = 2 * round(2.5 * sigma_px) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px))


def edge_histograms(crop: Pixels) -> tuple[Indices, Floats]:
    """The spots as (x, y), and for each, the strength of 8 edge directions on a 4 x 4 grid around it."""
    grey = grey_square(crop)
    rows, columns = _strongest_spots(grey)
    grid_rows = (rows[:, None] + _GRID_OFFSETS_PX).clip(0, SIDE_PX - 1) // 2
    grid_columns = (columns[:, None] + _GRID_OFFSETS_PX).clip(0, SIDE_PX - 1) // 2
    places = grid_rows[:, :, None] * _HALF_SIDE + grid_columns[:, None, :]
    histograms = _edge_planes(grey).reshape(-1, _DIRECTIONS).take(places, 0).reshape(len(rows), _HISTOGRAM)
    # Shares make the contrast irrelevant, and their roots keep one strong edge from deciding alone.
    shares = histograms / (histograms.sum(1, keepdims=True) + 1e-6)
    return np.stack([columns, rows], 1), np.sqrt(shares)


def _strongest_spots(grey: Floats) -> tuple[Indices, Indices]:
    contrast = cv2.absdiff(blur(grey, _SPOT_PX), blur(grey, 2 * _SPOT_PX))
    is_peak = (contrast == cv2.dilate(contrast, np.ones((3, 3), np.uint8))) & (contrast > _FAINTEST_SPOT)
    is_peak[:_MARGIN_PX] = is_peak[-_MARGIN_PX:] = is_peak[:, :_MARGIN_PX] = is_peak[:, -_MARGIN_PX:] = False
    peaks = np.flatnonzero(is_peak)
    strongest = np.argsort(-contrast.take(peaks) * _PREFERENCE.take(peaks), kind="stable")[:POINTS]
    return np.divmod(peaks[strongest], SIDE_PX)


def _edge_planes(grey: Floats) -> Floats:
    """(rows, columns, directions) at half size: how much edge lies around each pixel.

    An edge counts by its size, times the fourth power of its cosine to the direction.
    """
    smooth = blur(grey, _SMOOTHING_PX)
    across, down = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    # Dividing by the size to the power of 3/4 leaves the size itself once a component's fourth power is taken.
    root = np.sqrt(cv2.magnitude(across, down) + 1e-3)
    scale = 1 / (root * np.sqrt(root))
    across, down = across * scale, down * scale
    forwards: list[Any] = []
    backwards: list[Any] = []
    for component in (across, (across + down) * 0.5**0.5, down, (down - across) * 0.5**0.5):
        for side, planes in ((cv2.THRESH_TOZERO, forwards), (cv2.THRESH_TOZERO_INV, backwards)):
            strength = cv2.threshold(component, 0, 0, side)[1]
            strength *= strength
            strength *= strength
            planes.append(cv2.resize(strength, (_HALF_SIDE, _HALF_SIDE)))
    # They are blurred so much that half the size loses nothing.
    return blur(np.asarray(cv2.merge(forwards + backwards)), _POOLING_PX / 2)
