"""A few drawn crops and their source's answers, by which an engine checks itself on the device."""

import base64
from typing import Any

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.model_info import ModelInfo
from edge_reid.media import load_crop

_VALUES_KEPT = 512


def reference_crops(encoded: list[str], size: tuple[int, int]) -> Pixels:
    return np.stack([load_crop(base64.b64decode(text), size) for text in encoded])


def digests(info: ModelInfo, outputs: list[Floats]) -> dict[str, Floats]:
    """For each output, a short unit vector for each crop, under the name by which an engine's record holds it."""
    if info.is_detector:
        sizes_and_confidences = np.log(outputs[0][..., 2:].clip(1e-4))
        return {"reference_detections": _digest(sizes_and_confidences - sizes_and_confidences.mean((0, 1)))}
    vectors, *maps = outputs
    return {"reference_vectors": vectors} | ({"reference_maps": _digest(maps[0])} if maps else {})


def _digest(output: Floats) -> Floats:
    rows = output.reshape(len(output), -1)
    places = np.linspace(0, rows.shape[1] - 1, _VALUES_KEPT).astype(int)
    kept: Any = rows[:, places]
    return np.asarray(kept / np.linalg.norm(kept, axis=1, keepdims=True).clip(1e-12), np.float32)
