"""Finding the animals in a frame, with the built-in detector or the user's own."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_reid import builtin
from edge_reid.core.arrays import Pixels
from edge_reid.core.box import Box
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.inference.backends import load_backend, model_path
from edge_reid.inference.embedder import named_error
from edge_reid.inference.layouts import describe_detector, read_output
from edge_reid.inference.suppression import LEAST_VOTE, distinct
from edge_reid.media import Image, Picture, resize

_PADDING = 114  # the grey that YOLO detectors are trained with


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"the detection threshold must be from 0 to 1, not {threshold}")


class Detector:
    """Finds animals in frames. Threads may share one.

    Args:
        model: A detector's file. None is the built-in detector.
        threshold: The least confidence, from 0 to 1. None is the detector's usual one.
        backend: auto, onnxruntime, openvino or tensorrt.
        threads: How many the back end may use. None is all.
        device: cpu, gpu, npu or cuda. None is the back end's usual one.

    Example:
        >>> for found in Detector().detect("frame.jpg"):
        ...     print(found.content, found.confidence, found.region)
    """

    def __init__(
        self,
        model: PathLike | None = None,
        threshold: float | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: str | None = None,
    ) -> None:
        check_threshold(threshold)
        self.path = model_path(model, builtin.DETECTOR, "detector")
        self.backend = load_backend(self.path, backend, device, threads, describe_detector)
        self.info = self.backend.info
        self.threshold: float = self.info.detector["threshold"] if threshold is None else threshold

    def detect(self, image: Image | Picture, threshold: float | None = None) -> list[Detection]:
        """What is in one frame, most confident first.

        Args:
            image: A path, encoded bytes, an RGB uint8 array, a Pillow image or a `Picture`.
            threshold: The least confidence, for this frame only.

        Returns:
            For each find, its `region` (a `Box`), its `confidence`, and its `content`: animal, human or vehicle.
        """
        check_threshold(threshold)
        try:
            frame, (left, top, width, height) = self.letterbox(image)
        except ImageError as error:
            raise error if isinstance(image, Picture) else named_error(image, error) from None
        corners_px, confidences, classes = self._find(frame, self.threshold if threshold is None else threshold)
        corners = (corners_px - (left, top, left, top)) / (width, height, width, height)
        contents = self.info.detector["contents"]
        found = []
        for (x, y, right, bottom), confidence, number in zip(
            corners.clip(0, 1).round(4).tolist(), confidences.tolist(), classes.tolist(), strict=True
        ):
            if right > x and bottom > y and number < len(contents) and contents[number]:
                box = Box(x, y, round(right - x, 4), round(bottom - y, 4))
                found.append(Detection(region=box, confidence=round(confidence, 4), content=contents[number]))
        return found

    def letterbox(self, image: Image | Picture) -> tuple[Pixels, tuple[int, int, int, int]]:
        """The picture shrunk and padded to the detector's size, and its left, top, width and height in that."""
        picture = image if isinstance(image, Picture) else Picture(image, quick=True)
        frame_height, frame_width = self.info.input_size
        scale = min(frame_height / picture.size[0], frame_width / picture.size[1])
        height, width = (max(round(side * scale), 1) for side in picture.size)
        top, left = (frame_height - height) // 2, (frame_width - width) // 2
        frame = np.full((frame_height, frame_width, 3), _PADDING, np.uint8)
        frame[top : top + height, left : left + width] = resize(picture.overview((height, width)), (height, width))
        return frame, (left, top, width, height)

    def _find(self, frame: Pixels, threshold: float) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        batch: NDArray[Any] = frame[None]
        if self.backend.input_type != np.uint8:
            batch = cv2.dnn.blobFromImage(frame, 1 / 255).astype(self.backend.input_type, copy=False)
        output = self.backend.infer(batch)[0]
        try:
            candidates = read_output(output, self.info, min(threshold, LEAST_VOTE))
        except ModelError as error:
            raise ModelError(f"the output of the detector {self.path} cannot be read: {error}") from None
        return distinct(candidates, threshold, refine=self.info.detector["refine"])
