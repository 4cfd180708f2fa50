"""Starting and stopping the review page's server."""

import secrets
import threading
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.pipeline.review import Reviewer
from edge_reid.review_page.app import make_app

_LOOPBACK = "127.0.0.1"
_STOP_CHECK_S = 0.1


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64  # a page of pictures asks for many at once


class _Handler(WSGIRequestHandler):
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret, so they are not logged."""

    def handle(self) -> None:
        # Browsers open connections that they never use, and drop those whose picture they no longer want.
        with suppress(TimeoutError, ConnectionError):
            super().handle()


class Review:
    """A running server, whose page is at `url`. Leaving a `with` block stops it."""

    def __init__(self, reviewer: Reviewer, port: int) -> None:
        self._reviewer = reviewer
        try:
            self._server = _Server((_LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            reviewer.close()
            raise InputError(f"port {port} cannot be used ({error})") from None
        secret = secrets.token_urlsafe(16)
        self._server.set_app(make_app(reviewer, secret))
        self.url = f"http://{_LOOPBACK}:{self._server.server_port}/{secret}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(_STOP_CHECK_S,), daemon=True)
        self._thread.start()

    def __enter__(self) -> "Review":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until another thread closes the server, or until Ctrl+C."""
        while self._thread.is_alive():
            self._thread.join(_STOP_CHECK_S)

    def close(self) -> None:
        """Stop serving, and close the gallery."""
        self._server.shutdown()
        self._server.server_close()
        self._reviewer.close()


def review(
    gallery: PathLike,
    model: PathLike | None = None,
    *,
    port: int = 0,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Review:
    """Start serving the review page, to this machine only, at the returned object's `url`.

    Args:
        gallery: The gallery file.
        model: A model file, or a training run's folder. None is the built-in model.
        port: Where to listen. 0 is any free port.
        false_match_rate: The share of strangers that the machine may name, as for `Identifier`.
        backend: What runs the model, as for `Identifier`.
        device: Where it runs, as for `Identifier`.
        threads: CPU threads. None is every core.

    Example:
        with edge_reid.review("reserve.db") as server:
            print(server.url)
            server.wait()
    """
    return Review(Reviewer(gallery, model, backend, threads, device, false_match_rate=false_match_rate), port)
