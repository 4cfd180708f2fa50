"""One type for every way that a caller can hand over an image."""

import hashlib
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
import PIL.Image

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import WHOLE, Box, PixelBox, Region, as_box
from edge_reid.core.errors import ImageError
from edge_reid.core.files import PathLike
from edge_reid.media.decode import MAX_PIXELS, Header, decode, orient, read_header, stored_rows
from edge_reid.media.inputs import check_file_size, from_array, from_pillow, read_file
from edge_reid.media.jpeg_rows import Scan
from edge_reid.media.turned import cut_turned

Image = PathLike | bytes | Pixels | PIL.Image.Image
"""A path, encoded bytes, an RGB uint8 array or a Pillow image."""

# Without `quick`, a JPEG is decoded smaller only while the crop keeps this many times the sides asked for.
_OVERSAMPLING = 2
# A smaller picture is quick enough to decode whole, which finds more kinds of damage.
_FRAME_PIXELS = 500_000
_SHRINKS = (8, 4, 2)
# Twice the most that an EXIF segment can hold.
_HEAD_BYTES = 2**17
_ALL_ROWS = range(2 * MAX_PIXELS)


class _Decoded(NamedTuple):
    pixels: Pixels
    shrink: int = 1
    rows: range = _ALL_ROWS
    """The file's rows that were decoded. The others hold nothing."""


def from_bgr(frame: Pixels) -> Pixels:
    """An OpenCV frame as the RGB array that edge-reid takes. It is a view: nothing is copied.

    Args:
        frame: A uint8 array of (height, width, 3), in OpenCV's order of blue, green, red.

    Example:
        result = reid.identify(from_bgr(cv2.imread("tiger.jpg")))
    """
    if frame is None:
        raise ImageError("the frame is None, which is what OpenCV gives when it cannot read a file or a camera")
    if not isinstance(frame, np.ndarray):
        raise ImageError(f"a frame is a uint8 array, not {type(frame).__name__}")
    return from_array(frame)[..., ::-1]


