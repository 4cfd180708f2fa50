"""One file to identify, with all that is known of it beforehand."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.media import Region


@dataclass
class Frame:
    path: Path
    camera: str | None
    animals: list[Detection] = field(default_factory=list)
    """One for each box. None at all means that the frame is empty."""
    time: datetime | None = None
    failure: str | None = None
    aspect: float | None = None
    """Width over height as the detector saw the picture, where it says."""

    def with_regions(self, regions: Iterable[Region]) -> "Frame":
        """A detector's boxes in place of the frame's own. What was stated of one of several animals is lost."""
        known = self.animals[0] if len(self.animals) == 1 else Detection(self.path, camera=self.camera)
        return replace(self, animals=[replace(known, region=region) for region in regions])


def to_frames(photos: Iterable[Detection]) -> list[Frame]:
    """Rows of a manifest that share a file become one frame, so that it is decoded once."""
    frames: dict[Path, Frame] = {}
    for photo in photos:
        frame = frames.setdefault(photo.path, Frame(photo.path, photo.camera, time=photo.time))
        if photo.may_be_animal and photo not in frame.animals:
            frame.animals.append(photo)
    return list(frames.values())
