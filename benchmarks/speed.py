"""Run the speed benchmarks on two cores and on one, and write the tables and the chart of docs/performance.md.

    python -m benchmarks.speed [--cores 1|2] [--part PART ...] [--resume] [PYTEST ARGUMENTS, such as -k card]

It needs Linux, and an idle machine for every part but `prepare`. That makes about 5 GB of workloads, and keeps them in
runs/speed. `main` and `more` are the comparisons. `features` times the rest of the product, and takes longest.

Each row is stored as soon as it is measured, and `--resume` leaves out those that are. Rows that a run leaves out keep
their figures from the last run that had them.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks import timings
from benchmarks.tables import DOCS, write_table
from benchmarks.timings import Timings

MAIN, MORE, SEARCH = "test_speed.py", "test_more_baselines.py", "test_search.py"
FLOORS, FEATURES = "test_floors.py", "test_features.py"
PARTS = {
    "prepare": {},
    "main": {2: [MAIN, FLOORS], 1: [MAIN]},
    "more": {2: [MORE, SEARCH], 1: [MORE, SEARCH]},
    "features": {2: [FEATURES]},
    "tables": {},
}
"""For each part, the suites that it runs on each number of cores."""


def run(cores: int, suites: list[str], arguments: list[str]) -> bool:
    """Every library sizes its thread pool by the cores that the process may use, so both sides get the same."""
    if not arguments:  # a benchmark that fails, or is gone, must not keep its old figures
        timings.store(cores, {name: row for name, row in timings.stored(cores).items() if row["suite"] not in suites})
    files = [Path(__file__).with_name(name) for name in suites]
    status = subprocess.call(
        [sys.executable, "-m", "pytest", *files, "-v", "--benchmark-quiet", *arguments],
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:]),
    )
    nothing_chosen = 5
    return status in (0, nothing_chosen)


def prepare() -> None:
    from benchmarks.prepared import Prepared  # which imports PyTorch

    Prepared(Path(os.environ["EDGE_REID_DATA"])).all()


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio_cell(row: dict[str, Any]) -> str:
    low, high = row["ratio_range"]
    cell = f"**{row['ratio']:.2f}**" + (f" ({low:.2f} to {high:.2f})" if low < high else "")
    is_missed = row["target"] and row["ratio"] < row["target"]
    if "memory_mb" in row:
        cell += f", in {row['memory_mb']:.0f} MB"
        is_missed = is_missed or row["memory_mb"] > row["most_memory_mb"]
    return f"{cell}, missed" if is_missed else cell


def target_cell(row: dict[str, Any]) -> str:
    return str(row["target"] or "") + (f", in {row['most_memory_mb']} MB" if "most_memory_mb" in row else "")


def write_comparisons(one: Timings, two: Timings) -> None:
    compared = [(name, row) for name, row in two.items() if row["table"] == "speed"]
    rows = dict(sorted(compared, key=lambda pair: ((MAIN, MORE, SEARCH).index(pair[1]["suite"]), pair[1]["line"])))
    if not rows:
        return
    header = "Work", "Baseline", "Baseline, ms", "Ours, ms", "Target", "Ratio, two cores", "Ratio, one core"
    cells = (
        (
            row["work"],
            row["baseline"],
            number(row["baseline_ms"]),
            number(row["ours_ms"]),
            target_cell(row),
            ratio_cell(row),
            ratio_cell(one[name]) if name in one else "",
        )
        for name, row in rows.items()
    )
    write_table("performance.md", "speed", header, cells)
    draw({name: row for name, row in rows.items() if row["suite"] == MAIN}, one)


def draw(rows: Timings, one: Timings) -> None:
    """Each bar is a share of its target, so that a target of 1.6 can be read beside one of 20."""
    figure = Figure((9, 0.5 * len(rows) + 1.2), layout="constrained")
    axes = figure.subplots()
    for label, results, shift, colour in (("Two cores", rows, -0.19, "#1f5f99"), ("One core", one, 0.19, "#9cc3e6")):
        shown = {place + shift: results[name] for place, name in enumerate(rows) if name in results}
        shares = [100 * row["ratio"] / row["target"] for row in shown.values()]
        bars = axes.barh(list(shown), shares, 0.38, color=colour, label=label)
        axes.bar_label(bars, [f"{row['ratio']:.2f}x" for row in shown.values()], padding=3, fontsize=8)
    labels = [f"{row['work']}\ntarget {row['target']}x: {row['baseline']}".replace("`", "") for row in rows.values()]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.axvline(100, color="#c0392b", lw=1.5, zorder=0, label="Target")
    axes.set(xlabel="Speed, % of the target", ylim=(len(rows) - 0.4, -0.6))
    axes.margins(x=0.12)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(DOCS / "speed.png", dpi=90)


def write_cells(table: str, corner: str, *runs: Timings) -> None:
    """A cell has the figure of each run, with a stroke between them."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for results in runs:
        for each in (each for each in results.values() if each["table"] == table):
            cells[each["row"]][each["column"]].append(number(each["ms"]))
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    rows = ([name, *(" / ".join(row[column]) for column in columns)] for name, row in cells.items())
    if cells:
        write_table("performance.md", table, [corner, *columns], rows)


def write_tables() -> None:
    one, two = timings.stored(1), timings.stored(2)
    write_comparisons(one, two)
    write_cells("floors", "Floor", two)
    write_cells("search", "Photos", two, one)
    write_cells("features", "Feature", two)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cores", type=int, choices=(1, 2), help="The default is two, and then one.")
    parser.add_argument("--part", action="append", choices=PARTS, help="The default is all of them.")
    chosen, for_pytest = parser.parse_known_args()
    have_passed = []
    for part in chosen.part or PARTS:
        if part == "prepare":
            prepare()
            continue
        for cores, suites in PARTS[part].items():
            if chosen.cores in (None, cores):
                have_passed.append(run(cores, suites, for_pytest))
        write_tables()
    return 0 if all(have_passed) else 1


if __name__ == "__main__":
    sys.exit(main())
