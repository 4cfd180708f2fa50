"""The one place that gives an answer: to the API, the commands and the review page alike."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.names import clean_tag
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, Result, checked_rate
from edge_reid.gallery import calibrating, space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.describing import describe
from edge_reid.gallery.kinds import Kinds
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.stored_photos import StoredPhotos
from edge_reid.inference.embedder import Embedder
from edge_reid.matching import weights
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.decision import decide
from edge_reid.matching.index import Index
from edge_reid.matching.kind import Kind
from edge_reid.matching.matcher import Matcher
from edge_reid.matching.scene import LEAST_FRAME_PIXELS, share_scenery
from edge_reid.media import Picture, is_blank
from edge_reid.store import catalogue

TWO_IN_ONE_FRAME = "another animal in this frame matches the same individual"
_SAME_SCENERY = "the frame has the same scenery as an enrolled one, which says nothing of the animal: give boxes"
UNLIKE_THE_GALLERY = "it does not look like the gallery's kind of animal"
LIKE_A_REJECTED_ONE = "it looks like one that a person rejected as another kind"
# What classifiers say when they are not sure of the species.
_VAGUE_SPECIES = re.compile(r"mammal(ia)?|no cv result|other|unidentif.*|.*(idae|inae| species| family| order| sp\.?)")
# Below this similarity a picture cannot be an enrolled one, so it is not worth hashing.
_MAYBE_ENROLLED = 0.9


@dataclass(frozen=True)
class Query:
    """All that an answer depends on, besides the gallery."""

    frames: Sequence[Appearance]
    """One for each frame in which the animal was seen, the best first."""
    species: str | None = None
    viewpoint: str | None = None
    whole_frame_pixels: int = 0
    """The size of the picture, if the crop is all of it."""
    key: Callable[[], str] | None = None
    """Gives its key in a gallery, which means hashing the file."""
    found: bool = False
    """A detector or a package says that it is an animal, and nobody that it is of the gallery's kind."""
    classified_as: str | None = None
    species_words: Collection[str] = ()
    """All that its source calls species. If the gallery's own is among them, any other word is another species."""


