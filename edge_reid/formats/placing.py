"""Giving each sighting its deployment, for the exports that need a place and a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from edge_reid.core.errors import InputError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.deployments import Deployment, is_before

Placed = tuple[Sighting, Deployment, datetime]


@dataclass
class Exported:
    """What an export wrote, and what it could not."""

    written: int = 0
    left_out: dict[str, list[Sighting]] = field(default_factory=dict)
    """By cause."""
    notes: list[str] = field(default_factory=list)
    waiting: int = 0
    """How many sightings still wait for review."""
    sightings: list[Sighting] = field(default_factory=list)
    """The rows, which are kept only when they are written nowhere else."""

    def leave_out(self, sighting: Sighting, cause: str) -> None:
        self.left_out.setdefault(cause, []).append(sighting)


def place(
    sightings: Iterable[Sighting], deployments: Sequence[Deployment], report: Exported, *, named: bool = False
) -> list[Placed]:
    """The sightings that have a time and a deployment, and with `named` a name. The rest go in `report`."""
    by_name: dict[str, list[Deployment]] = defaultdict(list)
    for each in deployments:
        for name in {each.id, each.station, each.stated.get("cameraID"), each.stated.get("locationID")}:
            if name:
                by_name[name].append(each)
    placed = []
    for sighting in sightings:
        # The camera's own name comes first, and then the folders from the nearest up.
        folders = [*re.split(r"[\\/]", sighting.path)[:-1], *re.split(r"[\\/]", sighting.camera or "")]
        candidates = next((by_name[name] for name in (sighting.camera, *reversed(folders)) if name in by_name), [])
        if named and not sighting.identity:
            report.leave_out(sighting, "no name")
        elif not sighting.time:
            report.leave_out(sighting, "no time")
        elif not candidates:
            report.leave_out(sighting, "no station named like the camera or a folder")
        else:
            time = datetime.fromisoformat(sighting.time)
            running = [each for each in candidates if not is_before(time, each.start) and not is_before(each.end, time)]
            if len({each.station for each in running}) == 1:
                placed.append((sighting, running[0], time))
            else:
                report.leave_out(sighting, "several possible stations" if running else "a time outside the deployment")
    report.written = len(placed)
    return placed


def stations_in_metres(deployments: Sequence[Deployment], report: Exported) -> dict[str, tuple[float, float]]:
    """Each station's easting and northing. Degrees are all put in the UTM zone of the middle station."""
    points = [each.metres for each in deployments if each.metres]
    if len(points) < len(deployments):
        points = _projected([each.degrees for each in deployments if each.degrees], report)
    if len(points) < len(deployments):
        raise InputError("some deployments have only degrees and others only metres: give all of them the same kind")
    stations: dict[str, tuple[float, float]] = {}
    moved = set()
    for each, point in zip(deployments, points, strict=True):
        if stations.setdefault(each.station, point) != point:
            moved.add(each.station)
    if moved:
        report.notes.append(f"These stations have several positions, and the first is used: {', '.join(sorted(moved))}")
    return stations


def _projected(points: list[tuple[float, float]], report: Exported) -> list[tuple[float, float]]:
    import utm  # here, because only these exports need it

    if not points:
        return []
    latitude, longitude = sorted(points, key=lambda point: point[1])[len(points) // 2]
    try:
        zone, northern = utm.latlon_to_zone_number(latitude, longitude), latitude >= 0
        projected = [utm.from_latlon(*point, force_zone_number=zone, force_northern=northern) for point in points]
    except ValueError as error:
        raise InputError(f"the stations cannot be put in UTM ({error}): give x and y in metres") from None
    report.notes.append(f"Coordinates are in UTM zone {zone}{'N' if northern else 'S'}, on WGS 84")
    return [(round(float(x), 1), round(float(y), 1)) for x, y, *_ in projected]
