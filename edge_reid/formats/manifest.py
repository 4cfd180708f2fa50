"""Manifests: tables with a row for each animal in a photo."""

import logging
import re
from datetime import date, datetime, time
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats.frame import DAY_FIELD
from edge_reid.formats.labels import name_from
from edge_reid.formats.manifest_boxes import BoxReader
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.table_read import Row, Table, plain, read_table
from edge_reid.formats.times import TimeReader, joined

logger = logging.getLogger(__name__)

_HEADERS = {
    "path": "path filepath imagepath imgpath photopath file filename imagefile imagename image img photo".split(),
    "folder": ("relativepath", "directory"),
    "identity": "identity individualid individual individualname animalid animalname name".split(),
    "camera": "camera cameraid deploymentid station stationid".split(),
    "species": ("species", "scientificname"),
    "viewpoint": ("viewpoint", "position", "orientation", "flank"),
    "date": "datetime datetimeoriginal timestamp takenat date datetaken capturedate".split(),
    "time": ("time", "capturetime"),
    "theta": ("theta",),
}
_NAME_WORD = re.compile(r"id|label|class|animal|(.*(identity|individual|indiv|animal|nick)|name|ind)(id|name|code)?")


def read_manifest(file: Path) -> PhotoSet:
    table = read_table(file, _HEADERS)
    _note_other_names(table)
    boxes, names, moments = BoxReader(table), _names(table), _moments(table)

    def photo(row: Row) -> Detection:
        if not row["path"]:
            raise InputError("the path is empty")
        path = file.parent / _path(row)
        fields = {header: value for header, value in row.others.items() if value and header not in boxes.headers}
        moment = moments[row.line]
        if moment and not isinstance(moment, datetime):
            fields[DAY_FIELD] = moment.isoformat()
        return Detection(
            path,
            name_from(names[row.line]),
            boxes(row),
            camera=row["camera"] or str(path.parent),
            species=_stated(row["species"]) or None,
            viewpoint=_stated(row["viewpoint"]) or None,
            time=moment if isinstance(moment, datetime) else None,
            fields=fields,
        )

    return PhotoSet(file.parent, table.convert(photo))


def _stated(text: str) -> str:
    return "" if text == "NA" else text


def _path(row: Row) -> Path:
    """Timelapse and camtrapR keep the folder and the file's name in two columns."""
    path, folder = (Path(row[field].replace("\\", "/")) for field in ("path", "folder"))
    if len(path.parts) > 1:
        return path
    return folder if folder.name == path.name else folder / path


def _names(table: Table) -> dict[int, str]:
    """Each line's label, without what a gap in the column does to it in R and in pandas."""
    names = {row.line: row["identity"] for row in table.rows}
    cells = (cell for row in table.rows for field, cell in (row.values | row.others).items() if field != "identity")
    if "NA" in names.values() and "NA" in cells:
        logger.warning("%s: NA marks empty cells in other columns, so it is read as no name", table.name)
        names = {line: _stated(name) for line, name in names.items()}
    if all(re.fullmatch(r"(\d+\.0)?", name) for name in names.values()):
        names = {line: name.removesuffix(".0") for line, name in names.items()}
    return names


def _moments(table: Table) -> dict[int, date | None]:
    """Each line's time, or its date if it has no time of day."""

    def text(row: Row) -> str:
        day, time_of_day = _stated(row["date"]), _stated(row["time"])
        whole = joined(day, time_of_day) if "date" in table.headers else time_of_day
        # A year, a month or a time of day alone places nothing.
        return "" if re.fullmatch(r"unknown|\d{4}(-\d\d|\.0)?|\d\d?:\d\d(:\d\d)?", whole.casefold()) else whole

    read = TimeReader(map(text, table.rows))
    moments = table.convert(lambda row: read(text(row)) if text(row) else None)
    # Workbooks and pandas write plain dates as midnight.
    if all(moment.time() == time() for moment in moments if isinstance(moment, datetime)):
        moments = [moment.date() if isinstance(moment, datetime) else moment for moment in moments]
    return {row.line: moment for row, moment in zip(table.rows, moments, strict=True)}


def _note_other_names(table: Table) -> None:
    if suspects := [f"'{header}'" for header in table.other_headers if _NAME_WORD.fullmatch(plain(header))]:
        source = table.headers.get("identity")
        advice = f"the names are those of '{source}'" if source else "call the column of names 'identity'"
        logger.warning("%s: no name is read from %s; %s", table.name, ", ".join(suspects), advice)
