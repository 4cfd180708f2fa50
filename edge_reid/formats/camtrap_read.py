"""Reading a Camtrap DP package: its local media, and what its observations state of each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from edge_reid.core.box import Region, checked
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats.camtrap_tables import BOX_COLUMNS, OBSERVATION_COLUMNS, columns, read_resource
from edge_reid.formats.folders import PHOTO_SUFFIXES
from edge_reid.formats.frame import main_content
from edge_reid.formats.labels import content_from, name_from
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.table_read import Row
from edge_reid.formats.times import TimeReader

_FREE_TEXT = ("behavior", "observationTags", "observationComments")
_KEPT_AS_FIELDS = ("lifeStage", "sex", "behavior")
_read_time = TimeReader(())


@dataclass(frozen=True)
class Observation:
    stated: dict[str, str]
    """The cells that are not empty, by Camtrap DP's column names."""
    region: Region = None

    def __getitem__(self, column: str) -> str:
        return self.stated.get(column, "")

    @property
    def is_animal(self) -> bool:
        return self["observationType"].lower() == "animal"


@dataclass(frozen=True)
class Media:
    id: str
    deployment: str
    time: datetime
    path: Path
    is_local_photo: bool = True
    observations: list[Observation] = field(default_factory=list)
    """Those of this file."""
    events: list[Observation] = field(default_factory=list)
    """Those of the events that it belongs to."""


def read_media(descriptor: Path) -> list[Media]:
    of_file: dict[str, list[Observation]] = defaultdict(list)
    events: dict[str, list[tuple[datetime, datetime, Observation]]] = defaultdict(list)

    def file_observation(row: Row) -> None:
        free_text = {header: value for header, value in row.others.items() if header in _FREE_TEXT}
        stated = {column: value for column, value in (row.values | free_text).items() if value}
        observation = Observation(stated, _region(row))
        if row["mediaID"]:
            of_file[row["mediaID"]].append(observation)
        elif row["eventStart"] and row["eventEnd"]:
            events[row["deploymentID"]].append((_time(row["eventStart"]), _time(row["eventEnd"]), observation))

    def media(row: Row) -> Media:
        if empty := [name for name, value in row.values.items() if not value]:
            raise InputError(f"{empty[0]} is missing")
        path, time = descriptor.parent / row["filePath"].replace("\\", "/"), _time(row["timestamp"])
        if "://" in row["filePath"] or path.suffix.lower() not in PHOTO_SUFFIXES:
            return Media(row["mediaID"], row["deploymentID"], time, path, is_local_photo=False)
        during = [observation for start, end, observation in events[row["deploymentID"]] if start <= time <= end]
        return Media(row["mediaID"], row["deploymentID"], time, path, True, of_file[row["mediaID"]], during)

    # Free text may hold line breaks, which the table's reader allows only in the columns that it is not asked for.
    wanted = columns("observationType", *(name for name in OBSERVATION_COLUMNS if name not in _FREE_TEXT))
    read_resource(descriptor, "observations", wanted).convert(file_observation)
    return read_resource(descriptor, "media", columns("filePath", "mediaID", "deploymentID", "timestamp")).convert(
        media
    )


def read_package(descriptor: Path) -> PhotoSet:
    found = PhotoSet(descriptor.parent, [])
    for media in read_media(descriptor):
        if media.is_local_photo:
            found.photos.extend(_detections(media))
        else:
            found.not_read.append(media.path)
    return found


def _detections(media: Media) -> list[Detection]:
    frame = Detection(media.path, camera=media.deployment, time=media.time)
    # What is said of the file itself comes before what is said of its event.
    stated = [each for each in media.observations if content_from(each["observationType"])] or media.events
    content = main_content(content_from(each["observationType"]) for each in stated)
    if content != "animal":
        return [replace(frame, content=content)]
    animals = [each for each in (*media.observations, *media.events) if each.is_animal]
    regions = list(dict.fromkeys(each.region for each in animals if each.region))
    if is_one_animal(animals):
        return [_animal(frame, animals, regions[0] if regions else None)]
    if regions:
        return [_animal(frame, [each for each in animals if each.region == region], region) for region in regions]
    # With no box, a name belongs to the whole frame only if one animal is in it.
    return [replace(_animal(frame, animals, None), identity=None, fields={})]


def is_one_animal(animals: Sequence[Observation]) -> bool:
    """Whether the rows agree, and nobody who classified the file has counted more than one animal."""
    if len({each.region for each in animals if each.region}) > 1:
        return False
    for column in ("individualID", "scientificName", "sex", "lifeStage"):
        if len({each[column] for each in animals} - {""}) > 1:
            return False
    distinct = {
        (each["observationLevel"], each["classifiedBy"], each["classificationMethod"], each["individualID"] or place)
        for place, each in enumerate(animals)
    }
    rows_by_source = Counter(key[:3] for key in distinct)
    return max(rows_by_source.values(), default=1) == 1 and all(each["count"] in ("", "1", "1.0") for each in animals)


def agreed(observations: Sequence[Observation], column: str) -> str | None:
    """The column's value, if those that state one state the same."""
    values = {each[column] for each in observations} - {""}
    return values.pop() if len(values) == 1 else None


def _animal(frame: Detection, rows: Sequence[Observation], region: Region) -> Detection:
    by_people = [each for each in rows if each["classificationMethod"] != "machine"]
    by_machines = [each for each in rows if each["classificationMethod"] == "machine"]
    return replace(
        frame,
        identity=name_from(agreed(by_people, "individualID") or agreed(rows, "individualID") or ""),
        region=region,
        species=agreed(by_people, "scientificName"),
        classified_as=agreed(by_machines, "scientificName"),
        content="animal",
        fields={column: value for column in _KEPT_AS_FIELDS if (value := agreed(rows, column))},
    )


def _time(text: str) -> datetime:
    time = _read_time(text)
    if not isinstance(time, datetime) or time.tzinfo is None:
        raise InputError(f"the timestamp '{text}' is not like 2021-04-11T20:43:09+01:00, with its zone")
    return time.replace(microsecond=0)


def _region(row: Row) -> Region:
    values = [row[column] for column in BOX_COLUMNS]
    if not all(values):  # bboxX and bboxY alone are a point, which gives no crop
        return None
    try:
        return checked(*(float(value.replace(",", ".")) for value in values))
    except ValueError:
        raise InputError(f"the box {values} is not four numbers") from None
