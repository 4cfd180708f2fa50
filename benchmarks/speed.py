"""Time edge-reid beside its baselines, on one core and on two, and print the tables.

    python -m benchmarks.speed [ROW ...] [--part PART] [--cores 1|2] [--resume]

It needs Linux, an idle machine and EDGE_REID_DATA. Workloads are made when first needed, and kept in runs/speed.

main      The default. It also writes the tables and the chart of docs/performance.md. Its rows are embedding, boxed,
          raw, card, naming, waking, scaling and floors.
more      Other baselines, strangers, clips, and galleries of up to 100,000 photos, which take about 4 GB.
features  The rest of the product, at a usual size and at ten times that.

A ROW is any part of a benchmark's name. Rows that a run leaves out keep their figures from the last run that had them.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import speed_chart, speed_tables, timings
from benchmarks.tables import DOCS, as_markdown, write_table
from benchmarks.timings import Timings

PARTS = {
    "main": {1: ["test_speed.py", "test_stages.py", "test_floors.py"], 2: ["test_speed.py"]},
    "more": {1: ["test_more_baselines.py", "test_search.py"], 2: ["test_more_baselines.py", "test_search.py"]},
    "features": {2: ["test_features.py"]},
}
"""For each part, the suites that it runs on each number of cores."""
_NOTHING_CHOSEN = 5  # pytest's exit status


def run(cores: int, suites: list[str], rows: list[str], *, resume: bool) -> int:
    """Every library sizes its thread pool by the cores that the process may use, so both sides get the same."""
    if not (rows or resume):  # a benchmark that fails, or is gone, must not keep its old figures
        timings.store(cores, {name: row for name, row in timings.stored(cores).items() if row["suite"] not in suites})
    files = [Path(__file__).with_name(name) for name in suites]
    options = ["-v", "--benchmark-quiet", "-k", " or ".join(rows), *(["--resume"] if resume else [])]
    return subprocess.call(
        [sys.executable, "-m", "pytest", *files, *options],
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:]),
    )


def stored(part: str, cores: int) -> Timings:
    """In the order of the suites, and of the lines in each."""
    suites = PARTS[part].get(cores, [])
    rows = [(name, row) for name, row in timings.stored(cores).items() if row["suite"] in suites]
    return dict(sorted(rows, key=lambda pair: (suites.index(pair[1]["suite"]), pair[1]["line"])))


def report(part: str) -> None:
    one, two = stored(part, 1), stored(part, 2)
    for name, table in speed_tables.tables(one, two).items():
        print(f"\n{as_markdown(*table)}")
        if part == "main":
            write_table("performance.md", name, *table)
        if part == "main" and name == "speed":
            speed_chart.draw(speed_tables.compared(one), speed_tables.compared(two), DOCS / "speed.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="The default is all of the part's.")
    parser.add_argument("--part", choices=PARTS, default="main")
    parser.add_argument("--cores", type=int, choices=(1, 2), help="The default is one, and then two.")
    parser.add_argument("--resume", action="store_true", help="Leave out the rows that have a stored result.")
    chosen = parser.parse_args()
    runs = {cores: suites for cores, suites in PARTS[chosen.part].items() if chosen.cores in (None, cores)}
    if not os.environ.get("EDGE_REID_DATA"):
        parser.error("EDGE_REID_DATA must name the folder of real photos: see docs/architecture.md")
    if max(runs, default=0) > len(os.sched_getaffinity(0)):
        parser.error("this process may use only one core: give --cores 1")
    statuses = {run(cores, suites, chosen.rows, resume=chosen.resume) for cores, suites in runs.items()}
    if statuses <= {_NOTHING_CHOSEN} and not chosen.resume:
        parser.error("no benchmark fits those rows and cores")
    report(chosen.part)
    return 0 if statuses <= {0, _NOTHING_CHOSEN} else 1


if __name__ == "__main__":
    sys.exit(main())
