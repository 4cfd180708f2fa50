"""One row of results, and its JSON Lines, CSV and text forms."""

import json
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from typing import Any, Literal, TextIO

from edge_reid.formats.table import write_table
from edge_reid.gallery.result import Candidate
from edge_reid.images import Box
from edge_reid.text import printable


@dataclass(frozen=True)
class Sighting:
    """One animal in a file, or a file that has none or failed."""

    path: str
    status: Literal["match", "uncertain", "new", "empty", "error"]
    identity: str | None = None
    confidence: float | None = None
    candidates: list[Candidate] = field(default_factory=list)
    box: Box | None = None
    time: str | None = None
    camera: str | None = None
    burst: str | None = None
    error: str | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "candidates": None if self.status in ("empty", "error") else [asdict(each) for each in self.candidates],
            "box": self.box and list(astuple(self.box)),
        }

    @classmethod
    def from_dict(cls, row: dict[str, Any]) -> "Sighting":
        candidates = [Candidate(**each) for each in row["candidates"] or []]
        return replace(cls(**row), candidates=candidates, box=Box(*row["box"]) if row["box"] else None)


def write_jsonl(sightings: Iterable[Sighting], stream: TextIO) -> None:
    for sighting in sightings:
        print(json.dumps(sighting.to_dict()), file=stream, flush=True)


def write_csv(sightings: Iterable[Sighting], stream: TextIO) -> None:
    def flat(row: dict[str, Any]) -> dict[str, object]:
        return row | {
            name: json.dumps(row[name], ensure_ascii=False) if row[name] else None for name in ("candidates", "box")
        }

    write_table(stream, [each.name for each in fields(Sighting)], (flat(each.to_dict()) for each in sightings))


def write_text(sightings: Iterable[Sighting], stream: TextIO) -> None:
    """Columns of a fixed width, so that each row can be shown as soon as it is known."""
    line = "{:<9}  {:<20}  {:>10}  {}"
    print(line.format("status", "individual", "confidence", "photo"), file=stream)
    for each in sightings:
        guess = f"({each.candidates[0].identity}?)" if each.candidates and each.status == "uncertain" else ""
        confidence = f"{each.confidence:.2f}" if each.candidates else ""
        box = f" [{', '.join(f'{value:.2f}' for value in astuple(each.box))}]" if each.box else ""
        where = f"{each.path}{box}{f': {each.error}' if each.error else ''}"
        print(printable(line.format(each.status, each.identity or guess, confidence, where)), file=stream, flush=True)


WRITERS = {"table": write_text, "jsonl": write_jsonl, "csv": write_csv}
