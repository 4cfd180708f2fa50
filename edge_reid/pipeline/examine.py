"""Frames to embedded animals. A file that fails becomes an error row, and the rest go on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.formats.manifest import DAY_FIELD
from edge_reid.gallery.describing import describe
from edge_reid.inference.detector import Detector
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Picture
from edge_reid.pipeline.animal import Animal

# Decoding pushes the weights out of the processor's cache, so several frames are cut before any is embedded.
_FRAMES_AT_ONCE = 6


@dataclass
class Finding:
    """A row of results, and the animal that it is about if there is one."""

    row: Sighting
    animal: Animal | None = None
    appearance: Appearance | None = None


@dataclass(frozen=True)
class Examined:
    frame: Frame
    time: datetime | None
    findings: list[Finding]


@dataclass(frozen=True)
class Examiner:
    embedder: Embedder
    detector: Detector | None = None
    to_store: bool = False
    quick: bool = True
    """False decodes every file whole, as photos that join a catalogue deserve."""

    def examine(self, frames: Iterable[Frame]) -> Iterator[Examined]:
        batches = batched(frames, 1 if self.detector else _FRAMES_AT_ONCE)
        return chain.from_iterable(ordered_map(self._examine_batch, batches, self.embedder.threads))

    def _examine_batch(self, frames: list[Frame]) -> list[Examined]:
        examined = [self._examine(frame) for frame in frames]
        for finding in (finding for each in examined for finding in each.findings):
            if finding.animal:
                finding.appearance = describe(self.embedder, finding.animal.crop)
        return examined

    def _examine(self, frame: Frame) -> Examined:
        row = Sighting(str(frame.path), "empty", camera=frame.camera)
        try:
            picture = Picture(frame.path, quick=self.quick)
            _check_frame(frame, picture)
            if self.detector:
                frame = frame.with_detections(self.detector.detect(picture) if frame.needs_boxes else [])
            if not frame.animals:
                picture.check()
        except ImageError as error:
            return Examined(frame, None, [Finding(replace(row, status="error", error=str(error)))])
        time = frame.time or picture.taken_at
        row = replace(row, time=time.isoformat() if time else _stated_day(frame), content=frame.content)
        if len(frame.animals) > 1:
            picture.prepare((animal.region for animal in frame.animals), self.embedder.info.input_size)
        findings = [self._cut(picture, replace(animal, time=time), row) for animal in frame.animals]
        picture.release()
        # Bursts go by the camera's clock, since only some of a camera's frames may have been given a zone.
        return Examined(frame, time and time.replace(tzinfo=None), findings or [Finding(row)])

    def _cut(self, picture: Picture, photo: Detection, row: Sighting) -> Finding:
        try:
            animal = Animal.cut(picture, photo, self.embedder.info.input_size, to_store=self.to_store)
        except ImageError as error:
            return Finding(replace(row, status="error", error=str(error)))
        return Finding(replace(row, box=animal.box if photo.region else None), animal)


def _stated_day(frame: Frame) -> str | None:
    return next((animal.fields[DAY_FIELD] for animal in frame.animals if DAY_FIELD in animal.fields), None)


def _check_frame(frame: Frame, picture: Picture) -> None:
    """Refuse a frame that has already failed, or whose entry in a detections file is about another picture."""
    if frame.failure:
        picture.check()  # damage to the file is the more useful cause
        raise ImageError(frame.failure)
    if frame.detected_size and frame.detected_size != picture.size:
        (height, width), (true_height, true_width) = frame.detected_size, picture.size
        raise ImageError(
            f"the detections file gives this photo {width} x {height} pixels, and it has {true_width} x {true_height}: "
            "the detector saw another photo, or saw this one turned or resized"
        )
    stated, taken = frame.detected_time, picture.taken_at
    if stated and taken and stated.replace(tzinfo=None, microsecond=0) != taken.replace(tzinfo=None, microsecond=0):
        raise ImageError(
            f"the detections file gives this photo the time {stated}, and it was taken at {taken}: "
            "the detector saw another photo"
        )
