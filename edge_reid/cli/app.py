"""The edge-reid program."""

import io
import logging
import os
import sys

import typer

from edge_reid import __version__
from edge_reid.cli import demo, enroll, evaluate, export, gallery, identify, profile, review, sightings, train, watch
from edge_reid.cli.console import NOTHING_DONE, StderrHandler, note
from edge_reid.core.errors import EdgeReidError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (demo, enroll, identify, watch, review, sightings, train, evaluate, export, profile):
    app.command(module.__name__.rpartition(".")[2])(module.command)
app.add_typer(gallery.app, name="gallery")


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Tell which individual animal is in a photo.

    Exit status: 0 when every file was handled, 1 when some failed, 2 when nothing could be done.
    """
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Results that are piped on are UTF-8, whatever the console's code page.
            piped = stream is sys.stdout and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if piped else None, errors="backslashreplace")
    log = logging.getLogger("edge_reid")
    log.handlers, log.propagate = [StderrHandler()], False
    log.setLevel(logging.INFO)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2^20 cycles, where it would spin for a tenth of a second
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    try:
        app(prog_name="edge-reid")
    except (EdgeReidError, OSError) as error:
        note(f"error: {error}")
        sys.exit(NOTHING_DONE)
