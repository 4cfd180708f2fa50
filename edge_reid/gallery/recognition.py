"""The one place that gives an answer: to the API, the commands and the review page alike."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.names import clean_tag
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings, space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.loading import load_index
from edge_reid.inference.embedder import Embedder
from edge_reid.matching import pattern
from edge_reid.matching.decision import Judge
from edge_reid.matching.index import Index
from edge_reid.matching.scene import LEAST_FRAME_PIXELS, share_scenery
from edge_reid.media import Picture, is_blank, load_crop
from edge_reid.store import catalogue, log
from edge_reid.store.records import key_of

TWO_IN_ONE_FRAME = "another animal in this frame matches the same individual"
_SAME_SCENERY = "the frame has the same scenery as an enrolled one, which says nothing of the animal: give boxes"
# Below this similarity a picture cannot be an enrolled one, so it is not worth hashing.
_MAYBE_ENROLLED = 0.9
_PATTERNS_KEPT = 512


@dataclass(frozen=True)
class Query:
    """All that an answer depends on, besides the gallery."""

    crop: Pixels = field(repr=False)
    """At the model's input size."""
    vectors: Floats = field(repr=False)
    """One row for each frame in which the animal was seen."""
    species: str | None = None
    viewpoint: str | None = None
    whole_frame_pixels: int = 0
    """The size of the picture, if the crop is all of it."""
    key: Callable[[], str] | None = None
    """Gives its key in a gallery, which means hashing the file."""


