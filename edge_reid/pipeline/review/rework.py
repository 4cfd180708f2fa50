"""Working the rest out again after a verdict.

Asking about the whole log would take minutes. So this asks about the sightings that look most like those of the
verdict, for as long as answers keep changing. Any other is asked about when its turn in the queue comes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings
from edge_reid.gallery.nearby import Nearby
from edge_reid.gallery.reconsidering import LogReader, spread
from edge_reid.gallery.sightings import Filter
from edge_reid.pipeline.review import other_kinds
from edge_reid.store import derived, log, set_aside
from edge_reid.store.database import Row

MOST_ASKED = 128
"""About two seconds' worth, which is as long as a person should wait."""
# How many answers in a row must stay as they were before the search ends.
_PATIENCE = 12
_VECTORS_ASKED = 8
_LOST_ITS_GROUNDS = "the verdict that it rested on was taken back"


class Rework:
    def __init__(self, reader: LogReader, nearby: Nearby) -> None:
        self._reader, self._nearby, self._gallery = reader, nearby, reader.gallery

    def _vectors(self, ruled: Sequence[Sighting]) -> Floats:
        """Of some of these sightings, to say where to look."""
        found = map(self._reader.vector_of, spread(ruled, _VECTORS_ASKED))
        return np.array([vector for vector in found if vector is not None])

    def _free_waiting(self, near: Floats) -> None:
        """Waiting sightings that now have an answer leave the queue."""
        self._walk(near, lambda row: row["waiting"] and row["verdict"] != "undone", most=MOST_ASKED)

    def doubt_rivals(self, name: str, ruled: Sequence[Sighting]) -> None:
        """Machine matches that this individual's new photos put in doubt come back, or become its own."""

        def is_about_it(result: Result) -> bool:
            return name in [each.identity for each in result.candidates[:2]]

        individual, near = self._gallery.individual_id(name), self._vectors(ruled)
        self._walk(near, lambda row: _is_machine_match(row) and row["individual"] != individual, is_about_it)
        with_boxes = (each.id for each in ruled if each.box and each.id)
        mates = [mate for each in with_boxes for mate in sightings.of_same_frame(self._gallery, each)]
        self.ask_again(mate for mate in mates if mate.identity == name and mate.decided_by == "machine")

    def _doubt_matches(self, individuals: set[str], near: Floats) -> None:
        """These individuals, given by their ids, have lost photos that the machine's matches may have rested on."""
        if individuals:
            self._walk(near, lambda row: _is_machine_match(row) and row["individual"] in individuals)

    @contextmanager
    def ruling_on(self, ruled: Sequence[Sighting]) -> Iterator[None]:
        """A transaction for a verdict. The machine drops what it concluded from earlier ones, and tries the rest."""
        gallery, near = self._gallery, self._vectors(ruled)
        with gallery.writing():
            before = [sightings.row_of(gallery, each.id) for each in ruled]
            yield
            owners = {row["individual"] for row in before if row["verdict"] == "named"}
            self._drop_groundless(owners)
            for row in before:
                if row["status"] == "other":
                    other_kinds.restore_crop(self._reader, row["id"])
        if any(row["verdict"] == "other" for row in before):
            other_kinds.unteach(self._reader)
        self._doubt_matches(owners, near)
        self._free_waiting(near)

    @contextmanager
    def losing_photo(self, photo_id: str) -> Iterator[None]:
        """A block that takes a photo from its individual. The matches that rested on it are asked about again."""
        with self._gallery.writing():
            photo = self._gallery.photo_row(photo_id)
            vector = derived.vector(self._gallery.db, photo["number"])
            yield
            self._drop_groundless([photo["individual"]])
        if vector is not None:
            self._doubt_matches({photo["individual"]}, vector[None])

    def _drop_groundless(self, individuals: Iterable[str]) -> None:
        """An individual that has neither a photo nor a person's word left loses the machine's matches too."""
        for individual in individuals:
            matched = sightings.find(self._gallery, Filter(individual=individual))
            is_confirmed = any(each.decided_by == "human" for each in matched)
            if matched and not is_confirmed and not self._gallery.photos(matched[0].identity or ""):
                for each in matched:
                    sightings.revise(self._gallery, each.id or "", Result("uncertain", reason=_LOST_ITS_GROUNDS))

    def ask_again(self, some: Iterable[Sighting]) -> int:
        """Store today's answers for them and their visits, and return how many now have another status or name."""
        basis = self._reader.recogniser.basis()
        answers = list(self._answers(some))
        self._store(answers, basis)
        return sum(_differs(*answer) for answer in answers)

    def _walk(
        self,
        near: Floats,
        is_wanted: Callable[[Row], object],
        is_relevant: Callable[[Result], bool] = lambda result: True,
        most: int | None = None,
    ) -> None:
        wanted = (log.as_sightings(self._gallery.db, [row])[0] for row in self._nearby.rows(near) if is_wanted(row))
        basis, answers, unchanged = self._reader.recogniser.basis(), [], 0
        for asked, (sighting, result) in enumerate(self._answers(wanted), 1):
            if is_relevant(result):
                answers.append((sighting, result))
            unchanged = 0 if is_relevant(result) and _differs(sighting, result) else unchanged + 1
            if unchanged == _PATIENCE or asked == most:
                break
        self._store(answers, basis)

    def _answers(self, some: Iterable[Sighting]) -> Iterator[tuple[Sighting, Result]]:
        """One for each visit."""
        seen: set[str | None] = set()
        for sighting in some:
            if sighting.id not in seen and sighting.verdict != "undone":
                visit = self._reader.visit_of(sighting)
                seen.update(each.id for each in visit)
                if any(each.has_crop for each in visit):
                    yield sighting, self._reader.reconsider(sighting)

    def _store(self, answers: list[tuple[Sighting, Result]], basis: str) -> None:
        if not answers or self._gallery.db.read_only:
            return
        with self._gallery.writing():
            for sighting, result in answers:
                for each in self._reader.visit_of(sighting):
                    if result.status == "other":
                        set_aside.keep_crop(self._gallery.db, each.id)
                    sightings.revise(self._gallery, each.id or "", result, basis)


def _is_machine_match(row: Row) -> bool:
    return bool(row["status"] == "match" and row["verdict"] != "named")


def _differs(sighting: Sighting, result: Result) -> bool:
    """Between `new` and `uncertain` it still waits, which is no change."""
    is_other = result.status == "other"
    return result.identity != sighting.identity or is_other != (sighting.status == "other")
