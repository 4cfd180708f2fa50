"""Files to embedded animals. A file that fails becomes an error row, and the rest go on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.parallel import ordered_map
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import DAY_FIELD, Frame
from edge_reid.gallery.describing import needed_size
from edge_reid.gallery.recognition import Recogniser
from edge_reid.media import Picture, is_blank
from edge_reid.pipeline.animal import LEAST_STORED_SIZE, Animal
from edge_reid.pipeline.clips import examine_clip
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import Finding
from edge_reid.pipeline.stillness import Stillness
from edge_reid.pipeline.visits import bystander

# Decoding pushes the weights out of the processor's cache, so several frames are cut before any is embedded.
_FRAMES_AT_ONCE = 6


@dataclass(frozen=True)
class Examiner:
    recogniser: Recogniser
    finder: Finder
    to_store: bool = False
    to_enrol: bool = False
    """Every file is decoded whole, as photos that join a catalogue deserve, and the gallery has no say in its box."""
    burst_gap_s: float = 0.0

    def examine(self, frames: Iterable[Frame]) -> Iterator[list[Finding]]:
        """For each file in turn, its findings: at least one."""
        threads = self.recogniser.embedder.threads
        return chain.from_iterable(ordered_map(self._examine_batch, _by_camera(frames), threads))

    def examine_here(self, frames: Iterable[Frame]) -> Iterator[list[Finding]]:
        """The same, on this thread alone."""
        stillness = Stillness(self.burst_gap_s)
        return chain.from_iterable(self._examine_batch(batch, stillness) for batch in _by_camera(frames))

    def examine_picture(self, frame: Frame, picture: Picture) -> list[Finding]:
        """The findings of a picture that is open, and whose frame has its boxes."""
        findings = self._cut_out(frame, picture)
        self._embed(findings)
        return findings

    def _examine_batch(self, frames: list[Frame], stillness: Stillness | None = None) -> list[list[Finding]]:
        stillness = stillness or Stillness(self.burst_gap_s)
        examined = [self._examine(frame, stillness) for frame in frames]
        self._embed(chain.from_iterable(examined))
        return examined

    def _embed(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.animal and finding.appearance is None:
                finding.appearance = finding.animal.appearance(self.recogniser.embedder)

    def _examine(self, frame: Frame, stillness: Stillness) -> list[Finding]:
        if frame.is_clip:
            return examine_clip(frame, self.recogniser, self.finder, to_store=self.to_store)
        try:
            picture = Picture(frame.path, quick=not self.to_enrol)
            _check_frame(frame, picture)
            if frame.needs_boxes and self.finder.looks_at(picture):
                return self._detect_and_cut(frame, picture, stillness)
            return self._cut_out(frame, picture)
        except ImageError as error:
            return [Finding(Sighting(str(frame.path), "error", camera=frame.camera, error=str(error)))]

    def _detect_and_cut(self, frame: Frame, picture: Picture, stillness: Stillness) -> list[Finding]:
        is_unchanged = stillness.is_unchanged(frame, picture)
        if not is_unchanged:
            stillness.found = self.finder.in_photo(
                picture, None if self.to_enrol else self.recogniser, stillness.scenery
            )
            stillness.appearances = {}
        is_missed = self.to_enrol and self.finder.is_auto and stillness.found == []
        if stillness.found is None or is_missed:
            # Someone has said that a photo to enrol shows an animal, so `enroll` decides what a miss means.
            frame = replace(frame, content="blank") if is_missed else frame
            # Opened again, since a crop must get the very pixels that it gets with no detector.
            findings = self._cut_out(frame, Picture(frame.path, quick=not self.to_enrol))
        else:
            findings = self._cut_out(frame.with_detections(stillness.found), picture)
        for finding in findings:
            if finding.animal:
                if finding.row.box not in stillness.appearances:
                    stillness.appearances[finding.row.box] = finding.animal.appearance(self.recogniser.embedder)
                finding.appearance = stillness.appearances[finding.row.box]
        return findings

    def _cut_out(self, frame: Frame, picture: Picture) -> list[Finding]:
        """A finding for each box of a frame, or the one that says that it is empty. None is embedded yet."""
        if not frame.animals:
            picture.check()
        time = frame.time or picture.taken_at
        row = Sighting(
            str(frame.path),
            "empty",
            time=time.isoformat() if time else _stated_day(frame),
            camera=frame.camera,
            content=frame.content,
        )
        if len(frame.animals) > 1:
            needed = needed_size(self.recogniser.embedder.info.input_size)
            for size in (LEAST_STORED_SIZE, needed) if self.to_store else (needed,):
                picture.prepare((animal.region for animal in frame.animals), size)
        findings = [self._cut(picture, replace(animal, time=time), row) for animal in frame.animals]
        findings += [bystander(picture, each, row, to_store=self.to_store) for each in frame.bystanders]
        picture.release()
        return [replace(each, taken_at=_on_camera_clock(time)) for each in findings or [Finding(row)]]

    def _cut(self, picture: Picture, detection: Detection, row: Sighting) -> Finding:
        try:
            animal = Animal.cut(picture, detection, self.recogniser.embedder.info.input_size, to_store=self.to_store)
        except ImageError as error:
            return Finding(replace(row, status="error", error=str(error)))
        cutout = None if animal.cutout is None or is_blank(animal.crop) else animal.cutout
        return Finding(replace(row, box=animal.box if detection.region else None), animal=animal, cutout=cutout)


def _by_camera(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Batches of one camera's photos, with each clip by itself."""
    batch: list[Frame] = []
    for frame in frames:
        if batch and (frame.is_clip or batch[-1].is_clip or frame.camera != batch[-1].camera):
            yield batch
            batch = []
        batch.append(frame)
        if len(batch) == _FRAMES_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _on_camera_clock(time: datetime | None) -> datetime | None:
    return time and time.replace(tzinfo=None)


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
