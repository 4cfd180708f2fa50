import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from edge_reid.cli.console import print_table, say
from edge_reid.cli.options import Backend, Device, Model, Threads


def command(
    out: Annotated[Path, Option(help="The folder for the frames and the gallery.")] = Path("edge-reid-demo"),
    model: Model = None,
    backend: Backend = "auto",
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Find and name drawn animals in a card of frames, and leave a gallery to review."""
    from edge_reid.report.demo import NAMES, PHOTOS_EACH, demo

    shown = demo(out, model, backend=backend, device=device, threads=threads)
    say(f"Enrolled {len(NAMES)} synthetic animals, drawn by this program, from {PHOTOS_EACH} frames each.")
    rows = (
        (Path(each.row.path).name, each.truth, each.row.status, each.row.identity, _chance(each.row.confidence))
        for each in shown.entries
    )
    print_table(("frame", "it shows", "status", "individual", "confidence"), rows, text_columns=4)
    say(f"Contact sheet: {shown.contact_sheet}")
    # `make demo` runs the program from an environment that is not on the path.
    program = sys.argv[0] if Path(sys.argv[0]).stem == "edge-reid" else "edge-reid"
    review = [program, "review", str(shown.gallery), *(["--model", str(model)] if model else [])]
    say(f"To name the rest: {shlex.join(review)}")


def _chance(confidence: float | None) -> str | None:
    return None if confidence is None else f"{confidence:.2f}"
