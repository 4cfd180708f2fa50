"""A baseline: the detector as its authors publish it. A new process imports only the runtime that it uses."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_LEAST_SCORE, _SAME_OBJECT_IOU, _PADDING = 0.25, 0.45, 114


def open_graph(model: Path, runtime: str, openvino_settings: dict[str, str]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """From a graph's one input to its first output, on a runtime with its default settings."""
    if runtime == "openvino":
        import openvino

        compiled = openvino.compile_model(model, "CPU", openvino_settings)
        return lambda batch: compiled(batch)[0]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))  # its choice on a machine with only these cores
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {name: batch})[0]


def crop_finder(model: Path, size: tuple[int, int], runtime: str) -> Callable[[NDArray[Any]], list[NDArray[Any]]]:
    """From a BGR frame to the BGR crop of each animal, in FP32."""
    run = open_graph(model, runtime, {"INFERENCE_PRECISION_HINT": "f32"})

    def find(bgr: NDArray[Any]) -> list[NDArray[Any]]:
        scale = min(size[0] / bgr.shape[0], size[1] / bgr.shape[1])
        shrunk = cv2.resize(bgr, (int(bgr.shape[1] * scale), int(bgr.shape[0] * scale)))
        padded = np.full((*size, 3), _PADDING, np.uint8)
        padded[: shrunk.shape[0], : shrunk.shape[1]] = shrunk
        rows = run(cv2.dnn.blobFromImage(padded, swapRB=True))[0]
        rows = rows[rows[:, 4] >= _LEAST_SCORE]
        boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]]) / scale
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), rows[:, 4].tolist(), _LEAST_SCORE, _SAME_OBJECT_IOU)
        crops = (bgr[y : y + h, x : x + w] for x, y, w, h in boxes[list(kept)].clip(0).astype(int))
        return [crop for crop in crops if crop.size]

    return find
