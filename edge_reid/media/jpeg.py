"""Decoding a whole JPEG, which also finds all the damage that can be found."""

import math
from typing import cast

import simplejpeg

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError
from edge_reid.media.jpeg_damage import (
    bytes_left_over,
    damaged,
    has_blank_run,
    without_reported_padding,
    without_zero_padding,
)
from edge_reid.media.jpeg_header import END, JpegHeader
from edge_reid.media.jpeg_rows import Scan

_SCAN_MARKER = b"\xff\xda"
# libjpeg's progressive files have ten scans, and each may have padding before its tables and before its header.
_MOST_PADDED_PLACES = 32


def decode_jpeg(data: bytes, header: JpegHeader, shrink: int) -> Pixels:
    """The pixels as they are stored, `shrink` (1, 2, 4 or 8) times smaller."""
    size = math.ceil(header.height / shrink), math.ceil(header.width / shrink)
    # With an end marker added, a file that lacked only that decodes cleanly and a cut one does not.
    jpeg = b"".join((header.tidy(), memoryview(data)[header.data_at :], END))
    try:
        if header.has_one_scan:
            return _decode_one_scan(jpeg, header, size)
        if header.is_progressive and not _has_end(data) and not _has_last_scans(jpeg.removesuffix(END)):
            raise damaged("it ends between two scans")
        return _decode_many_scans(jpeg, size)
    except ImageError:
        raise
    except ValueError as warning:
        raise damaged(warning) from None


def _run_libjpeg(jpeg: bytes, size: tuple[int, int], *, strict: bool = True) -> Pixels:
    """When strict, a warning is a `ValueError`."""
    return cast(Pixels, simplejpeg.decode_jpeg(jpeg, min_height=size[0], min_width=size[1], strict=strict))


def _decode_one_scan(jpeg: bytes, header: JpegHeader, size: tuple[int, int]) -> Pixels:
    if has_blank_run(jpeg):
        if not Scan.of(jpeg):  # which itself refuses a run inside the scan
            raise damaged("a part of it is blank")
        if not header.zeros_can_be_flat:
            jpeg = without_zero_padding(jpeg)
    try:
        return _run_libjpeg(jpeg, size)
    except ValueError as warning:
        if not bytes_left_over(warning) or not (scan := Scan.of(jpeg)):
            raise
    scan.check_segments()
    return _run_libjpeg(jpeg, size, strict=False)


def _decode_many_scans(jpeg: bytes, size: tuple[int, int]) -> Pixels:
    for _ in range(_MOST_PADDED_PLACES):
        try:
            return _run_libjpeg(jpeg, size)
        except ValueError as warning:
            if (shorter := without_reported_padding(jpeg, warning)) is None:
                raise
            jpeg = shorter
    return _run_libjpeg(jpeg, size)


def _has_end(jpeg: bytes) -> bool:
    return jpeg.rfind(END) > jpeg.rfind(_SCAN_MARKER)


def _has_last_scans(jpeg: bytes) -> bool:
    """Whether a progressive file gives every colour's first and last coefficient down to the lowest bit."""
    wanted, finished = set(), set()
    for scan in jpeg.split(_SCAN_MARKER)[1:]:
        length = int.from_bytes(scan[:2], "big")
        *colours_and_tables, first, last, bit_range = scan[3:length].rjust(3, b"\xff")
        for colour in colours_and_tables[::2]:
            wanted |= {(colour, 0), (colour, 63)}
            if bit_range % 16 == 0:
                finished |= {(colour, first), (colour, last)}
    return wanted <= finished
