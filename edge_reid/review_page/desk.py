"""What the review page shows and changes."""

from dataclasses import asdict, replace
from typing import Any

from edge_reid.core.errors import RefusedError
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.pipeline.identifier import Identifier
from edge_reid.store import catalogue

_PHOTOS_A_CANDIDATE = 4


class Desk:
    def __init__(self, reid: Identifier) -> None:
        self.gallery, self.recogniser = reid.gallery, reid.recogniser
        self.log = LogReader(reid.recogniser)

    def queue(self, place: int) -> dict[str, Any]:
        """One waiting sighting, judged against the gallery as it is now, so an animal just named is a candidate."""
        with self.gallery.reading():
            waiting = sightings.waiting(self.gallery)
            if not waiting:
                return {"waiting": 0}
            place %= waiting
            (sighting,) = sightings.find(self.gallery, sightings.WAITING, skip=place, limit=1)
            result, vector = self.log.reconsider(sighting), self.log.vector_of(sighting)
            answer = asdict(sighting) | asdict(result)
            for candidate in answer["candidates"]:
                candidate["photos"] = []
                if vector is not None:
                    name = candidate["identity"]
                    candidate["photos"] = self.recogniser.nearest_photos(name, vector, _PHOTOS_A_CANDIDATE)
        return {"waiting": waiting, "place": place, "sighting": answer}

    def individuals(self) -> list[dict[str, Any]]:
        covers = catalogue.covers(self.gallery.db)
        return [asdict(each) | {"cover": covers.get(each.id)} for each in self.gallery.individuals()]

    def individual(self, individual_id: str) -> dict[str, Any]:
        found = catalogue.individual_with_id(self.gallery.db, individual_id)
        if found is None:
            raise RefusedError("that individual is no longer in the gallery")
        name = found["name"]
        photos, seen = self.gallery.photos(name), sightings.of_individual(self.gallery, name)
        return {"name": name, "photos": [asdict(each) for each in photos], "sightings": [asdict(each) for each in seen]}

    def give_name(self, sighting_id: str, name: str, version: int | None, known: bool) -> str:
        shown = self._as_shown(sighting_id, version)
        return verdicts.give_name(self.gallery, shown, name, self.recogniser.embed_for_storing, must_exist=known)

    def reject(self, sighting_id: str, version: int | None) -> str:
        return verdicts.reject(self.gallery, self._as_shown(sighting_id, version))

    def reopen(self, sighting_id: str, version: int | None) -> str:
        return verdicts.reopen(self.gallery, self._as_shown(sighting_id, version))

    def undo(self, action: str) -> str:
        return verdicts.undo(self.gallery, action, self.recogniser.embed_for_storing)

    def _as_shown(self, sighting_id: str, version: int | None) -> list[Sighting]:
        sighting = sightings.get(self.gallery, sighting_id)
        return [sighting if version is None else replace(sighting, version=version)]
