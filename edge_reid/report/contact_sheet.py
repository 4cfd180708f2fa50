"""Queries beside their best candidates, on one page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from edge_reid.core.arrays import Pixels
from edge_reid.core.files import staged
from edge_reid.core.result import Result
from edge_reid.media import resize

_COLUMNS = 4
_TILE = (120, 160)
_GAP, _HEADING, _CAPTION = 16, 64, 48
_COLOURS = {"match": "#1a7f37", "uncertain": "#9a6700", "new": "#0969da"}


@dataclass(frozen=True)
class Entry:
    query: Pixels
    truth: str
    result: Result
    nearest: Pixels


def write_contact_sheet(entries: Sequence[Entry], title: str, path: Path) -> None:
    width, height = 2 * _TILE[1] + 2 + _GAP, _TILE[0] + _CAPTION + _GAP
    rows = -(-len(entries) // _COLUMNS)
    sheet = PIL.Image.new("RGB", (_GAP + _COLUMNS * width, _HEADING + rows * height), "white")
    draw = PIL.ImageDraw.Draw(sheet)
    large, small = PIL.ImageFont.load_default(20), PIL.ImageFont.load_default(14)
    draw.text((_GAP, 10), title, "black", large)
    draw.text(
        (_GAP, 38), "In each pair: the shot to identify, then an enrolled photo of its first candidate.", "#555", small
    )
    for number, entry in enumerate(entries):
        left, top = _GAP + number % _COLUMNS * width, _HEADING + number // _COLUMNS * height
        for offset, pixels in ((0, entry.query), (_TILE[1] + 2, entry.nearest)):
            sheet.paste(PIL.Image.fromarray(resize(pixels, _TILE)), (left + offset, top))
        result = entry.result
        chance = f"{result.confidence:.0%} that it is {result.candidates[0].identity}"
        draw.text((left, top + _TILE[0] + 4), entry.truth, "black", small)
        draw.text((left, top + _TILE[0] + 23), f"{result.status}: {chance}", _COLOURS[result.status], small)
    with staged(path) as draft:
        sheet.save(draft)
