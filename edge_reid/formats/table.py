"""Writing CSV in which users' text stays text."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

NO_VALUE = frozenset("nan NaN NaT <NA> None NULL null #N/A N/A n/a - \u2013 \u2014 ?".split())
"""How pandas, databases, spreadsheets and people write an empty cell. R's NA is not here: it can be a name."""

# A spreadsheet would run the first kind as a formula, and R, pandas or edge-reid would read the second as missing.
_UNSAFE = re.compile(rf"'*([=+\-@\t\r]|(NA|{'|'.join(map(re.escape, sorted(NO_VALUE)))})\Z)")


def inert(text: str) -> str:
    """Put an apostrophe before text that would not stay text."""
    return f"'{text}" if _UNSAFE.match(text) else text


def restored(text: str) -> str:
    """Take off the apostrophe that `inert` put on."""
    return text[1:] if text.startswith("'") and _UNSAFE.match(text) else text


def open_for_text(file: Path) -> TextIO:
    return file.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_table(
    stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]], *, keys: Collection[str] = ()
) -> None:
    """In the columns `keys`, a leading minus stays as it is, because other tables refer to the value."""

    def cell(column: str, value: object) -> object:
        if not isinstance(value, str) or (column in keys and re.fullmatch(r"-[\w.:-]+", value)):
            return value
        return inert(value)

    writer = csv.DictWriter(stream, columns, lineterminator="\n")
    writer.writerow({column: inert(column) for column in columns})
    for row in rows:
        writer.writerow({column: cell(column, value) for column, value in row.items()})
        stream.flush()