class Recogniser:
    """A gallery's index and decision rule for one model, kept up to date with the file. It only reads the gallery.

    Threads may share one.
    """

    def __init__(self, gallery: Gallery, embedder: Embedder) -> None:
        self.gallery, self.embedder = gallery, embedder
        self._judge: Judge | None = None
        # A photo's number is never used again, and its crop never changes.
        self._patches = lru_cache(_PATTERNS_KEPT)(self._read_patches)

    def judge(self) -> Judge:
        """The decision rule for the gallery as it is now, whoever changed it last."""
        with self.gallery.reading():  # which also keeps other threads out
            if self.gallery.db.open_file:
                raise self.gallery.db.missing()
            space.check(self.gallery, self.embedder)
            earlier = self._judge.index if self._judge else None
            index = load_index(self.gallery, earlier, self.embedder)
            if self._judge is None or index is not earlier:
                self._judge = Judge(index, self.embedder.info.calibration, self._judge)
            return self._judge

    def basis(self) -> str:
        """A text that stays the same for as long as the same query gets the same answer."""
        index, info = self.judge().index, self.embedder.info
        return f"{index.revision} {index.last_number} {info.embedding_space[:8]}"

    def recognise(self, query: Query) -> Result:
        """Match, uncertain or new, and why."""
        judge = self.judge()
        if is_blank(query.crop):
            return Result("uncertain", reason="the picture is blank")
        species, viewpoint = clean_tag(query.species), clean_tag(query.viewpoint)
        result = judge.decide(query.vectors, species, viewpoint, pattern.Query(query.crop, self._patches))
        if species and result.status == "new":
            result = _unless_misspelt(result, species, judge.index)
        if result.identity and self._matched_on_scenery(query, judge.index, result.identity):
            result = Result("uncertain", 0.0, result.candidates, _SAME_SCENERY)
        if result.status != "match" and self._is_photo_of_first_candidate(query, result):
            return Result("match", 1.0, result.candidates)
        return result

    def reconsider(self, sighting: Sighting) -> Result:
        """The machine's answer for a logged sighting: the one that it was given, unless the gallery has changed since.

        A sighting with no crop keeps its answer. `sightings.revise` stores a new one.
        """
        with self.gallery.reading():
            row = sightings.row_of(self.gallery, sighting.id)
            is_current = row["basis"] == self.basis() and row["status"] == row["answer"]
            result = None if is_current else self._recognise_logged(sighting)
            if result is None:
                return _as_logged(sighting)
            if result.identity and self._has_twin(sighting, result.identity):
                return Result("uncertain", result.confidence, result.candidates, TWO_IN_ONE_FRAME)
            if result.identity and sighting.verdict == "undone":
                return Result("uncertain", result.confidence, result.candidates, log.SENT_BACK)
            return result

    def vector_of(self, sighting: Sighting) -> Floats | None:
        """A logged sighting's vector: the stored one, or else one from its crop."""
        with self.gallery.reading():
            number = sightings.row_of(self.gallery, sighting.id)["number"]
            if (stored := self._stored_vector(number)) is not None:
                return stored
            crop = self._crop_of(number)
        return None if crop is None else self._vector_of(number, crop)

    def nearest_photos(self, name: str, vector: Floats, count: int) -> list[str]:
        """The ids of an individual's photos that are most like this vector, the nearest first."""
        with self.gallery.reading():
            index = self.judge().index
            numbers = index.nearest_photos(name, vector)[:count] if name in index.names else []
            return [found for number in numbers if (found := catalogue.photo_id(self.gallery.db, number))]

    def embed_for_storing(self, jpeg: bytes) -> Floats:
        """The vector of a crop that is being enrolled in the caller's transaction, as `verdicts` needs it."""
        space.claim(self.gallery, self.embedder)
        vector: Floats = self.embedder.embed(jpeg)[0]
        return vector

    def _crop_of(self, sighting_number: int) -> Pixels | None:
        try:
            return load_crop(log.crop(self.gallery.db, sighting_number) or b"", self.embedder.info.input_size)
        except ImageError:  # dropped, or damaged
            return None

    def _stored_vector(self, sighting_number: int) -> Floats | None:
        stored = log.vector(self.gallery.db, sighting_number)
        fits = stored is not None and len(stored) == self.embedder.info.embedding_dim
        return stored if fits and space.is_in_space(self.gallery, self.embedder) else None

    def _vector_of(self, sighting_number: int, crop: Pixels) -> Floats:
        stored = self._stored_vector(sighting_number)
        return self.embedder.embed_crops([crop])[0] if stored is None else stored

    def _recognise_logged(self, sighting: Sighting) -> Result | None:
        row = sightings.row_of(self.gallery, sighting.id)
        crop = self._crop_of(row["number"])
        if crop is None:
            return None
        # Format 1 did not note the picture's size, so it may have been a whole frame.
        frame_pixels = row["frame_pixels"] if isinstance(row["frame_pixels"], int) else LEAST_FRAME_PIXELS
        whole_frame_pixels = 0 if sighting.box else frame_pixels
        vectors = self._vector_of(row["number"], crop)[None]
        query = Query(crop, vectors, sighting.species, sighting.viewpoint, whole_frame_pixels, lambda: key_of(row))
        try:
            return self.recognise(query)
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

    def _is_photo_of_first_candidate(self, query: Query, result: Result) -> bool:
        if not (query.key and result.candidates and result.candidates[0].similarity > _MAYBE_ENROLLED):
            return False
        photo = catalogue.photo_with_key(self.gallery.db, query.key())
        return photo is not None and photo["name"] == result.candidates[0].identity

    def _read_patches(self, number: int) -> pattern.Patches:
        size = self.embedder.info.input_size
        try:
            crop = load_crop(catalogue.crop(self.gallery.db, number) or b"", size)
        except ImageError:  # damaged, or just removed by another process
            crop = np.zeros((*size, 3), np.uint8)
        return pattern.enrolled_patches(pattern.thumbnail(crop))

    def _matched_on_scenery(self, query: Query, index: Index, name: str) -> bool:
        if query.whole_frame_pixels < LEAST_FRAME_PIXELS:
            return False
        jpeg = catalogue.crop(self.gallery.db, index.nearest_photos(name, query.vectors[0])[0])
        try:
            return share_scenery(query.crop, Picture(jpeg or b"").crop())
        except ImageError:  # with nothing to compare, the scenery cannot be ruled out
            return True


def _as_logged(sighting: Sighting) -> Result:
    confidence = sighting.confidence or 0.0
    if sighting.status == "new":
        return Result("new", confidence, sighting.candidates)
    if [each.identity for each in sighting.candidates[:1]] == [sighting.identity]:
        return Result("match", confidence, sighting.candidates)
    return Result("uncertain", confidence, sighting.candidates, sighting.reason)


def _unless_misspelt(result: Result, species: str, index: Index) -> Result:
    """An animal is not `new` only because its species is spelled otherwise than in the gallery."""
    known = index.species
    if not known or species in known:
        return result
    problem = f"no individual in the gallery has the species '{species}', only {', '.join(map(repr, known))}"
    if not result.candidates:
        raise InputError(f"{problem}: spell it as the gallery does, or leave it out")
    return Result("uncertain", result.confidence, result.candidates, problem)
