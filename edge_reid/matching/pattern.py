"""Whether two crops show the same markings in the same arrangement, which an embedding averages away.

Each small patch of an enrolled crop finds its best place in the query. On one coat, neighbours land side by side.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import cv2
import numkong
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats, Indices, Pixels
from edge_reid.media.crop import resize

Patches = NDArray[np.int8]

_SIDE_PX, _PATCH_PX, _SEARCH_STEP_PX = 72, 9, 2
_FINEST_PX, _COARSEST_PX = 0.6, 2.2
_GRID = np.linspace(0, _SIDE_PX - _PATCH_PX, 14).round().astype(int)
_PLACES = np.stack(np.meshgrid(_GRID, _GRID, indexing="ij"), -1)
_SEARCHED = (_SIDE_PX - _PATCH_PX) // _SEARCH_STEP_PX + 1
_FROM_CENTRE = 2 * _PLACES / _GRID[-1] - 1
_MIDDLE, _CORNERS = abs(_FROM_CENTRE).max(2) < 0.8, np.linalg.norm(_FROM_CENTRE, axis=2) > 1.1
# A box's corners show the ground. Where they agree this well, the two share their scenery, and maybe nothing else.
_SAME_SCENERY = 0.35


def thumbnail(crop: Pixels) -> Pixels:
    """All that the functions below need of a crop."""
    return resize(np.asarray(cv2.cvtColor(np.ascontiguousarray(crop), cv2.COLOR_RGB2GRAY)), (_SIDE_PX, _SIDE_PX))


def _windows(small: Pixels) -> Floats:
    """Every patch, of the detail between the two scales and with its contrast evened out."""
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), _FINEST_PX)
    detail = smooth - cv2.GaussianBlur(smooth, (0, 0), _COARSEST_PX)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), _COARSEST_PX)) + 0.3 * detail.std() + 1e-3
    return sliding_window_view(np.asarray(detail / contrast, np.float32), (_PATCH_PX, _PATCH_PX))


def _as_rows(windows: Floats) -> Patches:
    rows = windows.reshape(-1, _PATCH_PX**2)
    gains = 3 * 127 / (np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-6)
    return np.asarray(np.rint(rows * gains[:, None]).clip(-127, 127), np.int8)


def enrolled_patches(small: Pixels) -> Patches:
    return _as_rows(_windows(small)[_GRID[:, None], _GRID])


class Query:
    """A crop, or its thumbnail, to compare with enrolled photos. It does no work until it is asked."""

    def __init__(self, crop: Pixels, patches_of: Callable[[int], Patches]) -> None:
        self._crop, self._patches_of = crop, patches_of

    @cached_property
    def _searched(self) -> Any:
        windows = _windows(self._crop if self._crop.ndim == 2 else thumbnail(self._crop))
        return numkong.dots_pack(_as_rows(windows[::_SEARCH_STEP_PX, ::_SEARCH_STEP_PX]), dtype="int8")

    def __call__(self, numbers: Sequence[int]) -> Floats:
        """For each of these photos, the share of neighbouring patches that move together."""
        products = (numkong.dots_packed(self._patches_of(number), self._searched) for number in numbers)
        return _agreements(np.array([np.asarray(each).argmax(1) for each in products]))


def _agreements(best: Indices) -> Floats:
    moves = (_SEARCH_STEP_PX * np.stack(np.divmod(best, _SEARCHED), -1)).reshape(-1, *_PLACES.shape) - _PLACES
    together, neighbours = np.zeros((2, *moves.shape[:3]), np.float32)
    for turn in ((0, 1, 2), (0, 2, 1)):
        along = moves.transpose(*turn, 3)
        for apart in (1, 2):
            close = abs(along[:, apart:] - along[:, :-apart]) <= 1 + apart
            for side in (slice(apart, None), slice(-apart)):
                together.transpose(turn)[:, side] += close[..., 0] & close[..., 1]
                neighbours.transpose(turn)[:, side] += 1
    shares = together / neighbours
    return np.asarray(shares[:, _MIDDLE].mean(1) * (shares[:, _CORNERS].mean(1) < _SAME_SCENERY), np.float32)
