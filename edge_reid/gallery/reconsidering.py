"""Asking again about sightings that are already in the log."""

from dataclasses import replace

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.result import Candidate, Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings, space
from edge_reid.gallery.recognition import TWO_IN_ONE_FRAME, Query, Recogniser
from edge_reid.matching.matcher import Matcher
from edge_reid.matching.scene import LEAST_FRAME_PIXELS
from edge_reid.media import load_crop
from edge_reid.store import log
from edge_reid.store.records import key_of


class LogReader:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser, self.gallery, self.embedder = recogniser, recogniser.gallery, recogniser.embedder

    def reconsider(self, sighting: Sighting) -> Result:
        """The machine's answer for a logged sighting: the one that it was given, unless the gallery has changed since.

        A sighting with no crop keeps its answer. `sightings.revise` stores a new one.
        """
        self.recogniser.matcher()  # any measuring is done before the gallery is locked
        with self.gallery.reading():
            row = sightings.row_of(self.gallery, sighting.id)
            is_current = row["basis"] == self.recogniser.basis() and row["status"] == row["answer"]
            result = None if is_current else self._recognise_logged(sighting)
            if result is None:
                return _as_logged(sighting)
            if result.identity and self._has_twin(sighting, result.identity):
                return Result("uncertain", result.confidence, result.candidates, TWO_IN_ONE_FRAME)
            if result.identity and sighting.verdict == "undone":
                return Result("uncertain", result.confidence, result.candidates, log.SENT_BACK)
            return result

    def compare(self, sighting: Sighting, name: str) -> Candidate | None:
        """One individual as a candidate, however unlikely. None if either of them has no crop."""
        crop, matcher = self._crop_of(sightings.row_of(self.gallery, sighting.id)["number"]), self.recogniser.matcher()
        if crop is None or matcher is None or name not in matcher.index.names:
            return None
        index = matcher.index
        own = np.flatnonzero(index.labels == index.names.index(name))
        room = {column: values[own] for column, values in index.room.items()} | {"labels": np.zeros_like(own)}
        alone = Matcher(replace(index, room=room, photos=len(own), names=[name]), matcher.photos, matcher.calibration)
        return alone.compare(self.recogniser.describe(crop), bar=np.inf).candidates[0]

    def vector_of(self, sighting: Sighting) -> Floats | None:
        """A logged sighting's vector: the stored one, or else one from its crop."""
        with self.gallery.reading():
            number = sightings.row_of(self.gallery, sighting.id)["number"]
            if (stored := self._stored_vector(number)) is not None:
                return stored
            crop = self._crop_of(number)
        return None if crop is None else self.embedder.embed_crops([crop])[0]

    def _crop_of(self, sighting_number: int) -> Pixels | None:
        try:
            return load_crop(log.crop(self.gallery.db, sighting_number) or b"", self.embedder.info.input_size)
        except ImageError:  # dropped, or damaged
            return None

    def _stored_vector(self, sighting_number: int) -> Floats | None:
        stored = log.vector(self.gallery.db, sighting_number)
        fits = stored is not None and len(stored) == self.embedder.info.embedding_dim
        return stored if fits and space.is_in_space(self.gallery, self.embedder) else None

    def _recognise_logged(self, sighting: Sighting) -> Result | None:
        row = sightings.row_of(self.gallery, sighting.id)
        crop = self._crop_of(row["number"])
        if crop is None:
            return None
        # Format 1 did not note the picture's size, so it may have been a whole frame.
        frame_pixels = row["frame_pixels"] if isinstance(row["frame_pixels"], int) else LEAST_FRAME_PIXELS
        whole_frame_pixels = 0 if sighting.box else frame_pixels
        query = Query(
            [self.recogniser.describe(crop)],
            sighting.species,
            sighting.viewpoint,
            whole_frame_pixels,
            lambda: key_of(row),
        )
        try:
            return self.recogniser.recognise(query)
        except InputError as error:  # the gallery's species have changed, which must not stop a review
            return Result("uncertain", reason=str(error))

    def _has_twin(self, sighting: Sighting, name: str) -> bool:
        """Whether another animal of its frame has this name, or would get it."""
        for other in sightings.of_same_frame(self.gallery, sighting.id or ""):
            if sighting.box and other.box and not sighting.box.overlaps(other.box):
                afresh = self._recognise_logged(other) if other.decided_by == "machine" else None
                if (afresh or other).identity == name:
                    return True
        return False


def _as_logged(sighting: Sighting) -> Result:
    confidence = sighting.confidence or 0.0
    if sighting.status == "new":
        return Result("new", confidence, sighting.candidates)
    if [each.identity for each in sighting.candidates[:1]] == [sighting.identity]:
        return Result("match", confidence, sighting.candidates)
    return Result("uncertain", confidence, sighting.candidates, sighting.reason)
