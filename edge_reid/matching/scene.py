"""Telling when two whole frames are alike only because one fixed camera took them."""

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.media.crop import resize

LEAST_FRAME_PIXELS = 640 * 480
_CELLS, _CELL_PX = 22, 8
_TEXTURED_LEVELS = 4.0
_ALIKE, _UNLIKE = 0.7, 0.3
_SCENERY_SHARE = 0.35


def _cells(pixels: Pixels) -> Floats:
    grey = resize(pixels, (_CELLS * _CELL_PX,) * 2).mean(2, dtype=np.float32)
    cells = grey.reshape(_CELLS, _CELL_PX, _CELLS, _CELL_PX).swapaxes(1, 2).reshape(_CELLS**2, -1)
    return np.asarray(cells - cells.mean(1, keepdims=True))


def share_scenery(one: Pixels, other: Pixels) -> bool:
    """Whether much of two pictures is the same, in the same place, while some of it is not. A copy differs nowhere."""
    first, second = _cells(one), _cells(other)
    spreads = np.stack([first.std(1), second.std(1)])
    textured = spreads.max(0) > _TEXTURED_LEVELS
    correlation = ((first * second).mean(1) / (spreads.prod(0) + 1e-3))[textured]
    return bool((correlation < _UNLIKE).any() and (correlation > _ALIKE).mean() > _SCENERY_SHARE)
