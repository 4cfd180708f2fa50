"""Ruling on sightings."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.names import individual_name
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, Candidate
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import flanks, naming, verdicts
from edge_reid.gallery.nearby import Nearby
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.inference.embedder import Embedder
from edge_reid.pipeline.identifier import Identifier
from edge_reid.pipeline.review import enrolling
from edge_reid.pipeline.review.browsing import Browsing, Day, as_filter
from edge_reid.pipeline.review.correcting import Correcting
from edge_reid.pipeline.review.grouper import Grouper
from edge_reid.pipeline.review.question import Progress, Question
from edge_reid.pipeline.review.queue import Queue
from edge_reid.pipeline.review.rework import Rework
from edge_reid.store import exchange, groups, set_aside

Shown = Question | Sighting | Sequence[Sighting]
"""What a person was looking at."""
Without = Iterable[Sighting | str]


class Reviewer(Browsing, Correcting):
    """All that the review page can do. Threads may share one, and it sees other processes' changes.

    A verdict on a sighting that anyone has ruled on since it was shown raises `RefusedError`, and changes nothing.
    Each verdict returns an id, which `undo` takes.

    Args:
        gallery: The gallery file.
        model: A model file, a training run's folder, or an `Embedder` that exists. None is the built-in model.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        threads: CPU threads. None is every core.
        device: cpu, cuda, gpu or npu. None lets the back end choose.
        false_match_rate: The share of strangers that the machine may name while it works the rest out again.

    Example:
        with Reviewer("reserve.db") as reviewer:
            while question := reviewer.next():
                print([each.path for each in question.sightings], question.candidates)
                reviewer.name(question, input("Who is this? "))
    """

    def __init__(
        self,
        gallery: PathLike,
        model: PathLike | Embedder | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: str | None = None,
        *,
        false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    ) -> None:
        reid = Identifier(gallery, model, backend, threads, device, create=False, false_match_rate=false_match_rate)
        self.gallery, self._recogniser = reid.gallery, reid.recogniser
        self._reader = LogReader(self._recogniser)
        nearby = Nearby(self.gallery, reid.embedder.info.embedding_dim)
        self._grouper, self._rework = Grouper(self._reader, nearby), Rework(self._reader, nearby)
        self._queue = Queue(self._reader, self._rework)
        self._skipped: list[set[str | None]] = []
        self._mark_at_opening: str | None = exchange.latest_mark(self.gallery.db)
        self._lock = threading.RLock()

    def __enter__(self) -> "Reviewer":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *error: object) -> None:
        if error_type:  # Ctrl+C must not wait for a calibration
            self._mark_at_opening = None
        self.close()

    def close(self) -> None:
        """After changes, this first stores the gallery's calibration, so that the next program need not measure it."""
        with self._lock:
            mark, self._mark_at_opening = self._mark_at_opening, None
            try:
                if mark and mark != exchange.latest_mark(self.gallery.db):
                    self._recogniser.store_calibration()
            finally:
                self.gallery.close()

    def group(self, seconds: float | None = None) -> Progress:
        """Group the waiting sightings that are not grouped yet. What is done is stored, so it can stop at any time.

        Args:
            seconds: Return after about this long, to show progress. None goes on to the end.
        """
        with self._lock:
            return self._grouper.group(seconds)

    def next(
        self,
        *,
        status: str | None = None,
        camera: str | None = None,
        first_day: Day = None,
        last_day: Day = None,
        group_first: bool = True,
    ) -> Question | None:
        """The question that settles most, or None if all that still waits has been skipped.

        Args:
            status: uncertain or new, to be asked only about those.
            camera: Ask only about this camera's sightings.
            first_day: Ask only about those from this day on: a date, or one written as 2026-03-14.
            last_day: Ask only about those up to this day.
            group_first: False asks at once, though some sightings may not be grouped yet.
        """
        only = replace(as_filter(status, camera, first_day, last_day), waiting=True)
        with self._lock:
            if group_first:
                self.group()
            return self._queue.next(only, set().union(*self._skipped))

    def question_about(self, sighting_id: str) -> Question:
        """A question about this one sighting, whether or not it waits."""
        with self._lock:
            return self._queue.ask([self.sighting(sighting_id)])

    def compare(self, sighting_id: str, name: str) -> Candidate | None:
        """Any individual as a candidate for this sighting. None if either of them has no crop."""
        return self._reader.compare(self.sighting(sighting_id), self.individual(name).name)

    def as_shown(self, versions: Mapping[str, int]) -> list[Sighting]:
        """For a program that keeps only each sighting's `id` and `version`: the sightings, to give a verdict on."""
        with self.gallery.reading():
            return [replace(self.sighting(each), version=version) for each, version in versions.items()]

    def name(
        self,
        shown: Shown,
        name: str,
        without: Without = (),
        *,
        known: bool | None = None,
        species: str | None = None,
        flank: str | None = None,
    ) -> str:
        """Say who it is. A few good, different crops become photos of that individual.

        Args:
            shown: A question, or some sightings.
            name: The individual, known or new. A new name that differs from a known one only by case, accents,
                spaces or hyphens raises `SimilarNameError`, whose `known` lists those names.
            without: Sightings, or their ids, that are another animal. They go on waiting.
            known: True refuses a name that the gallery no longer has, as is done anyway for a question's candidates.
                False insists on a name that is like a known one.
            species: States the individual's species.
            flank: States the side that these sightings show, such as "left".
        """
        if known is None and isinstance(shown, Question) and any(name == each.identity for each in shown.candidates):
            known = True
        chosen, taken_out = _split(shown, without)
        with self._lock:
            best = enrolling.choose(self._reader, chosen, individual_name(name))
            with self._rework.ruling_on(chosen):
                verdicts.unchanged(self.gallery, chosen)
                name = naming.checked(self.gallery, name, known)
                if flank:
                    flanks.state_for_sightings(self.gallery, chosen, flank)
                embed = self._recogniser.embed_for_storing
                action = verdicts.give_name(self.gallery, chosen, name, embed, enrol=best, taken_out=taken_out)
                enrolling.store_markings(self._reader, best)
                groups.take_out(self.gallery.db, [each.id for each in taken_out])
                if species:
                    self.gallery.set_species(name, species)
            self._rework.doubt_rivals(name, chosen)
        return action

    def reject(self, shown: Shown, without: Without = (), *, other: bool = False) -> str:
        """Say that it cannot be named. It stays in the log, and leaves the queue.

        Args:
            shown: A question, or some sightings.
            without: Sightings, or their ids, that go on waiting.
            other: It is another species, or a person. The gallery learns that, and drops the pixels.
        """
        chosen, taken_out = _split(shown, without)
        with self._lock, self._rework.ruling_on(chosen):
            for each in chosen if other else ():
                set_aside.keep_crop(self.gallery.db, each.id)
            groups.take_out(self.gallery.db, [each.id for each in taken_out])
            return verdicts.reject(self.gallery, chosen, other=other, taken_out=taken_out)

    def skip(self, shown: Shown) -> None:
        """Leave it waiting, and do not ask about it again until `unskip`, or until the gallery is next opened."""
        with self._lock:
            if (ids := {each.id for each in _split(shown, ())[0]}) not in self._skipped:
                self._skipped.append(ids)

    def unskip(self, *, last_only: bool = False) -> None:
        """Ask again about all that was skipped or, with `last_only`, go back over one skip."""
        with self._lock:
            self._skipped = self._skipped[:-1] if last_only else []

    def review_again(self, shown: Shown) -> str:
        """Send sightings back to the queue, whoever decided them. They wait there until a person rules."""
        chosen, _ = _split(shown, ())
        with self._lock, self._rework.ruling_on(chosen):
            self._skipped = [ids - {each.id for each in chosen} for ids in self._skipped]
            return verdicts.reopen(self.gallery, chosen)

    def undo(self, action: str | None = None) -> str:
        """Take back a verdict, with the photos that it enrolled and what the machine concluded from them.

        Args:
            action: What a verdict returned, or an id from `history`. None is the last one that still stands.
        """
        with self._lock:
            action = action or verdicts.last_standing(self.gallery)
            if action is None:
                raise RefusedError("there is no verdict to undo")
            ruled = verdicts.sightings_of(self.gallery, action)
            with self._rework.ruling_on(ruled):
                for each in ruled:
                    set_aside.keep_crop(self.gallery.db, each.id)  # in case this brings back the verdict `other`
                return verdicts.undo(self.gallery, action, self._recogniser.embed_for_storing)


def _split(shown: Shown, without: Without) -> tuple[list[Sighting], list[Sighting]]:
    """The sightings that a verdict is about, and those that were taken out."""
    every = shown.sightings if isinstance(shown, Question) else [shown] if isinstance(shown, Sighting) else shown
    if not isinstance(every, Sequence) or not all(isinstance(each, Sighting) for each in every):
        raise InputError("a verdict is given on a question, or on sightings from the log")
    taken_out = [without] if isinstance(without, str | Sighting) else without
    ids = {each.id if isinstance(each, Sighting) else each for each in taken_out}
    if strays := ids - {each.id for each in every}:
        raise InputError(f"{strays.pop()} cannot be taken out, because it is not among these sightings")
    return [each for each in every if each.id not in ids], [each for each in every if each.id in ids]
