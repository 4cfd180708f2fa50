import os
import statistics
import time

import pytest

from benchmarks import timings
from benchmarks.prepared import Prepared
from benchmarks.timings import fastest, milliseconds_each
from edge_reid.core.parallel import usable_cores
from tests import conftest as shared

data = shared.data

# Without stored bytecode, every import would take several times as long as it does for users.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The tests fix the back end, and users leave it to `auto`.
os.environ.pop("EDGE_REID_BACKEND", None)


def pytest_addoption(parser):
    parser.addoption("--resume", action="store_true", help="Leave out the rows that have a stored result.")


def pytest_collection_modifyitems(config, items):
    done = timings.stored(usable_cores()) if config.getoption("--resume") else {}
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in done])
    items[:] = [item for item in items if item.nodeid not in done]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A row whose checks fail is not stored."""
    result = yield
    figures = item.funcargs["benchmark"].extra_info | {"suite": item.path.name, "line": item.location[1]}
    timings.store(usable_cores(), timings.stored(usable_cores()) | {item.nodeid: figures})
    return result


@pytest.fixture(scope="session")
def prepared(data):
    return Prepared(data)


@pytest.fixture
def compare(benchmark):
    """Time ours and a baseline in turns, each as a function of one item.

    Args:
        work: The row's name.
        ours: Our function.
        baselines: Functions by name, of which the one that is fastest on a tenth of its items is used.
        items: What both are called with.
        their_items: What the baseline is called with, if that differs.
        units: How many units of the work our call does, and how many the baseline's does.
        warm_up: Whether each side first runs untimed. A long run does not need that.
    """

    def run(
        work,
        ours,
        baselines,
        items,
        *,
        target=None,
        rounds=5,
        their_items=None,
        units=(1, 1),
        warm_up=True,
        clock=time.perf_counter,
    ):
        their_items = their_items or items
        trial = their_items[: max(len(their_items) // 10, 2)]
        ((against, theirs),) = fastest(baselines, trial).items()
        if warm_up:
            milliseconds_each(theirs, trial)
            milliseconds_each(ours, items)
        own, others = [], []
        benchmark.pedantic(
            lambda: own.append(milliseconds_each(ours, items, clock) / units[0]),
            setup=lambda: others.append(milliseconds_each(theirs, their_items, clock) / units[1]),
            rounds=rounds,
        )
        ratios = sorted(other / mine for other, mine in zip(others, own, strict=True))
        benchmark.extra_info.update(
            table="speed",
            work=work,
            baseline=against,
            baseline_ms=statistics.median(others),
            ours_ms=statistics.median(own),
            target=target,
            ratio=statistics.median(ratios),
            ratio_range=[ratios[0], ratios[-1]],
        )
        return benchmark.extra_info

    return run


@pytest.fixture
def measure(benchmark):
    """Time one cell of a table that has no baseline."""

    def run(table, row, column, function, *, setup=None, rounds=1, items=1):
        cpu_s = []

        def timed():
            before = os.times()
            result = function()
            cpu_s.append(sum(os.times()[:4]) - sum(before[:4]))  # with that of the commands that it has run
            return result

        result = benchmark.pedantic(timed, setup=setup, rounds=rounds)
        ms, cpu_ms = 1e3 * benchmark.stats.stats.median / items, 1e3 * statistics.median(cpu_s) / items
        benchmark.extra_info.update(table=table, column=column, ms={row: ms}, cpu_ms=cpu_ms)
        return result

    return run
