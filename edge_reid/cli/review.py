from contextlib import suppress
from typing import Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options


def command(
    gallery: options.GalleryFile,
    model: options.Model = None,
    port: Annotated[int, Option(min=0, max=65535, help="The default is any free port.")] = 0,
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Serve a page, to this machine only, for checking uncertain and new sightings."""
    with edge_reid.review(**locals()) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.url} in a browser. Ctrl+C stops.", flush=True)
        server.wait()
