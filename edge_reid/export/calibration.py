"""Measuring the range of each activation, for INT8."""

import numpy as np
from onnx import ModelProto

from edge_reid.core.arrays import Pixels
from edge_reid.export.graph import layers, probe
from edge_reid.export.int8 import Ranges, quantised_tensors

# One crop in a hundred may be clipped a little, so that an outlier does not coarsen the steps for all.
_KEPT_PERCENT = 99


def measure_ranges(model: ModelProto, crops: Pixels) -> Ranges:
    tensors = quantised_tensors(layers(model))
    extremes = []
    for values in probe(model, list(tensors.values()), crops):
        count = min(map(len, values))  # a ViT's linear layers have a row for each token
        rows = [each.reshape(count, -1) for each in values]
        extremes.append([(each.min(1), each.max(1)) for each in rows])
    lows, highs = np.concatenate(extremes, axis=2).swapaxes(0, 1)
    bounds = np.stack(
        [np.percentile(lows, 100 - _KEPT_PERCENT, axis=1), np.percentile(highs, _KEPT_PERCENT, axis=1)], 1
    )
    return dict(zip(tensors, bounds.astype(float).round(4).tolist(), strict=True))
