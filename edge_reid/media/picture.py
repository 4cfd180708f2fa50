"""One type for every way that a caller can hand over an image."""

import hashlib
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

import numpy as np
import PIL.Image
from PIL.ExifTags import Base

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import Box, Region, as_box
from edge_reid.core.errors import ImageError
from edge_reid.core.files import PathLike
from edge_reid.media.decode import (
    JPEG_START,
    MAX_FILE_BYTES,
    MAX_PIXELS,
    Header,
    decode,
    orient,
    read_header,
    stored_rows,
)
from edge_reid.media.jpeg_rows import Scan

Image = PathLike | bytes | Pixels | PIL.Image.Image
"""A path, encoded bytes, an RGB uint8 array or a Pillow image."""

# Without `quick`, a JPEG is decoded smaller only while the crop keeps this many times the sides asked for.
_OVERSAMPLING = 2
# A smaller picture is quick enough to decode whole, which finds more kinds of damage.
_FRAME_PIXELS = 500_000
_ALL_ROWS = range(2 * MAX_PIXELS)


class _Decoded(NamedTuple):
    pixels: Pixels
    shrink: int = 1
    rows: range = _ALL_ROWS
    """The file's rows that were decoded. The others hold nothing."""


def from_bgr(frame: Pixels) -> Pixels:
    """An OpenCV frame as the RGB array that edge-reid takes. It is a view: nothing is copied."""
    return _checked(frame)[..., ::-1]


class Picture:
    """An upright image whose pixels are decoded when first needed, once for all of its boxes.

    With `quick`, a large JPEG is decoded at the least scale needed and, if its markers are in place, only in the rows.
    """

    def __init__(self, image: Image, *, quick: bool = False) -> None:
        self._encoded, self._quick = b"", quick
        self._decoded: list[_Decoded] = []
        if isinstance(image, np.ndarray | PIL.Image.Image):
            pixels = _checked(image if isinstance(image, np.ndarray) else _from_pillow(image))
            self._decoded.append(_Decoded(pixels))
            self._header = Header(*pixels.shape[:2])
            return
        if isinstance(image, str | os.PathLike):
            self._encoded = _read_file(Path(image))
        elif isinstance(image, bytes | bytearray | memoryview):
            _check_file_size(len(image))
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
        content = self._encoded or str(self._decoded[0].pixels.shape).encode() + self._decoded[0].pixels.tobytes()
        return hashlib.sha256(content).hexdigest()

    def box(self, region: Region) -> Box:
        return as_box(region, *self.size)

    def crop(self, region: Region = None, needed: tuple[int, int] | None = None) -> Pixels:
        """The pixels inside a box, at full scale or at one that covers `needed` (height, width)."""
        box = self.box(region)
        pixels = self._pixels(*self._wanted(box, needed))
        return pixels[box.window(*pixels.shape[:2])]

    def prepare(self, regions: Iterable[Region], needed: tuple[int, int]) -> None:
        """Decode once for several crops. What fails here fails again, with its cause, when it is cropped."""
        wanted = []
        for region in regions:
            with suppress(ImageError):
                wanted.append(self._wanted(self.box(region), needed))
        if wanted:
            shrinks, spans = zip(*wanted, strict=True)
            with suppress(ImageError):
                self._pixels(min(shrinks), range(min(each.start for each in spans), max(each.stop for each in spans)))

    def check(self) -> None:
        """Raise `ImageError` if the file is damaged, at the least cost."""
        if self._scan is None:
            self._pixels(8, _ALL_ROWS)

    def verify(self) -> None:
        """Raise `ImageError` if any part of the file is damaged. This reads all of it, which `crop` may not."""
        if self._encoded:
            decode(self._encoded, self._header, 8)

    def release(self) -> None:
        """Free pixels that can be decoded again."""
        if self._encoded:
            self._decoded.clear()

    @property
    def _is_quick(self) -> bool:
        return self._quick and math.prod(self.size) >= _FRAME_PIXELS

    @cached_property
    def _scan(self) -> Scan | None:
        return Scan.of(self._encoded) if self._is_quick and self._encoded.startswith(JPEG_START) else None

    def _wanted(self, box: Box, needed: tuple[int, int] | None) -> tuple[int, range]:
        """How far the decode may shrink, and which of the file's rows it needs."""
        rows, columns = window = box.window(*self.size)
        shrink = 1
        if needed:
            spare = min((rows.stop - rows.start) / needed[0], (columns.stop - columns.start) / needed[1])
            spare /= 1 if self._is_quick else _OVERSAMPLING
            shrink = next((factor for factor in (8, 4, 2) if spare >= factor), 1)
        span = stored_rows(window, self._header)
        rounding = 2 * shrink  # at a lower scale, a box's edge can move by a pixel and a half
        return shrink, range(max(span.start - rounding, 0), span.stop + rounding)

    def _pixels(self, shrink: int, rows: range) -> Pixels:
        for done in reversed(self._decoded):
            if done.shrink <= shrink and done.rows.start <= rows.start and rows.stop <= done.rows.stop:
                return done.pixels
        if self._scan and (stored := self._scan.decode(rows, shrink)) is not None:
            self._decoded.append(_Decoded(orient(stored, self._header.orientation), shrink, rows))
        else:
            self._decoded.append(_Decoded(decode(self._encoded, self._header, shrink), shrink))
        return self._decoded[-1].pixels


def read_taken_at(path: Path) -> datetime | None:
    return read_header(_read_file(path)).taken_at


def _read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise ImageError("the path is not a file")
        _check_file_size(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"the file cannot be read ({error.strerror})") from None


def _check_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise ImageError(f"the file is larger than {MAX_FILE_BYTES // 1_000_000} MB")


def _from_pillow(image: PIL.Image.Image) -> Pixels:
    _check_pixel_count(image.height, image.width)
    if image.mode == "F":
        raise ImageError("the Pillow image holds floats: convert it to 8 or 16 bits")
    try:
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits to white
            pixels = (np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8)
        else:
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        return orient(pixels, image.getexif().get(Base.Orientation, 1))
    except (OSError, ValueError) as error:
        raise ImageError(f"the Pillow image cannot be read ({error})") from None


def _checked(pixels: Pixels) -> Pixels:
    if pixels.dtype != np.uint8:
        raise ImageError(f"an image array must be uint8 from 0 to 255, not {pixels.dtype}")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise ImageError(f"an image array must be (height, width, 3), channels last, not {pixels.shape}")
    _check_pixel_count(*pixels.shape[:2])
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]


def _check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(f"the picture has more than {MAX_PIXELS:,} pixels")
