"""Measuring the range of each activation, for INT8."""

import numpy as np
from onnx import ModelProto

from edge_reid.core.arrays import Pixels
from edge_reid.export.graph import layers, probe
from edge_reid.export.int8 import Ranges, quantised_tensors

# One crop in a hundred may be clipped a little, so that an outlier does not coarsen the steps for all.
_KEPT_PERCENT = 99


def measure_ranges(model: ModelProto, crops: Pixels) -> Ranges:
    """The ranges that an embedder's INT8 export needs."""
    return measure(model, quantised_tensors(layers(model)), crops)


def measure(model: ModelProto, tensors: dict[str, str], crops: Pixels, clipped_share: float = 0) -> Ranges:
    """The range of each tensor in `tensors`, under its key, without the highest `clipped_share` of a crop's values."""
    lows, highs = [], []  # each a list of (tensors, crops) arrays
    for *values, results in probe(model, [*tensors.values(), model.graph.output[0].name], crops):
        # One row for each crop, where a ViT's linear layers have one for each token.
        rows = [each.reshape(len(results), -1) for each in values]
        lows.append([each.min(1) for each in rows])
        highs.append([np.quantile(each, 1 - clipped_share, axis=1) if clipped_share else each.max(1) for each in rows])
    low = np.percentile(np.hstack(lows), 100 - _KEPT_PERCENT, axis=1)
    high = np.percentile(np.hstack(highs), _KEPT_PERCENT, axis=1)
    bounds = np.stack([low, high], axis=1).astype(float).round(4)
    return dict(zip(tensors, bounds.tolist(), strict=True))
