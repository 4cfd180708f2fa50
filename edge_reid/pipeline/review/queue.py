"""Which sightings to ask about next, and who they may be."""

from collections.abc import Collection

import numpy as np

from edge_reid.core.result import Candidate
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.reconsidering import FRAMES_ASKED, LogReader, spread
from edge_reid.gallery.sightings import Filter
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
        found = self._compare(group)
        names = list(dict.fromkeys([*(each.identity for each in answer.candidates), *found]))[:MOST_CANDIDATES]
        without_points = {each.identity: each for each in answer.candidates}
        candidates = [found[name][0] if name in found else without_points[name] for name in names]
        compared = {name: found[name][1] if name in found else group[0].id or "" for name in names}
        return Question(group, candidates, compared, answer.status, answer.confidence, answer.reason)

    def _compare(self, group: list[Sighting]) -> dict[str, tuple[Candidate, str]]:
        """Each individual that any of a few crops suggests, the likeliest first, and the sighting that it fits best."""
        matcher = self._reader.recogniser.matcher()
        # A stated flank is not held against a candidate, since a person may know an animal from its other side.
        matcher = matcher and matcher.limited_to(next((each.species for each in group if each.species), None), None)
        if matcher is None or not matcher.index.photos:
            return {}
        suggested = []
        for sighting_id, frame in self._reader.frames(group, FRAMES_ASKED).items():
            comparison = matcher.compare(frame, bar=np.inf)
            suggested += [(*pair, sighting_id) for pair in zip(comparison.log_odds, comparison.candidates, strict=True)]
        best: dict[str, tuple[Candidate, str]] = {}
        for _, candidate, sighting_id in sorted(suggested, key=lambda each: -each[0]):
            best.setdefault(candidate.identity, (candidate, sighting_id))
        return best
