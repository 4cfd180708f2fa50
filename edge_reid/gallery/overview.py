"""Where a study stands, and where and when one individual was seen."""

from dataclasses import dataclass

from edge_reid.gallery import sightings
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.sightings import Filter
from edge_reid.store import catalogue, log


@dataclass(frozen=True)
class Overview:
    individuals: int
    photos: int
    sightings: int
    """The whole log. The next five counts add up to it."""
    named_by_people: int
    named_by_machine: int
    waiting: int
    rejected: int
    other: int
    curve: list[tuple[int, int]]
    """How many animals had been seen after how many named sightings, in order of time, at each step and at the end.

    While it still climbs, the study is still finding new animals.
    """


@dataclass(frozen=True)
class Visit:
    """One passage of an individual. A sighting that belongs to no visit or burst is one by itself."""

    camera: str | None
    start: str | None
    end: str | None
    sightings: list[str]
    """Their ids."""
    confirmed: bool
    """Whether a person named any of them."""


def overview(gallery: Gallery) -> Overview:
    with gallery.reading():
        named = log.individuals_in_order_of_time(gallery.db)
        by_people = sightings.count(gallery, Filter(status="match", verdict="named"))
        return Overview(
            individuals=len(gallery),
            photos=catalogue.count_photos_and_owners(gallery.db)[0],
            sightings=sightings.count(gallery),
            named_by_people=by_people,
            named_by_machine=len(named) - by_people,
            waiting=sightings.waiting(gallery),
            rejected=sightings.count(gallery, Filter(verdict="rejected")),
            other=sightings.count(gallery, Filter(status="other")),
            curve=_curve(named),
        )


def _curve(individuals: list[str]) -> list[tuple[int, int]]:
    seen: set[str] = set()
    curve = []
    for count, individual in enumerate(individuals, 1):
        if individual not in seen or count == len(individuals):
            seen.add(individual)
            curve.append((count, len(seen)))
    return curve


def visits(gallery: Gallery, name: str) -> list[Visit]:
    """The latest first, and those with no time last."""
    passages: dict[tuple[str | None, str], list[dict[str, str]]] = {}
    with gallery.reading():
        for row in log.rows(gallery.db, Filter(individual=gallery.individual_id(name))):
            passages.setdefault((row["camera"], row["visit"] or row["burst"] or row["id"]), []).append(row)
    found = []
    for (camera, _), rows in passages.items():
        times = [row[column] for row in rows for column in ("taken_at", "visit_start", "visit_end") if row[column]]
        confirmed = any(row["verdict"] == "named" for row in rows)
        ids = [row["id"] for row in rows]
        found.append(Visit(camera, min(times, default=None), max(times, default=None), ids, confirmed))
    return sorted(found, key=lambda visit: visit.start or "", reverse=True)
