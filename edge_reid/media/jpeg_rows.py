"""Decoding only some rows of a JPEG, by handing libjpeg a shorter file that holds them."""

import math
import re
from dataclasses import dataclass

import numpy as np
import simplejpeg

from edge_reid.core.arrays import Indices, Pixels

_BASELINE_FRAMES, _RESTART_INTERVAL, _SCAN, _FIRST_RESTART, _END = (0xC0, 0xC1), 0xDD, 0xDA, 0xD0, 0xD9
_BLOCK_PX, _RESTART_MARKERS = 8, 8
_BYTES_LEFT = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
# In real frames, a row below a box has about as many bytes as one above it. Far fewer suggest a cut.
_THINNEST_REST = 0.6
# Below this share of the height there may be only a camera's plain strip of text, which has few bytes anyway.
_LOWEST_STOP = 0.9
_UNWRITTEN = (255, 1, 254)


@dataclass(frozen=True)
class Scan:
    """The one scan of a baseline JPEG, in which every marker is in its place up to the end marker."""

    data: bytes
    height: int
    width: int
    height_at: int
    unit_height: int
    units_a_row: int
    """A unit is libjpeg's MCU: the least that it can decode."""
    units_a_segment: int
    bounds: Indices
    """Segment i lies from `bounds[i] + 2` to `bounds[i + 1]`. Decoding can start only where a segment does."""

    @classmethod
    def of(cls, data: bytes) -> "Scan | None":
        """None for any other file, a truncated one among them."""
        place, frame, frame_at, interval = 2, b"", 0, 0
        while len(head := data[place : place + 4]) == 4 and head[0] == 0xFF:
            start, place = place + 4, place + 2 + int.from_bytes(head[2:], "big")
            if head[1] in _BASELINE_FRAMES:
                frame, frame_at = data[start:place], start
            elif head[1] == _RESTART_INTERVAL:
                interval = int.from_bytes(data[start:place], "big")
            elif head[1] == _SCAN:
                break
        else:
            return None
        samplings = frame[7::3]
        # CMYK is left out, because simplejpeg converts it from a buffer of its own.
        if len(samplings) not in (1, 3) or data[start : start + 1] != frame[5:6]:
            return None
        height, width = int.from_bytes(frame[1:3], "big"), int.from_bytes(frame[3:5], "big")
        across = down = 1
        if len(samplings) > 1:  # with one component, the factors mean nothing
            across, down = max(1, *(each // 16 for each in samplings)), max(1, *(each % 16 for each in samplings))
        units_a_row = math.ceil(width / (across * _BLOCK_PX))
        units = units_a_row * math.ceil(height / (down * _BLOCK_PX))
        if not units:
            return None
        segments = math.ceil(units / (interval or units))
        stream = np.frombuffer(data, np.uint8)
        escapes = np.flatnonzero(stream[place:-1] == 0xFF) + place
        codes = stream[escapes + 1]
        markers = escapes[(codes != 0) & (codes != 0xFF)][:segments]  # those two are a data byte and padding
        expected = np.append(_FIRST_RESTART + np.arange(segments - 1) % _RESTART_MARKERS, _END)
        if not np.array_equal(stream[markers + 1], expected):
            return None
        bounds = np.append(place - 2, markers)
        return cls(data, height, width, frame_at + 1, down * _BLOCK_PX, units_a_row, interval or units, bounds)

    def decode(self, rows: range, shrink: int) -> Pixels | None:
        """The picture at a scale, of which only `rows` (counted at full scale) hold pixels. None in case of any doubt.

        Those rows are exactly what a whole decode gives.
        """
        # Colour is interpolated from the rows next to it, hence a margin.
        margin = 2 * shrink
        rows_between_starts = math.lcm(self.units_a_row, self.units_a_segment) // self.units_a_row
        first_row = max(rows.start - margin, 0) // self.unit_height // rows_between_starts * rows_between_starts
        restartless = len(self.bounds) == 2
        stop = self.height if restartless and rows.stop > _LOWEST_STOP * self.height else rows.stop + margin
        end_row = math.ceil(min(stop, self.height) / self.unit_height)
        top, bottom = first_row * self.unit_height, min(end_row * self.unit_height, self.height)
        first, end = (math.ceil(row * self.units_a_row / self.units_a_segment) for row in (first_row, end_row))
        picture = np.empty((math.ceil(self.height / shrink), math.ceil(self.width / shrink), 3), np.uint8)
        band = picture[top // shrink : math.ceil(bottom / shrink)]
        shorter = self._shortened(bottom - top, first, end)
        band[-1] = _UNWRITTEN
        try:
            simplejpeg.decode_jpeg(shorter, min_height=len(band), min_width=band.shape[1], buffer=band)
        except ValueError as warning:
            # libjpeg meets the bytes that it did not need only after it has written the last row.
            if not (found := _BYTES_LEFT.search(str(warning))) or (band[-1, -1] == _UNWRITTEN).all():
                return None
            left = int(found[1])
            used = int(self.bounds[-1] - self.bounds[0]) - left
            if restartless and left * bottom < _THINNEST_REST * used * (self.height - bottom):
                return None
        return picture

    def _shortened(self, height: int, first: int, end: int) -> bytearray:
        """A JPEG of the segments from `first` up to `end`."""
        source, scan_at, start = memoryview(self.data), self.bounds[0] + 2, self.bounds[first] + 2
        shorter = bytearray().join((source[:scan_at], source[start : self.bounds[end]], bytes((0xFF, _END))))
        shorter[self.height_at : self.height_at + 2] = height.to_bytes(2, "big")
        restarts = self.bounds[first + 1 : end] + 1 + scan_at - start
        np.frombuffer(shorter, np.uint8)[restarts] = _FIRST_RESTART + np.arange(len(restarts)) % _RESTART_MARKERS
        return shorter
