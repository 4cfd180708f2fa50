import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import edge_reid
from edge_reid.cli import options


def command(
    folder: Annotated[str, Argument(help="The folder that the camera writes to, or its number or address.")],
    gallery: Annotated[Path, Option(help="The gallery file, which also keeps the sightings.")],
    model: options.Model = None,
    detector: options.Detector = "auto",
    threshold: options.Threshold = None,
    false_match_rate: options.FalseMatchRate = 0.01,
    burst_gap: options.BurstGap = 5.0,
    settle: Annotated[float, Option(help="Seconds for which a file must be unchanged.")] = 2.0,
    disk_budget: Annotated[float | None, Option(help="Megabytes that the crops of the log may take.")] = None,
    once: Annotated[bool, Option("--once", help="Stop when no file is waiting.")] = False,
    format: Annotated[str, Option(help="jsonl, csv or table.")] = "jsonl",
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Name frames as a camera writes them, each once, and log the sightings."""
    arguments = {name: value for name, value in locals().items() if name != "format"}
    from edge_reid.formats.rows import WRITERS_WITH_VISITS

    if format not in WRITERS_WITH_VISITS:
        raise BadParameter(f"the format must be one of {', '.join(WRITERS_WITH_VISITS)}")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, because a handler that sets an event can deadlock with the wait that it interrupts.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    WRITERS_WITH_VISITS[format](edge_reid.watch(**arguments, stop=stop), sys.stdout)
