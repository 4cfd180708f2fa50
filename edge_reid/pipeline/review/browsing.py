"""The part of `Reviewer` that only looks."""

from dataclasses import dataclass
from datetime import date
from typing import Generic, TypeVar

from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import naming, overview, sightings, verdicts
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.check import Duplicate, check
from edge_reid.gallery.overview import Overview, Visit
from edge_reid.gallery.sightings import Filter
from edge_reid.gallery.whole_frame import whole_frame
from edge_reid.media.crop import limit_side, to_jpeg
from edge_reid.store import catalogue, history
from edge_reid.store.records import Action, Individual, StoredPhoto

T = TypeVar("T")
Day = date | str | None

STATUSES = ("waiting", "match", "uncertain", "new", "other", "rejected")
_PAGE = 50
_LARGEST_ROW_NUMBER = 2**62
_FRAME_SIDE_PX = 2048


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    """How many there are on all pages."""


class Browsing:
    """In each call that gives a `Page`, `skip` is how many items to pass over, and `limit` the most to give."""

    gallery: Gallery

    def overview(self) -> Overview:
        """The study's counts, its curve of new animals, and what still waits."""
        return overview.overview(self.gallery)

    def cameras(self) -> list[str]:
        return sightings.cameras(self.gallery)

    def sightings(
        self,
        *,
        status: str | None = None,
        camera: str | None = None,
        first_day: Day = None,
        last_day: Day = None,
        individual: str | None = None,
        skip: int = 0,
        limit: int = _PAGE,
    ) -> Page[Sighting]:
        """The log, in the order of logging.

        Args:
            status: waiting, match, uncertain, new, other or rejected.
            camera: One of `cameras()`.
            first_day: A date, or one written as 2026-03-14.
            last_day: The same. That day is included.
            individual: A name.
            skip: How many to pass over.
            limit: The most to give.
        """
        _check_paging(skip, limit)
        with self.gallery.reading():
            only = as_filter(status, camera, first_day, last_day, individual and self.gallery.individual_id(individual))
            return Page(sightings.find(self.gallery, only, skip=skip, limit=limit), sightings.count(self.gallery, only))

    def sighting(self, sighting_id: str) -> Sighting:
        return sightings.get(self.gallery, sighting_id)

    def crop(self, sighting_id: str) -> bytes:
        """A sighting's stored crop, as a JPEG. It is refused where the sighting's `has_crop` is False."""
        return sightings.crop(self.gallery, sighting_id)

    def frame(self, sighting_id: str) -> bytes | None:
        """The whole upright picture, on which the sighting's `box` lies, as a JPEG. None if its file is not there."""
        pixels = whole_frame(sightings.row_of(self.gallery, sighting_id))
        return None if pixels is None else to_jpeg(limit_side(pixels, _FRAME_SIDE_PX))

    def individuals(self, search: str = "", *, skip: int = 0, limit: int = _PAGE) -> Page[Individual]:
        """By name. `search` keeps those whose name contains it, whatever the case and accents, the closest first."""
        return _page_of(naming.search(self.gallery.individuals(), search), skip, limit)

    def individual(self, name: str) -> Individual:
        return self.gallery.individual(name)

    def name_of(self, individual_id: str) -> str:
        """What the individual with this id is called now, after every rename and merge."""
        if found := catalogue.individual_with_id(self.gallery.db, individual_id):
            return str(found["name"])
        raise RefusedError("that individual is no longer in the gallery")

    def photos(self, name: str, *, skip: int = 0, limit: int = _PAGE) -> Page[StoredPhoto]:
        """An individual's enrolled photos, in the order in which they came."""
        return _page_of(self.gallery.photos(name), skip, limit)

    def cover(self, name: str) -> str | None:
        """The id of an individual's first photo, if it has any."""
        return next((photo.id for photo in self.gallery.photos(name)), None)

    def photo(self, photo_id: str) -> bytes:
        """An enrolled photo's crop, as a JPEG."""
        return self.gallery.crop(photo_id)

    def visits(self, name: str, *, skip: int = 0, limit: int = _PAGE) -> Page[Visit]:
        """When and where an individual was seen, the latest first."""
        return _page_of(overview.visits(self.gallery, name), skip, limit)

    def history(self, *, skip: int = 0, limit: int = _PAGE) -> Page[Action]:
        """People's verdicts, the newest first."""
        _check_paging(skip, limit)
        with self.gallery.reading():
            return Page(verdicts.actions(self.gallery, skip=skip, limit=limit), history.count(self.gallery.db, "human"))

    def last_verdict(self) -> Action | None:
        """What `undo()` would take back."""
        with self.gallery.reading():
            action = verdicts.last_standing(self.gallery)
            return history.action_with_id(self.gallery.db, action) if action else None

    def duplicates(self) -> list[Duplicate]:
        """Pairs of names that seem to be one animal, the surest first. It takes a second or more."""
        apart = self.gallery.kept_apart()
        return [pair for pair in check(self.gallery.path).duplicates if {pair.identity, pair.other} not in apart]


def as_filter(
    status: str | None, camera: str | None, first_day: Day, last_day: Day, individual_id: str | None = None
) -> Filter:
    if status and status not in STATUSES:
        raise InputError(f"the status must be one of {', '.join(STATUSES)}, not '{status}'")
    return Filter(
        waiting=True if status in ("waiting", "uncertain", "new") else None,
        status=status if status in ("match", "uncertain", "new", "other") else None,
        verdict="rejected" if status == "rejected" else None,
        camera=camera or None,
        individual=individual_id or None,
        first_day=_as_day(first_day),
        last_day=_as_day(last_day),
    )


def _as_day(day: Day) -> date | None:
    try:
        return date.fromisoformat(day.isoformat()[:10] if isinstance(day, date) else day) if day else None
    except (TypeError, ValueError):
        raise InputError(f"a day is written as 2026-03-14, not {day!r}") from None


def _check_paging(skip: int, limit: int) -> None:
    if not all(isinstance(each, int) and 0 <= each < _LARGEST_ROW_NUMBER for each in (skip, limit)):
        raise InputError("skip and limit must be whole numbers from 0")


def _page_of(items: list[T], skip: int, limit: int) -> Page[T]:
    _check_paging(skip, limit)
    return Page(items[skip : skip + limit], len(items))
