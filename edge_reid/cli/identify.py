import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import finish, note, note_not_read


def command(
    gallery: options.GalleryFile,
    photos: options.Photos,
    model: options.Model = None,
    detections: options.Detections = None,
    detector: options.Detector = None,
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
) -> None:
    """Name the animals in some photos."""
    arguments = dict(locals())
    arguments["out"] = out or sys.stdout
    # On a terminal the rows themselves show the progress.
    report = edge_reid.identify(**arguments, progress=bool(out) or not sys.stdout.isatty())
    note(", ".join(f"{report.counts[status]} {status}" for status in ("match", "uncertain", "new", "empty", "error")))
    for reason, count in report.reasons.most_common():
        note(f"  {count} uncertain because {reason}")
    note_not_read(report.not_read)
    failed = report.counts["error"] + len(report.unreadable)
    finish(failed, handled=report.counts.total() - report.counts["error"])
