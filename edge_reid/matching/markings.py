"""A crop's markings: its most striking spots, each described by the coat around it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching import weights
from edge_reid.matching.descriptors import DIMENSIONS, describe_spots
from edge_reid.matching.quality import MEASURES, measure_quality
from edge_reid.matching.spots import grey_square, spot_contrast, strongest_spots

POINTS = 240
"""As many as fit one 16 kB page of a gallery file."""
STRONGEST = 128
"""How many of them a glance needs."""
LEVELS = 127

_RECORD = np.dtype(
    [
        ("recipe", "<u4"),
        ("count", "<u2"),
        ("points", "u1", (POINTS, 2)),
        ("descriptors", "i1", (POINTS, DIMENSIONS)),
        ("quality", "<f4", len(MEASURES)),
    ]
)


def as_levels(descriptors: Floats) -> NDArray[np.int8]:
    return np.asarray(np.rint(descriptors * LEVELS), np.int8)


@dataclass(frozen=True, eq=False)
class Markings:
    """Rows past `count` are zeros, which match nothing."""

    count: int
    points: NDArray[np.uint8]
    """x and y in the square of `SIDE_PX`, the strongest first."""
    descriptors: NDArray[np.int8]
    """One for each point, as a vector of length `LEVELS`."""
    quality: Floats
    """One for each of `quality.MEASURES`."""

    @classmethod
    def of(cls, crop: Pixels) -> "Markings":
        grey = grey_square(crop)
        contrast = spot_contrast(grey)
        found = strongest_spots(contrast, POINTS)
        points, descriptors = np.zeros((POINTS, 2), np.uint8), np.zeros((POINTS, DIMENSIONS), np.int8)
        points[: len(found)] = found
        descriptors[: len(found)] = as_levels(describe_spots(grey, found))
        return cls(len(found), points, descriptors, measure_quality(grey, contrast))

    @cached_property
    def packed(self) -> Any:
        """The descriptors, laid out for NumKong's integer products."""
        return numkong.dots_pack(self.descriptors, dtype="int8")

    @cached_property
    def strongest_packed(self) -> Any:
        return numkong.dots_pack(self.descriptors[:STRONGEST], dtype="int8")

    def to_bytes(self) -> bytes:
        record = weights.markings_version(), self.count, self.points, self.descriptors, self.quality
        return np.array(record, _RECORD).tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> "Markings | None":
        """None if they are missing, or were made by another recipe. The crop then gives them again."""
        if stored is None or len(stored) != _RECORD.itemsize:
            return None
        record = np.frombuffer(stored, _RECORD)[0]
        if record["recipe"] != weights.markings_version():
            return None
        return cls(int(record["count"]), record["points"], record["descriptors"], record["quality"])
