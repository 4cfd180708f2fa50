"""Other people's detectors: what size they take, what their classes mean, and how their outputs are laid out."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.detection import Content
from edge_reid.core.errors import ModelError
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.inference.backends.base import Signature, describe_ours
from edge_reid.inference.suppression import Candidates, to_corners

_MEGADETECTOR_CONTENTS: list[Content | None] = ["animal", "human", "vehicle"]
_HUMANS = ("person", "people", "human")
_VEHICLES = ("vehicle", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat")
_COCO_ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
# What MegaDetector 5, 6 and redwood expect, and what sorrel does.
_USUAL_SIDE_PX, _SORREL_SIDE_PX = 1280, 960
_PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_YOLOV5_ANCHORS = 3
_LARGEST_FRACTION = 2.0
_SCORE_SLACK = 1e-3


def describe_detector(signature: Signature, path: Path) -> ModelInfo:
    if METADATA_KEY in signature.metadata:
        info = describe_ours(signature, path)
        if not info.is_detector:
            raise ModelError(f"{path} is not a YOLO-style detector: it is a model that embeds crops")
        return info
    from edge_reid.formats.detection_layouts import DEFAULT_THRESHOLD  # the built-in detector wakes without it

    shape, takes_floats = signature.input_shape, signature.input_types in (("float32",), ("float16",))
    if not takes_floats or len(shape) != 4 or shape[0] not in (1, None) or shape[1] != 3:
        raise ModelError(f"{path} is not a YOLO-style detector: it must take one input of floats, (1, 3, H, W)")
    wanted_height, wanted_width = _trained_size(signature, path)
    size = shape[2] or wanted_height, shape[3] or wanted_width
    # Ultralytics writes them as {0: 'animal', 1: 'person'}.
    names = [name.lower() for _, name in re.findall(r""":\s*(['"])(.*?)\1""", signature.metadata.get("names", ""))]
    settings = {
        "contents": [_content(name, names) for name in names] or _MEGADETECTOR_CONTENTS,
        "classes": len(names) or None,
        "threshold": DEFAULT_THRESHOLD,
        "refine": False,
        "foreign": True,
    }
    return ModelInfo("", size, 0, "fp16" if signature.input_types == ("float16",) else "fp32", detector=settings)


def _trained_size(signature: Signature, path: Path) -> tuple[int, int]:
    if sides := [int(side) for side in re.findall(r"\d+", signature.metadata.get("imgsz", ""))]:
        return sides[0], sides[-1]
    side = _SORREL_SIDE_PX if "sorrel" in path.name.lower() else _USUAL_SIDE_PX
    return side, side


def _content(name: str, names: list[str]) -> Content | None:
    """Any other name is a species, but for COCO's furniture and the like."""
    if name in _HUMANS:
        return "human"
    if name in _VEHICLES:
        return "vehicle"
    is_coco = "toothbrush" in names
    return None if is_coco and name not in _COCO_ANIMALS else "animal"


def read_output(output: NDArray[Any], info: ModelInfo, least_confidence: float) -> Candidates:
    """The candidates in one frame's output. A layout that is not understood raises `ModelError`."""
    if output.ndim != 3 or max(output.shape[1:]) < 5:
        raise ModelError(f"its shape is {output.shape}, not (1, candidates, values) either way round")
    by_column = 5 <= output.shape[1] < output.shape[2] and output.shape[2] != 6
    rows = (output[0].T if by_column else output[0]).astype(np.float32, copy=False)
    if rows.shape[1] < 5:
        raise ModelError(f"its shape is {output.shape}, which leaves no room for a box and a score")
    in_fractions = rows[:, :4].max(initial=0) <= _LARGEST_FRACTION
    anchors = _anchors_a_cell(len(rows), info.input_size)
    if not by_column and not anchors and _is_final(rows, in_fractions):
        confidences, classes = _checked(rows[:, 4]), rows[:, 5].astype(int)
        has_corners = not in_fractions
    else:
        scores = _class_scores(rows, info.detector["classes"], anchors, may_be_yolov5=not (by_column or in_fractions))
        confidences, classes = scores.max(1), scores.argmax(1)
        has_corners = False
    kept = (confidences >= least_confidence) & (confidences > 0)
    boxes = rows[kept, :4].astype(float)
    if in_fractions:
        boxes *= np.tile(info.input_size[::-1], 2)
    corners = boxes if has_corners else to_corners(boxes)
    return Candidates(corners, confidences[kept].astype(float), classes[kept])


def _anchors_a_cell(count: int, size: tuple[int, int]) -> int | None:
    """Three for YOLOv5 and one for later ones, if there are just as many candidates as their grids give."""
    cells = [sum(-(-size[0] // stride) * -(-size[1] // stride) for stride in strides) for strides in _PYRAMIDS]
    return next((anchors for anchors in (1, _YOLOV5_ANCHORS) if count / anchors in cells), None)


def _is_final(rows: NDArray[Any], in_fractions: bool) -> bool:
    """Whether each row is a box, a confidence and a class's number: corners in pixels, or RT-DETR's fractions."""
    if rows.shape[1] != 6 or (rows[:, 5] % 1).any():
        return False
    found = rows[rows[:, 4] > 0.05]
    return in_fractions or bool((found[:, 2:4] >= found[:, :2]).all())


def _class_scores(rows: NDArray[Any], classes: int | None, anchors: int | None, *, may_be_yolov5: bool) -> NDArray[Any]:
    """YOLOv5 puts how likely any object is before its classes, and the others do not."""
    values = rows.shape[1] - 4
    if anchors and rows[:, 2:4].min() < -1:
        raise ModelError("its boxes have negative sizes: export it with their decoding in the graph")
    if classes is not None:
        if values not in (classes, classes + 1):
            raise ModelError(f"it gives {values} values after each box, which does not fit its {classes} classes")
        has_objectness = values > classes
    elif anchors == _YOLOV5_ANCHORS or not may_be_yolov5:
        has_objectness = anchors == _YOLOV5_ANCHORS
    elif values <= 4:
        has_objectness = values in (2, 4)  # one class, or MegaDetector's three
    else:
        raise ModelError(f"nothing tells whether its {values} scores start with an object score: add `names` to it")
    scores = _checked(rows[:, 4:])
    return scores[:, :1] * scores[:, 1:] if has_objectness and values > 1 else scores


def _checked(scores: NDArray[Any]) -> NDArray[Any]:
    if scores.min(initial=0) < -_SCORE_SLACK or scores.max(initial=0) > 1 + _SCORE_SLACK:
        raise ModelError("the values after each box are not scores from 0 to 1")
    return scores
