"""A CSV file, or each sheet of a workbook, as CSV text."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError

MAX_TABLE_BYTES = 500_000_000


def read_text(file: Path, encoding: str = "utf-8-sig") -> str:
    try:
        _check_size(file, file.stat().st_size)
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding=encoding) as stream:
            text: str = stream.read(MAX_TABLE_BYTES + 1)
    except (UnicodeError, LookupError):
        raise InputError(f"{file} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} cannot be read ({getattr(error, 'strerror', None) or error})") from None
    _check_size(file, len(text))
    return text


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_sheets(file: Path) -> Iterator[tuple[str, str]]:
    """The title and the text of each visible sheet."""
    import openpyxl  # here, because it takes longer to import than all of the other readers

    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(file, sum(member.file_size for member in archive.infolist()))
        with file.open("rb") as stream:
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state a wrong size
                    yield sheet.title, as_csv(map(_shown, row) for row in sheet.iter_rows())
    except InputError:
        raise
    except Exception as error:  # its errors share no base class
        raise InputError(f"{file} cannot be read as a workbook ({error})") from None


def _shown(cell: Any) -> object:
    """A whole number as the sheet shows it, so that the name 007 does not become 7 or 7.0."""
    if type(cell.value) not in (int, float) or cell.value % 1:
        return cell.value
    digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 1
    return str(int(cell.value)).zfill(digits)


def _check_size(file: Path, size_bytes: int) -> None:
    if size_bytes > MAX_TABLE_BYTES:
        raise InputError(f"{file} is larger than {MAX_TABLE_BYTES // 1_000_000} MB")
