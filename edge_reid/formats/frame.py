"""One file to identify, with all that is known of it beforehand."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from edge_reid.core.box import BadBox
from edge_reid.core.detection import Content, Detection
from edge_reid.media.video import VIDEO_SUFFIXES

DAY_FIELD = "date"
"""The field that keeps a date with no time of day. As a time, it would put all of that day's photos in one burst."""

_MOST_TELLING_FIRST: tuple[Content, ...] = ("animal", "human", "vehicle", "blank")
_BYSTANDERS = ("human", "vehicle")


@dataclass(slots=True)
class Frame:
    """A photo, or a clip."""

    path: Path
    camera: str | None
    animals: list[Detection] = field(default_factory=list)
    """One for each box. None at all means that the frame has no animal."""
    bystanders: list[Detection] = field(default_factory=list)
    """People and vehicles."""
    time: datetime | None = None
    failure: str | None = None
    content: Content | None = None
    """What a detector or a package said is there."""
    detected_size: tuple[int, int] | None = None
    """The picture's height and width, where a detections file states them."""
    detected_time: datetime | None = None
    """The picture's EXIF time, where a detections file states it."""

    @property
    def is_clip(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def needs_boxes(self) -> bool:
        """False where the user has given a box, or has said that no animal is there. That holds over any detector."""
        return bool(self.animals) and all(animal.region is None for animal in self.animals)

    def with_detections(self, found: Iterable[Detection]) -> "Frame":
        """The frame with what a detector found, if it needs boxes. What was said of one of several animals is lost."""
        if not self.needs_boxes:
            unplaced = BadBox("the row has no box, while another row of this photo has one: give each animal its box")
            return replace(self, animals=[replace(each, region=each.region or unplaced) for each in self.animals])
        found = list(found)
        known = self.animals[0] if len(self.animals) == 1 else Detection(self.path, camera=self.camera, time=self.time)
        animals = [
            replace(
                known,
                region=each.region,
                content="animal",
                confidence=each.confidence,
                classified_as=each.classified_as or known.classified_as,
            )
            for each in found
            if each.may_be_animal
        ]
        content = "animal" if animals else main_content(each.content for each in found) or "blank"
        bystanders = [each for each in found if each.content in _BYSTANDERS]
        return replace(self, animals=animals, bystanders=bystanders, content=content)


def main_content(contents: Iterable[Content | None]) -> Content | None:
    """One word for a frame that holds several things."""
    present = set(contents)
    return next((content for content in _MOST_TELLING_FIRST if content in present), None)


def to_frames(photos: Iterable[Detection]) -> list[Frame]:
    """Rows of a manifest that share a file become one frame, so that it is decoded once."""
    frames: dict[Path, Frame] = {}
    for photo in photos:
        frame = frames.setdefault(photo.path, Frame(photo.path, photo.camera))
        frame.time = frame.time or photo.time
        frame.content = main_content([frame.content, photo.content])
        repeated = any((photo.identity, photo.region) == (other.identity, other.region) for other in frame.animals)
        if photo.may_be_animal and not repeated:
            frame.animals.append(photo)
        elif photo.content in _BYSTANDERS:
            frame.bystanders.append(photo)
    return list(frames.values())
