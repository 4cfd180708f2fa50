"""The columns of a manifest that hold a box."""

import logging
import math
import re
from dataclasses import dataclass
from typing import Literal

from edge_reid.core.box import PixelBox, Region, checked
from edge_reid.core.errors import InputError
from edge_reid.formats.numbers import NumberReader
from edge_reid.formats.table_read import Row, Table, plain

logger = logging.getLogger(__name__)

Kind = Literal["size", "corners", "centre"]

_PREFIXES = ("bbox", "box", "boundingbox", "bb", "crop", "roi", "")
_STARTS = ("x y", "left top", "xmin ymin", "minx miny", "x0 y0", "x1 y1", "xtl ytl")
_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "xcentre ycentre", "centerx centery", "centrex centrey")
_CORNERS = (
    "xmin ymin xmax ymax",
    "minx miny maxx maxy",
    "x1 y1 x2 y2",
    "x0 y0 x1 y1",
    "left top right bottom",
    "xtl ytl xbr ybr",
)
_SIZES = ("w h", "width height")
# Corners come before sizes, because beside corners a width and a height are the picture's.
_LAYOUTS: list[tuple[Kind, str]] = [
    *(("size", name) for name in ("", "xywh")),
    ("corners", "xyxy"),
    *(("corners", names) for names in _CORNERS),
    *(("size", f"{start} {size}") for size in _SIZES for start in _STARTS),
    *(("centre", f"{centre} {size}") for size in _SIZES for centre in _CENTRES),
]
_BOX_WORD = re.compile(
    r".*(box|xyxy|xywh).*|(bb|crop|roi|rect)?"
    r"([xy](min|max|[0-4]|tl|br|c|center|centre)?|(min|max|c|center|centre)[xy]|left|top|right|bottom|w|h|width|height)"
    r"(px|pixels|norm|rel)?"
)
_SIZE_WORDS = {"w", "h", "width", "height"}
_TURN_WORDS = ("angle", "rotation", "rot", "bboxangle", "boxangle")
_LARGEST_SIDE_PX = 65_535


@dataclass(frozen=True)
class _Layout:
    kind: Kind
    headers: list[str]
    """One that holds all four numbers, or four."""

    def texts(self, row: Row) -> list[str]:
        cells = [row.others[header] for header in self.headers]
        return _listed(cells[0]) if len(cells) == 1 else cells


class BoxReader:
    """Finds a table's box columns, and reads each row's box."""

    def __init__(self, table: Table) -> None:
        self._layouts = _find_layouts(table.other_headers)
        self.headers = [header for layout in self._layouts for header in layout.headers]
        texts = (text for row in table.rows for layout in self._layouts for text in layout.texts(row))
        self._number = NumberReader(texts, _LARGEST_SIDE_PX, table.delimiter)
        self._angle = NumberReader((), 2 * math.pi, table.delimiter)
        _check_other_columns(table, self.headers)

    def __call__(self, row: Row) -> Region:
        turn_rad = self._angle(row["theta"]) if row["theta"] not in ("", "NA") else 0.0
        if abs(turn_rad) > 2 * math.pi + 0.01:
            raise InputError(f"theta is {row['theta']}, which looks like degrees: give radians")
        values = next(filter(None, (self._values(layout, row) for layout in self._layouts)), None)
        # No usable box is under 2 pixels a side, so such numbers can only be fractions.
        if values and not 0 < max(values[2:]) < 2:
            return PixelBox(*values, turn_rad=turn_rad)
        if turn_rad:
            raise InputError("theta turns a box, so the row needs one in pixels")
        return checked(*values) if values else None

    def _values(self, layout: _Layout, row: Row) -> tuple[float, float, float, float] | None:
        texts = layout.texts(row)
        if all(text.casefold() in ("", "na", "nan", "none", "null") for text in texts):
            return None
        if len(texts) != 4 or not all(texts):
            typed = " ".join(row.others[header] for header in layout.headers)
            raise InputError(f"the box '{typed.strip()}' is not four numbers")
        x, y, third, fourth = map(self._number, texts)
        if layout.kind == "corners":
            return x, y, round(third - x, 9), round(fourth - y, 9)
        if layout.kind == "centre":
            return round(x - third / 2, 9), round(y - fourth / 2, 9), third, fourth
        return x, y, third, fourth


def _listed(text: str) -> list[str]:
    """The numbers of a list as JSON, Python, NumPy or R prints it."""
    numbers = re.sub(r"\b((np|numpy)\.\w+|array|tensor|list|c)\(|dtype=[\w.]+|[\[\]()'\"]", " ", text)
    if ";" in numbers:
        return [part.strip() for part in numbers.split(";")]
    return re.findall(r"[^\s,|]+", numbers)


def _find_layouts(headers: list[str]) -> list[_Layout]:
    unused = {plain(header): header for header in reversed(headers)}
    found = []
    for prefix in _PREFIXES:
        for kind, names in _LAYOUTS:
            wanted = [prefix + name for name in names.split(" ")]
            if all(name and name in unused for name in wanted):
                found.append(_Layout(kind, [unused.pop(name) for name in wanted]))
    return found


def _check_other_columns(table: Table, used: list[str]) -> None:
    """A column that could be a box, or could turn one, is never passed over in silence."""
    suspects = []
    for header in (header for header in table.other_headers if header not in used):
        values = [row.others[header] for row in table.rows if row.others[header] not in ("", "NA")]
        if used and plain(header) in _TURN_WORDS and any(re.search("[1-9]", value) for value in values):
            raise InputError(
                f"{table.name}: '{header}' could turn the boxes: name it 'theta', in radians, or rename it"
            )
        if values and (_BOX_WORD.fullmatch(plain(header)) or all(map(_is_four_numbers, values))):
            suspects.append(header)
    words = {plain(header) for header in suspects}
    if words <= _SIZE_WORDS:  # the picture's size
        return
    listed = ", ".join(f"'{header}'" for header in suspects)
    # Beside a box, or as a station's x and y, they may well be something else.
    if used or words == {"x", "y"}:
        logger.warning("%s: no box is read from %s", table.name, listed)
    else:
        raise InputError(
            f"{table.name}: {listed} could be a box, but cannot be read as one. "
            "Use 'bbox', or x, y, w and h, or xmin, ymin, xmax and ymax; or give the columns other names"
        )


def _is_four_numbers(text: str) -> bool:
    parts = _listed(text)
    return len(parts) == 4 and all(re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", part) for part in parts)
