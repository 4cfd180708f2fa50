"""Results as Camtrap DP tables."""

import mimetypes
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone, tzinfo
from itertools import groupby
from pathlib import Path
from typing import TextIO
from zoneinfo import ZoneInfo

from edge_reid import __version__
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.camtrap_read import Media, read_deployment_ids
from edge_reid.formats.table import write_table
from edge_reid.media.picture import read_taken_at

WRITER = "edge-reid"
"""Every row names it, which is how a later run knows that a table is safe to replace."""
OBSERVATION_COLUMNS = (
    "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel observationType cameraSetupType "
    "scientificName count lifeStage sex behavior individualID individualPositionRadius individualPositionAngle "
    "individualSpeed bboxX bboxY bboxWidth bboxHeight classificationMethod classifiedBy classificationTimestamp "
    "classificationProbability observationTags observationComments"
).split()
MEDIA_COLUMNS = (
    "mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype exifData favorite "
    "mediaComments"
).split()


def _stable_id(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(parts)))


def parse_zone(text: str) -> tzinfo:
    try:
        return datetime.strptime(text, "%z").tzinfo or timezone.utc if text[:1] in "+-Z" else ZoneInfo(text)
    except (ValueError, KeyError, OSError):
        raise InputError(f"'{text}' is not a time zone, such as Africa/Nairobi or +03:00") from None


def describe_media(
    cameras: dict[Path, str | None], root: Path, deployments: Path, zone: tzinfo
) -> tuple[list[Media], dict[Path, str]]:
    """Media records for loose photos, and for each photo that can have none, the cause.

    A photo belongs to the deployment that its camera or one of its folders is named after, or to the only one.
    """
    known = read_deployment_ids(deployments)
    media, failures = [], {}
    for path, camera in cameras.items():
        named = [name for name in (camera, *reversed(path.absolute().parent.parts)) if name in known]
        if not named and len(known) != 1:
            raise InputError(f"no folder above {path} is named after a deploymentID in {deployments}")
        if not path.is_relative_to(root) or ".." in str(path.relative_to(root)):
            raise InputError(f"Camtrap DP cannot name {path}: a file must lie under {root}, with no '..' in its path")
        try:
            time = read_taken_at(path)
            if time is None:
                raise ImageError("the photo has no DateTimeOriginal, and Camtrap DP needs a time")
            deployment = str((named or known)[0])
            identifier = _stable_id(deployment, path.relative_to(root).as_posix())
            media.append(Media(identifier, deployment, time.replace(tzinfo=zone), path))
        except ImageError as error:
            failures[path] = str(error)
    return media, failures


def write_media(media: Sequence[Media], root: Path, deployments: Path, folder: Path) -> None:
    shutil.copyfile(deployments, folder / "deployments.csv")
    rows = (
        {
            "mediaID": each.id,
            "deploymentID": each.deployment,
            "timestamp": each.time.isoformat(timespec="seconds"),
            "filePath": each.path.relative_to(root).as_posix(),
            "filePublic": "false",
            "fileName": each.path.name,
            "mediaComments": f"{WRITER} {__version__}",
            "fileMediatype": mimetypes.guess_type(each.path)[0] or f"image/{each.path.suffix[1:].lower()}",
        }
        for each in media
    )
    with (folder / "media.csv").open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        write_table(stream, MEDIA_COLUMNS, rows)


def write_observations(sightings: Iterable[Sighting], stream: TextIO, media: Sequence[Media]) -> None:
    write_table(stream, OBSERVATION_COLUMNS, _observations(sightings, {str(each.path): each for each in media}))


def _observations(sightings: Iterable[Sighting], media: dict[str, Media]) -> Iterator[dict[str, object]]:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    for path, rows in groupby(sightings, lambda sighting: sighting.path):
        for number, sighting in enumerate(rows if path in media else ()):
            file = media[path]
            time = file.time.isoformat(timespec="seconds")
            # With no box, nothing has found an animal in the frame unless it matched one.
            kind = "animal" if sighting.box or sighting.identity else "unknown"
            row: dict[str, object] = {
                "observationID": _stable_id(file.id, number),
                "deploymentID": file.deployment,
                "mediaID": file.id,
                "eventID": sighting.burst and _stable_id(media.get(sighting.burst, file).id),
                "eventStart": time,
                "eventEnd": time,
                "observationLevel": "media",
                "observationType": {"empty": "blank", "error": "unclassified"}.get(sighting.status, kind),
                "individualID": sighting.identity,
                "classificationMethod": "machine",
                "classifiedBy": f"{WRITER} {__version__}",
                "classificationTimestamp": now,
                "classificationProbability": sighting.confidence if sighting.identity else None,
                "observationTags": f"reidStatus:{sighting.status}",
                "observationComments": sighting.error or sighting.reason,
            }
            if (box := sighting.box) and sighting.status != "error":
                left, top = max(box.x, 0), max(box.y, 0)
                width, height = min(box.x + box.w, 1) - left, min(box.y + box.h, 1) - top
                row |= {
                    "count": 1,
                    "bboxX": left,
                    "bboxY": top,
                    "bboxWidth": round(width, 6),
                    "bboxHeight": round(height, 6),
                }
            yield row
