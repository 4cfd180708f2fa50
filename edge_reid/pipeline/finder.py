"""Finding the animals in a picture, and telling a frame from a close-up that needs no box."""

import threading
from pathlib import Path

from edge_reid import builtin
from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, sha256_of
from edge_reid.gallery.recognition import Recogniser
from edge_reid.inference.backends import model_path, options_that_suit
from edge_reid.inference.detector import Detector, check_threshold
from edge_reid.media import Picture
from edge_reid.pipeline.scenery import Scenery
from edge_reid.pipeline.second_opinion import FAINTEST, is_close_up, one_fills_it, vouched_for

AUTO = "auto"
NONE = "none"

# No camera trap saves a photo smaller than this.
_LEAST_LONG_SIDE_PX, _LEAST_SHORT_SIDE_PX = 640, 360
# Width over height: from 5:4 to 3:2, and 16:9, each with or without a banner; and a camera on its side.
_CAMERA_SHAPES = ((1.22, 1.52), (1.59, 1.61), (1.68, 1.8), (0.745, 0.755), (0.66, 0.67), (0.56, 0.565))


class Finder:
    """A choice of detector, which is loaded when it is first needed. Threads may share one.

    Args:
        detector: auto, builtin, none, a detector's file, or a `Detector` that exists.
        threshold: The least confidence of a box. None is the detector's usual one.
        backend: The embedder's. It and `device` are used only where they suit the detector's file.
        device: The same.
        threads: How many the detector may use.
    """

    def __init__(
        self,
        detector: PathLike | Detector | None = AUTO,
        threshold: float | None = None,
        backend: str = "auto",
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        check_threshold(threshold)
        self.is_auto, self.is_off = str(detector or AUTO) == AUTO, str(detector) == NONE
        if self.is_off and threshold is not None:
            raise InputError(
                "the threshold is the least confidence of a detector's box, and there is no detector: "
                "give --detector or --detections, or leave --threshold out"
            )
        self._loaded: Detector | None = None
        if isinstance(detector, Detector):
            self._loaded, self._path = detector, detector.path
        else:
            self._path = model_path(None if self.is_auto or self.is_off else detector, builtin.DETECTOR, "detector")
        self._threshold, self._options, self._threads = threshold, (backend, device), threads
        self._loading = threading.Lock()
        if not (self.is_auto or self.is_off):
            self.detector()  # a file that cannot be used is refused before any work

    def detector(self) -> Detector:
        with self._loading:
            if self._loaded is None:
                backend, device = options_that_suit(self._path, *self._options)
                self._loaded = Detector(self._path, self._threshold, backend, self._threads, device)
            return self._loaded

    def settings(self) -> tuple[object, ...]:
        """All that its boxes depend on."""
        own_file = self._path != builtin.DETECTOR and sha256_of(Path(self._path))
        return self.is_auto, self.is_off, own_file, self._threshold

    def looks_at(self, picture: Picture) -> bool:
        """Whether a photo needs the detector."""
        is_small = max(picture.size) < _LEAST_LONG_SIDE_PX or min(picture.size) < _LEAST_SHORT_SIDE_PX
        return not (self.is_off or (self.is_auto and is_small))

    def in_photo(self, picture: Picture, recogniser: Recogniser | None, scenery: Scenery) -> list[Detection] | None:
        """What is in a photo that may be a frame or a crop, or None if one animal fills it.

        With no recogniser it is a photo to enrol: no gallery has a say, so that it gets the same box every time.
        """
        if not self.looks_at(picture):
            return None
        found, faint = self._detect(picture)
        if not self.is_auto:
            return found
        height, width = picture.size
        may_be_frame = any(low <= width / height <= high for low, high in _CAMERA_SHAPES)
        if is_close_up(picture, found, faint, recogniser, scenery, may_be_frame=may_be_frame):
            return None
        return found + vouched_for(picture, found, faint, recogniser)

    def in_frame(self, picture: Picture, recogniser: Recogniser, scenery: Scenery) -> list[Detection]:
        """What is in a picture that is known to be a camera's. An animal too near to be found gets the whole of it."""
        if self.is_off:
            return [Detection(region=WHOLE)]
        found, faint = self._detect(picture)
        may_be_missed = self.is_auto and not one_fills_it(found)
        if may_be_missed and is_close_up(picture, found, faint, recogniser, scenery, may_be_frame=True):
            return [Detection(region=WHOLE)]
        return found + vouched_for(picture, found, faint, recogniser)

    def _detect(self, picture: Picture) -> tuple[list[Detection], list[Detection]]:
        """The boxes at the threshold or above it, and fainter ones, unless the user chose the detector or threshold."""
        detector = self.detector()
        if not self.is_auto or self._threshold is not None:
            return detector.detect(picture), []
        found = detector.detect(picture, FAINTEST)
        sure = [each for each in found if (each.confidence or 0) >= detector.threshold]
        return sure, found[len(sure) :]
