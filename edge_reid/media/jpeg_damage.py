"""Telling damage from padding in a JPEG's compressed pixels.

JPEG has no checksum, and nearly any bytes decode to something. What gives a bad card sector away is a long run of one
byte, or that the data then holds too few blocks or too many. Too many leave bytes over, and so does harmless padding.
"""

import re
from bisect import bisect_left

import simplejpeg

from edge_reid.core.errors import ImageError
from edge_reid.media.jpeg_header import END, JpegHeader

# A card's sector is 512 bytes or more. The longest run in 27 real camera-trap frames was 4.
_RUN_BYTES = 128
_ZEROED, _ERASED = bytes(_RUN_BYTES), b"\xff" * _RUN_BYTES
_BLANK_RUN = re.compile(_ZEROED + b"+|" + _ERASED + b"+")
_RESTART_OR_END = re.compile(rb"\xff+[\xd0-\xd7\xd9]")
# The last bytes of real data may be zeros too.
_ZEROS_KEPT = 8
_LONG_ZERO_PADDING = re.compile(_ZEROED + b"+")
_BYTES_LEFT = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
# A decoder that starts anywhere in Huffman codes falls into step with them, well within this many bytes.
_TAIL_BYTES = 4000
_LONGEST_SIDE_PX = 65_500  # libjpeg's limit


def damaged(cause: object) -> ImageError:
    return ImageError(f"the file is truncated or damaged ({cause})")


def has_blank_run(data: bytes, start: int = 0, end: int | None = None) -> bool:
    return data.find(_ZEROED, start, end) >= 0 or data.find(_ERASED, start, end) >= 0


def refuse_blank_sectors(data: bytes, header: JpegHeader, end: int) -> None:
    """Raise if a zeroed or erased run lies inside the scan, and is neither padding before a marker nor flat blocks."""
    for run in _BLANK_RUN.finditer(data, header.data_at, end):
        is_zeroed = data[run.start()] == 0
        marker_at = run.end() if is_zeroed else run.end() - 1  # a marker itself starts with 0xFF
        if not _RESTART_OR_END.match(data, marker_at) and not (is_zeroed and header.zeros_can_be_flat):
            raise damaged(f"{run.end() - run.start():,} bytes of it are blank")


def without_zero_padding(compressed: bytes) -> bytes:
    """Long runs of zeros are cut short, so that they cannot stand in for the end of a picture that was lost."""
    return _LONG_ZERO_PADDING.sub(bytes(_ZEROS_KEPT), compressed)


def bytes_left_over(warning: object) -> int:
    """How many bytes libjpeg says that it did not need. 0 for any other warning."""
    found = _BYTES_LEFT.search(str(warning))
    return int(found[1]) if found else 0


def without_reported_padding(jpeg: bytes, warning: object) -> bytes | None:
    """The file without the bytes that libjpeg did not need, if they are all one value."""
    if found := _BYTES_LEFT.search(str(warning)):
        count, marker = int(found[1]), bytes.fromhex("ff" + found[2])
        for place in re.finditer(re.escape(marker), jpeg):
            before = jpeg[: place.start()].rstrip(b"\xff")
            if _is_one_value(before[-count:]):
                return before[:-count] + jpeg[place.start() :]
    return None


def check_segment(header: JpegHeader, compressed: bytes, size: tuple[int, int], unit_size: tuple[int, int]) -> None:
    """Raise unless the bytes between two markers hold a picture of this (height, width), and then only padding."""
    compressed = compressed.rstrip(b"\xff")
    if not (warning := _warning(header, compressed, size)):
        return
    if not (count := bytes_left_over(warning)):
        raise damaged(warning)
    if not _is_one_value(compressed[-count:]) and _ends_with_a_unit(header, compressed, unit_size):
        raise damaged("it holds more pixels than its picture has")


def _is_one_value(padding: bytes) -> bool:
    return not padding.strip(padding[:1])


def _ends_with_a_unit(header: JpegHeader, compressed: bytes, unit_size: tuple[int, int]) -> bool:
    """Whether a unit of pixels ends in the last byte, as it does in displaced pixels and seldom in stray bytes."""
    unit_height, unit_width = unit_size

    def falls_short(tail: bytes, units: int) -> bool:
        warning = _warning(header, tail, (units * unit_height, unit_width))
        return bool(warning) and not bytes_left_over(warning)

    tail = compressed[-_TAIL_BYTES:]
    counts = range(1, _LONGEST_SIDE_PX // unit_height)
    units_held = bisect_left(counts, True, key=lambda units: falls_short(tail, units))
    if units_held in (0, len(counts)):  # it cannot be told
        return True
    return falls_short(tail[:-1], units_held)


def _warning(header: JpegHeader, compressed: bytes, size: tuple[int, int]) -> str:
    """What libjpeg has against these bytes, as a picture of this size with no restart markers."""
    try:
        simplejpeg.decode_jpeg(header.tidy(size, restarts=False) + compressed + END, min_height=1, min_width=1)
    except ValueError as warning:
        return str(warning)
    return ""
