"""A very small network that describes the coat around each spot. `benchmarks/matcher/descriptor.py` trains it.

It runs in NumPy, so it is the same beside every model and on every back end.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching import weights
from edge_reid.matching.metric import unit

LAYERS = ((4, 2, 8), (4, 2, 24), (3, 1, 24))
"""The kernel's side, the stride and the channels of each convolution."""
DIMENSIONS = 64
_RINGS = np.concatenate([4.2 * 1j ** (np.arange(4) + 0.5), 10.5 * 1j ** ((np.arange(12) + 0.5) / 3)])
GRID_PX = np.column_stack([_RINGS.real, _RINGS.imag]).astype(np.float32)
"""The places around a spot at which the last map is read: two rings, which look the same when they are turned."""
_PX_A_CELL = 4
# How many of a descriptor's pairs of numbers go round 0, 1, 2 and more times while the picture turns once.
_RATES = np.repeat(np.arange(7), [5, 7, 7, 5, 4, 2, 2])
_SURROUNDINGS = 21, 21
# BLAS does a product this small on the caller's thread. Its own threads would spin afterwards, and drain a battery.
_SPOTS_A_PRODUCT = 8


def spin(degrees: ArrayLike) -> NDArray[np.complex64]:
    """The network is trained so that turning the picture only multiplies each pair, as a complex number, by this."""
    return np.asarray(np.exp(1j * np.radians(np.asarray(degrees))[..., None] * _RATES), np.complex64)


def evenly_lit(grey: Floats) -> Floats:
    """The network's input, which is the same in sun, shade and fog."""
    detail = grey - cv2.blur(grey, _SURROUNDINGS)
    nearby = cv2.blur(abs(detail), _SURROUNDINGS)
    # With a share of the whole crop's contrast added, a flat part's noise stays faint.
    return np.asarray(detail / (nearby + np.float32(0.3 * cv2.mean(nearby)[0] + 0.05)))


def describe_spots(grey: Floats, spots: Floats | Indices) -> Floats:
    """A vector of unit length for each."""
    shipped, features = weights.shipped(), evenly_lit(grey)
    for layer, (side, stride, _) in enumerate(LAYERS):
        features = _convolve(features, shipped[f"descriptor.kernel{layer}"], side, stride)
        features += shipped[f"descriptor.bias{layer}"]
        cv2.threshold(features, 0, 0, cv2.THRESH_TOZERO, features)
    places = np.pad(spots, ((0, _SPOTS_A_PRODUCT - len(spots) % _SPOTS_A_PRODUCT), (0, 0))).astype(np.float32)
    cells = (places[:, None] + GRID_PX + 0.5) / _PX_A_CELL - 0.5
    around = cv2.remap(features, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    head = shipped["descriptor.head"]
    described = around.reshape(-1, _SPOTS_A_PRODUCT, len(head)) @ head + shipped["descriptor.head_bias"]
    return unit(described.reshape(-1, DIMENSIONS)[: len(spots)])


def _convolve(features: Floats, kernel: Floats, side: int, stride: int) -> Floats:
    """One small product for each row of the map. `kernel` is (side x side x channels, new channels)."""
    margin = (side - stride) // 2
    padded = cv2.copyMakeBorder(features, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    windows = sliding_window_view(np.atleast_3d(padded), (side, side), (0, 1))[::stride, ::stride]
    rows, columns, channels = windows.shape[:3]
    if channels == 1:  # NumPy copies long runs several times as fast as short ones
        return np.asarray(windows.transpose(0, 2, 3, 4, 1).reshape(rows, -1, columns).swapaxes(1, 2) @ kernel)
    return np.asarray(windows.transpose(0, 1, 3, 4, 2).reshape(rows, columns, -1) @ kernel)
