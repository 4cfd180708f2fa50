import sys
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import finish, note, note_not_read
from edge_reid.core.sighting import RowStatus


def command(
    gallery: options.GalleryFile,
    photos: Annotated[
        str, Argument(help="A folder, a manifest, a Camtrap DP package, one photo or clip, or - for paths on stdin.")
    ],
    model: options.Model = None,
    detections: options.Detections = None,
    detector: options.Detector = "auto",
    threshold: options.Threshold = None,
    false_match_rate: options.FalseMatchRate = 0.01,
    burst_gap: options.BurstGap = 5.0,
    format: Annotated[str | None, Option(help="table, jsonl, csv or camtrap-dp. The default follows --out.")] = None,
    out: Annotated[Path | None, Option(help="Write here. The same command then resumes a killed run.")] = None,
    deployments: Annotated[Path | None, Option(help="deployments.csv, for camtrap-dp from loose photos.")] = None,
    timezone: Annotated[str | None, Option(help="The cameras' zone, such as +03:00, for the same.")] = None,
    log: Annotated[bool, Option("--log", help="Keep the sightings in the gallery, for `review`.")] = False,
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work over a Ray cluster: HOST:PORT, auto or local.")
    ] = None,
) -> None:
    """Name the animals in some photos and clips."""
    arguments = dict(locals())
    arguments["out"] = out or sys.stdout
    # On a terminal the rows themselves show the progress.
    report = edge_reid.identify(**arguments, progress=bool(out) or not sys.stdout.isatty())
    note(", ".join(f"{report.counts[status]} {status}" for status in get_args(RowStatus)))
    for reason, count in report.reasons.most_common():
        note(f"  {count} uncertain because {reason}")
    note_not_read(report.not_read)
    failed = report.counts["error"] + len(report.unreadable)
    finish(failed, handled=report.counts.total() - report.counts["error"])