class Picture:
    """An upright image whose pixels are decoded when first needed, once for all of its boxes.

    With `quick`, a large JPEG is decoded at the least scale needed and, if its markers are in place, only in the rows.
    """

    def __init__(self, image: Image, *, quick: bool = False) -> None:
        self._encoded, self._quick = b"", quick
        self._decoded: list[_Decoded] = []
        self._is_verified = False
        self._sound_bands: list[bool] = []
        if isinstance(image, np.ndarray | PIL.Image.Image):
            pixels = from_array(image) if isinstance(image, np.ndarray) else from_pillow(image)
            self._decoded.append(_Decoded(pixels))
            self._header = Header(*pixels.shape[:2])
            self._is_verified = True
            return
        if isinstance(image, str | os.PathLike):
            self._encoded = read_file(Path(image))
        elif isinstance(image, bytes | bytearray | memoryview):
            check_file_size(len(image))
            self._encoded = bytes(image)
        else:
            raise ImageError(f"an image is a path, bytes, a uint8 array or a Pillow image, not {type(image).__name__}")
        self._header = read_header(self._encoded)

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self._header.height, self._header.width

    @property
    def taken_at(self) -> datetime | None:
        return self._header.taken_at

    def content_hash(self) -> str:
        """SHA-256 of the file, or of the shape and pixels where there is no file."""
        if self._encoded:
            return hashlib.sha256(self._encoded).hexdigest()
        pixels = self._decoded[0].pixels
        return hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()

    def box(self, region: Region) -> Box:
        return as_box(region, *self.size, self._header.orientation)

    def crop(self, region: Region = None, needed: tuple[int, int] | None = None) -> Pixels:
        """The pixels inside a box, at full scale or at one that covers `needed` (height, width)."""
        box = self.box(region)
        if isinstance(region, PixelBox) and region.turn_rad:
            return cut_turned(self.crop(), region)
        pixels = self._pixels(*self._wanted(box, needed))
        return pixels[box.window(*pixels.shape[:2])]

    def rough_crop(self, box: Box, needed: tuple[int, int]) -> Pixels:
        """As `crop`, but at half of that scale if this spares a decode. That is enough to tell a kind of animal."""
        shrink, rows = self._wanted(box, needed)
        if not self._at_hand(shrink, rows) and self._at_hand(2 * shrink, rows):
            shrink *= 2
        pixels = self._pixels(shrink, rows)
        return pixels[box.window(*pixels.shape[:2])]

    def overview(self, needed: tuple[int, int]) -> Pixels:
        """The whole picture for a detector, at a scale that covers `needed` (height, width).

        A frame is decoded at twice that scale, short of its full one, and halved. That takes about a sixth longer, and
        most animals can then be cut out with no second decode, which would take two thirds as long again.
        """
        shrink, rows = self._wanted(WHOLE, needed)
        if self._scan and shrink > min(_SHRINKS) and not self._decoded:
            finer = self._pixels(shrink // 2, rows)
            # Left as sharp as it is, it gives the built-in detector more false boxes.
            halved = cv2.resize(finer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._decoded.append(_Decoded(cast(Pixels, halved), shrink))
        return self._pixels(shrink, rows)

    def prepare(self, regions: Iterable[Region], needed: tuple[int, int]) -> None:
        """Decode once for several crops. What fails here fails again, with its cause, when it is cropped."""
        wanted = []
        for region in regions:
            with suppress(ImageError):
                wanted.append(self._wanted(self.box(region), needed))
        missing = [each for each in wanted if not self._at_hand(*each)]
        if not missing:
            return
        shrinks, spans = zip(*missing, strict=True)
        all_rows = range(min(span.start for span in spans), max(span.stop for span in spans))
        with suppress(ImageError):
            self._pixels(min(shrinks), all_rows)

    def check(self) -> None:
        """Raise `ImageError` if the file is cut short or has a blank sector, if possible without decoding it."""
        if self._scan is None:
            self.verify_whole()

    def verify(self) -> None:
        """Raise `ImageError` if the file shows damage that can have changed a crop, which `crop` may not notice.

        With restart markers, cropping has usually shown that there is none. Without them, damage above a box shows only
        at the end of the file.
        """
        if not (self._sound_bands and all(self._sound_bands)):
            self.verify_whole()

    def verify_whole(self) -> None:
        """Raise `ImageError` if any part of the file shows damage.

        It costs nothing once the file has been decoded whole, even if the pixels have since been released.
        """
        if not self._is_verified:
            self._decode_whole(max(_SHRINKS))

    def release(self) -> None:
        """Free pixels that can be decoded again."""
        if self._encoded:
            self._decoded.clear()

    @property
    def _is_quick(self) -> bool:
        return self._quick and math.prod(self.size) >= _FRAME_PIXELS

    @cached_property
    def _scan(self) -> Scan | None:
        """The file's scan, if it can be decoded by rows."""
        jpeg = self._header.jpeg
        # CMYK is left out, because simplejpeg converts it from a buffer of its own.
        if not (self._is_quick and jpeg and jpeg.components in (1, 3)):
            return None
        scan = Scan.of(self._encoded, jpeg)
        return None if scan is None or scan.needs_whole_decode else scan

    def _wanted(self, box: Box, needed: tuple[int, int] | None) -> tuple[int, range]:
        """How far the decode may shrink, and which of the file's rows it needs."""
        rows, columns = window = box.window(*self.size)
        shrink = 1
        if needed:
            spare = min((rows.stop - rows.start) / needed[0], (columns.stop - columns.start) / needed[1])
            spare /= 1 if self._is_quick else _OVERSAMPLING
            shrink = next((factor for factor in _SHRINKS if spare >= factor), 1)
        span = stored_rows(window, self._header)
        rounding = 2 * shrink  # at a lower scale, a box's edge can move by a pixel and a half
        return shrink, range(max(span.start - rounding, 0), span.stop + rounding)

    def _at_hand(self, shrink: int, rows: range) -> _Decoded | None:
        for done in reversed(self._decoded):
            if done.shrink <= shrink and done.rows.start <= rows.start and rows.stop <= done.rows.stop:
                return done
        return None

    def _pixels(self, shrink: int, rows: range) -> Pixels:
        if done := self._at_hand(shrink, rows):
            return done.pixels
        if band := self._scan and self._scan.decode(rows, shrink):
            done = _Decoded(orient(band.picture, self._header.orientation), shrink, rows)
            self._sound_bands.append(band.is_sound)
            self._is_verified |= band.is_whole
        else:
            done = self._decode_whole(shrink)
        self._decoded.append(done)
        return done.pixels

    def _decode_whole(self, shrink: int) -> _Decoded:
        pixels = decode(self._encoded, self._header, shrink)
        self._is_verified = True
        return _Decoded(pixels, shrink if self._header.jpeg else 1)


def read_taken_at(path: Path) -> datetime | None:
    """What `Picture(path).taken_at` gives, from the head of the file if that holds a JPEG's whole header."""
    with suppress(ImageError):
        header = read_header(read_file(path, _HEAD_BYTES))
        if header.jpeg:
            return header.taken_at
    return read_header(read_file(path)).taken_at
