"""How a user names a timm model where a model's path could stand. Knowing one needs no PyTorch."""

import re

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike

REGISTRY, HUB, FOLDER = "timm:", "hf-hub:", "local-dir:"

Size = int | tuple[int, int] | str
"""In pixels: the side of a square, (height, width), or either as text, such as "224" or "256x128"."""

_LEAST_SIDE_PX, _MOST_SIDE_PX = 32, 1024


def is_timm_name(model: PathLike | None) -> bool:
    return str(model).startswith((REGISTRY, HUB, FOLDER))


def short_name(model: PathLike) -> str:
    """The model's own name, without its source, its owner or the folders above it. It is fit to name a file."""
    last_part = re.split(r"[:/\\]", str(model).rstrip("/\\"))[-1]
    return re.sub(r"[^\w.-]", "_", last_part).strip(".") or "model"


def height_and_width(size: Size) -> tuple[int, int]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    found = re.fullmatch(r"(\d{1,4})(?:x(\d{1,4}))?", text.lower().replace(" ", ""))
    if found:
        height, width = int(found[1]), int(found[2] or found[1])
        if min(height, width) >= _LEAST_SIDE_PX and max(height, width) <= _MOST_SIDE_PX:
            return height, width
    raise InputError(
        f"the size must be a side, such as 224, or a height and width, such as 256x128, "
        f"from {_LEAST_SIDE_PX} to {_MOST_SIDE_PX} pixels, not {size!r}"
    )
