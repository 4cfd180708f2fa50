from pathlib import Path
from typing import Annotated

from typer import Option

from edge_reid.cli.console import print_table, say
from edge_reid.cli.options import Backend, Device, Model, Threads


def command(
    out: Annotated[Path, Option(help="The folder for the contact sheet.")] = Path("edge-reid-demo"),
    model: Model = None,
    backend: Backend = "auto",
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Enrol and identify a herd of drawn animals."""
    from edge_reid.report.demo import NAMES, PHOTOS_EACH, demo

    shown = demo(out, model, backend=backend, device=device, threads=threads)
    say(f"Enrolled {len(NAMES)} synthetic animals, drawn by this program, with {PHOTOS_EACH} photos each.")
    rows = (
        (each.truth, each.result.status, each.result.identity, f"{each.result.confidence:.2f}")
        for each in shown.entries
    )
    print_table(("shot", "status", "individual", "confidence"), rows, text_columns=3)
    say(f"Contact sheet: {shown.contact_sheet}")
