"""Keeping each measured result, so that none is made twice."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

DATA = Path(os.environ["EDGE_REID_DATA"])
RUNS = Path(os.environ.get("EDGE_REID_RUNS", "runs/accuracy"))

Figures = dict[str, Any]


def kept(name: str, measure: Callable[[], Figures]) -> Figures:
    file = RUNS / "results" / f"{name.replace('/', '-')}.json"
    if not file.exists():
        text = json.dumps(measure())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        print(name, text[:200], flush=True)
    figures: Figures = json.loads(file.read_text())
    return figures
