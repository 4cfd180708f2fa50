"""The web application: its guards, its own files, and how answers and errors are written."""

import json
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import msgspec
from bottle import Bottle, HTTPError, response

from edge_reid.core.errors import EdgeReidError
from edge_reid.pipeline.review import Reviewer, SimilarNameError
from edge_reid.review_page import changes, guards, views

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class _App(Bottle):  # type: ignore[misc]
    def default_error_handler(self, error: HTTPError) -> bytes:
        guards.add_headers()
        return _as_json({"error": error.body})


def make_app(reviewer: Reviewer, secret: str) -> Any:
    app = _App()
    app.add_hook("before_request", partial(guards.admit, secret))
    app.add_hook("after_request", guards.add_headers)
    app.install(_answering)
    # Each file has its own route, so no part of a request ever becomes a path on the disk.
    app.get("/", callback=_serving(_STATIC / "index.html"))
    for file in _STATIC.rglob("*"):
        if file.suffix in _TYPES:
            app.get(f"/{file.relative_to(_STATIC).as_posix()}", callback=_serving(file))
    views.add_routes(app, reviewer)
    changes.add_routes(app, reviewer)
    return app


def _serving(file: Path) -> Callable[[], bytes]:
    def serve() -> bytes:
        response.content_type = f"{_TYPES[file.suffix]}; charset=utf-8"
        return file.read_bytes()

    return serve


def _answering(route: Callable[..., object]) -> Callable[..., bytes]:
    """A route returns bytes, or anything that can be written as JSON. A refusal becomes a message for the person."""

    @wraps(route)
    def answer(**arguments: str) -> bytes:
        try:
            value = route(**arguments)
        except SimilarNameError as error:
            response.status, value = 409, {"error": str(error), "similar": error.known}
        except EdgeReidError as error:
            response.status, value = 409, {"error": str(error)}
        except (msgspec.DecodeError, UnicodeError) as error:
            response.status, value = 400, {"error": f"the request is malformed: {error}"}
        return value if isinstance(value, bytes) else _as_json(value)

    return answer


def _as_json(value: object) -> bytes:
    response.content_type = "application/json"
    # A file's name need not be valid Unicode, and `json` can escape what UTF-8 cannot hold.
    return json.dumps(msgspec.to_builtins(value)).encode()
