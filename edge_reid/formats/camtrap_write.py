"""Results as the rows of Camtrap DP's media and observations tables."""

import mimetypes
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path
from typing import TextIO

from edge_reid import __version__
from edge_reid.core.box import Box
from edge_reid.core.sighting import Sighting
from edge_reid.formats.camtrap_read import Media, Observation, agreed, is_one_animal
from edge_reid.formats.camtrap_tables import KEY_COLUMNS, MEDIA_COLUMNS, OBSERVATION_COLUMNS
from edge_reid.formats.table import open_for_text, write_table

WRITER = f"edge-reid {__version__}"
_CLASSIFICATION = ("classificationMethod", "classifiedBy", "classificationTimestamp", "classificationProbability")

Cells = dict[str, object]


def stable_id(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(parts)))


def write_media(media: Iterable[Media], root: Path, file: Path) -> None:
    rows = (
        {
            "mediaID": each.id,
            "deploymentID": each.deployment,
            "timestamp": each.time.isoformat(timespec="seconds"),
            "filePath": each.path.relative_to(root).as_posix(),
            "filePublic": "false",
            "fileName": each.path.name,
            "fileMediatype": mimetypes.guess_type(each.path)[0] or f"image/{each.path.suffix[1:].lower()}",
        }
        for each in media
    )
    with open_for_text(file) as stream:
        write_table(stream, MEDIA_COLUMNS, rows, keys=KEY_COLUMNS)


def observation_cells(sighting: Sighting, deployment: str, time: datetime) -> Cells:
    """What a sighting says, as a media-level observation without its ids."""
    by_person = sighting.decided_by == "human"
    cells: Cells = {
        "deploymentID": deployment,
        "eventStart": time.isoformat(timespec="seconds"),
        "eventEnd": time.isoformat(timespec="seconds"),
        "observationLevel": "media",
        "observationType": _observation_type(sighting),
        "scientificName": sighting.species and sighting.species[0].upper() + sighting.species[1:],
        "individualID": sighting.identity,
        "classificationMethod": "human" if by_person else "machine",
        "classifiedBy": None if by_person else WRITER,
        "classificationProbability": sighting.confidence if sighting.identity and not by_person else None,
        "observationTags": f"reidStatus:{sighting.status}",
        "observationComments": sighting.error or sighting.reason,
    }
    if sighting.identity:
        cells["count"] = 1
    if (box := sighting.box) and sighting.status != "error":
        left, top = max(box.x, 0), max(box.y, 0)
        width, height = min(box.x + box.w, 1) - left, min(box.y + box.h, 1) - top
        cells |= {"count": 1, "bboxX": left, "bboxY": top, "bboxWidth": round(width, 6), "bboxHeight": round(height, 6)}
    return cells


def _observation_type(sighting: Sighting) -> str:
    if sighting.status == "error":
        return "unclassified"
    if sighting.identity:
        return "animal"
    if sighting.status == "other" and sighting.content == "animal" and not sighting.species:
        return "unknown"  # the built-in detector calls a stump an animal too
    if sighting.content:
        return sighting.content
    if sighting.status == "empty":
        return "blank"
    # With no box, nothing has found an animal in the frame. What was turned down may be a person or a stone.
    turned_down = sighting.status == "other" or sighting.verdict == "rejected"
    return "animal" if sighting.box and not turned_down else "unknown"


def write_observations(sightings: Iterable[Sighting], stream: TextIO, media: Sequence[Media]) -> None:
    rows = _observations(sightings, {str(each.path): each for each in media})
    write_table(stream, OBSERVATION_COLUMNS, rows, keys=KEY_COLUMNS)


def _observations(sightings: Iterable[Sighting], media: dict[str, Media]) -> Iterator[Cells]:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    for path, rows in groupby(sightings, lambda sighting: sighting.path):
        if (file := media.get(path)) is None:
            continue
        stated = [each for each in file.observations if each["observationType"] != "unclassified"]
        stated_event = agreed([*file.observations, *file.events], "eventID")
        animals = [each for each in (*stated, *file.events) if each.is_animal]
        answered: list[Observation] = []
        for number, sighting in enumerate(rows):
            cells = observation_cells(sighting, file.deployment, file.time) | {
                "observationID": stable_id(file.id, number),
                "mediaID": file.id,
                "eventID": stated_event or (sighting.burst and stable_id(media.get(sighting.burst, file).id)),
                "classificationTimestamp": now,
            }
            if cells["observationType"] == "animal":
                cells["scientificName"] = agreed(animals, "scientificName") or cells["scientificName"]
            same = _about_the_same(sighting, [each for each in stated if each not in answered])
            answered += same
            if same:
                may_name = sighting.box is not None or is_one_animal(animals)
                yield from (_merged(each, cells, may_name=may_name) for each in same)
            elif any(each.is_animal and each.region is None for each in stated):  # it is counted there
                yield cells | {"count": None}
            else:
                yield cells
        for each in stated:
            if each not in answered:
                yield dict(each.stated)


def _about_the_same(sighting: Sighting, stated: list[Observation]) -> list[Observation]:
    """The package's observations that a row of results adds to."""
    if sighting.status in ("empty", "error"):
        return [each for each in stated if sighting.status == "empty" or each.region is None]
    if sighting.content in ("human", "vehicle"):
        return [each for each in stated if not each.is_animal]
    animals = [each for each in stated if each.is_animal]
    boxed = [each for each in animals if isinstance(each.region, Box) and each.region == sighting.box]
    if boxed or any(each.region for each in animals):
        return boxed
    return animals if sighting.box is None or is_one_animal(animals) else []


def _merged(stated: Observation, ours: Cells, *, may_name: bool) -> Cells:
    """All that the package states holds. Our answer goes in the tags, and gives a name only where there was none."""
    theirs = [tag for tag in stated["observationTags"].split("|") if tag.strip() and not tag.startswith("reid")]
    tags = [*theirs, str(ours["observationTags"])]
    merged: Cells = {column: ours[column] for column in ("observationID", "deploymentID", "mediaID", "eventID")}
    merged |= {column: ours[column] for column in ("eventStart", "eventEnd", "observationLevel")} | stated.stated
    if ours["individualID"] and may_name and not stated["individualID"]:
        merged |= {column: ours[column] for column in ("individualID", *_CLASSIFICATION)}
    elif ours["individualID"] and ours["individualID"] != stated["individualID"]:
        tags.append(f"reidIdentity:{ours['individualID']}")
    if stated.region is None and may_name:
        merged |= {column: value for column, value in ours.items() if column.startswith("bbox")}
    return merged | {"observationTags": "|".join(tags)}
