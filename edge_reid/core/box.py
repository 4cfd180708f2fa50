"""Where the animal is in the upright picture."""

import math
from dataclasses import astuple, dataclass

from edge_reid.core.errors import ImageError

MIN_SIDE_PX = 8
# Detectors overshoot the frame a little. A value past this can only be in pixels.
_LARGEST_FRACTION = 2.0
_EDGE = 0.01


@dataclass(frozen=True)
class Box:
    """Left, top, width and height, as fractions of the upright picture."""

    x: float
    y: float
    w: float
    h: float

    def __post_init__(self) -> None:
        values = astuple(self)
        if not all(math.isfinite(value) for value in values):
            raise ImageError(f"box {values} has a value that is not a finite number")
        if max(abs(value) for value in values) > _LARGEST_FRACTION:
            raise ImageError(f"box {values} looks like pixels: give fractions of the picture, from 0 to 1")
        if self.w <= 0 or self.h <= 0:
            raise ImageError(f"box {values} has no area")
        if self.x >= 1 or self.y >= 1 or self.x + self.w <= 0 or self.y + self.h <= 0:
            raise ImageError(f"box {values} lies outside the picture")

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def touches_edge(self) -> bool:
        return min(self.x, self.y, 1 - self.x - self.w, 1 - self.y - self.h) < _EDGE

    def iou(self, other: "Box") -> float:
        """The area that two boxes share, over that which they cover."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

    def overlaps(self, other: "Box") -> bool:
        """Whether most of the smaller box lies inside the larger."""
        return self.shared_area(other) > min(self.area, other.area) / 2

    def shared_area(self, other: "Box") -> float:
        width = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        height = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        return max(width, 0) * max(height, 0)

    def window(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns that the box covers, clipped to a picture of this size."""
        top, bottom = max(round(self.y * height), 0), min(round((self.y + self.h) * height), height)
        left, right = max(round(self.x * width), 0), min(round((self.x + self.w) * width), width)
        if min(bottom - top, right - left) < MIN_SIDE_PX:
            raise ImageError(
                f"the crop is too small: {right - left} x {bottom - top} pixels, and {MIN_SIDE_PX} a side is the least"
            )
        return slice(top, bottom), slice(left, right)


WHOLE = Box(0, 0, 1, 1)


class StoredBox(Box):
    """Fractions of the picture as the file stores it, before its EXIF orientation is applied."""


@dataclass(frozen=True)
class PixelBox:
    """Left, top, width and height in pixels of the upright picture, as manifests give them."""

    x: float
    y: float
    w: float
    h: float
    turn_rad: float = 0.0
    """How far the box is turned clockwise about its centre, as Wild Me's `theta` is."""
    on_stored_pixels: bool = False
    """The box was measured before the EXIF orientation was applied, as PytorchWildlife's are."""


@dataclass(frozen=True)
class BadBox:
    """A box in a file that cannot be used. It fails when it is cropped, so that the file's other boxes go on."""

    cause: str


Region = Box | PixelBox | BadBox | None


def checked(x: float, y: float, w: float, h: float) -> Box | BadBox:
    try:
        return Box(x, y, w, h)
    except ImageError as error:
        return BadBox(str(error))


def as_box(region: Region, height: int, width: int, orientation: int = 1) -> Box:
    """A region as fractions of an upright picture of this size. For a turned box, it is the upright box round it."""
    if region is None:
        return WHOLE
    if isinstance(region, StoredBox):
        return Box(*(round(value, 9) for value in _made_upright(region, 1, 1, orientation)))
    if isinstance(region, Box):
        return region
    if isinstance(region, BadBox):
        raise ImageError(region.cause)
    if not isinstance(region, PixelBox):
        raise ImageError(f"a box must be an edge_reid.Box, not {type(region).__name__}")
    values = region.x, region.y, region.w, region.h
    if region.w <= 0 or region.h <= 0:
        raise ImageError(f"box {values} has no area")
    x, y, w, h = _made_upright(region, height, width, orientation) if region.on_stored_pixels else values
    if region.turn_rad:
        cosine, sine = abs(math.cos(region.turn_rad)), abs(math.sin(region.turn_rad))
        outer_w, outer_h = w * cosine + h * sine, w * sine + h * cosine
        x, y, w, h = x + (w - outer_w) / 2, y + (h - outer_h) / 2, outer_w, outer_h
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + w, width), min(y + h, height)
    if right <= left or bottom <= top:
        raise ImageError(f"box {values} lies outside the picture")
    return Box(left / width, top / height, (right - left) / width, (bottom - top) / height)


def _made_upright(box: Box | PixelBox, height: int, width: int, orientation: int) -> tuple[float, float, float, float]:
    """Each EXIF orientation is a swap of the axes, or none, and then up to two flips."""
    x, y, w, h = (box.y, box.x, box.h, box.w) if orientation in (5, 6, 7, 8) else (box.x, box.y, box.w, box.h)
    if orientation in (2, 3, 6, 7):
        x = width - x - w
    if orientation in (3, 4, 7, 8):
        y = height - y - h
    return x, y, w, h
