"""Reading a Camtrap DP package: its local media, and the boxes and individuals in its observations."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from edge_reid.core.box import checked
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.names import identity_from
from edge_reid.formats.folders import PHOTO_SUFFIXES
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.table import read_table

DESCRIPTOR = "datapackage.json"
_MISSING = ("NA", "NaN", "nan")
_BOX = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")


@dataclass(frozen=True)
class Media:
    id: str
    deployment: str
    time: datetime
    path: Path
    is_local_photo: bool = True


def _columns(*names: str) -> dict[str, tuple[str]]:
    return {name: (name.lower(),) for name in names}


def table_path(descriptor: Path, name: str) -> Path:
    try:
        resources = json.loads(descriptor.read_bytes())["resources"]
        return Path(descriptor.parent, {resource["name"]: resource.get("path") for resource in resources}[name])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{descriptor} is not a Camtrap DP package with a '{name}' table in one file") from None


def read_media(descriptor: Path) -> list[Media]:
    def media(row: dict[str, str]) -> Media:
        if empty := [name for name in ("mediaID", "deploymentID", "timestamp", "filePath") if not row.get(name)]:
            raise InputError(f"{empty[0]} is missing")
        path = descriptor.parent / row["filePath"].replace("\\", "/")
        local = "://" not in row["filePath"] and path.suffix.lower() in PHOTO_SUFFIXES
        return Media(row["mediaID"], row["deploymentID"], _time(row["timestamp"]), path, local)

    columns = _columns("filePath", "mediaID", "deploymentID", "timestamp")
    return read_table(table_path(descriptor, "media"), columns, media, _MISSING)


def read_deployment_ids(file: Path) -> list[str]:
    return read_table(file, _columns("deploymentID"), lambda row: row["deploymentID"])


def _time(text: str) -> datetime:
    try:
        return datetime.strptime(re.sub(r"\.\d+", "", text).replace(" ", "T", 1), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        raise InputError(f"the timestamp '{text}' is not like 2021-04-11T20:43:09+01:00, with its zone") from None


def read_package(descriptor: Path) -> PhotoSet:
    observed = defaultdict(list)
    columns = _columns("observationType", "mediaID", "scientificName", "individualID", "count", *_BOX)
    for row, box in read_table(table_path(descriptor, "observations"), columns, lambda row: (row, _box(row)), _MISSING):
        observed[row.get("mediaID")].append((row, box))
    found = PhotoSet(descriptor.parent, [])
    for media in read_media(descriptor):
        if not media.is_local_photo:
            found.not_read.append(media.path)
            continue
        frame = Detection(media.path, camera=media.deployment, time=media.time)
        rows = observed[media.id]
        animals = [(row, box) for row, box in rows if row["observationType"].lower() == "animal"]
        # With no box, a name belongs to the whole frame only if one animal is in it.
        lone = len(animals) == 1 and animals[0][0].get("count", "") in ("", "1")
        found.photos.extend(
            [
                replace(
                    frame,
                    identity=identity_from(row.get("individualID", "")),
                    region=checked(*box) if box else None,
                    species=row.get("scientificName") or None,
                )
                for row, box in animals
                if box or lone
            ]
            or [replace(frame, content="blank" if rows and all(_has_no_animal(row) for row, _ in rows) else None)]
        )
    return found


def _has_no_animal(row: dict[str, str]) -> bool:
    return row["observationType"].lower() in ("blank", "human", "vehicle")


def _box(row: dict[str, str]) -> tuple[float, ...] | None:
    values = [row.get(name, "") for name in _BOX]
    try:
        return tuple(float(value.replace(",", ".")) for value in values) if any(values) else None
    except ValueError:
        raise InputError(f"the box {values} is not four numbers") from None
