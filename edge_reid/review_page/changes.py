"""The routes that change something. Each checks the shape of a request, and passes it on to `Reviewer`."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from bottle import abort, request

from edge_reid.core.sighting import Sighting
from edge_reid.pipeline.review import Reviewer

T = TypeVar("T")

# A sighting takes about 40 bytes of a request, so this is a group of 100,000.
_MOST_REQUEST_BYTES = 4_000_000


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Shown(_Request):
    versions: dict[str, int]
    """The version of each sighting that the person was looking at, by its id."""


class _Naming(_Shown):
    name: str
    without: list[str] = msgspec.field(default_factory=list)
    known: bool | None = None
    flank: str | None = None


class _Rejection(_Shown):
    without: list[str] = msgspec.field(default_factory=list)
    other: bool = False


class _Unskipping(_Request):
    last_only: bool = False


class _Undo(_Request):
    action: str


class _Individual(_Request):
    name: str


class _Renaming(_Individual):
    new_name: str
    insist: bool = False


class _Species(_Individual):
    species: str


class _Pair(_Individual):
    other: str


class _Flanks(_Request):
    left: str
    right: str
    keep: str


class _Photo(_Request):
    photo: str


class _Flank(_Photo):
    flank: str


class _Move(_Photo):
    name: str
    known: bool | None = None


def add_routes(app: Any, reviewer: Reviewer) -> None:
    def post(route: str, shape: type[T], change: Callable[[T], object]) -> None:
        app.post(f"/api/{route}", callback=lambda: change(_body(shape)))

    def shown(body: _Shown) -> list[Sighting]:
        return reviewer.as_shown(body.versions)

    def name(body: _Naming) -> str:
        return reviewer.name(shown(body), body.name, body.without, known=body.known, flank=body.flank)

    post("name", _Naming, name)
    post("reject", _Rejection, lambda body: reviewer.reject(shown(body), body.without, other=body.other))
    post("review-again", _Shown, lambda body: reviewer.review_again(shown(body)))
    post("skip", _Shown, lambda body: reviewer.skip(shown(body)))
    post("unskip", _Unskipping, lambda body: reviewer.unskip(last_only=body.last_only))
    post("undo", _Undo, lambda body: reviewer.undo(body.action))
    post("rename", _Renaming, lambda body: reviewer.rename(body.name, body.new_name, insist=body.insist))
    post("species", _Species, lambda body: reviewer.set_species(body.name, body.species))
    post("merge", _Pair, lambda body: reviewer.merge(body.name, into=body.other))
    post("keep-apart", _Pair, lambda body: reviewer.keep_apart(body.name, body.other))
    post("link-flanks", _Flanks, lambda body: reviewer.link_flanks(body.left, body.right, body.keep))
    post("remove", _Individual, lambda body: reviewer.remove(body.name))
    post("flank", _Flank, lambda body: reviewer.set_flank(body.photo, body.flank))
    post("move-photo", _Move, lambda body: reviewer.move_photo(body.photo, body.name, known=body.known))
    post("remove-photo", _Photo, lambda body: reviewer.remove_photo(body.photo))


def _body(shape: type[T]) -> T:
    length = request.get_header("Content-Length", "")
    if not length.isdecimal() or request.chunked:
        abort(411, "the request does not say how long it is")
    if int(length) > _MOST_REQUEST_BYTES:
        abort(413, "the request is too large")
    return msgspec.json.decode(request.body.read(), type=shape)
