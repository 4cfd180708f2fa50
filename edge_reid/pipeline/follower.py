"""From the frames of a clip or a camera to visits, in constant memory."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import WHOLE, Box
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.recognition import TWO_IN_ONE_FRAME, Recogniser
from edge_reid.gallery.rulings import with_verdict
from edge_reid.matching.tracker import Tracker
from edge_reid.matching.tracks import Glimpse, Track, View
from edge_reid.media import Picture, is_blank
from edge_reid.media.motion import Motion
from edge_reid.pipeline.animal import Animal
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import Finding
from edge_reid.pipeline.scenery import Scenery
from edge_reid.pipeline.visits import BEST_CROPS, answer_together, bystander, visit_id, worth
from edge_reid.store.records import Cutout, picture_key

LOOK_GAP_S = 0.2
"""A walking animal moves less than its own length in this time."""
# Crops closer in time than this show the same pose, so only the better one is kept.
_CROP_GAP_S = 0.3
# Leaves and shadows get a box in a look or two, or only faintly. An animal that is seen so briefly must be a sure one.
_LEAST_LOOKS, _LEAST_CONFIDENCE, _SURE_CONFIDENCE = 3, 0.5, 0.75
# A box that split from another, and never left its side, is a part of that animal unless it lasts this long.
_LOOKS_OF_A_COMPANION = 10
# A thing whose boxes all overlap its first by this much has not moved.
_UNMOVED_IOU = 0.5
_SLIVER_AREA = 0.1


@dataclass
class _Visit:
    """What is kept of an animal while it is in view."""

    start: datetime | None
    end: datetime | None
    first_box: Box
    has_moved: bool = False
    looks: int = 0
    confidence: float = 0.0
    best: list[tuple[float, Finding]] = field(default_factory=list)
    """With their worth, the best first."""
    view: View = View.CROWDED
    """That of all of `best`: the best that there has been."""
    names_beside_it: set[str] = field(default_factory=set)
    """Those of the other animals that were in view with it."""

    def offer(self, finding: Finding, view: View) -> None:
        """A crop that may hold two animals is kept only until there is another, and is never pooled."""
        if view < self.view:
            return
        offered = [(worth(finding), finding), *(self.best if view == self.view else ())]
        kept: list[tuple[float, Finding]] = []
        for value, crop in sorted(offered, key=lambda pair: -pair[0]):
            if all(abs(_position_s(crop) - _position_s(better)) >= _CROP_GAP_S for _, better in kept):
                kept.append((value, crop))
        self.best, self.view = kept[: BEST_CROPS if view > View.CROWDED and finding.animal else 1], view

    def is_convincing(self, track: Track) -> bool:
        is_other, is_brief = track.kind == "other", self.looks < _LEAST_LOOKS
        if track.part_of and (is_other or self.view == View.CROWDED or self.looks < _LOOKS_OF_A_COMPANION):
            return False
        if track.has_met_animal and (is_brief or (is_other and self.looks < _LOOKS_OF_A_COMPANION)):
            return False
        is_sliver = self.view < View.WHOLE and self.first_box.area < _SLIVER_AREA and not track.name
        if is_brief and (is_other or is_sliver):
            return False
        is_scenery = is_other and not self.has_moved
        return self.confidence >= (_SURE_CONFIDENCE if is_scenery or is_brief else _LEAST_CONFIDENCE)


class Follower:
    """Follows the animals of one source. `source` has the path and the camera that its rows get."""

    def __init__(self, recogniser: Recogniser, finder: Finder, source: Sighting, *, to_store: bool) -> None:
        self._recogniser, self._finder, self._source, self._to_store = recogniser, finder, source, to_store
        self._motion, self._tracker, self._scenery = Motion(), Tracker(), Scenery()
        self._visits: dict[Track, _Visit] = {}

    def see(self, pixels: Pixels, position_s: float, time: datetime | None) -> list[Finding]:
        """Take the next frame, which the caller may reuse, and return the visits that have just ended."""
        if self._motion.changed(pixels):
            self._look(Picture(pixels.copy()), position_s, time)
        else:
            self._tracker.stand_still(position_s)
        for track, visit in self._visits.items():
            if track.in_sight:
                visit.end = time
                visit.looks += 1
        return self._conclude(self._tracker.take_ended(position_s))

    def finish(self) -> list[Finding]:
        """End the visits of the animals that are still in view."""
        self._motion = Motion()
        return self._conclude(self._tracker.take_ended())

    def _look(self, picture: Picture, position_s: float, time: datetime | None) -> None:
        row = replace(self._source, time=_written(time), video_position_s=round(position_s, 3))
        seen = []
        for detection in self._finder.in_frame(picture, self._recogniser, self._scenery):
            with suppress(ImageError):  # too small to be cut out, or blank
                seen.append((detection, *self._examine(picture, detection, row)))
        placed = self._tracker.look([glimpse for _, _, glimpse in seen], position_s)
        for track, place, view in placed:
            detection, finding, glimpse = seen[place]
            visit = self._visits.setdefault(track, _Visit(time, time, glimpse.box))
            visit.confidence = max(visit.confidence, self._confidence(detection, glimpse))
            visit.offer(finding, view)
            visit.has_moved |= view > View.CROWDED and glimpse.box.iou(visit.first_box) < _UNMOVED_IOU
            if view > View.CROWDED and track.part_of is None:
                others = [each for each in placed if each.track is not track and each.view > View.CROWDED]
                names = (seen[each.place][2].name for each in others if each.track.part_of is None)
                visit.names_beside_it.update(filter(None, names))

    def _confidence(self, detection: Detection, glimpse: Glimpse) -> float:
        """That an animal is there. The gallery can vouch for a box that the detector is not sure of."""
        if glimpse.name or detection.confidence is None:
            return 1.0
        kind = self._recogniser.kind()
        is_alike = kind and glimpse.appearance and kind.is_alike(glimpse.appearance.vector)
        return max(detection.confidence, _LEAST_CONFIDENCE if is_alike else 0.0)

    def _examine(self, picture: Picture, detection: Detection, row: Sighting) -> tuple[Finding, Glimpse]:
        if not detection.may_be_animal:
            finding = bystander(picture, detection, row, to_store=self._to_store)
            return finding, Glimpse(finding.row.box or WHOLE, str(detection.content))
        animal = Animal.cut(picture, detection, self._recogniser.embedder.info.input_size)
        if is_blank(animal.crop):
            raise ImageError("the picture is blank")
        appearance = animal.appearance(self._recogniser.embedder)
        finding = Finding(replace(row, box=animal.box, content=detection.content), None, animal, appearance)
        alone = answer_together(self._recogniser, [finding])
        return finding, Glimpse(
            animal.box, "other" if alone.status == "other" else "animal", appearance, alone.identity
        )

    def _conclude(self, tracks: list[Track]) -> list[Finding]:
        visits = {track: self._visits.pop(track) for track in tracks}
        return [self._answer(visit) for track, visit in visits.items() if visit.is_convincing(track)]

    def _answer(self, visit: _Visit) -> Finding:
        crops = [crop for _, crop in visit.best]
        best, cutout = crops[0], crops[0].cutout
        finding = Finding(best.row, appearance=best.appearance)
        if animal := best.animal:
            stored = Animal.cut(animal.picture, animal.detection, animal.model_input.shape[:2], to_store=True)
            cutout = stored.cutout
        if cutout:
            cutout = self._with_own_key(cutout, best.row)
            finding.row = replace(finding.row, visit=visit_id(cutout.key))
        if animal and cutout:
            result = answer_together(self._recogniser, crops)
            if result.identity in visit.names_beside_it:
                result = Result("uncertain", result.confidence, result.candidates, TWO_IN_ONE_FRAME)
            key = cutout.key
            finding.answer(with_verdict(self._recogniser.gallery, result, lambda: key, animal.box))
        finding.row = replace(finding.row, start=_written(visit.start), end=_written(visit.end))
        finding.cutout = cutout if self._to_store else None
        return finding

    def _with_own_key(self, cutout: Cutout, row: Sighting) -> Cutout:
        """A frame is known by its pixels and its time, so that it is logged once, and an equal one later is too."""
        pixels_hash = cutout.key.partition(" ")[0]
        frame_hash = hashlib.sha256(f"{pixels_hash} {row.time or row.video_position_s}".encode()).hexdigest()
        return replace(cutout, key=picture_key(frame_hash, row.box or WHOLE))


def _position_s(finding: Finding) -> float:
    return finding.row.video_position_s or 0.0


def _written(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds") if time else None
