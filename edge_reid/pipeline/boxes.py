"""Where a command gets its boxes from."""

from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats import PhotoSet
from edge_reid.formats.frame import Frame, to_frames
from edge_reid.formats.megadetector import apply_detections
from edge_reid.inference.detector import Detector


def load_detector(model: PathLike | None, threshold: float | None, threads: int | None) -> Detector | None:
    _check_threshold(threshold)
    if model is None and threshold is not None:
        raise InputError(
            "the threshold is the least confidence of a detector's box, and there is no detector: "
            "give --detector or --detections, or leave --threshold out"
        )
    return None if model is None else Detector(model, threshold, threads=threads)


def frames_and_detector(
    found: PhotoSet,
    detections: PathLike | None,
    detector: PathLike | None,
    threshold: float | None,
    threads: int | None,
) -> tuple[list[Frame], Detector | None]:
    if detections is not None and detector is not None:
        raise InputError("give a detections file or a detector, not both")
    frames = to_frames(found.photos)
    if detections is None:
        return frames, load_detector(detector, threshold, threads)
    _check_threshold(threshold)
    return apply_detections(frames, found.root, Path(detections), threshold), None


def _check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"the detection threshold must be from 0 to 1, not {threshold}")
