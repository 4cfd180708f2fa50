"""The rows of the log as JSON Lines, CSV and text. They say more than those of `identify`."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from edge_reid.core.sighting import ROW_FIELDS, Sighting
from edge_reid.core.text import printable
from edge_reid.formats.rows import csv_cells
from edge_reid.formats.table import write_table

_LOG_FIELDS = "id decided_by decided_at verdict species viewpoint visit start end video_position_s fields".split()


def _row(sighting: Sighting) -> dict[str, Any]:
    return sighting.to_dict() | {name: getattr(sighting, name) for name in _LOG_FIELDS}


def write_jsonl(sightings: Iterable[Sighting], stream: TextIO) -> None:
    for sighting in sightings:
        print(json.dumps(_row(sighting), default=dict), file=stream)


def write_csv(sightings: Iterable[Sighting], stream: TextIO) -> None:
    write_table(stream, (*ROW_FIELDS, *_LOG_FIELDS), (csv_cells(_row(each)) for each in sightings))


def write_text(sightings: Iterable[Sighting], stream: TextIO) -> None:
    line = "{:<19}  {:<9}  {:<20}  {:<10}  {}"
    print(line.format("time", "status", "individual", "decided by", "photo"), file=stream)
    for each in sightings:
        cells = (each.time or "")[:19], each.status, each.identity or "", each.decided_by or "", each.path
        print(printable(line.format(*cells)), file=stream)


WRITERS = {"table": write_text, "jsonl": write_jsonl, "csv": write_csv}
