"""The speed benchmarks' results, each stored as soon as it is measured, so that a run can be stopped and resumed."""

import json
import os
from pathlib import Path
from typing import Any

from edge_reid.core.files import staged

RUNS = Path(os.environ.get("EDGE_REID_RUNS", "runs")).absolute() / "speed"

Timings = dict[str, dict[str, Any]]
"""Each benchmark's figures, by its name."""


def _file(cores: int) -> Path:
    return RUNS / f"timings-{cores}.json"


def stored(cores: int) -> Timings:
    return json.loads(_file(cores).read_text()) if _file(cores).exists() else {}


def store(cores: int, timings: Timings) -> None:
    with staged(_file(cores)) as draft:
        draft.write_text(json.dumps(timings, indent=1))
