"""Which sightings to ask about next."""

from collections.abc import Collection
from dataclasses import replace

from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings
from edge_reid.gallery.recognition import Recogniser
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.gallery.sightings import Filter
from edge_reid.pipeline.review.question import Progress, Question


class Queue:
    def __init__(self, recogniser: Recogniser) -> None:
        self.gallery, self.log = recogniser.gallery, LogReader(recogniser)

    def group(self, seconds: float | None) -> Progress:
        waiting = sightings.waiting(self.gallery)
        return Progress(waiting, waiting)

    def next(self, only: Filter, skipped: Collection[str | None]) -> Question | None:
        first = next((each for each in sightings.each(self.gallery, only) if each.id not in skipped), None)
        if first is None:
            return None
        group = sightings.find(self.gallery, replace(only, visit=first.visit)) if first.visit else [first]
        return self.ask(group)

    def ask(self, group: list[Sighting]) -> Question:
        first = group[0]
        result = self.log._recognise_logged(first) or self.log.reconsider(first)
        compared = {each.identity: first.id or "" for each in result.candidates}
        return Question(group, result.candidates, compared, result.status, result.confidence, result.reason)
