"""Decoding only some rows of a JPEG, by handing libjpeg a shorter file that holds them.

A *unit* is libjpeg's MCU, the least that it can decode. A *segment* is the units between two restart markers, or all of
them where there are none. Decoding can start only where a segment does.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simplejpeg

from edge_reid.core.arrays import Indices, Pixels
from edge_reid.media.jpeg_damage import bytes_left_over, check_segment, has_blank_run, refuse_blank_sectors
from edge_reid.media.jpeg_header import END, JpegHeader

_BLOCK_PX = 8
_MARKER_BYTES = 2
_FIRST_RESTART_CODE, _RESTART_CODES = 0xD0, 8
# In real frames, a row below a box has about as many bytes as one above it. Far fewer suggest a cut.
_THINNEST_REST = 0.6
# For each shrink, the share of the height from which going on to the end took half as long, in real frames, as the
# second decode that it spares every answer but a match. A camera's plain strip of text lies lower, and could pass
# for a cut.
_LOWEST_STOP = {1: 0.8, 2: 0.7, 4: 0.6, 8: 0.5}
_UNWRITTEN_COLOUR = (255, 1, 254)


class Band(NamedTuple):
    picture: Pixels
    """Of the picture's whole size at some scale, with pixels only in the rows that were asked for."""
    is_sound: bool
    """Whether those rows came from whole segments, each of which held exactly its units."""
    is_whole: bool
    """Whether every segment of the file was found so."""


