"""Where a command gets its boxes from."""

from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats import PhotoSet
from edge_reid.formats.frame import Frame, to_frames
from edge_reid.formats.megadetector import apply_detections
from edge_reid.inference.detector import Detector


def load_detector(model: PathLike | None, threshold: float | None, threads: int | None) -> Detector | None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"the detection threshold must be from 0 to 1, not {threshold}")
    return None if model is None else Detector(model, threshold, threads)


def frames_and_detector(
    found: PhotoSet,
    detections: PathLike | None,
    detector: PathLike | None,
    threshold: float | None,
    threads: int | None,
) -> tuple[list[Frame], Detector | None]:
    if detections is not None and detector is not None:
        raise InputError("give a detections file or a detector, not both")
    finder, frames = load_detector(detector, threshold, threads), to_frames(found.photos)
    return frames if detections is None else apply_detections(frames, found.root, Path(detections), threshold), finder
