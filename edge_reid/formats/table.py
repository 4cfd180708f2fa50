"""CSV as spreadsheets save it and as spreadsheets open it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO, TypeVar

from edge_reid.core.errors import InputError

T = TypeVar("T")
Headers = Mapping[str, Sequence[str]]
"""For each field, the headers that can hold it, in order of preference. The first field must be there."""

MAX_TABLE_BYTES = 500_000_000
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20
# A spreadsheet would run the first kind as a formula, and R or Camtrap DP would read the second as missing.
_UNSAFE = re.compile(r"'*([=+\-@\t\r]|(NA|NaN|nan)\Z)")


def inert(text: str) -> str:
    """Put an apostrophe before text that would not stay text. `read_table` takes it off again."""
    return f"'{text}" if _UNSAFE.match(text) else text


def write_table(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    writer = csv.DictWriter(stream, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({name: inert(value) if isinstance(value, str) else value for name, value in row.items()})
        stream.flush()


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header_line: int
    width: int
    columns: dict[str, int]


def read_table(
    file: Path, headers: Headers, convert: Callable[[dict[str, str]], T], missing: Sequence[str] = ()
) -> list[T]:
    """Convert each row. An `InputError` from `convert` gains the file and line. `missing` values become empty."""
    try:
        if file.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{file} is larger than {MAX_TABLE_BYTES // 1_000_000} MB")
        lines = io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror})") from None
    layout = _find_layout(file, lines, headers)
    key_place = layout.columns[next(iter(headers))]
    rows = csv.reader(lines[layout.header_line :], delimiter=layout.delimiter, skipinitialspace=True)
    converted = []
    try:
        for cells in rows:
            is_header = _plain("".join(cells[key_place : key_place + 1])) in next(iter(headers.values()))
            if any(cell.strip() for cell in cells) and not is_header:
                converted.append(convert(_fields(cells, layout, missing)))
    except (InputError, csv.Error) as error:
        raise InputError(f"{file}, line {layout.header_line + rows.line_num}: {error}") from None
    return converted


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _find_layout(file: Path, lines: list[str], headers: Headers) -> _Layout:
    key = next(iter(headers))
    found = []
    for number, line in enumerate(lines[:_TITLE_ROWS], start=1):
        delimiter = max(_DELIMITERS, key=line.count)
        cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True), [])
        names = [_plain(cell) for cell in cells]
        chosen = {field: next((name for name in options if name in names), None) for field, options in headers.items()}
        if chosen[key]:
            if twice := [name for name in chosen.values() if name and names.count(name) > 1]:
                raise InputError(f"{file} has two columns named '{twice[0]}'")
            columns = {field: names.index(name) for field, name in chosen.items() if name}
            found.append(_Layout(delimiter, number, len(cells), columns))
    if not found:
        raise InputError(f"{file} has no header row with a '{key}' column")
    # A title row such as "File, survey.csv" names fewer of the columns than the header does.
    return max(found, key=lambda layout: len(layout.columns))


def _fields(cells: list[str], layout: _Layout, missing: Sequence[str]) -> dict[str, str]:
    if any(cell.strip() for cell in cells[layout.width :]):
        raise InputError(f"the row has more cells than the header: put quotes round a value with '{layout.delimiter}'")
    row = {}
    for field, place in layout.columns.items():
        value = cells[place].strip() if place < len(cells) else ""
        if "\n" in value or "\0" in value:
            raise InputError(f"the {field} holds a line break or a null: look for a quote that is never closed")
        row[field] = "" if value in missing else value.removeprefix("'") if _UNSAFE.match(value) else value
    return row