@dataclass(frozen=True)
class Scan:
    """The one scan of a baseline JPEG, in which every marker is in its place up to the end marker."""

    data: bytes
    header: JpegHeader
    unit_size: tuple[int, int]
    """Height and width in pixels."""
    units: int
    units_a_row: int
    units_a_segment: int
    bounds: Indices
    """Segment i lies from `bounds[i] + 2` to `bounds[i + 1]`."""
    needs_whole_decode: bool
    """Whether there is a long run of one byte, which only a whole decode can show to be harmless."""

    @classmethod
    def of(cls, data: bytes, header: JpegHeader | None = None) -> "Scan | None":
        """None for any other JPEG, a truncated one among them. A blank sector is an `ImageError`."""
        header = header or JpegHeader.read(data)
        if not (header.has_one_scan and header.height and header.width):
            return None
        unit_height, unit_width = unit_size = _unit_size(header)
        units_a_row = math.ceil(header.width / unit_width)
        units = units_a_row * math.ceil(header.height / unit_height)
        units_a_segment = header.restart_interval or units
        markers = _markers_in_order(data, header.data_at, segments=math.ceil(units / units_a_segment))
        if markers is None:
            return None
        end = int(markers[-1])
        if needs_whole_decode := has_blank_run(data, header.data_at, end):
            refuse_blank_sectors(data, header, end)
        bounds = np.append(header.data_at - _MARKER_BYTES, markers)
        return cls(data, header, unit_size, units, units_a_row, units_a_segment, bounds, needs_whole_decode)

    @property
    def height(self) -> int:
        return self.header.height

    @property
    def width(self) -> int:
        return self.header.width

    def check_segments(self) -> None:
        """Raise `ImageError` unless each segment holds its units and then only padding."""
        unit_height, unit_width = self.unit_size
        for number in range(len(self.bounds) - 1):
            compressed = self.data[self.bounds[number] + _MARKER_BYTES : self.bounds[number + 1]]
            units = min(self.units_a_segment, self.units - number * self.units_a_segment)
            across = next(count for count in range(self.units_a_row, 0, -1) if units % count == 0)
            size = units // across * unit_height, across * unit_width
            check_segment(self.header, compressed, size, self.unit_size)

    def decode(self, rows: range, shrink: int) -> Band | None:
        """Exactly what a whole decode gives for `rows`, which are counted at full scale. None in case of any doubt."""
        top, bottom = self._reach(rows, shrink)
        picture = np.empty((math.ceil(self.height / shrink), math.ceil(self.width / shrink), 3), np.uint8)
        band = picture[top // shrink : math.ceil(bottom / shrink)]
        band[-1] = _UNWRITTEN_COLOUR
        try:
            simplejpeg.decode_jpeg(self._cut(top, bottom), min_height=len(band), min_width=band.shape[1], buffer=band)
        except ValueError as warning:
            # libjpeg meets the bytes that it did not need only after it has written the last row.
            is_written = not (band[-1, -1] == _UNWRITTEN_COLOUR).all()
            if is_written and self._is_rest_of_picture(bytes_left_over(warning), bottom):
                return Band(picture, is_sound=False, is_whole=False)
            return None
        is_whole = (top, bottom) == (0, self.height)
        return Band(picture, is_sound=is_whole or not self._is_one_segment, is_whole=is_whole)

    def _reach(self, rows: range, shrink: int) -> tuple[int, int]:
        """The rows from which and up to which the file must be decoded, to give `rows`."""
        margin = 2 * shrink  # colour is interpolated from the rows next to it
        unit_height = self.unit_size[0]
        # A band can start only where a segment starts at the left edge.
        rows_between_starts = math.lcm(self.units_a_row, self.units_a_segment) // self.units_a_row * unit_height
        top = max(rows.start - margin, 0) // rows_between_starts * rows_between_starts
        if self._is_one_segment and rows.stop > _LOWEST_STOP[shrink] * self.height:
            return top, self.height
        # Damage shows only at the end of its segment, so the band goes on to where one ends at the right edge.
        rows_between_stops = unit_height if self._is_one_segment else rows_between_starts
        bottom = math.ceil((rows.stop + margin) / rows_between_stops) * rows_between_stops
        return top, min(bottom, self.height)

    @property
    def _is_one_segment(self) -> bool:
        return len(self.bounds) == 2

    def _is_rest_of_picture(self, bytes_left: int, bottom: int) -> bool:
        """Whether the bytes that a band did not need can be the rows below it."""
        if not bytes_left or bottom == self.height:
            return False
        if not self._is_one_segment:
            return True
        bytes_used = int(self.bounds[-1] - self.bounds[0]) - bytes_left
        return bytes_left / (self.height - bottom) >= _THINNEST_REST * bytes_used / bottom

    def _segments_above(self, row: int) -> int:
        units = math.ceil(row / self.unit_size[0]) * self.units_a_row
        return math.ceil(units / self.units_a_segment)

    def _cut(self, top: int, bottom: int) -> bytearray:
        """A JPEG of the segments that hold these rows."""
        first, end = self._segments_above(top), self._segments_above(bottom)
        header = self.header.tidy((bottom - top, self.width))
        start = self.bounds[first] + _MARKER_BYTES
        shorter = bytearray().join((header, memoryview(self.data)[start : self.bounds[end]], END))
        # Restart markers count up from the start of a file, so they are numbered afresh.
        codes_at = self.bounds[first + 1 : end] + 1 - start + len(header)
        np.frombuffer(shorter, np.uint8)[codes_at] = _restart_codes(len(codes_at))
        return shorter


def _unit_size(header: JpegHeader) -> tuple[int, int]:
    if header.components == 1:  # with one component, the sampling factors mean nothing
        return _BLOCK_PX, _BLOCK_PX
    samplings = header.frame[7::3]
    blocks_down = max(1, *(each % 16 for each in samplings))
    blocks_across = max(1, *(each // 16 for each in samplings))
    return blocks_down * _BLOCK_PX, blocks_across * _BLOCK_PX


def _restart_codes(count: int) -> Indices:
    return _FIRST_RESTART_CODE + np.arange(count) % _RESTART_CODES


def _markers_in_order(data: bytes, start: int, segments: int) -> Indices | None:
    """Where the marker after each segment is. None unless they are the restart markers in turn, and then the end."""
    stream = np.frombuffer(data, np.uint8)
    escapes = np.flatnonzero(stream[start:-1] == 0xFF) + start
    codes = stream[escapes + 1]
    is_marker = (codes != 0) & (codes != 0xFF)  # those two are a data byte and padding
    markers = escapes[is_marker][:segments]
    expected = np.append(_restart_codes(segments - 1), END[1])
    return markers if np.array_equal(stream[markers + 1], expected) else None
