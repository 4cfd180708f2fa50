"""Telling the animal from the ground, with no labels: in a gallery's crops, middles are animal and corners ground."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.spots import SIDE_PX

# Distances from the middle of the crop, where 1 is the middle of a side.
_MIDDLE, _CORNER = 0.46, 1.12
_SHRINKAGE = 3.0


def _from_middle(rows: int, columns: int) -> Floats:
    return np.hypot(np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)).astype(np.float32)


@dataclass(frozen=True)
class Foreground:
    """A linear discriminant on the cells of the network's map: 1 for a usual middle, 0 for a usual corner."""

    direction: Floats
    offset: float

    @classmethod
    def fit(cls, photos: Sequence[Appearance]) -> "Foreground | None":
        known = [photo.feature_map for photo in photos if photo.feature_map is not None]
        return cls.of_maps(np.array(known, np.float32)) if known else None

    @classmethod
    def of_maps(cls, maps: Floats) -> "Foreground":
        """`maps` is (crops, rows, columns, channels)."""
        distances = _from_middle(*maps.shape[1:3])
        middles = maps[:, distances <= max(_MIDDLE, float(distances.min()))]
        corners = maps[:, distances >= _CORNER]
        return cls.between(middles.reshape(-1, maps.shape[3]), corners.reshape(-1, maps.shape[3]))

    @classmethod
    def between(cls, animal: Floats, ground: Floats) -> "Foreground":
        """Each is (cells, channels)."""
        channels = animal.shape[1]
        covariance = (np.cov(animal.T, bias=True) + np.cov(ground.T, bias=True)) / 2
        covariance += np.eye(channels) * (_SHRINKAGE * covariance.trace() / channels + 1e-9)
        difference = animal.mean(0) - ground.mean(0)
        direction = np.linalg.solve(covariance, difference)
        direction /= difference @ direction + 1e-9
        return cls(direction.astype(np.float32), float(ground.mean(0) @ direction))

    def of_cells(self, maps: Floats) -> Floats:
        return np.asarray(maps.astype(np.float32, copy=False) @ self.direction - self.offset, np.float32)


def on_animal(photo: Appearance, foreground: Foreground | None) -> Floats:
    """For each point of the markings, from about 0 on the ground to about 1 on the animal."""
    x, y = photo.markings.points[: photo.markings.count].T
    if foreground is None or photo.feature_map is None or photo.feature_map.shape[2] != len(foreground.direction):
        return np.asarray(1.3 - np.hypot(x / SIDE_PX - 0.5, y / SIDE_PX - 0.5) * 2.2, np.float32)
    cells = foreground.of_cells(photo.feature_map)
    return np.asarray(cv2.resize(cells, (SIDE_PX, SIDE_PX))[y, x], np.float32)
