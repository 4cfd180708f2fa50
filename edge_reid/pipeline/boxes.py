"""Where a command gets its boxes from."""

from pathlib import Path

from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.formats.frame import Frame
from edge_reid.formats.megadetector import apply_detections
from edge_reid.inference.detector import check_threshold
from edge_reid.media import Picture
from edge_reid.pipeline.finder import AUTO, NONE, Finder


def frames_and_finder(
    frames: list[Frame],
    root: Path,
    detections: PathLike | None,
    detector: PathLike | None,
    threshold: float | None,
    backend: str,
    device: str | None,
    threads: int | None,
) -> tuple[list[Frame], Finder]:
    """The files with the boxes that are known beforehand, and what finds the rest."""
    if detections is None:
        finder = Finder(detector, threshold, backend, device, threads)
        if threshold is not None and finder.is_auto and not any(_needs(finder, frame) for frame in frames):
            raise InputError(
                "the threshold is the least confidence of a detector's box, and no detector runs on crops or on "
                "photos that have boxes: leave --threshold out. How sure a name must be is --false-match-rate"
            )
        if finder.is_auto or finder.is_off:
            return frames, finder
        return [frame if frame.needs_boxes else frame.with_detections([]) for frame in frames], finder
    if str(detector or AUTO) not in (AUTO, NONE):
        raise InputError("give a detections file or a detector, not both")
    check_threshold(threshold)
    return apply_detections(frames, root, Path(detections), threshold), Finder(NONE)


def _needs(finder: Finder, frame: Frame) -> bool:
    try:
        return frame.is_clip or (frame.needs_boxes and finder.looks_at(Picture(frame.path)))
    except ImageError:  # it gets its error row later
        return False
