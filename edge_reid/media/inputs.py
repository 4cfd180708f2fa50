"""Files, arrays and Pillow images as callers hand them over, checked against the limits."""

from pathlib import Path
from stat import S_ISREG

import numpy as np
import PIL.Image
from PIL.ExifTags import Base

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError
from edge_reid.media.decode import MAX_FILE_BYTES, check_pixel_count, orient

UNREADABLE = "the file cannot be read"
"""How the message starts when the system refuses a file. Unlike damage, that may pass."""


def read_file(path: Path, most_bytes: int | None = None) -> bytes:
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise ImageError("the path is not a file")
        check_file_size(status.st_size)
        with path.open("rb") as file:
            return file.read(most_bytes)
    except OSError as error:
        raise ImageError(f"{UNREADABLE} ({error.strerror})") from None


def check_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise ImageError(f"the file is larger than {MAX_FILE_BYTES // 1_000_000} MB")


def from_pillow(image: PIL.Image.Image) -> Pixels:
    check_pixel_count(image.height, image.width)
    if image.mode == "F":
        raise ImageError("the Pillow image holds floats: convert it to 8 or 16 bits")
    try:
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits to white
            pixels = (np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8)
        else:
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        upright = orient(pixels, image.getexif().get(Base.Orientation, 1))
    except (OSError, ValueError) as error:
        raise ImageError(f"the Pillow image cannot be read ({error})") from None
    return from_array(upright)


def from_array(pixels: Pixels) -> Pixels:
    if pixels.dtype != np.uint8:
        raise ImageError(f"an image array must be uint8 from 0 to 255, not {pixels.dtype}")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise ImageError(f"an image array must be (height, width, 3), channels last, not {pixels.shape}")
    check_pixel_count(*pixels.shape[:2])
    if not pixels.size:
        raise ImageError(f"the image array is too small: its shape is {pixels.shape}")
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]
