import os
import statistics
import time

import pytest

from edge_reid import enroll
from tests import conftest as shared

data = shared.data

# Long enough for the other side's threads to stop spinning.
PAUSE_S = 0.15
# Without stored bytecode, every import would take several times as long as it does for users.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def gallery(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "dogs.db"
    enroll(path, data / "mpdd/train")
    return path


@pytest.fixture
def compare(benchmark):
    """Time ours and a baseline in turns. Each is a function that does `items` units of the work."""

    def run(work, ours, against, baseline, items, *, target=None, rounds=7, clock=time.perf_counter):
        own, others = [], []

        def timed(function, durations):
            started = clock()
            function()
            durations.append(clock() - started)

        def time_baseline():
            time.sleep(PAUSE_S)
            timed(baseline, others)
            time.sleep(PAUSE_S)

        benchmark.pedantic(lambda: timed(ours, own), setup=time_baseline, rounds=rounds, warmup_rounds=1)
        ratios = sorted(theirs / mine for theirs, mine in zip(others[1:], own[1:], strict=True))
        ours_ms, baseline_ms = (1e3 * statistics.median(each[1:]) / items for each in (own, others))
        benchmark.extra_info.update(
            table="speed",
            work=work,
            baseline=against,
            baseline_ms=baseline_ms,
            ours_ms=ours_ms,
            target=target,
            ratio=statistics.median(ratios),
            ratio_range=[ratios[0], ratios[-1]],
        )

    return run


@pytest.fixture
def measure(benchmark):
    """Time one cell of a table that has no baseline."""

    def run(table, row, column, function, *, setup=None, rounds=1, items=1):
        result = benchmark.pedantic(function, setup=setup, rounds=rounds)
        benchmark.extra_info.update(table=table, row=row, column=column, ms=1e3 * benchmark.stats.stats.median / items)
        return result

    return run
