"""The record table and the station table of R's camtrapR package."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from edge_reid.core.sighting import Sighting
from edge_reid.formats.deployments import Deployment
from edge_reid.formats.effort import by_station, on_clock, without, working_periods
from edge_reid.formats.placing import Exported, place, stations_in_metres
from edge_reid.formats.table import open_for_text, write_table

FILES = ("records.csv", "stations.csv")
_RECORD_COLUMNS = "Station Species Individual DateTimeOriginal Date Time DecidedBy Directory FileName".split()
_STATION_COLUMNS = "Station utm_x utm_y Setup_date Retrieval_date".split()
_LOGICAL_IN_R = ("T", "F", "TRUE", "FALSE", "True", "False", "true", "false")


def write_camtrapr(sightings: Iterable[Sighting], deployments: Sequence[Deployment], folder: Path) -> Exported:
    """Write `FILES`: a record for each named sighting, and a row for each station."""
    report = Exported()
    placed = sorted(place(sightings, deployments, report, named=True), key=lambda row: on_clock(row[2]))
    positions = stations_in_metres(deployments, report)
    names = {str(each.identity) for each, *_ in placed}
    animals = _kept_as_text(names, column=names)
    stations = _kept_as_text(positions, column={deployment.station for _, deployment, _ in placed})
    records = (
        {
            "Station": stations[deployment.station],
            "Species": sighting.species or "unknown",
            "Individual": animals[str(sighting.identity)],
            "DateTimeOriginal": _text(time),
            "Date": time.date().isoformat(),
            "Time": f"{time:%H:%M:%S}",
            "DecidedBy": sighting.decided_by,
            "Directory": str(Path(sighting.path).parent),
            "FileName": Path(sighting.path).name,
        }
        for sighting, deployment, time in placed
    )
    with open_for_text(folder / "records.csv") as stream:
        write_table(stream, _RECORD_COLUMNS, records)
    rows = [_station(stations[name], positions[name], own) for name, own in by_station(deployments).items()]
    with open_for_text(folder / "stations.csv") as stream:
        write_table(stream, list(dict.fromkeys(column for row in rows for column in row)), rows)
    return report


def _station(name: str, position: tuple[float, float], deployments: list[Deployment]) -> dict[str, object]:
    """The time between two deployments is a problem, as a break is."""
    start, end = min(on_clock(each.start) for each in deployments), max(on_clock(each.end) for each in deployments)
    values = name, *position, start.date().isoformat(), end.date().isoformat()
    row: dict[str, object] = dict(zip(_STATION_COLUMNS, values, strict=True))
    gaps = without((start, end), working_periods(deployments))
    # The table is in days, so a change of cards within one day is no problem.
    long_gaps = [(first, last) for first, last in gaps if (last - first).total_seconds() >= 86_399]
    for number, (first, last) in enumerate(long_gaps, 1):
        row |= {f"Problem{number}_from": first.date().isoformat(), f"Problem{number}_to": last.date().isoformat()}
    return row


def _text(time: datetime) -> str:
    return on_clock(time).isoformat(" ", "seconds")


def _kept_as_text(names: Iterable[str], column: set[str]) -> dict[str, str]:
    """R reads a column of only 007, 7 and 1e3 as numbers, which joins two of them. An apostrophe keeps it text."""
    is_text_anyway = any(not _changes_in_r(name) and not name.isdecimal() for name in column)
    return {name: f"'{name}" if _changes_in_r(name) and not is_text_anyway else name for name in names}


def _changes_in_r(name: str) -> bool:
    is_number = re.fullmatch(r"[\d.]+(e[+-]?\d+)?i?|0x[\da-f]+|inf", name, re.IGNORECASE)
    return name in _LOGICAL_IN_R or bool(is_number and not re.fullmatch(r"[1-9]\d{0,8}", name))
