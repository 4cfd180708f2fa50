"""Reading a table as a spreadsheet, pandas or R saves it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from edge_reid.core.errors import InputError
from edge_reid.formats.table import NO_VALUE, restored
from edge_reid.formats.table_text import read_sheets, read_text

T = TypeVar("T")
Headers = Mapping[str, Sequence[str]]
"""For each field, the plain headers that can hold it, in order of preference. The first field must be there."""

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20
_LONGEST_CELL = 50_000_000  # a mask or an EXIF dump can pass the csv module's own limit
_END = "end of the table"
_INDEX_HEADER = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|index|level_0")


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, str]
    """By field. Every field is there, and is empty if the table lacks it."""
    others: dict[str, str]
    """The remaining columns, by their headers as typed."""

    def __getitem__(self, field: str) -> str:
        return self.values[field]


@dataclass(frozen=True)
class Table:
    name: str
    delimiter: str
    headers: dict[str, str]
    """The header, as typed, of each field that was found."""
    other_headers: list[str]
    rows: list[Row]

    def column(self, *fields: str) -> list[str]:
        return [row[field] for row in self.rows for field in fields]

    def convert(self, function: Callable[[Row], T]) -> list[T]:
        """Convert each row. An `InputError` gains the file and the line."""
        converted = []
        for row in self.rows:
            try:
                converted.append(function(row))
            except InputError as error:
                raise InputError(f"{self.name}, line {row.line}: {error}") from None
        return converted


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header_line: int
    cells: list[str]
    places: dict[str, int]


def plain(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


def read_table(file: Path, headers: Headers, missing: Collection[str] = NO_VALUE) -> Table:
    """Read a CSV file or a workbook. Cells that are in `missing` become empty."""
    if file.suffix.lower() not in (".xlsx", ".xlsm"):
        return parse_table(read_text(file), str(file), headers, missing)
    sheets = {title: text for title, text in read_sheets(file) if _find_layout(text, headers)}
    if len(sheets) > 1:
        raise InputError(f"{file} has several sheets that could be the table ({', '.join(sheets)}): keep one")
    return parse_table("".join(sheets.values()), str(file), headers, missing)


def parse_table(text: str, name: str, headers: Headers, missing: Collection[str] = NO_VALUE) -> Table:
    layout = _find_layout(text, headers)
    if layout is None:
        raise InputError(f"{name} has no header row with a '{next(iter(headers))}' column")
    names = [plain(cell) for cell in layout.cells]
    for place in layout.places.values():
        if names.count(names[place]) > 1:
            raise InputError(f"{name} has two columns named '{names[place]}'")
    others: dict[str, int] = {}
    for place, header in enumerate(layout.cells):
        is_index = place < min(layout.places.values()) and _INDEX_HEADER.fullmatch(header)
        if place not in layout.places.values() and not is_index:
            others[header if header and header not in others else f"{header} (column {place + 1})".strip()] = place

    def cell(cells: list[str], place: int) -> str:
        value = cells[place] if place < len(cells) else ""
        return "" if value in missing else restored(value)

    rows = []
    for line, cells in _body(text, name, layout):
        values = dict.fromkeys(headers, "") | {field: cell(cells, place) for field, place in layout.places.items()}
        if broken := [field for field, value in values.items() if "\n" in value]:
            raise InputError(
                f"{name}, line {line}: the {broken[0]} holds a line break: look for a quote that is never closed"
            )
        rows.append(Row(line, values, {header: cell(cells, place) for header, place in others.items()}))
    found = {field: layout.cells[place] for field, place in layout.places.items()}
    return Table(name, layout.delimiter, found, list(others), rows)


def _find_layout(text: str, headers: Headers) -> _Layout | None:
    found = []
    for number, line in enumerate(text[:1_000_000].split("\n")[:_TITLE_ROWS], start=1):
        delimiter = max(_DELIMITERS, key=line.count)
        if delimiter not in line and '" "' in line:  # R's write.table
            delimiter = " "
        row = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True), [])
        names = [plain(cell) for cell in row]
        chosen = {field: next((name for name in options if name in names), None) for field, options in headers.items()}
        if chosen[next(iter(headers))]:
            places = {field: names.index(name) for field, name in chosen.items() if name}
            found.append(_Layout(delimiter, number, [cell.strip() for cell in row], places))
    # A title row such as "File, survey.csv" names fewer of the columns than the header does.
    return max(found, key=lambda layout: (len(layout.places), sum(map(bool, layout.cells))), default=None)


def _body(text: str, name: str, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, with their line numbers, less blank rows and repeats of the header."""
    if "\0" in text:
        raise InputError(f"{name} holds a null, so it is damaged or not UTF-8 text: save it as 'CSV UTF-8'")
    *above, body = f"{text}\n{_END}".split("\n", layout.header_line)
    quotes_all_text = above[-1].count('"') == 2 * len(layout.cells)
    if quotes_all_text:
        body = _without_bare_na(body, layout.delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(io.StringIO(body), delimiter=layout.delimiter, skipinitialspace=True)
    try:
        *rows, (_, last) = [(layout.header_line + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{name}, line {layout.header_line + reader.line_num}: {error}") from None
    if layout.delimiter.join(last) != _END:
        line = (rows[-1][0] if rows else layout.header_line) + 1
        raise InputError(f"{name}, line {line}: the row has a quote that is never closed")
    rows = [(line, cells) for line, cells in rows if any(cells) and cells != layout.cells]
    # R's write.table starts each row with its number, and gives that column no header.
    numbered = quotes_all_text and all(len(cells) == len(layout.cells) + 1 and cells[0].isdigit() for _, cells in rows)
    for line, cells in rows:
        if not numbered and any(cells[len(layout.cells) :]):
            raise InputError(
                f"{name}, line {line}: the row has more cells than the header: "
                f"put quotes round a value with '{layout.delimiter}'"
            )
        yield line, cells[1:] if numbered else cells


def _without_bare_na(body: str, delimiter: str) -> str:
    """R quotes all text, so there an NA without quotes is a missing value, and "NA" is a name."""
    edge = re.escape(delimiter) + r"\n"
    return re.sub(rf'("[^"]*")|(?<![^{edge}])NA(?![^{edge}])', lambda found: found[1] or '""', body)
