"""What the review page shows and changes."""

from dataclasses import asdict
from typing import Any

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import RefusedError
from edge_reid.gallery import sightings, space
from edge_reid.media import load_crop
from edge_reid.pipeline.identifier import Identifier

_PHOTOS_A_CANDIDATE = 4


class Desk:
    def __init__(self, reid: Identifier) -> None:
        self.reid, self.gallery = reid, reid.gallery

    def queue(self, place: int) -> dict[str, Any]:
        """One waiting sighting, judged against the gallery as it is now, so an animal just named is a candidate."""
        with self.gallery.db.reading():
            waiting = sightings.waiting(self.gallery)
            if not waiting:
                return {"waiting": 0}
            place %= waiting
            (sighting,) = sightings.to_review(self.gallery, place, 1)
            vector = self._embed(sighting.id)
            crop = load_crop(sightings.crop(self.gallery, sighting.id), self.reid.embedder.info.input_size)
            markings = self.reid.markings(crop)
            result = self.reid.judge().decide(vector, sighting.species, sighting.viewpoint, markings)
            candidates = [asdict(each) | {"photos": self._nearest(each.identity, vector)} for each in result.candidates]
        answer = asdict(sighting) | asdict(result) | {"candidates": candidates}
        return {"waiting": waiting, "place": place, "sighting": answer}

    def individuals(self) -> list[dict[str, Any]]:
        sql = "SELECT individual, id, min(number) FROM photos GROUP BY individual"
        covers = {row["individual"]: row["id"] for row in self.gallery.db.rows(sql)}
        return [asdict(each) | {"cover": covers.get(each.id)} for each in self.gallery.individuals()]

    def individual(self, individual_id: str) -> dict[str, Any]:
        name = self.gallery.db.value("SELECT name FROM individuals WHERE id = ?", individual_id)
        if name is None:
            raise RefusedError("that individual is no longer in the gallery")
        photos, seen = self.gallery.photos(name), sightings.of_individual(self.gallery, name)
        return {"name": name, "photos": [asdict(each) for each in photos], "sightings": [asdict(each) for each in seen]}

    def give_name(self, sighting_id: str, name: str) -> None:
        vector = self._embed(sighting_id)[0]
        with self.gallery.db.writing():
            space.check(self.gallery, self.reid.embedder)
            sightings.give_name(self.gallery, sighting_id, name, vector)

    def _embed(self, sighting_id: str) -> Floats:
        return self.reid.embedder.embed(sightings.crop(self.gallery, sighting_id))

    def _nearest(self, name: str, vector: Floats) -> list[str]:
        numbers = self.reid.judge().index.nearest_photos(name, vector[0])[:_PHOTOS_A_CANDIDATE]
        return [self.gallery.db.value("SELECT id FROM photos WHERE number = ?", number) for number in numbers]
