from contextlib import suppress
from typing import Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE


def command(
    gallery: options.GalleryFile,
    model: options.Model = None,
    port: Annotated[int, Option(min=0, max=65535, help="The default is any free port.")] = 0,
    false_match_rate: options.FalseMatchRate = DEFAULT_FALSE_MATCH_RATE,
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Serve a page, to this machine only, for naming sightings and correcting the catalogue."""
    with edge_reid.review(**locals()) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.url} in a browser. Ctrl+C stops.", flush=True)
        server.wait()
