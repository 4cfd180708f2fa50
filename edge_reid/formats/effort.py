"""When the cameras worked, by their own clocks."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from edge_reid.formats.deployments import Deployment, Period

SECOND = timedelta(seconds=1)


def on_clock(time: datetime) -> datetime:
    return time.replace(tzinfo=None)


def by_station(deployments: Iterable[Deployment]) -> dict[str, list[Deployment]]:
    stations: dict[str, list[Deployment]] = {}
    for each in deployments:
        stations.setdefault(each.station, []).append(each)
    return stations


def working_periods(deployments: Iterable[Deployment]) -> list[Period]:
    """When at least one of a station's cameras worked, in order. Both ends of a period are inside it."""
    periods = [part for each in deployments for part in without((each.start, each.end), each.breaks)]
    joined: list[Period] = []
    for start, end in sorted(periods):
        if joined and start <= joined[-1][1] + SECOND:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def without(period: Period, holes: Sequence[Period]) -> list[Period]:
    """What is left of a period."""
    start, end = map(on_clock, period)
    parts = []
    for hole_start, hole_end in sorted((on_clock(first), on_clock(last)) for first, last in holes):
        parts.append((start, min(hole_start - SECOND, end)))
        start = max(start, hole_end + SECOND)
    return [(first, last) for first, last in (*parts, (start, end)) if first <= last]
