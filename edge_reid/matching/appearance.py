"""All that the matcher knows of one crop."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching.markings import SIDE_PX, Markings, blur, grey_square

_MIDDLE = (slice(SIDE_PX // 5, -SIDE_PX // 5),) * 2


@dataclass(frozen=True, eq=False)
class Appearance:
    crop: Pixels = field(repr=False)
    """Stretched to the markings' square."""
    vector: Floats = field(repr=False)
    """The embedding, as the model gave it."""
    feature_map: Floats | None = field(repr=False)
    """(rows, columns, channels) from inside the network, or None for a model file that gives none."""
    markings: Markings = field(repr=False)

    def quality(self) -> Floats:
        """The logarithms of the contrast and of the sharpness in the middle of the crop.

        Sharpness is fine detail over coarse, so blur lowers it and noise raises it.
        """
        grey = grey_square(self.crop)[_MIDDLE]
        smooth = blur(grey, 1.5)
        contrast = cv2.absdiff(smooth, cv2.blur(smooth, (15, 15))).mean() + 0.1
        fine_detail = cv2.absdiff(grey, smooth).mean() + 0.05
        return np.log([contrast, fine_detail / contrast], dtype=np.float32)
