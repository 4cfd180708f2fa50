"""The segments of a JPEG up to its first scan, rid of the oddities that change no pixel.

libjpeg reports only its first warning. Trail cameras pad their headers and misstate revisions, and a warning about that
would hide one about damage. So libjpeg is always handed a tidy header.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from edge_reid.core.errors import ImageError

START, END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _RESTART_INTERVAL = 0xDA, 0xDD
_PROGRESSIVE_FRAMES = (0xC2, 0xCA)
_HUFFMAN_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
_FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB)
_HUFFMAN_TABLES, _ARITHMETIC_TABLES, _QUANTISATION_TABLES = 0xC4, 0xCC, 0xDB
_JFIF, _EXIF_OR_XMP, _ADOBE = 0xE0, 0xE1, 0xEE
_TABLES = (_HUFFMAN_TABLES, _ARITHMETIC_TABLES, _QUANTISATION_TABLES)
_RESTARTS_START_AND_END = range(0xD0, 0xDA)
_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
_PLAIN_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_ALL_COEFFICIENTS_AT_ONCE = bytes((0, 63, 0))
_END_OF_BLOCK = b"\0"
_DAMAGED = "the file is truncated or damaged (in its header)"


@dataclass(frozen=True)
class JpegHeader:
    tables: bytes
    """The start marker, and the whole segments that say how to decode."""
    metadata: bytes
    """The whole EXIF and XMP segments."""
    frame_marker: int
    frame: bytes
    """The frame segment's content: precision, height, width, and three bytes for each component."""
    scan: bytes
    """The first scan segment's content: a count, two bytes for each component, and three of parameters."""
    restart_interval: int
    zeros_can_be_flat: bool
    """Whether a run of zero bytes is a way to write flat blocks, as it can be with optimised Huffman tables."""
    data_at: int
    """Where the compressed pixels start in the file."""

    @classmethod
    def read(cls, data: bytes) -> "JpegHeader":
        tables, metadata = [START], []
        contents: dict[int, bytes] = {}
        first_ac_symbols: list[bytes] = []
        for marker, content, end in _segments(data):
            contents[marker], data_at = content, end
            if marker == _EXIF_OR_XMP:
                metadata.append(_segment(marker, content))
            elif marker == _JFIF and content.startswith(b"JFIF\0"):
                tables.append(_segment(marker, _PLAIN_JFIF))
            elif marker in _TABLES or marker == _ADOBE:
                tables.append(_segment(marker, content))
            if marker == _HUFFMAN_TABLES:
                first_ac_symbols.extend(_first_ac_symbols(content))
        frame_marker = next((marker for marker in contents if marker in _FRAMES), 0)
        if len(contents.get(frame_marker, b"")) < 9:
            raise ImageError(_DAMAGED)
        frame, scan = contents[frame_marker], contents[_SCAN]
        if frame_marker in _HUFFMAN_SEQUENTIAL_FRAMES:
            scan = scan[:-3] + _ALL_COEFFICIENTS_AT_ONCE  # libjpeg assumes so, whatever is written
        return cls(
            tables=b"".join(_with_known_colours(each, components=frame[5]) for each in tables),
            metadata=b"".join(metadata),
            frame_marker=frame_marker,
            frame=frame,
            scan=scan,
            restart_interval=int.from_bytes(contents.get(_RESTART_INTERVAL, b"")[:2], "big"),
            zeros_can_be_flat=set(first_ac_symbols[: frame[5]]) == {_END_OF_BLOCK},
            data_at=data_at,
        )

    @property
    def height(self) -> int:
        return int.from_bytes(self.frame[1:3], "big")

    @property
    def width(self) -> int:
        return int.from_bytes(self.frame[3:5], "big")

    @property
    def components(self) -> int:
        return self.frame[5]

    @property
    def is_progressive(self) -> bool:
        return self.frame_marker in _PROGRESSIVE_FRAMES

    @property
    def has_one_scan(self) -> bool:
        """Whether all of the picture is in one Huffman-coded scan, as cameras write it."""
        return self.frame_marker in _HUFFMAN_SEQUENTIAL_FRAMES and self.scan[0] == self.components

    def tidy(self, size: tuple[int, int] | None = None, *, restarts: bool = True) -> bytes:
        """The header to hand to libjpeg, for the picture's own (height, width) or for another."""
        height, width = size or (self.height, self.width)
        frame = self.frame[:1] + height.to_bytes(2, "big") + width.to_bytes(2, "big") + self.frame[5:]
        interval = _segment(_RESTART_INTERVAL, self.restart_interval.to_bytes(2, "big")) if restarts else b""
        return self.tables + _segment(self.frame_marker, frame) + interval + _segment(_SCAN, self.scan)


def _segment(marker: int, content: bytes) -> bytes:
    return bytes((0xFF, marker)) + (len(content) + 2).to_bytes(2, "big") + content


def _segments(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each segment's marker, content and end, up to the first scan's. Bytes between segments are passed over."""
    end = len(START)
    while found := _MARKER.search(data, end):
        marker, length_at = found[0][1], found.end()
        end = length_at + int.from_bytes(data[length_at : length_at + 2], "big")
        if marker in _RESTARTS_START_AND_END or end > len(data):
            break
        yield marker, data[length_at + 2 : end], end
        if marker == _SCAN:
            return
    raise ImageError(_DAMAGED)


def _first_ac_symbols(tables: bytes) -> Iterator[bytes]:
    """What a code of zero bits means, in each AC table of a segment. A table is a kind, 16 counts and the symbols."""
    start = 0
    while start < len(tables):
        symbols_at = start + 17
        if tables[start] >> 4:
            yield tables[symbols_at : symbols_at + 1]
        start = symbols_at + sum(tables[start + 1 : symbols_at])


def _with_known_colours(whole_segment: bytes, components: int) -> bytes:
    """An Adobe segment gets the colour transform that libjpeg assumes in place of an unknown one."""
    transform_at = 15
    if whole_segment[1] != _ADOBE or whole_segment[transform_at : transform_at + 1] in (b"", b"\0"):
        return whole_segment
    ycc, ycck = b"\1", b"\2"
    return whole_segment[:transform_at] + (ycck if components == 4 else ycc) + whole_segment[transform_at + 1 :]
