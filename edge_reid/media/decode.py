"""Encoded bytes to upright RGB pixels. A damaged file is an error, never a half-grey picture."""

import io
import warnings
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import cast

import cv2
import numpy as np
import PIL.Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError
from edge_reid.media import jpeg_header
from edge_reid.media.jpeg import decode_jpeg
from edge_reid.media.jpeg_header import JpegHeader
from edge_reid.media.times import exif_time

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 400_000_000

_TOO_MANY_PIXELS = f"the picture has more than {MAX_PIXELS:,} pixels"
_OTHER_FORMATS = ("PNG", "WEBP", "TIFF", "BMP")
_TIFF_STARTS = (b"II", b"MM")
# EXIF orientations, by what showing the picture upright does to it.
_SIDEWAYS = (5, 6, 7, 8)
_MIRRORED_ACROSS = (2, 3, 6, 7)
_MIRRORED_DOWN = (3, 4, 7, 8)
_LAST_STORED_ROW_FIRST = (3, 4, 6, 7)


@dataclass(frozen=True)
class Header:
    """What a file says of itself. The size is that of the upright picture."""

    height: int
    width: int
    orientation: int = 1
    exif: PIL.Image.Exif | None = None
    jpeg: JpegHeader | None = None

    @cached_property
    def taken_at(self) -> datetime | None:
        """Read only when asked for, because it takes longer than the rest of the header."""
        return exif_time(self.exif) if self.exif else None


def read_header(data: bytes) -> Header:
    if not data:
        raise ImageError("the file is empty")
    jpeg = JpegHeader.read(data) if data.startswith(jpeg_header.START) else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of odd EXIF and of large pictures
            image = _open_jpeg(jpeg) if jpeg else PIL.Image.open(io.BytesIO(data), formats=_OTHER_FORMATS)
            check_pixel_count(image.height, image.width)
            # The base method reads only the header; PNG's own decodes the whole picture.
            exif = PIL.Image.Image.getexif(image)
            orientation = exif.get(Base.Orientation, 1)
    except ImageError:
        raise
    except PIL.Image.DecompressionBombError:
        raise ImageError(_TOO_MANY_PIXELS) from None
    except PIL.UnidentifiedImageError:
        raise ImageError("the file is not a JPEG, PNG, WebP, TIFF or BMP picture, or its header is damaged") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageError(f"the file is truncated or damaged ({error})") from None
    # Pillow reports the upright size for TIFF alone.
    sideways = orientation in _SIDEWAYS and image.format != "TIFF"
    height, width = image.size if sideways else image.size[::-1]
    return Header(height, width, orientation, exif, jpeg)


def _open_jpeg(jpeg: JpegHeader) -> PIL.Image.Image:
    """From a tidy header, since Pillow refuses some oddities too. `Image.open` would first import other formats."""
    tidy = jpeg_header.START + jpeg.metadata + jpeg.tidy().removeprefix(jpeg_header.START)
    return JpegImageFile(io.BytesIO(tidy))


def check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(_TOO_MANY_PIXELS)


def stored_rows(window: tuple[slice, slice], header: Header) -> range:
    """The rows of the file that a window of the upright picture shows."""
    rows, columns = window
    if header.orientation in _SIDEWAYS:
        span, stored_height = columns, header.width
    else:
        span, stored_height = rows, header.height
    if header.orientation in _LAST_STORED_ROW_FIRST:
        return range(stored_height - span.stop, stored_height - span.start)
    return range(span.start, span.stop)


def decode(data: bytes, header: Header, shrink: int = 1) -> Pixels:
    """Decode a whole picture. A JPEG comes out `shrink` (1, 2, 4 or 8) times smaller, which is faster."""
    if header.jpeg:
        return orient(decode_jpeg(data, header.jpeg, shrink), header.orientation)
    # OpenCV, because Pillow accepts truncated files once any part of the program has asked it to.
    try:
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        bgr = None
    if bgr is None:
        raise ImageError("the file is truncated or damaged")
    rgb = cast(Pixels, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    turned_by_libtiff = data.startswith(_TIFF_STARTS)
    return rgb if turned_by_libtiff else orient(rgb, header.orientation)


def orient(pixels: Pixels, orientation: int) -> Pixels:
    """A view of the pixels as the EXIF orientation tag says to show them."""
    if orientation in _SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in _MIRRORED_ACROSS:
        pixels = pixels[:, ::-1]
    if orientation in _MIRRORED_DOWN:
        pixels = pixels[::-1]
    return pixels
