"""The speed benchmarks' stored figures, as tables."""

from collections import defaultdict
from typing import Any

from benchmarks.timings import Timings

Table = tuple[list[str], list[list[str]]]
"""A header and rows."""

_CORNERS = {"stages": "One core, ms", "floors": "Floor", "search": "Photos", "features": "Feature"}


def tables(one: Timings, two: Timings) -> dict[str, Table]:
    """Those that have any figure, from the runs on one core and on two."""
    found = {"speed": _comparisons(compared(one), compared(two))}
    found |= {name: _cells(name, corner, one, two) for name, corner in _CORNERS.items()}
    return {name: (header, rows) for name, (header, rows) in found.items() if rows}


def compared(timings: Timings) -> Timings:
    return {name: row for name, row in timings.items() if row["table"] == "speed"}


def _comparisons(one: Timings, two: Timings) -> Table:
    header = ["Work", "Baseline", "Target", "One core", "Theirs / ours, ms", "Two cores", "Theirs / ours, ms"]
    rows = []
    for name, row in (one | two).items():
        runs = one.get(name), two.get(name)
        baseline = _in_short([each["baseline"] for each in runs if each])
        figures = (cell for each in runs for cell in ((_ratio(each), _times(each)) if each else ("", "")))
        rows.append([row["work"], baseline, _target(row), *figures])
    return header, rows


def _target(row: dict[str, Any]) -> str:
    if not row["target"]:
        return ""
    return f"{row['target']}x" + (f", in {row['most_memory_mb']} MB" if "most_memory_mb" in row else "")


def _ratio(row: dict[str, Any]) -> str:
    low, high = row["ratio_range"]
    cell = f"**{row['ratio']:.2f}x**" + (f" ({low:.2f} to {high:.2f})" if low < high else "")
    is_missed = row["target"] and row["ratio"] < row["target"]
    if "memory_mb" in row:
        cell += f", in {row['memory_mb']:.0f} MB"
        is_missed = is_missed or row["memory_mb"] > row["most_memory_mb"]
    return f"{cell}, missed" if is_missed else cell


def _times(row: dict[str, Any]) -> str:
    return f"{_number(row['baseline_ms'])} / {_number(row['ours_ms'])}"


def _cells(table: str, corner: str, *runs: Timings) -> Table:
    """A cell has the figure of each run, with a stroke between them."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    measured = [each for timings in runs for each in timings.values() if each["table"] == table]
    for each in measured:
        for row, ms in each["ms"].items():
            cells[row][each["column"]].append(_number(ms))
    columns = list(dict.fromkeys(each["column"] for each in measured))
    return [corner, *columns], [[name, *(" / ".join(row[each]) for each in columns)] for name, row in cells.items()]


def _in_short(baselines: list[str]) -> str:
    """Where another runtime was fastest on two cores than on one, only the part after the last comma differs."""
    first, *others = dict.fromkeys(baselines)
    return " / ".join([first, *(each.removeprefix(first.rpartition(", ")[0] + ", ") for each in others)])


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2f}"
