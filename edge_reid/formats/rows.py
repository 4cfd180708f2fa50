"""Rows of results as JSON Lines, CSV and text."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any, TextIO

from edge_reid.core.sighting import ROW_FIELDS, VISIT_FIELDS, Sighting
from edge_reid.core.text import printable
from edge_reid.formats.table import write_table


def write_jsonl(sightings: Iterable[Sighting], stream: TextIO) -> None:
    for sighting in sightings:
        print(json.dumps(sighting.to_dict()), file=stream, flush=True)


def csv_cells(row: dict[str, Any]) -> dict[str, object]:
    """Lists and mappings become JSON."""
    nested = {name: value for name, value in row.items() if isinstance(value, list | Mapping)}
    return row | {name: json.dumps(value, ensure_ascii=False) if value else None for name, value in nested.items()}


def write_csv(sightings: Iterable[Sighting], stream: TextIO) -> None:
    write_table(stream, ROW_FIELDS, (csv_cells(each.to_dict()) for each in sightings))


def write_csv_with_visits(sightings: Iterable[Sighting], stream: TextIO) -> None:
    write_table(stream, ROW_FIELDS + VISIT_FIELDS, (csv_cells(each.to_dict()) for each in sightings))


def write_text(sightings: Iterable[Sighting], stream: TextIO) -> None:
    """Columns of a fixed width, so that each row can be shown as soon as it is known."""
    line = "{:<9}  {:<20}  {:>10}  {}"
    print(line.format("status", "individual", "confidence", "photo"), file=stream)
    for each in sightings:
        guess = f"({each.candidates[0].identity}?)" if each.candidates and each.status == "uncertain" else ""
        confidence = f"{each.confidence:.2f}" if each.candidates else ""
        box = f" [{', '.join(f'{value:.2f}' for value in astuple(each.box))}]" if each.box else ""
        position = "" if each.video_position_s is None else f" at {each.video_position_s:.1f} s"
        where = f"{each.path}{position}{box}{f': {each.error}' if each.error else ''}"
        print(printable(line.format(each.status, each.identity or guess, confidence, where)), file=stream, flush=True)


WRITERS = {"table": write_text, "jsonl": write_jsonl, "csv": write_csv}
WRITERS_WITH_VISITS = WRITERS | {"csv": write_csv_with_visits}
"""For rows that may come from video."""
FORMAT_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
