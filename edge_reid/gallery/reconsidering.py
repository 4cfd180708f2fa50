"""Asking again about sightings that are already in the log."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.result import Candidate, Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings, space
from edge_reid.gallery.recognition import TWO_IN_ONE_FRAME, Query, Recogniser
from edge_reid.gallery.rulings import was_taken_from
from edge_reid.gallery.sightings import Filter
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.scene import LEAST_FRAME_PIXELS
from edge_reid.matching.suggesting import as_candidate
from edge_reid.media import Picture
from edge_reid.store import log
from edge_reid.store.database import Row
from edge_reid.store.records import key_of

T = TypeVar("T")

FRAMES_ASKED = 4
"""How many crops speak for a visit or a group."""
_APPEARANCES_KEPT = 256  # about 45 MB


def spread(items: Sequence[T], count: int) -> list[T]:
    """Up to `count`, at even steps from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def whole_frame_pixels(row: Row) -> int:
    """The size of a sighting's picture if its crop is all of it, and else 0."""
    if log.box_of(row):
        return 0
    # Format 1 did not note the picture's size, so it may have been a whole frame.
    return row["frame_pixels"] if isinstance(row["frame_pixels"], int) else LEAST_FRAME_PIXELS


class LogReader:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser, self.gallery, self.embedder = recogniser, recogniser.gallery, recogniser.embedder
        self._describe = lru_cache(_APPEARANCES_KEPT)(self._describe_jpeg)

    def reconsider(self, sighting: Sighting) -> Result:
        """The machine's answer for a logged sighting: the one that it was given, unless the gallery has changed since.

        The crops of its visit answer together. With no crop, it keeps its answer. `sightings.revise` stores a new one.
        """
        self.recogniser.matcher()  # any measuring is done before the gallery is locked
        with self.gallery.reading():
            row = sightings.row_of(self.gallery, sighting.id)
            is_current = row["basis"] == self.recogniser.basis() and row["status"] == row["answer"]
            result = None if is_current else self.recognise(self.visit_of(sighting))
            if result is None:
                return _as_logged(sighting)
            if result.identity and self._has_twin(sighting, result.identity):
                return Result("uncertain", result.confidence, result.candidates, TWO_IN_ONE_FRAME)
            if result.identity and sighting.verdict == "undone":
                return Result("uncertain", result.confidence, result.candidates, log.SENT_BACK)
            is_excluded = sighting.verdict == "excluded"
            if result.identity and is_excluded and was_taken_from(self.gallery, row, result.identity):
                return Result("uncertain", result.confidence, result.candidates, log.TAKEN_OUT)
            return result

    def visit_of(self, sighting: Sighting) -> list[Sighting]:
        """Itself, and the sightings of its visit, unless a person has treated it or them apart from the rest."""
        if not sighting.visit or sighting.verdict not in (None, "released", "excluded"):
            return [sighting]
        mates = sightings.find(self.gallery, Filter(visit=sighting.visit))
        return [each for each in mates if each.verdict == sighting.verdict] or [sighting]

    def recognise(self, together: Sequence[Sighting]) -> Result | None:
        """One answer, worked out afresh, for sightings of one animal. None if they have no crop."""
        frames = self.frames(together, FRAMES_ASKED)
        if not frames:
            return None
        row = sightings.row_of(self.gallery, next(iter(frames)))
        # It is never `found`: a study that happens to name one species first must not lose the pixels of its second.
        query = Query(
            list(frames.values()), row["species"], row["viewpoint"], whole_frame_pixels(row), lambda: key_of(row)
        )
        try:
            return self.recogniser.recognise(query)
        except InputError as error:  # the gallery's species have changed, which must not stop a review
            return Result("uncertain", reason=str(error))

    def frames(self, together: Sequence[Sighting], count: int) -> dict[str, Appearance]:
        """The appearances of up to `count` of these sightings, by their ids."""
        found = {}
        for sighting in spread([each for each in together if each.has_crop], count):
            row = sightings.row_of(self.gallery, sighting.id)
            if appearance := self.appearance(row["number"]):
                found[row["id"]] = appearance
        return found

    def appearance(self, sighting_number: int) -> Appearance | None:
        """None if its crop was dropped, or is damaged."""
        jpeg = log.crop(self.gallery.db, sighting_number)
        return self._describe(jpeg) if jpeg else None

    def compare(self, sighting: Sighting, name: str) -> Candidate | None:
        """One individual as a candidate, however unlikely. None if either of them has no crop."""
        frames, matcher = list(self.frames([sighting], 1).values()), self.recogniser.matcher()
        if not frames or matcher is None or name not in matcher.index.names:
            return None
        return as_candidate(matcher, frames[0], name)

    def vector_of(self, sighting: Sighting) -> Floats | None:
        """A logged sighting's vector: the stored one, or else one from its crop."""
        number = sightings.row_of(self.gallery, sighting.id)["number"]
        stored = log.vector(self.gallery.db, number)
        fits = stored is not None and len(stored) == self.embedder.info.embedding_dim
        if fits and space.is_in_space(self.gallery, self.embedder):
            return stored
        appearance = self.appearance(number)
        return appearance.vector if appearance else None

    def _describe_jpeg(self, jpeg: bytes) -> Appearance | None:
        try:
            return self.recogniser.describe(Picture(jpeg).crop())
        except ImageError:
            return None

    def _has_twin(self, sighting: Sighting, name: str) -> bool:
        """Whether another animal of its frame has this name, or would get it."""
        for other in sightings.of_same_frame(self.gallery, sighting.id or ""):
            if sighting.box and other.box and not sighting.box.overlaps(other.box):
                afresh = self.recognise(self.visit_of(other)) if other.decided_by == "machine" else None
                if (afresh or other).identity == name:
                    return True
        return False


def _as_logged(sighting: Sighting) -> Result:
    confidence = sighting.confidence or 0.0
    if sighting.status == "new":
        return Result("new", confidence, sighting.candidates)
    if sighting.status == "other":
        return Result("other", reason=sighting.reason)
    if [each.identity for each in sighting.candidates[:1]] == [sighting.identity]:
        return Result("match", confidence, sighting.candidates)
    return Result("uncertain", confidence, sighting.candidates, sighting.reason)
