"""The routes that only look. Each passes a request on to `Reviewer`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import msgspec
from bottle import abort, request, response

from edge_reid.pipeline.review import Page, Reviewer

_PAGE_SIZE = 24  # fills rows of 2, 3, 4, 6 or 8 pictures
# Grouping is done in slices this long, between which the page shows how far it is.
_GROUPING_SLICE_S = 0.5


class _Query(msgspec.Struct):
    """What may follow the question mark of an address."""

    skip: Annotated[int, msgspec.Meta(ge=0)] = 0
    name: str = ""
    search: str = ""
    individual: str | None = None
    status: str | None = None
    camera: str | None = None
    first_day: str | None = None
    last_day: str | None = None

    def filters(self) -> dict[str, Any]:
        return {"status": self.status, "camera": self.camera, "first_day": self.first_day, "last_day": self.last_day}


def add_routes(app: Any, reviewer: Reviewer) -> None:
    def status() -> object:
        waiting = reviewer.sightings(status="waiting", limit=0).total
        return {"waiting": waiting, "last_verdict": reviewer.last_verdict()}

    def question() -> object:
        progress = reviewer.group(_GROUPING_SLICE_S)
        if not progress.finished:
            return {"progress": progress}
        return {"question": reviewer.next(**_query().filters(), group_first=False)}

    def sightings() -> object:
        query = _query()
        return _paged(partial(reviewer.sightings, **query.filters(), individual=query.individual))

    def individual(individual_id: str) -> object:
        return reviewer.individual(reviewer.name_of(individual_id))

    def individuals() -> object:
        page = _paged(partial(reviewer.individuals, _query().search))
        return page | {"covers": {each.id: reviewer.cover(each.name) for each in page["items"]}}

    routes: dict[str, Callable[..., object]] = {
        "/api/status": status,
        "/api/question": question,
        "/api/cameras": reviewer.cameras,
        "/api/sightings": sightings,
        "/api/sightings/<sighting_id>": reviewer.sighting,
        "/api/sightings/<sighting_id>/question": lambda sighting_id: {"question": reviewer.question_about(sighting_id)},
        "/api/sightings/<sighting_id>/compare": lambda sighting_id: reviewer.compare(sighting_id, _query().name),
        "/api/individuals": individuals,
        "/api/individuals/<individual_id>": individual,
        # A name may hold any character, so it is never a part of the path.
        "/api/individual": lambda: reviewer.individual(_query().name),
        "/api/photos": lambda: _paged(partial(reviewer.photos, _query().name)),
        "/api/visits": lambda: _paged(partial(reviewer.visits, _query().name)),
        "/api/history": lambda: _paged(reviewer.history),
        "/api/duplicates": reviewer.duplicates,
        "/api/overview": reviewer.overview,
        "/crops/<sighting_id>": lambda sighting_id: _jpeg(reviewer.crop(sighting_id)),
        "/frames/<sighting_id>": lambda sighting_id: _jpeg(reviewer.frame(sighting_id)),
        "/photos/<photo_id>": lambda photo_id: _jpeg(reviewer.photo(photo_id)),
    }
    for path, route in routes.items():
        app.get(path, callback=route)


def _query() -> _Query:
    return msgspec.convert(dict(request.query.decode()), _Query, strict=False)


def _paged(listing: Callable[..., Page[Any]]) -> dict[str, Any]:
    """The page that was asked for, or the last one if the list has shrunk since."""
    skip = _query().skip
    page = listing(skip=skip, limit=_PAGE_SIZE)
    if skip and not page.items:
        skip = max(page.total - 1, 0) // _PAGE_SIZE * _PAGE_SIZE
        page = listing(skip=skip, limit=_PAGE_SIZE)
    return {"items": page.items, "total": page.total, "skip": skip, "size": _PAGE_SIZE}


def _jpeg(picture: bytes | None) -> bytes | None:
    if picture is None:
        abort(404, "the file cannot be reached")
    response.content_type = "image/jpeg"
    return picture
