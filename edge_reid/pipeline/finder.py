"""Finding the animals in a picture, and telling a frame from a close-up that needs no box."""

import threading
from pathlib import Path

from edge_reid import builtin
from edge_reid.core.box import WHOLE, Box
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike, sha256_of
from edge_reid.gallery.recognition import Recogniser
from edge_reid.inference.backends import model_path, options_that_suit
from edge_reid.inference.detector import Detector, check_threshold
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Picture, resize
from edge_reid.pipeline.animal import Animal

AUTO = "auto"
NONE = "none"

# No camera trap saves a photo smaller than this.
_LEAST_LONG_SIDE_PX, _LEAST_SHORT_SIDE_PX = 640, 360
# Width over height: from 5:4 to 3:2, and 16:9, each with or without a banner; and a camera on its side.
_CAMERA_SHAPES = ((1.22, 1.52), (1.59, 1.61), (1.68, 1.8), (0.745, 0.755), (0.66, 0.67), (0.56, 0.565))
# Of the boxes on tight crops of the training splits, nine in ten cover more of the picture than this.
_FILLS_THE_PICTURE = 0.5
# The others lie on a part of the animal. None was surer than this, and the whole was more like the gallery by this.
_SUREST_PART, _LEAD_OF_THE_WHOLE = 0.8, 0.06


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

    def in_photo(self, picture: Picture, recogniser: Recogniser | None) -> list[Detection] | None:
        """What is in a photo that may be a frame or a crop, or None if one animal fills it.

        With no recogniser it is a photo to enrol: no gallery has a say, so that it gets the same box every time.
        """
        if not self.looks_at(picture):
            return None
        found = self.detector().detect(picture)
        if not self.is_auto:
            return found
        height, width = picture.size
        may_be_frame = any(low <= width / height <= high for low, high in _CAMERA_SHAPES)
        return None if _is_close_up(picture, found, recogniser, may_be_frame=may_be_frame) else found

    def in_frame(self, picture: Picture, recogniser: Recogniser) -> list[Detection]:
        """What is in a picture that is known to be a camera's. An animal too near to be found gets the whole of it."""
        if self.is_off:
            return [Detection(region=WHOLE)]
        found = self.detector().detect(picture)
        if self.is_auto and not _one_fills_it(found) and _is_close_up(picture, found, recogniser, may_be_frame=True):
            return [Detection(region=WHOLE)]
        return found


def _one_fills_it(found: list[Detection]) -> bool:
    boxes = sorted((each.region for each in found if isinstance(each.region, Box)), key=lambda box: -box.area)
    return bool(boxes) and boxes[0].area >= _FILLS_THE_PICTURE and all(map(boxes[0].overlaps, boxes))


def _is_close_up(
    picture: Picture, found: list[Detection], recogniser: Recogniser | None, *, may_be_frame: bool
) -> bool:
    """The built-in detector misses many close-ups, or boxes a part of the animal, so the gallery is asked too."""
    is_filled = _one_fills_it(found)
    has_small_boxes = bool(found) and not is_filled
    if not may_be_frame and not has_small_boxes:
        return True
    kind = recogniser.kind() if recogniser else None
    if not (kind and kind.can_tell):
        may_be_parts = not may_be_frame and all((each.confidence or 0) < _SUREST_PART for each in found)
        if is_filled or may_be_parts:
            return True
    if recogniser is None or kind is None:
        return False
    animal = Animal.cut(picture, Detection(), recogniser.embedder.info.input_size)
    whole = recogniser.describe(animal.crop)
    if has_small_boxes:
        if not kind.is_alike(whole.vector):
            return False
        parts = [kind.likeness(part.vector) for part in _described(picture, found, recogniser)]
        return kind.likeness(whole.vector) > max(parts, default=0) + _LEAD_OF_THE_WHOLE
    if kind.is_alike(whole.vector):
        return True
    if is_filled:
        return not all(kind.is_unlike(part.vector) for part in _described(picture, found, recogniser))
    return not kind.is_unlike(whole.vector) and recogniser.recognise(animal.query([whole])).status == "match"


def _described(picture: Picture, found: list[Detection], recogniser: Recogniser) -> list[Appearance]:
    size, described = recogniser.embedder.info.input_size, []
    for each in found:
        try:
            described.append(recogniser.describe(resize(picture.crop(each.region, size), size)))
        except ImageError:  # too small to be cut out
            continue
    return described
