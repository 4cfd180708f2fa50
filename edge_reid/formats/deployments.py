"""Tables that say where and when each camera stood: Camtrap DP's, camtrapR's, or one typed by hand."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.formats.camtrap_tables import DESCRIPTOR, read_resource
from edge_reid.formats.numbers import NumberReader
from edge_reid.formats.table import NO_VALUE
from edge_reid.formats.table_read import Row, Table, plain, read_table
from edge_reid.formats.times import TimeReader, joined

_STATIONS = "station stationid stationname locationname locationid location trap trapid site siteid".split()
_CAMERAS = ["cameraid", "camera"]
_HEADERS = {
    "station": [*_STATIONS, "deploymentid", *_CAMERAS, "name", "id"],
    "id": ["deploymentid"],
    "location": ["locationid"],
    "camera": _CAMERAS,
    "latitude": "latitude lat decimallatitude".split(),
    "longitude": "longitude lon long lng decimallongitude".split(),
    "x": "utmx easting utmeasting utme xm x".split(),
    "y": "utmy northing utmnorthing utmn ym y".split(),
    "start": "deploymentstart setupdate start startdate setup from".split(),
    "end": "deploymentend retrievaldate end enddate retrieval to".split(),
    "start_time": ["setuptime", "starttime"],
    "end_time": ["retrievaltime", "endtime"],
}
_BREAK = re.compile(r"((?:problem|break)\d*)(from|start|to|end)")
_SEXAGESIMAL = re.compile(r"(\d+)\s*[°º ]\s*([\d.,]+)\s*['\u2032\u2019]?\s*(?:([\d.,]+)\s*(?:\"|''|\u2033|\u201d)?)?")
_LARGEST_M = 2e7
_LAST_SECOND = time(23, 59, 59)

Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Deployment:
    """One camera at one station for one stretch of time."""

    id: str
    station: str
    start: datetime
    end: datetime
    degrees: tuple[float, float] | None = None
    """Latitude and longitude."""
    metres: tuple[float, float] | None = None
    """Easting and northing."""
    breaks: tuple[Period, ...] = ()
    """When the camera did not work."""
    stated: dict[str, str] = field(default_factory=dict, hash=False)
    """The row's other cells, by header."""


def read_deployments(file: Path) -> list[Deployment]:
    """Read a table, or that of a Camtrap DP package."""
    if file.is_dir() or file.suffix == ".json":
        table = read_resource(file / DESCRIPTOR if file.is_dir() else file, "deployments", _HEADERS)
    else:
        table = read_table(file, _HEADERS, NO_VALUE)
    _check_columns(table)
    breaks = _break_columns(table)
    break_texts = (row.others[header] for row in table.rows for pair in breaks for header in pair)
    read_time = TimeReader([*table.column("start", "end"), *break_texts])
    read_metres = NumberReader(table.column("x", "y"), _LARGEST_M, table.delimiter)
    ids: set[str] = set()

    def period(first: str, last: str) -> Period:
        if not (first and last):
            raise InputError("a start or an end is missing. For a camera that still runs, give the last day checked")
        start, end = read_time(first), read_time(last.removesuffix(" 00:00:00"))
        start = start if isinstance(start, datetime) else datetime.combine(start, time())
        end = end if isinstance(end, datetime) else datetime.combine(end, _LAST_SECOND)
        if is_before(end, start):
            raise InputError(f"the end, {last}, is before the start, {first}")
        return start, end

    def deployment(row: Row) -> Deployment:
        cells = {name: "" if value == "NA" else value for name, value in (row.others | row.values).items()}
        station = row["station"] or row["location"] or row["id"]
        if not station:
            raise InputError("the station is empty")
        start, end = period(joined(cells["start"], cells["start_time"]), joined(cells["end"], cells["end_time"]))
        identifier = row["id"] or (station if station not in ids else f"{station}-line{row.line}")
        if identifier in ids:
            raise InputError(f"the deploymentID '{identifier}' is used twice")
        ids.add(identifier)
        degrees = metres = None
        if cells["latitude"] or cells["longitude"]:
            degrees = _degrees(row["latitude"], 90, "NS"), _degrees(row["longitude"], 180, "EW")
        if cells["x"] or cells["y"]:
            metres = read_metres(row["x"]), read_metres(row["y"])
        if not (degrees or metres):
            raise InputError(f"the station '{station}' has no coordinates")
        stops = tuple(period(cells[first], cells[last]) for first, last in breaks if cells[first] or cells[last])
        stated = {header: cells[header] for header in row.others}
        stated |= {"locationID": row["location"], "cameraID": row["camera"]}
        return Deployment(identifier, station, start, end, degrees, metres, stops, stated)

    deployments = table.convert(deployment)
    _check_metres(table, deployments)
    return deployments


def is_before(one: datetime, other: datetime) -> bool:
    """Where either has no zone, both are read as the camera's clock."""
    if one.tzinfo and other.tzinfo:
        return one < other
    return one.replace(tzinfo=None) < other.replace(tzinfo=None)


def _check_columns(table: Table) -> None:
    found = table.headers.keys()
    if not (found >= {"latitude", "longitude"} or found >= {"x", "y"}):
        raise InputError(f"{table.name} needs the columns 'latitude' and 'longitude', or 'x' and 'y' in metres")
    if not found >= {"start", "end"}:
        raise InputError(f"{table.name} needs the columns 'start' and 'end'")
    if not table.rows:
        raise InputError(f"{table.name} lists no deployments")


def _check_metres(table: Table, deployments: list[Deployment]) -> None:
    values = [value for each in deployments for value in each.metres or ()]
    could_be_degrees = all(abs(value) <= 180 for value in values) and any(value % 1 for value in values)
    if could_be_degrees and plain(table.headers["x"]) != "xm":
        raise InputError(
            f"{table.name}: '{table.headers['x']}' and '{table.headers['y']}' could be degrees or metres: "
            "name them longitude and latitude, or x_m and y_m"
        )


def _break_columns(table: Table) -> list[tuple[str, str]]:
    """Pairs of headers such as Problem1_from and Problem1_to."""
    starts, ends = {}, {}
    for header in table.other_headers:
        if found := _BREAK.fullmatch(plain(header)):
            if found[2] in ("from", "start"):
                starts[found[1]] = header
            else:
                ends[found[1]] = header
    if starts.keys() != ends.keys():
        raise InputError(f"{table.name}: each break needs two columns, such as Problem1_from and Problem1_to")
    return [(starts[name], ends[name]) for name in starts]


def _degrees(text: str, largest: float, hemispheres: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere's letter."""
    signed = text.upper().replace("\u2212", "-")
    is_negative = "-" in signed or hemispheres[1] in signed
    unsigned = signed.strip(f"{hemispheres}+-°º ")
    found = _SEXAGESIMAL.fullmatch(unsigned)
    parts = found.groups("0") if found else (unsigned,)
    read = NumberReader((), largest, ";")
    value = sum(read(part) / 60.0**place for place, part in enumerate(parts))
    if value > largest:
        raise InputError(f"'{text}' is more than {largest} degrees: name columns in metres x and y")
    return -value if is_negative else value
