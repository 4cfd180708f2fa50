"""Rounding weights so that their errors cancel (the method of GPTQ: Frantar and others, 2022).

Each weight's rounding error is passed on to the weights that are still to be rounded, as far as
their inputs are correlated. Low-level correlations are much the same in any pictures, so drawn ones serve.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import ModelProto

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.export.graph import Layer, layers, probe

# Keeps the result near plain rounding along inputs that the crops happen not to excite.
_DAMPING = 0.02
_MOST_SIDE = 12


def input_moments(model: ModelProto, crops: Pixels, only: list[Layer] | None = None) -> dict[str, Floats]:
    """For each layer, the sum of x x^T over the patches that it reads, as (groups, inputs, inputs)."""
    found = layers(model) if only is None else only
    moments: dict[str, Any] = dict.fromkeys((layer.name for layer in found), 0)
    for values in probe(model, [layer.node.input[0] for layer in found], crops):
        for layer, inputs in zip(found, values, strict=True):
            patches = _patches(layer, inputs)
            moments[layer.name] = moments[layer.name] + patches @ patches.swapaxes(1, 2)
    return moments


def _patches(layer: Layer, inputs: NDArray[Any]) -> NDArray[Any]:
    if inputs.ndim == 2:
        return inputs.T[None]
    kernel = next((list(each.ints) for each in layer.node.attribute if each.name == "kernel_shape"), [1, 1])
    padded = np.pad(inputs, [(0, 0), (0, 0), *((side // 2,) * 2 for side in kernel)])
    step = -(-max(inputs.shape[2:]) // _MOST_SIDE)
    windows = sliding_window_view(padded, kernel, axis=(2, 3))[:, :, step // 2 :: step, step // 2 :: step]
    columns: NDArray[Any] = windows.transpose(1, 4, 5, 0, 2, 3)
    groups = next((each.i for each in layer.node.attribute if each.name == "group"), 1)
    return columns.reshape(groups, -1, math.prod(columns.shape[3:]))


def round_weights(steps: Floats, moments: Floats, largest: int) -> NDArray[np.int8]:
    """Round (outputs, inputs) weights, given in quantisation steps, to whole numbers up to `largest`."""
    groups, inputs, _ = moments.shape
    damping = _DAMPING * np.trace(moments, axis1=1, axis2=2) / inputs + 1e-6
    inverse = np.linalg.inv(moments.astype(np.float64) + damping[:, None, None] * np.eye(inputs))
    spill = np.linalg.cholesky(inverse).astype(np.float32)
    wanted = steps.reshape(groups, -1, inputs).swapaxes(1, 2)
    levels, errors = np.zeros((2, *wanted.shape), np.float32)
    for index in range(inputs):
        target = wanted[:, index] - (spill[:, index, None, :index] @ errors[:, :index])[:, 0]
        levels[:, index] = target.round().clip(-largest, largest)
        errors[:, index] = (target - levels[:, index]) / spill[:, index, index, None]
    return levels.swapaxes(1, 2).reshape(steps.shape).astype(np.int8)
