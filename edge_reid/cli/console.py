"""Results go to standard output; progress, logs and summaries to standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer

from edge_reid.core.text import printable

SOME_FAILED, NOTHING_DONE = 1, 2


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say(text: str) -> None:
    print(printable(text))


class StderrHandler(logging.Handler):
    """Looks standard error up for each record, because a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def print_json(result: Any) -> None:
    print(json.dumps([asdict(each) for each in result] if isinstance(result, list) else asdict(result), default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
    """Nothing is ever cut short. The columns after the first `text_columns` are aligned right."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row))
        print("  ".join(padded).rstrip())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def note_not_read(paths: Sequence[Path]) -> None:
    if paths:
        note(f"{counted(len(paths), 'file')} not read (raw files, links or some videos), such as {paths[0].name}")


def finish(failed: int, handled: int) -> None:
    if failed:
        raise typer.Exit(SOME_FAILED if handled else NOTHING_DONE)
