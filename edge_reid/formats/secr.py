"""The capture file and the trap file of R's secr package."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.deployments import Deployment
from edge_reid.formats.effort import by_station, on_clock, working_periods
from edge_reid.formats.placing import Exported, place, stations_in_metres
from edge_reid.formats.table import open_for_text, write_table

FILES = ("captures.txt", "traps.txt", "names.csv")
MAX_OCCASIONS = 10_000
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*|[1-9]\d{0,8}")
_MEANS_SOMETHING_IN_R = {"NA", "NAN", "INF", "INFINITY", "T", "F", "TRUE", "FALSE", "NONE"}


def write_secr(
    sightings: Iterable[Sighting], deployments: Sequence[Deployment], folder: Path, occasion_days: int = 1
) -> Exported:
    """Write `FILES`. An animal counts once at a station on an occasion, as it does at a proximity detector."""
    if not isinstance(occasion_days, int) or occasion_days < 1:
        raise InputError(f"an occasion must last a whole number of days, 1 or more, not {occasion_days}")
    report = Exported()
    placed = place(sightings, deployments, report, named=True)
    positions = stations_in_metres(deployments, report)
    times = [time for each in deployments for time in (each.start, each.end)] + [time for *_, time in placed]
    first_day = min(map(on_clock, times)).date()

    def occasion(time: datetime) -> int:
        return (time.date() - first_day).days // occasion_days + 1

    occasions = max(map(occasion, times))
    if occasions > MAX_OCCASIONS:
        raise InputError(f"the deployments span {occasions:,} occasions from {first_day}: check their dates")
    captures = sorted({(str(each.identity), occasion(time), at.station) for each, at, time in placed})
    worked = {
        station: {n for start, end in working_periods(own) for n in range(occasion(start), occasion(end) + 1)}
        for station, own in by_station(deployments).items()
    }
    for _, number, station in captures:
        if number not in worked[station]:  # secr refuses a capture at a trap that was not in use
            worked[station].add(number)
            report.notes.append(f"{station} counts as working on occasion {number}, in a break, as it has a sighting")
    animal_ids, trap_ids = _safe_ids(name for name, *_ in captures), _safe_ids(positions)
    with open_for_text(folder / "captures.txt") as stream:
        stream.writelines(f"1 {animal_ids[name]} {number} {trap_ids[station]}\n" for name, number, station in captures)
    with open_for_text(folder / "traps.txt") as stream:
        for station, (x, y) in positions.items():
            usage = (int(number in worked[station]) for number in range(1, occasions + 1))
            print(trap_ids[station], x, y, *usage, file=stream)
    with open_for_text(folder / "names.csv") as stream:
        kinds = {"animal": animal_ids, "trap": trap_ids}
        rows = ({"kind": kind, "id": safe, "name": name} for kind, ids in kinds.items() for name, safe in ids.items())
        write_table(stream, ("kind", "id", "name"), rows)
    report.notes.append(f"{len(captures)} captures; noccasions = {occasions}, counted from {first_day}")
    if len(species := {each.species for each, *_ in placed if each.species}) > 1:
        report.notes.append(f"The captures are of several species: {', '.join(sorted(species))}")
    return report


def _safe_ids(names: Iterable[str]) -> dict[str, str]:
    """Each name as one word that R keeps as it is, and that no other name gets."""
    unique = sorted(set(names))
    ids = {name: name for name in unique if _PLAIN.fullmatch(name) and name.upper() not in _MEANS_SOMETHING_IN_R}
    taken = set(ids)
    for name in (name for name in unique if name not in ids):
        stem = "id_" + re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        safe, copy = stem, 1
        while safe in taken:
            copy += 1
            safe = f"{stem}_{copy}"
        ids[name] = safe
        taken.add(safe)
    return ids
