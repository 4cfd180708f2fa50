"""A crop's spots as they would be if the animal lay otherwise: turned, or stretched in another way by its box."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_reid.core.arrays import Floats
from edge_reid.matching.descriptors import describe_spots, spin
from edge_reid.matching.markings import as_levels
from edge_reid.matching.spots import SIDE_PX

# Both were compared on the training splits of tigers and cattle, with queries in new poses.
TURNS = np.arange(0, 360, 30)
"""In degrees. A descriptor bears the rest of a turn."""
STRETCHES = ((120, 160), (256, 192))
"""The width and height that the square is given. An animal that walks at an angle is shorter in its box."""

_MIDDLE_PX = (SIDE_PX - 1) / 2


class Pose(NamedTuple):
    places: Floats
    """Each spot's x and y."""
    descriptors: NDArray[np.int8]
    degrees: int = 0

    def turned(self, degrees: int) -> "Pose":
        places = (self.places - _MIDDLE_PX) @ rotation(degrees).T + _MIDDLE_PX
        return Pose(places.astype(np.float32), turned_descriptors(self.descriptors, degrees), self.degrees + degrees)

    def stretched(self, grey: Floats, size: tuple[int, int]) -> "Pose":
        """`grey` is the square in which the spots were found. It is described again, at this width and height."""
        factors = np.divide(size, SIDE_PX, dtype=np.float32)
        described = describe_spots(np.asarray(cv2.resize(grey, size)), (self.places + 0.5) * factors - 0.5)
        return Pose((self.places - _MIDDLE_PX) * factors + _MIDDLE_PX, as_levels(described))


def rotation(degrees: float) -> Floats:
    """It moves a column of x and y."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, -sine], [sine, cosine]], np.float32)


def turned_descriptors(descriptors: NDArray[np.int8], degrees: ArrayLike) -> NDArray[np.int8]:
    """With several angles, there is a copy for each."""
    pairs = descriptors.astype(np.float32).view(np.complex64)
    return np.asarray(np.rint((pairs * spin(degrees)[..., None, :]).view(np.float32)), np.int8)
