"""What an AVI, MP4 or MOV file says of itself that OpenCV does not pass on: its time, and whether it is all there."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import BinaryIO

from edge_reid.core.errors import ImageError
from edge_reid.media.times import parse_time

_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot")
_BOXES_OF_VIDEO = (b"moov", b"mdat", b"moof")
_AVI_TIME_CHUNKS = (b"IDIT", b"ICRD")
_AVI_HEADER_BYTES = 65_536
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MP4_EPOCH, _UNIX_EPOCH = datetime(1904, 1, 1), datetime(1970, 1, 1)
# A fragmented MP4 has two boxes for each second or so.
_MOST_BOXES = 200_000


@dataclass(frozen=True)
class ClipFile:
    is_cut: bool
    started_at: datetime | None
    duration_s: float | None = None

    @classmethod
    def read(cls, file: BinaryIO) -> "ClipFile":
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        start = file.read(12)
        if not start:
            raise ImageError("the file is empty")
        if start[:4] == b"RIFF" and start[8:] == b"AVI ":
            return _read_avi(file, size)
        if start[4:8] in _FIRST_BOXES:
            return _read_mp4(file, size)
        raise ImageError("the file is not an AVI, MP4 or MOV video, or its header is damaged")


def _read_avi(file: BinaryIO, size: int) -> ClipFile:
    file.seek(0)
    head = file.read(_AVI_HEADER_BYTES).partition(b"movi")[0]
    stated_size = int.from_bytes(head[4:8], "little")
    # A camera fills the size in last, so it is 0 where the power went.
    is_cut = not 0 < stated_size <= size - 8
    times = (_avi_time(head.partition(chunk)[2][4:68]) for chunk in _AVI_TIME_CHUNKS)
    return ClipFile(is_cut, next(filter(None, times), None))


def _avi_time(content: bytes) -> datetime | None:
    """Cameras write either EXIF's form or C's, as in `Mon Jun 27 19:02:48 2016`."""
    text = content.partition(b"\0")[0].decode("latin-1")
    with suppress(ValueError):
        _, month, day, clock, year = text.lower().split()[:5]
        text = f"{year}:{_MONTHS.index(month) + 1}:{day} {clock}"
    return parse_time(text)


def _read_mp4(file: BinaryIO, size: int) -> ClipFile:
    is_cut, index = False, None
    for kind, start, end in islice(_boxes(file, 0, size), _MOST_BOXES):
        is_cut |= kind in _BOXES_OF_VIDEO and end > size
        if kind == b"moov":
            index = start, min(end, size)
    if index is None:
        raise ImageError("the clip is truncated, and has lost the index without which no frame can be read")
    for kind, start, _ in islice(_boxes(file, *index), _MOST_BOXES):
        if kind == b"mvhd":
            file.seek(start)
            header = file.read(32).ljust(32, b"\0")
            created, _, ticks_a_second, ticks = struct.unpack_from(">4xQQIQ" if header[0] else ">4xIIII", header)
            return ClipFile(is_cut, _mp4_time(created), ticks / ticks_a_second if ticks_a_second else None)
    return ClipFile(is_cut, None)


def _boxes(file: BinaryIO, place: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The kind of each MP4 box, and where its content starts and is said to end."""
    while place + 8 <= end:
        file.seek(place)
        head = file.read(16)
        length, head_bytes = int.from_bytes(head[:4], "big"), 8
        if length == 1:  # a 64-bit length follows
            length, head_bytes = int.from_bytes(head[8:], "big"), 16
        length = length or end - place
        if length < head_bytes:
            return
        yield head[4:8], place + head_bytes, place + length
        place += length


def _mp4_time(seconds: int) -> datetime | None:
    with suppress(OverflowError):
        time = _MP4_EPOCH + timedelta(seconds=seconds)
        if time < _UNIX_EPOCH:  # some writers count from 1970
            time = _UNIX_EPOCH + timedelta(seconds=seconds)
        if time != _UNIX_EPOCH:  # which means that no time was set
            return time
    return None