class Recogniser:
    """A gallery's matcher for one model, kept up to date with the file. Threads may share one."""

    def __init__(
        self, gallery: Gallery, embedder: Embedder, false_match_rate: float = DEFAULT_FALSE_MATCH_RATE
    ) -> None:
        self.gallery, self.embedder = gallery, embedder
        self.false_match_rate = checked_rate(false_match_rate)
        self.photos = StoredPhotos(gallery)
        self.kinds = Kinds(gallery, embedder)
        self._index_when_stored: Index | None = None
        self._matcher: Matcher | None = None

    def describe(self, crop: Pixels) -> Appearance:
        """What `Query` needs of a crop."""
        return describe(self.embedder, crop)

    def matcher(self) -> Matcher | None:
        """The gallery as it is now, whoever changed it last. None while it has no photos."""
        with self.gallery.reading():  # which also keeps other threads out
            if self.gallery.db.open_file:
                raise self.gallery.db.missing()
            space.check(self.gallery, self.embedder)
            if found := self._calibrated_matcher():
                self._matcher = found
                return found
            if not catalogue.last_photo_number(self.gallery.db):
                return None
        measured = calibrating.measure(self.gallery, self.embedder, self.photos)
        self._matcher = Matcher(measured[1], self.photos, measured[0]) if measured else None
        return self._matcher

    def _calibrated_matcher(self) -> Matcher | None:
        """None if the gallery must first be measured again."""
        known, db = self._matcher, self.gallery.db
        if known and known.index.revision == db.meta()["revision"]:
            index = load_index(self.gallery, known.index, self.embedder, known.index.metric)
            if index is known.index:
                return known
            if known.calibration.is_current(index.photos, len(index.names)):
                return Matcher(index, self.photos, known.calibration)
        calibration = calibrating.stored_calibration(self.gallery)
        if calibration is None and known and calibrating.is_current(known.calibration, self.gallery):
            calibration = known.calibration
        if calibration is None:
            return None
        return Matcher(load_index(self.gallery, None, self.embedder, calibration.metric), self.photos, calibration)

    def store_calibration(self, *, only_if_measured: bool = False) -> None:
        """For callers that write to the gallery anyway. With `only_if_measured`, it never takes the time to measure."""
        measured = self._matcher.calibration if self._matcher else None
        if not only_if_measured or calibrating.is_current(measured, self.gallery):
            calibrating.store(self.gallery, self.embedder, measured)

    def keep_calibration_stored(self) -> None:
        """For a writer that runs for months. It costs next to nothing while the catalogue stays as it is."""
        matcher = self.matcher()
        if matcher and matcher.index is not self._index_when_stored:
            self.store_calibration()
            self._index_when_stored = matcher.index

    def basis(self) -> str:
        """A text that stays the same for as long as the same query gets the same answer."""
        matcher = self.matcher()
        state = f"{matcher.index.revision} {matcher.index.last_number}" if matcher else "empty"
        if lesson := self.kinds.lesson():
            state += f" {lesson}"
        return f"{state} {self.embedder.info.embedding_space[:8]} {weights.version()} {self.false_match_rate}"

    def kind(self) -> Kind | None:
        """How the gallery's animals look. None while it has no photos."""
        matcher = self.matcher()
        return self.kinds.own(matcher.index) if matcher else None

    def recognise(self, query: Query) -> Result:
        """Match, uncertain, new or other, and why."""
        matcher = self.matcher()
        frames = [frame for frame in query.frames if not is_blank(frame.crop)]
        if not frames:
            return Result("uncertain", reason="the picture is blank")
        if matcher is None:
            is_taught = all(self.kinds.is_taught(frame.vector, None) for frame in frames)
            return Result("other", reason=LIKE_A_REJECTED_ONE) if is_taught else Result("new")
        species, viewpoint = clean_tag(query.species), clean_tag(query.viewpoint)
        result = decide(matcher, frames, self.false_match_rate, species, viewpoint)
        if result.status != "match" and (reason := self._why_other(query, frames, matcher)):
            return Result("other", reason=reason)
        if species and result.status == "new":
            result = _unless_misspelt(result, species, matcher.index)
        if result.identity and self._matched_on_scenery(query, matcher.index, result.identity):
            result = Result("uncertain", 0.0, result.candidates, _SAME_SCENERY)
        if result.status != "match" and self._is_photo_of_first_candidate(query, result):
            return Result("match", 1.0, result.candidates)
        return result

    def embed_for_storing(self, jpeg: bytes) -> Floats:
        """The vector of a crop that is being enrolled in the caller's transaction, as `verdicts` needs it."""
        space.claim(self.gallery, self.embedder)
        vector: Floats = self.embedder.embed(jpeg)[0]
        return vector

    def _why_other(self, query: Query, frames: Sequence[Appearance], matcher: Matcher) -> str | None:
        """None in any doubt, since no pixel of what is `other` is kept. Every frame must agree."""
        species = clean_tag(query.species) or clean_tag(query.classified_as)
        if species in matcher.index.species:
            return None
        if all(self.kinds.is_taught(frame.vector, matcher.index) for frame in frames):
            return LIKE_A_REJECTED_ONE
        kind = self.kinds.own(matcher.index) if query.found else None
        if kind is None:
            return None
        if species and not _VAGUE_SPECIES.fullmatch(species) and not matcher.limited_to(species, None).index.photos:
            # Otherwise it may be the gallery's own species, under another name.
            spells_alike = any(clean_tag(word) in matcher.index.species for word in query.species_words)
            if spells_alike or (kind.can_tell and not any(kind.is_alike(frame.vector) for frame in frames)):
                return f"its species is given as '{species}'"
        return UNLIKE_THE_GALLERY if all(kind.is_unlike(frame.vector) for frame in frames) else None

    def _is_photo_of_first_candidate(self, query: Query, result: Result) -> bool:
        if not (query.key and result.candidates and result.candidates[0].similarity > _MAYBE_ENROLLED):
            return False
        photo = catalogue.photo_with_key(self.gallery.db, query.key())
        return photo is not None and photo["name"] == result.candidates[0].identity

    def _matched_on_scenery(self, query: Query, index: Index, name: str) -> bool:
        if query.whole_frame_pixels < LEAST_FRAME_PIXELS:
            return False
        jpeg = catalogue.crop(self.gallery.db, index.nearest_photos(name, query.frames[0].vector)[0])
        try:
            return share_scenery(query.frames[0].crop, Picture(jpeg or b"").crop())
        except ImageError:  # with nothing to compare, the scenery cannot be ruled out
            return True


def _unless_misspelt(result: Result, species: str, index: Index) -> Result:
    """An animal is not `new` only because its species is spelled otherwise than in the gallery."""
    known = index.species
    if not known or species in known:
        return result
    problem = f"no individual in the gallery has the species '{species}', only {', '.join(map(repr, known))}"
    if not result.candidates:
        raise InputError(f"{problem}: spell it as the gallery does, or leave it out")
    return Result("uncertain", result.confidence, result.candidates, problem)
