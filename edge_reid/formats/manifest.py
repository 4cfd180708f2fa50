"""CSV manifests, with the column names of wildlife-datasets and MiewID."""

import re
from pathlib import Path

from edge_reid.core.box import checked
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.names import identity_from
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.table import read_table
from edge_reid.media import PixelBox, Region

_HEADERS = {
    "path": ("path", "filepath", "file", "filename"),
    "identity": ("identity", "individualid", "individual", "name"),
    "bbox": ("bbox",),
    "camera": ("camera", "cameraid"),
    "species": ("species",),
    "viewpoint": ("viewpoint", "position", "orientation"),
    **{side: (side,) for side in "xywh"},
}


def read_manifest(file: Path) -> PhotoSet:
    return PhotoSet(file.parent, read_table(file, _HEADERS, lambda row: _photo(row, file.parent)))


def _photo(row: dict[str, str], root: Path) -> Detection:
    if not row["path"]:
        raise InputError("the path is empty")
    path = root / row["path"].replace("\\", "/")
    return Detection(
        path,
        identity_from(row.get("identity", "")),
        _region(row.get("bbox") or " ".join(row.get(side, "").replace(",", ".") for side in "xywh")),
        row.get("camera") or str(path.parent),
        row.get("species") or None,
        row.get("viewpoint") or None,
    )


def _region(text: str) -> Region:
    parts = re.findall(r"[^\s,;\[\]()]+", text)
    if all(part.casefold() in ("na", "nan", "none", "null") for part in parts):
        return None
    try:
        x, y, w, h = map(float, parts)
    except ValueError:
        raise InputError(f"the box '{text.strip()}' is not four numbers, [x, y, w, h]") from None
    # No usable box is under 2 pixels a side, so such numbers can only be fractions.
    return checked(x, y, w, h) if 0 < max(w, h) < 2 else PixelBox(x, y, w, h)
