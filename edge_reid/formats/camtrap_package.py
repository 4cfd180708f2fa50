"""A whole Camtrap DP package from logged sightings."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timezone, tzinfo
from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.camtrap_read import Media
from edge_reid.formats.camtrap_tables import DEPLOYMENT_COLUMNS, DESCRIPTOR, KEY_COLUMNS, OBSERVATION_COLUMNS
from edge_reid.formats.camtrap_write import Cells, observation_cells, stable_id, write_media
from edge_reid.formats.deployments import Deployment
from edge_reid.formats.placing import Exported, Placed, place
from edge_reid.formats.table import open_for_text, write_table
from edge_reid.formats.times import in_zone

_TABLES = ("deployments", "media", "observations")
FILES: tuple[str, ...] = (*(f"{name}.csv" for name in _TABLES), DESCRIPTOR)
_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
_ONLY_THE_USER_KNOWS = ("title", "samplingDesign", "captureMethod")


def write_package(
    sightings: Iterable[Sighting],
    deployments: Sequence[Deployment],
    folder: Path,
    zone: tzinfo | None = None,
    about: Mapping[str, Any] | None = None,
) -> Exported:
    """Write `FILES`. `zone` is for times that state none, and `about` holds the user's part of datapackage.json."""
    report = Exported()
    placed = [(each, at, _zoned(time, zone)) for each, at, time in place(sightings, deployments, report)]
    with open_for_text(folder / "deployments.csv") as stream:
        write_table(stream, DEPLOYMENT_COLUMNS, [_deployment(each, zone) for each in deployments], keys=KEY_COLUMNS)
    media, root = _media(placed)
    files = {each.id: each for each in media if each}
    write_media(files.values(), root, folder / "media.csv")
    observations = list(_observations(placed, media))
    with open_for_text(folder / "observations.csv") as stream:
        write_table(stream, OBSERVATION_COLUMNS, observations, keys=KEY_COLUMNS)
    descriptor = _descriptor(deployments, observations, about or {})
    (folder / DESCRIPTOR).write_text(json.dumps(descriptor, indent=2))
    if files:
        report.notes.append(f"The paths in media.csv start from {root}")
    missing = [f"project.{name}" for name in _ONLY_THE_USER_KNOWS if name not in descriptor["project"]]
    if missing := missing + ([] if "contributors" in descriptor else ["contributors"]):
        report.notes.append(
            f"To publish the package, state these in a JSON file given as --about: {', '.join(missing)}"
        )
    return report


def _zoned(time: datetime, zone: tzinfo | None) -> datetime:
    if time.tzinfo:
        return time
    if zone is None:
        raise InputError(f"Camtrap DP needs a zone for times such as {time}: give --timezone, such as +03:00")
    return in_zone(time, zone)


def _deployment(deployment: Deployment, zone: tzinfo | None) -> Cells:
    if deployment.degrees is None:
        raise InputError(f"Camtrap DP needs a latitude and a longitude, and '{deployment.station}' has only metres")
    cells: Cells = {column: value for column, value in deployment.stated.items() if column in DEPLOYMENT_COLUMNS}
    breaks = [f"not working from {start.isoformat()} to {end.isoformat()}" for start, end in deployment.breaks]
    return cells | {
        "deploymentID": deployment.id,
        "locationName": deployment.station,
        "latitude": round(deployment.degrees[0], 7),
        "longitude": round(deployment.degrees[1], 7),
        "deploymentStart": _zoned(deployment.start, zone).isoformat(timespec="seconds"),
        "deploymentEnd": _zoned(deployment.end, zone).isoformat(timespec="seconds"),
        "deploymentComments": "; ".join(filter(None, [deployment.stated.get("deploymentComments"), *breaks])),
    }


def _media(placed: list[Placed]) -> tuple[list[Media | None], Path]:
    """Each sighting's file, if it has one that Camtrap DP can name, and the folder that holds all of them."""
    paths = [Path(os.path.normpath(Path(each.path).absolute())) for each, *_ in placed]
    folders = [path.parent for path in paths if path.suffix]
    root = Path(os.path.commonpath(folders)) if folders else Path()
    media: list[Media | None] = []
    for path, (sighting, deployment, time) in zip(paths, placed, strict=True):
        relative = path.relative_to(root).as_posix() if sighting.path and path.suffix else "."
        # A video is one file at many times. A photo's name comes round again on the next card.
        moment = time.isoformat() if sighting.video_position_s is None else None
        can_be_named = relative[0] not in ".~" and ".." not in relative
        identifier = stable_id(deployment.id, relative, moment)
        media.append(Media(identifier, deployment.id, time, path) if can_be_named else None)
    return media, root


def _observations(placed: list[Placed], media: list[Media | None]) -> Iterator[Cells]:
    for number, ((sighting, deployment, time), file) in enumerate(zip(placed, media, strict=True)):
        cells = observation_cells(sighting, deployment.id, time)
        cells["observationID"] = sighting.id or stable_id(deployment.id, sighting.path, number)
        cells["eventID"] = sighting.visit or (sighting.burst and stable_id(deployment.id, sighting.burst))
        if sighting.decided_at and (decided_at := datetime.fromisoformat(sighting.decided_at)).tzinfo:
            cells["classificationTimestamp"] = decided_at.isoformat(timespec="seconds")
        if file:
            yield cells | {"mediaID": file.id}
        else:
            without_box = {column: value for column, value in cells.items() if not column.startswith("bbox")}
            yield without_box | {"observationLevel": "event", "eventID": cells["eventID"] or cells["observationID"]}


def _descriptor(
    deployments: Sequence[Deployment], observations: list[Cells], about: Mapping[str, Any]
) -> dict[str, Any]:
    latitudes, longitudes = zip(*(each.degrees for each in deployments if each.degrees), strict=True)
    west, south, east, north = min(longitudes), min(latitudes), max(longitudes), max(latitudes)
    outline = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    species = sorted({str(row["scientificName"]) for row in observations if row["scientificName"]})
    levels = sorted({str(row["observationLevel"]) for row in observations})
    resources = [
        {
            "name": name,
            "path": f"{name}.csv",
            "profile": "tabular-data-resource",
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8",
            "schema": f"{_STANDARD}/{name}-table-schema.json",
        }
        for name in _TABLES
    ]
    return {key: value for key, value in about.items() if key != "id"} | {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "created": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "project": about.get("project", {}) | {"individualAnimals": True, "observationLevel": levels},
        "spatial": {"type": "Polygon", "bbox": [west, south, east, north], "coordinates": [outline]},
        "temporal": {
            "start": min(each.start.date() for each in deployments).isoformat(),
            "end": max(each.end.date() for each in deployments).isoformat(),
        },
        "taxonomic": [{"scientificName": name} for name in species],
        "resources": resources,
    }
