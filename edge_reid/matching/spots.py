"""Where on a crop its markings are described."""

import cv2
import numpy as np

from edge_reid.core.arrays import Floats, Indices, Pixels
from edge_reid.media import resize

SIDE_PX = 176
"""Every crop is stretched to this square, whatever the model's input."""
SQUARE = SIDE_PX, SIDE_PX

# These sizes were compared on the training splits of tigers and cattle.
_SPOT_PX, _MARGIN_PX = 1.2, 6
_OWN_ROOM = np.ones((7, 7), np.uint8)
_FAINTEST_SPOT = 0.05  # in grey levels: less is rounding
# A box's rim is mostly ground, so a spot there must be stronger to be chosen.
_FROM_MIDDLE = np.linspace(-1, 1, SIDE_PX, dtype=np.float32)
_PREFERENCE = np.exp(-1.5 * (_FROM_MIDDLE[:, None] ** 2 + _FROM_MIDDLE**2))


def grey_square(crop: Pixels) -> Floats:
    return cv2.cvtColor(np.ascontiguousarray(resize(crop, SQUARE)), cv2.COLOR_RGB2GRAY).astype(np.float32)


def blur(image: Floats, sigma_px: float) -> Floats:
    side = 2 * round(2.5 * sigma_px) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px))


def spot_contrast(grey: Floats) -> Floats:
    """How much each pixel is the middle of a small spot or of a thin stripe, light or dark."""
    return np.asarray(cv2.absdiff(blur(grey, _SPOT_PX), blur(grey, 2 * _SPOT_PX)))


def strongest_spots(contrast: Floats, most: int) -> Indices:
    """Their x and y, the strongest first. They keep apart, so that sunlit legs leave room for a shaded flank."""
    is_peak = (contrast == cv2.dilate(contrast, _OWN_ROOM)) & (contrast > _FAINTEST_SPOT)
    is_peak[:_MARGIN_PX] = is_peak[-_MARGIN_PX:] = is_peak[:, :_MARGIN_PX] = is_peak[:, -_MARGIN_PX:] = False
    peaks = np.flatnonzero(is_peak)
    strength = contrast.take(peaks) * _PREFERENCE.take(peaks)
    rows, columns = np.divmod(peaks[np.argsort(-strength, kind="stable")[:most]], SIDE_PX)
    return np.stack([columns, rows], 1)
