import os
import statistics
import time
from pathlib import Path

import pytest

from benchmarks.tables import write_table

ROWS = []
# Long enough for the other side's threads to stop spinning.
PAUSE_S = 0.15


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("EDGE_REID_DATA"):
        pytest.skip("needs real photos: set EDGE_REID_DATA")
    return Path(os.environ["EDGE_REID_DATA"])


@pytest.fixture
def compare(benchmark):
    """Time ours and a baseline in turns. Each is a function that does `items` units of the work."""

    def run(work, ours, against, baseline, items, rounds=9):
        durations = []

        def time_baseline():
            time.sleep(PAUSE_S)
            started = time.perf_counter()
            baseline()
            durations.append(time.perf_counter() - started)
            time.sleep(PAUSE_S)

        benchmark.pedantic(ours, setup=time_baseline, rounds=rounds, warmup_rounds=1)
        own = benchmark.stats.stats.data
        ratios = sorted(theirs / mine for theirs, mine in zip(durations[1:], own, strict=True))
        ours_ms, baseline_ms = (1e3 * statistics.median(each) / items for each in (own, durations[1:]))
        benchmark.extra_info.update(baseline=against, baseline_ms=baseline_ms, ours_ms=ours_ms)
        ratio = f"**{statistics.median(ratios):.2f}** ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        ROWS.append((work, against, f"{baseline_ms:.2f}", f"{ours_ms:.2f}", ratio))

    return run


def pytest_terminal_summary(terminalreporter, config, exitstatus):
    for row in ROWS:
        terminalreporter.write_line(" | ".join(row))
    if ROWS and exitstatus == 0 and not config.option.keyword:
        write_table("performance.md", "speed", ("Work", "Baseline", "Baseline, ms", "Ours, ms", "Ratio (range)"), ROWS)
