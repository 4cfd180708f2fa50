"""Frames beside their animals' best candidates, on one page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from edge_reid.core.arrays import Pixels
from edge_reid.core.files import staged
from edge_reid.core.sighting import Sighting
from edge_reid.media import Picture, resize

_COLUMNS = 3
_TILE = (180, 240)
_GAP, _HEADING, _CAPTION = 16, 64, 48
_COLOURS = {"match": "#1a7f37", "uncertain": "#9a6700", "new": "#0969da"}


@dataclass(frozen=True)
class Entry:
    row: Sighting
    truth: str
    nearest: Pixels | None
    """An enrolled photo of its first candidate."""


def write_contact_sheet(entries: Sequence[Entry], title: str, path: Path) -> None:
    width, height = 2 * _TILE[1] + 2 + _GAP, _TILE[0] + _CAPTION + _GAP
    rows = -(-len(entries) // _COLUMNS)
    sheet = PIL.Image.new("RGB", (_GAP + _COLUMNS * width, _HEADING + rows * height), "white")
    draw = PIL.ImageDraw.Draw(sheet)
    large, small = PIL.ImageFont.load_default(20), PIL.ImageFont.load_default(14)
    draw.text((_GAP, 10), title, "black", large)
    draw.text(
        (_GAP, 38),
        "In each pair: the frame with the box that was found, then a photo of the first candidate.",
        "#555",
        small,
    )
    for number, entry in enumerate(entries):
        left, top = _GAP + number % _COLUMNS * width, _HEADING + number // _COLUMNS * height
        row, colour = entry.row, _COLOURS.get(entry.row.status, "#555")
        sheet.paste(PIL.Image.fromarray(resize(Picture(row.path).crop(), _TILE)), (left, top))
        if row.box:
            rows_px, columns_px = row.box.window(*_TILE)
            corners = left + columns_px.start, top + rows_px.start, left + columns_px.stop, top + rows_px.stop
            draw.rectangle(corners, outline="white", width=2)
        if entry.nearest is not None:
            sheet.paste(PIL.Image.fromarray(resize(entry.nearest, _TILE)), (left + _TILE[1] + 2, top))
        chance = f": {row.confidence:.0%} that it is {row.candidates[0].identity}" if row.candidates else ""
        draw.text((left, top + _TILE[0] + 4), entry.truth, "black", small)
        draw.text((left, top + _TILE[0] + 23), row.status + chance, colour, small)
    with staged(path) as draft:
        sheet.save(draft)
