"""The tables of a Camtrap DP package, and their columns."""

from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError
from edge_reid.formats.json_file import read_json
from edge_reid.formats.table_read import Headers, Table, parse_table
from edge_reid.formats.table_text import as_csv, read_text

DESCRIPTOR = "datapackage.json"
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
DEPLOYMENT_COLUMNS = (
    "deploymentID locationID locationName latitude longitude coordinateUncertainty deploymentStart deploymentEnd "
    "setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth cameraTilt cameraHeading detectionDistance "
    "timestampIssues baitUse featureType habitat deploymentGroups deploymentTags deploymentComments"
).split()
BOX_COLUMNS = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")
KEY_COLUMNS = (
    "observationID deploymentID mediaID eventID locationID cameraID filePath individualPositionAngle cameraTilt"
).split()
"""Ids, paths and numbers, which may start with a minus."""

_MISSING = ("NA", "NaN", "nan")


def columns(*names: str) -> Headers:
    return {name: (name.lower(),) for name in names}


def read_resource(descriptor: Path, name: str, headers: Headers) -> Table:
    """A table, whether it is in one file, in several, compressed, or in the descriptor itself."""
    document = read_json(descriptor)
    try:
        resource = {each["name"]: each for each in document["resources"]}[name]
        if "data" in resource:
            return parse_table(_inline_text(resource["data"]), f"{descriptor} ({name})", headers, _MISSING)
        parts = [resource["path"]] if isinstance(resource["path"], str) else resource["path"]
        if links := [part for part in parts if "://" in part]:
            raise InputError(
                f"the '{name}' table of {descriptor} is a link, {links[0]}: download it, and give its path"
            )
        encoding = resource.get("encoding", "utf-8")
        text = "\n".join(read_text(descriptor.parent / part, encoding).removeprefix("\ufeff") for part in parts)
        return parse_table(text, str(descriptor.parent / parts[0]), headers, _MISSING)
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{descriptor} is not a Camtrap DP package with a '{name}' table") from None


def _inline_text(rows: list[Any]) -> str:
    if rows and isinstance(rows[0], dict):
        header = list(dict.fromkeys(key for row in rows for key in row))
        rows = [header, *([row.get(key) for key in header] for row in rows)]
    return as_csv(rows)
