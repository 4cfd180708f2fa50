"""Run the speed benchmarks on one core and on two, and write the tables and the chart of docs/performance.md.

    python -m benchmarks.speed [--cores 1|2] [PYTEST ARGUMENTS, such as -k folder]

Rows that a run leaves out keep their figures from the last run that had them. It needs Linux and an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.tables import DOCS, write_table

RUNS = Path(os.environ.get("EDGE_REID_RUNS", "runs")) / "speed"
SUITES = ("test_speed.py", "test_frames.py", "test_search.py", "test_features.py", "test_floors.py")

Results = dict[str, dict[str, Any]]
"""Each benchmark's `extra_info`, by its name."""


def stored(cores: int) -> Results:
    file = RUNS / f"{cores}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def run(cores: int, arguments: list[str]) -> int:
    """Every library sizes its thread pool by the cores that the process may use, so both sides get the same."""
    RUNS.mkdir(parents=True, exist_ok=True)
    report, suites = RUNS / "report.json", [Path(__file__).with_name(name) for name in SUITES]
    status = subprocess.call(
        [sys.executable, "-m", "pytest", *suites, "-q", "--benchmark-quiet", f"--benchmark-json={report}", *arguments],
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:]),
    )
    found = json.loads(report.read_text() or "{}").get("benchmarks", [])
    measured = {each["fullname"]: each["extra_info"] for each in found if each["extra_info"]}
    results = stored(cores) | measured if arguments else measured
    (RUNS / f"{cores}.json").write_text(json.dumps(results, indent=1))
    return status


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def write_comparisons(one: Results, two: Results) -> None:
    def ratio(row: dict[str, Any]) -> str:
        low, high = row["ratio_range"]
        missed = ", missed" if row["target"] and row["ratio"] < row["target"] else ""
        return f"**{row['ratio']:.2f}** ({low:.2f} to {high:.2f}){missed}"

    rows = {name: row for name, row in two.items() if row["table"] == "speed"}
    header = "Work", "Baseline", "Baseline, ms", "Ours, ms", "Target", "Ratio, two cores", "Ratio, one core"
    cells = (
        (
            row["work"],
            row["baseline"],
            number(row["baseline_ms"]),
            number(row["ours_ms"]),
            row["target"] or "",
            ratio(row),
            ratio(one[name]) if name in one else "",
        )
        for name, row in rows.items()
    )
    write_table("performance.md", "speed", header, cells)
    draw({name: row for name, row in rows.items() if row["target"]}, one)


def draw(rows: Results, one: Results) -> None:
    figure = Figure((9, 0.42 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    for place, (name, row) in enumerate(rows.items()):
        first = place == 0
        axes.barh(place - 0.19, row["ratio"], 0.38, color="#1f5f99", label="Two cores" if first else None)
        label_at = max(row["ratio"], row["target"]) + 0.2
        axes.text(label_at, place - 0.16, f"{row['ratio']:.2f}", va="center", fontsize=8)
        if name in one:
            axes.barh(place + 0.19, one[name]["ratio"], 0.38, color="#9cc3e6", label="One core" if first else None)
        axes.vlines(row["target"], place - 0.45, place + 0.45, "#c0392b", lw=2, label="Target" if first else None)
    labels = [f"{row['work'].split(';')[0]}\nagainst: {row['baseline']}".replace("`", "") for row in rows.values()]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set(xlabel="Times as fast as the baseline", ylim=(len(rows) - 0.4, -0.6))
    axes.axvline(1, color="grey", lw=0.8, zorder=0)
    axes.legend(loc="upper right")
    figure.savefig(DOCS / "speed.png", dpi=90)


def write_cells(table: str, corner: str, *runs: Results) -> None:
    """A cell has the figure of each run, with a stroke between them."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for results in runs:
        for each in (each for each in results.values() if each["table"] == table):
            cells[each["row"]][each["column"]].append(number(each["ms"]))
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    rows = ([name, *(" / ".join(row[column]) for column in columns)] for name, row in cells.items())
    write_table("performance.md", table, [corner, *columns], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--cores", type=int, choices=(1, 2))
    chosen, rest = parser.parse_known_args()
    statuses = [run(cores, rest) for cores in ([chosen.cores] if chosen.cores else [2, 1])]
    one, two = stored(1), stored(2)
    write_comparisons(one, two)
    write_cells("search", "Photos", two, one)
    write_cells("features", "Feature", two, one)
    write_cells("floors", "Floor", two)
    sys.exit(max(statuses))
