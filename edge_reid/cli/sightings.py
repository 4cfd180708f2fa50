import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import counted, note


def command(
    gallery: options.GalleryFile,
    format: Annotated[str | None, Option(help="table, csv, jsonl, camtrap-dp, camtrapr or secr.")] = None,
    out: Annotated[Path | None, Option(help="A file, or a folder for camtrap-dp, camtrapr and secr.")] = None,
    deployments: Annotated[Path | None, Option(help="A table of where and when each camera stood.")] = None,
    occasion_days: Annotated[int, Option(min=1, help="The length of one of secr's occasions.")] = 1,
    timezone: Annotated[str | None, Option(help="The cameras' zone, such as +03:00, for camtrap-dp.")] = None,
    about: Annotated[Path | None, Option(help="JSON with the project and contributors, for camtrap-dp.")] = None,
) -> None:
    """Write the log of sightings, with people's verdicts over the machine's."""
    arguments = dict(locals())
    arguments["out"] = out or sys.stdout
    report = edge_reid.sightings(**arguments)
    note(f"{counted(report.written, 'sighting')} written; {report.waiting:,} in the log still to review")
    for cause, rows in report.left_out.items():
        note(f"  {len(rows):,} left out, with {cause}, such as {rows[0].path or rows[0].id}")
    for line in report.notes:
        note(line)
