"""Which sightings to ask about next, and who they may be."""

from collections.abc import Collection

from edge_reid.core.result import Candidate, Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.reconsidering import FRAMES_ASKED, LogReader, spread
from edge_reid.gallery.sightings import Filter
from edge_reid.matching.suggesting import as_candidate, suggest
from edge_reid.pipeline.review.question import Question
from edge_reid.pipeline.review.rework import MOST_ASKED, Rework
from edge_reid.store import groups, log

MOST_CANDIDATES = 9
"""One for each number key."""


class Queue:
    def __init__(self, reader: LogReader, rework: Rework) -> None:
        self._reader, self._rework, self._db = reader, rework, reader.gallery.db

    def next(self, only: Filter, skipped: Collection[str | None]) -> Question | None:
        """The largest group, less what the machine can name by now."""
        allowance = MOST_ASKED
        settled: set[str | None] = set()
        while group := log.as_sightings(self._db, groups.largest(self._db, only, skipped)):
            if allowance <= 0 or settled.issuperset(each.id for each in group):
                return self.ask(group)
            # A few speak for the group. One that is too large to ask about in time is quicker for a person to confirm.
            probes = spread(group, FRAMES_ASKED)
            allowance -= len(probes)
            if self._rework.ask_again(probes) and len(probes) < len(group) <= allowance:
                allowance -= len(group)
                self._rework.ask_again(each for each in group if each not in probes)
            settled.update(each.id for each in group)
        return None

    def ask(self, group: list[Sighting]) -> Question:
        pooled = self._reader.recognise(group) if len(group) > 1 else None
        answer = pooled or self._reader.reconsider(group[0])
        found = self._suggest(group, answer) or [(each, group[0].id or "") for each in answer.candidates]
        candidates = [candidate for candidate, _ in found]
        compared = {candidate.identity: sighting_id for candidate, sighting_id in found}
        return Question(group, candidates, compared, answer.status, answer.confidence, answer.reason)

    def _suggest(self, group: list[Sighting], answer: Result) -> list[tuple[Candidate, str]]:
        """The answer's first candidate, and then the likeliest others, each with the sighting that it fits best."""
        frames, matcher = self._reader.frames(group, FRAMES_ASKED), self._reader.recogniser.matcher()
        # A stated flank is not held against a candidate, since a person may know an animal from its other side.
        matcher = matcher and matcher.limited_to(next((each.species for each in group if each.species), None), None)
        if not frames or matcher is None or not matcher.index.photos:
            return []
        ids = list(frames)
        best_frame = {name: ids[place] for name, place in suggest(matcher, list(frames.values())).items()}
        first = [each.identity for each in answer.candidates[:1]]
        names = sorted(best_frame, key=lambda name: name not in first)[:MOST_CANDIDATES]
        return [(as_candidate(matcher, frames[best_frame[name]], name), best_frame[name]) for name in names]
