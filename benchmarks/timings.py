"""Taking the speed benchmarks' timings, and storing each at once, so that a run can be stopped and resumed."""

import json
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from edge_reid.core.files import staged

RUNS = Path(os.environ.get("EDGE_REID_RUNS", "runs")).absolute() / "speed"

Timings = dict[str, dict[str, Any]]
"""Each benchmark's figures, by its name."""
Work = Callable[[Any], object]

# Long enough for the other side's threads to stop spinning.
_PAUSE_S = 0.15


def milliseconds_each(work: Work, items: Sequence[Any], clock: Callable[[], float] = time.perf_counter) -> float:
    time.sleep(_PAUSE_S)
    started = clock()
    for item in items:
        work(item)
    return 1e3 * (clock() - started) / len(items)


def fastest(baselines: dict[str, Work], items: Sequence[Any]) -> dict[str, Work]:
    """Only the one that is fastest on these items, at its best of three runs."""
    if len(baselines) == 1:
        return baselines
    name = min(baselines, key=lambda each: min(milliseconds_each(baselines[each], items) for _ in range(3)))
    return {name: baselines[name]}


def _file(cores: int) -> Path:
    return RUNS / f"timings-{cores}.json"


def stored(cores: int) -> Timings:
    return json.loads(_file(cores).read_text()) if _file(cores).exists() else {}


def store(cores: int, timings: Timings) -> None:
    with staged(_file(cores)) as draft:
        draft.write_text(json.dumps(timings, indent=1))
