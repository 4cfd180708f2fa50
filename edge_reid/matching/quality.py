"""How clear a crop is, and how boldly its animal is marked."""

import cv2
import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.spots import SIDE_PX, blur

MEASURES = ("contrast", "sharpness", "boldness", "fineness", "brightness")
CONTRAST, SHARPNESS, BOLDNESS = range(3)

_MIDDLE = (slice(SIDE_PX // 5, -SIDE_PX // 5),) * 2


def measure_quality(grey: Floats, spot_contrast: Floats) -> Floats:
    """The logarithm of each of `MEASURES`, in the middle of the crop.

    Sharpness is fine detail over coarse, so blur lowers it and noise raises it. Boldness is high if most of the coat is
    marked, and fineness if the marks are small.
    """
    grey, spots = grey[_MIDDLE], spot_contrast[_MIDDLE]
    smooth = blur(grey, 1.5)
    contrast = cv2.mean(cv2.absdiff(smooth, cv2.blur(smooth, (15, 15))))[0] + 0.1
    fine_detail = cv2.mean(cv2.absdiff(grey, smooth))[0] + 0.05
    level, spread = (each.item() for each in cv2.meanStdDev(grey))
    brightness = level + 10
    sample = np.sort(spots[::3, ::3], None)
    boldness = sample[len(sample) // 2] / brightness + 1e-3
    fineness = cv2.mean(spots)[0] / (spread + 1) + 1e-3
    return np.log([contrast, fine_detail / contrast, boldness, fineness, brightness], dtype=np.float32)
