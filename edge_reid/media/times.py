"""When a photo was taken, by its camera's clock."""

import re
import struct
import warnings
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import PIL.Image
from PIL.ExifTags import IFD, Base

_DATE_AND_TIME = re.compile(r"\s*(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)[ T:]+(\d\d?)[-:.] ?(\d\d?)(?:[-:.] ?(\d\d?))?")
_MONTH_FIRST = ("second", "minute", "hour", "month", "day", "year")
_DAY_FIRST = ("second", "minute", "hour", "day", "month", "year")
# Outside these years, the bytes of a maker note were not a time.
_LIKELY_YEARS = range(1990, 2200)


class _MakerNote(NamedTuple):
    signature: bytes
    time_at: int
    packing: str
    fields: tuple[str, ...]


# The layouts are those that ExifTool's tag tables give for Reconyx.
_MAKER_NOTES = (
    _MakerNote(b"\x01\xf1", 0x16, "<6H", _MONTH_FIRST),  # HyperFire
    _MakerNote(b"\x01\xf1", 0x16, ">6H", _MONTH_FIRST),  # some write the time alone big-endian
    _MakerNote(b"RECONYXUF\0", 0x3B, "<5BH", _DAY_FIRST),  # UltraFire
    _MakerNote(b"RECONYXH2\0", 0x3E, "<6H", _MONTH_FIRST),  # HyperFire 2, as in real files; ExifTool has day first
    _MakerNote(b"RECONYXMF\0", 0x4E, "<6H", _MONTH_FIRST),  # MicroFire
    _MakerNote(b"RECONYXHF4K\0", 0x2F, "<5BH", _DAY_FIRST),  # HyperFire 4K
)


def exif_time(exif: PIL.Image.Exif) -> datetime | None:
    """The first time that can be read, from the most trustworthy source to the least."""
    tags = dict[int, object]()
    with warnings.catch_warnings(), suppress(OSError, ValueError, SyntaxError, TypeError, struct.error):
        warnings.simplefilter("ignore")  # Pillow warns of odd EXIF
        tags |= exif.get_ifd(IFD.Exif)
        if original := parse_time(tags.get(Base.DateTimeOriginal)):
            return original
        tags = {**exif, **tags}
    # An editor sets DateTime to when it saved the file, which would make a burst of unrelated photos.
    is_as_the_camera_wrote_it = (Base.Make in tags or Base.Model in tags) and Base.Software not in tags
    return (
        parse_time(tags.get(Base.DateTimeOriginal))
        or _maker_note_time(tags.get(Base.MakerNote))
        or parse_time(tags.get(Base.DateTimeDigitized))
        or (parse_time(tags.get(Base.DateTime)) if is_as_the_camera_wrote_it else None)
    )


def parse_time(text: object) -> datetime | None:
    """A date, year first, and a time of day. None for anything else, such as the zeros of a clock never set."""
    found = _DATE_AND_TIME.match(text.decode("latin-1") if isinstance(text, bytes) else str(text))
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups("0"))
    with suppress(ValueError):
        return datetime(year, month, day, hour, minute, second)
    return None


def _maker_note_time(note: object) -> datetime | None:
    for layout in _MAKER_NOTES:
        if isinstance(note, bytes) and note.startswith(layout.signature):
            with suppress(struct.error, ValueError):
                values = struct.unpack_from(layout.packing, note, layout.time_at)
                time = datetime(**dict(zip(layout.fields, values, strict=True)))
                if time.year in _LIKELY_YEARS:
                    return time
    return None
