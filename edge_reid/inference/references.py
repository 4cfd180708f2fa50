"""A few drawn crops and their source's answers, by which an engine checks itself on the device."""

import base64
from typing import Any

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.model_info import ModelInfo
from edge_reid.inference.layouts import read_output
from edge_reid.inference.suppression import LEAST_VOTE
from edge_reid.media import load_crop

_VALUES_KEPT = 512
_CANDIDATES_KEPT = 10


def reference_crops(encoded: list[str], size: tuple[int, int]) -> Pixels:
    return np.stack([load_crop(base64.b64decode(text), size) for text in encoded])


def digests(info: ModelInfo, outputs: list[Floats]) -> dict[str, Floats]:
    """For each output, a short unit vector for each crop, under the name by which an engine's record holds it."""
    if info.is_users_detector:
        return {"reference_detections": _digest(np.log(best_candidates(outputs[0], info).clip(1e-4)))}
    if info.is_detector:
        sizes_and_confidences: Floats = np.log(outputs[0][..., 2:].clip(1e-4))
        return {"reference_detections": _digest(sizes_and_confidences - sizes_and_confidences.mean((0, 1)))}
    vectors, *maps = outputs
    return {"reference_vectors": vectors} | ({"reference_maps": _digest(maps[0])} if maps else {})


def best_candidates(output: Floats, info: ModelInfo) -> Floats:
    """A user's detector's output, whatever its layout, as each frame's best few rows in the layout of ours."""
    rows = np.zeros((len(output), _CANDIDATES_KEPT, 5), np.float32)
    rows[..., 2:4] = 1
    for frame_rows, frame_output in zip(rows, output, strict=True):
        found = read_output(frame_output[None], info, 0)
        best = found.take(np.argsort(-found.confidences, kind="stable")[:_CANDIDATES_KEPT])
        frame_rows[: len(best.confidences), 4] = best.confidences
        # Faint candidates tie, and which of them come first is chance, so their boxes are left out.
        clear = best.corners[best.confidences >= LEAST_VOTE]
        frame_rows[: len(clear), :2] = (clear[:, :2] + clear[:, 2:]) / 2
        frame_rows[: len(clear), 2:4] = clear[:, 2:] - clear[:, :2]
    return rows


def _digest(output: Floats) -> Floats:
    rows = output.reshape(len(output), -1)
    places = np.linspace(0, rows.shape[1] - 1, _VALUES_KEPT).astype(int)
    kept: Any = rows[:, places]
    return np.asarray(kept / np.linalg.norm(kept, axis=1, keepdims=True).clip(1e-12), np.float32)
