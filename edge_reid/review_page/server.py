"""The review page's server. It listens on loopback, and every address starts with a secret."""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from edge_reid.core.errors import EdgeReidError, InputError
from edge_reid.core.files import PathLike
from edge_reid.gallery import sightings
from edge_reid.pipeline.identifier import Identifier
from edge_reid.review_page.desk import Desk

_ASSETS = {
    "": ("index.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
_MOST_REQUEST_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Review:
    """A running server. Leaving a `with` block stops it."""

    def __init__(self, reid: Identifier, port: int) -> None:
        self._reid = reid
        secret, desk = secrets.token_urlsafe(16), Desk(reid)
        try:
            self._server = ThreadingHTTPServer(("127.0.0.1", port), lambda *request: _Handler(desk, secret, *request))
        except OSError as error:
            reid.close()
            raise InputError(f"port {port} cannot be used ({error.strerror})") from None
        self.url = f"http://127.0.0.1:{self._server.server_port}/{secret}/"
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Review":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._reid.close()


def review(
    gallery: PathLike,
    model: PathLike | None = None,
    *,
    port: int = 0,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Review:
    """Start serving the page at the returned object's `url`."""
    return Review(Identifier(gallery, model, backend, threads, device, create=False), port)


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def __init__(self, desk: Desk, secret: str, *request: Any) -> None:
        self.desk, self.secret = desk, secret
        super().__init__(*request)

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret, so they are not logged."""

    def do_GET(self) -> None:
        self._serve()

    def do_POST(self) -> None:
        self._serve()

    def _serve(self) -> None:
        secret, _, route = self.path.removeprefix("/").partition("/")
        host = self.headers.get("Host", "")
        # Another host name is a page that has pointed its own at this machine. Another origin is a page posting here.
        local = host.rsplit(":", 1)[0] in ("127.0.0.1", "localhost")
        own_page = self.headers.get("Origin") in (None, f"http://{host}")
        if not (local and own_page and secrets.compare_digest(secret.encode(), self.secret.encode())):
            return self._send(b"Open the address that `edge-reid review` printed.", "text/plain", HTTPStatus.FORBIDDEN)
        try:
            (self._change if self.command == "POST" else self._show)(route)
        except EdgeReidError as error:
            self._send_json({"error": str(error)}, HTTPStatus.CONFLICT)
        except (ValueError, KeyError, TypeError, RecursionError):
            self._send_json({"error": "the request is malformed"}, HTTPStatus.BAD_REQUEST)

    def _show(self, route: str) -> None:
        match route.split("/"):
            case [asset] if asset in _ASSETS:
                name, kind = _ASSETS[asset]
                self._send((Path(__file__).with_name("static") / name).read_bytes(), f"{kind}; charset=utf-8")
            case ["queue", place]:
                self._send_json(self.desk.queue(int(place)))
            case ["individuals"]:
                self._send_json(self.desk.individuals())
            case ["individuals", individual]:
                self._send_json(self.desk.individual(individual))
            case ["photos", photo]:
                self._send(self.desk.gallery.crop(photo), "image/jpeg")
            case ["sightings", sighting]:
                self._send(sightings.crop(self.desk.gallery, sighting), "image/jpeg")
            case _:
                self._send_json({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)

    def _change(self, route: str) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= _MOST_REQUEST_BYTES:
            raise ValueError
        body = json.loads(self.rfile.read(length))
        match route.split("/"), body:
            case ["sightings", sighting, "name"], {"name": str(name)}:
                action = self.desk.give_name(sighting, name, body.get("version"), bool(body.get("known")))
            case ["sightings", sighting, "reject"], dict():
                action = self.desk.reject(sighting, body.get("version"))
            case ["sightings", sighting, "undo"], dict():
                action = self.desk.reopen(sighting, body.get("version"))
            case ["actions", earlier, "undo"], _:
                action = self.desk.undo(earlier)
            case _:
                raise ValueError
        self._send_json({"action": action})

    def _send_json(self, value: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        try:
            self.send_response(status)
            for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # the browser has moved on, and no longer wants this picture
            pass
