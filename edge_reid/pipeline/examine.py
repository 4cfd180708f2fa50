"""Frames to embedded animals. A file that fails becomes an error row, and the rest go on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from edge_reid.core.arrays import Floats
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.inference.detector import Detector
from edge_reid.inference.embedder import Embedder
from edge_reid.media import Picture
from edge_reid.pipeline.animal import Animal

_SAME_ASPECT = 0.02
# Decoding pushes the weights out of the processor's cache, so several frames are cut before any is embedded.
_FRAMES_AT_ONCE = 6


@dataclass
class Finding:
    """A row of results, and the animal that it is about if there is one."""

    row: Sighting
    animal: Animal | None = None
    vector: Floats | None = None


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
                finding.vector = self.embedder.backend.run(finding.animal.crop[None])[0]
        return examined

    def _examine(self, frame: Frame) -> Examined:
        row = Sighting(str(frame.path), "empty", camera=frame.camera)
        try:
            picture = Picture(frame.path, quick=self.quick)
            photos = self._animals(frame, picture)
            if not photos:
                picture.check()
        except ImageError as error:
            return Examined(frame, None, [Finding(replace(row, status="error", error=str(error)))])
        time = frame.time or picture.taken_at
        row = replace(row, time=time.isoformat() if time else None)
        if len(photos) > 1:
            picture.prepare((photo.region for photo in photos), self.embedder.info.input_size)
        findings = [self._cut(picture, photo, row) for photo in photos] or [Finding(row)]
        picture.release()
        return Examined(frame, time, findings)

    def _animals(self, frame: Frame, picture: Picture) -> list[Detection]:
        if frame.failure:
            picture.check()  # damage to the file is the more useful cause
            raise ImageError(frame.failure)
        if frame.aspect and abs(frame.aspect * picture.size[0] / picture.size[1] - 1) > _SAME_ASPECT:
            raise ImageError("the detector saw this picture turned or in another shape, so its boxes do not fit")
        return frame.with_regions(self.detector.detect(picture)).animals if self.detector else frame.animals

    def _cut(self, picture: Picture, photo: Detection, row: Sighting) -> Finding:
        try:
            animal = Animal.cut(picture, photo, self.embedder.info.input_size, to_store=self.to_store)
        except ImageError as error:
            return Finding(replace(row, status="error", error=str(error)))
        return Finding(replace(row, box=animal.box if photo.region else None), animal)
