"""Encoded bytes to upright RGB pixels. A damaged file is an error, never a half-grey picture."""

import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import cast

import cv2
import numpy as np
import PIL.Image
import simplejpeg
from PIL.ExifTags import IFD, Base

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 400_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
_SIDEWAYS = (5, 6, 7, 8)
JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_SCAN, _JPEG_PROGRESSIVE_FRAME = b"\xff\xda", b"\xff\xc2"
# libjpeg warns of these and still decodes every pixel. Trail cameras write such files.
_HARMLESS_JPEG_WARNINGS = ("extraneous bytes", "Invalid SOS parameters", "unknown JFIF revision", "Unknown Adobe")


@dataclass(frozen=True)
class Header:
    """What a file says of itself. The size is that of the upright picture."""

    height: int
    width: int
    orientation: int = 1
    exif: PIL.Image.Exif | None = None
    progressive: bool = False

    @cached_property
    def taken_at(self) -> datetime | None:
        """Read only when asked for, because it takes longer than the rest of the header."""
        with warnings.catch_warnings(), suppress(OSError, ValueError, SyntaxError):
            warnings.simplefilter("ignore")
            text = self.exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal) if self.exif else None
            return datetime.fromisoformat(str(text)[:19].replace(":", "-", 2))
        return None


def read_header(data: bytes) -> Header:
    if not data:
        raise ImageError("the file is empty")
    too_large = ImageError(f"the picture has more than {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of odd EXIF and of large pictures
            image = PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            # The base method reads only the header; PNG's own decodes the whole picture.
            exif = PIL.Image.Image.getexif(image)
            orientation = exif.get(Base.Orientation, 1)
    except ImageError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except PIL.UnidentifiedImageError:
        raise ImageError("the file is not a JPEG, PNG, WebP, TIFF or BMP picture, or its header is damaged") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageError(f"the file is truncated or damaged ({error})") from None
    # Pillow reports the upright size for TIFF alone.
    sideways = orientation in _SIDEWAYS and image.format != "TIFF"
    height, width = image.size if sideways else image.size[::-1]
    return Header(height, width, orientation, exif, "progressive" in image.info)


def stored_rows(window: tuple[slice, slice], header: Header) -> range:
    """The rows of the file that a window of the upright picture shows."""
    sideways = header.orientation in _SIDEWAYS
    span, height = window[sideways], header.width if sideways else header.height
    turned = header.orientation in (3, 4, 6, 7)
    return range(height - span.stop, height - span.start) if turned else range(span.start, span.stop)


def decode(data: bytes, header: Header, shrink: int = 1) -> Pixels:
    """Decode a whole picture. A JPEG comes out `shrink` (1, 2, 4 or 8) times smaller, which is faster."""
    if data.startswith(JPEG_START):
        return orient(_decode_jpeg(data, header, shrink), header.orientation)
    # OpenCV, because Pillow accepts truncated files once any part of the program has asked it to.
    try:
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        bgr = None
    if bgr is None:
        raise ImageError("the file is truncated or damaged")
    rgb = cast(Pixels, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    turned_by_libtiff = data[:2] in (b"II", b"MM")
    return rgb if turned_by_libtiff else orient(rgb, header.orientation)


def _decode_jpeg(data: bytes, header: Header, shrink: int) -> Pixels:
    # With an end marker added, a file that lacked only that decodes cleanly and a cut one does not.
    if header.progressive and not _has_end(data) and not _has_last_scans(data):
        raise ImageError("the file is truncated between two scans")
    closed = data if data.endswith(_JPEG_END) else data + _JPEG_END
    height, width = (header.width, header.height) if header.orientation in _SIDEWAYS else (header.height, header.width)
    size = {"min_height": -(-height // shrink), "min_width": -(-width // shrink)}
    try:
        try:
            return cast(Pixels, simplejpeg.decode_jpeg(closed, **size))
        except ValueError as warning:
            # libjpeg reports only its first warning, which could hide a cut, so the end must be there.
            if not (_has_end(data) and any(text in str(warning) for text in _HARMLESS_JPEG_WARNINGS)):
                raise
            return cast(Pixels, simplejpeg.decode_jpeg(closed, strict=False, **size))
    except ValueError as error:
        raise ImageError(f"the file is truncated or damaged ({error})") from None


def _has_end(jpeg: bytes) -> bool:
    return jpeg.rfind(_JPEG_END) > jpeg.rfind(_JPEG_SCAN)


def _has_last_scans(jpeg: bytes) -> bool:
    """Whether a progressive file gives every colour's first and last coefficient down to the lowest bit."""
    wanted, finished = set(), set()
    for scan in jpeg[jpeg.rfind(_JPEG_PROGRESSIVE_FRAME) :].split(_JPEG_SCAN)[1:]:
        *components, first, last, bits = scan[3 : int.from_bytes(scan[:2], "big")].rjust(3, b"\xff")
        wanted |= {(colour, end) for colour in components[::2] for end in (0, 63)}
        finished |= {(colour, end) for colour in components[::2] for end in (first, last) if bits % 16 == 0}
    return wanted <= finished


def orient(pixels: Pixels, orientation: int) -> Pixels:
    """A view of the pixels as the EXIF orientation tag says to show them."""
    if orientation in _SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
