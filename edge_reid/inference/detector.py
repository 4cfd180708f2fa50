"""The user's own animal detector, as an ONNX file with a YOLO-style input and output."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_reid.core.errors import ModelError
from edge_reid.core.files import PathLike
from edge_reid.formats.megadetector import DEFAULT_THRESHOLD
from edge_reid.inference.backends.base import gist
from edge_reid.inference.backends.onnxruntime import open_session
from edge_reid.media import Box, Picture, resize

ANIMAL_CLASS = 0
_DEFAULT_SIDE_PX = 640
_PADDING = 114
_SAME_OBJECT_IOU = 0.45


class Detector:
    def __init__(self, model: PathLike, threshold: float | None = None, threads: int | None = None) -> None:
        self.path = Path(model)
        if not self.path.is_file():
            raise ModelError(f"the detector {self.path} does not exist")
        self.threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        self._session = open_session(self.path.read_bytes(), self.path, threads=threads)
        self._input, *others = self._session.get_inputs()
        shape = self._input.shape
        if others or len(shape) != 4 or shape[1] != 3 or self._input.type != "tensor(float)":
            raise ModelError(f"{self.path} is not a YOLO-style detector: it must take one float32 (N, 3, H, W) input")
        self._height, self._width = (side if isinstance(side, int) else _DEFAULT_SIDE_PX for side in shape[2:])

    def detect(self, picture: Picture) -> list[Box]:
        """The animals, most confident first."""
        scale = min(self._height / picture.size[0], self._width / picture.size[1])
        height, width = (max(round(side * scale), 1) for side in picture.size)
        top, left = (self._height - height) // 2, (self._width - width) // 2
        letterbox = np.full((self._height, self._width, 3), _PADDING, np.uint8)
        letterbox[top : top + height, left : left + width] = resize(
            picture.crop(None, (height, width)), (height, width)
        )
        try:
            output = self._session.run(None, {self._input.name: cv2.dnn.blobFromImage(letterbox, 1 / 255)})[0]
        except Exception as error:  # its errors share no base class
            raise ModelError(f"the detector {self.path} failed ({gist(error)})") from None
        corners = (
            ((self._animals(output) - (left, top, left, top)) / (width, height, width, height)).clip(0, 1).round(4)
        )
        return [Box(x, y, round(x2 - x, 4), round(y2 - y, 4)) for x, y, x2, y2 in corners.tolist() if x2 > x and y2 > y]

    def _animals(self, output: NDArray[Any]) -> NDArray[Any]:
        """Corners in letterboxed pixels, from an output with or without suppression in the graph."""
        if output.ndim != 3 or max(output.shape[1:]) < 5 or not np.isfinite(output).all():
            raise ModelError(f"{self.path} gives an output of shape {output.shape} that is not finite detections")
        rows: NDArray[Any] = output[0].astype(float)
        if rows.shape[1] == 6 and (rows[:, 5] % 1 == 0).all() and (rows[:, 2:4] >= rows[:, :2]).all():
            rows = rows[(rows[:, 5] == ANIMAL_CLASS) & (rows[:, 4] >= self.threshold)]
            return np.asarray(rows[np.argsort(-rows[:, 4]), :4])
        rows = rows.T if 5 <= rows.shape[0] < rows.shape[1] else rows
        if rows.shape[1] == 8:  # YOLOv5's: how likely an object is, and then MegaDetector's three classes
            rows = np.hstack([rows[:, :4], rows[:, 4:5] * rows[:, 5:]])
        rows = rows[(rows[:, 4:].argmax(1) == ANIMAL_CLASS) & (rows[:, 4 + ANIMAL_CLASS] >= self.threshold)]
        starts = rows[:, :2] - rows[:, 2:4] / 2
        boxes, scores = np.hstack([starts, rows[:, 2:4]]).tolist(), rows[:, 4 + ANIMAL_CLASS].tolist()
        return np.hstack([starts, starts + rows[:, 2:4]])[list(cv2.dnn.NMSBoxes(boxes, scores, 0, _SAME_OBJECT_IOU))]
