"""A run's folder: whose it is, and how far that run has come."""

import json
from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError
from edge_reid.core.files import staged
from edge_reid.train.recipe import Recipe


def has_begun(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or any(folder.glob("*.resume"))


def stage_file(folder: Path, plan: Recipe, number: int) -> Path:
    return folder / f"stage-{number + 1}-{plan.stages[number].kind}.safetensors"


def stages_done(folder: Path, plan: Recipe) -> int:
    finished = [number + 1 for number in range(len(plan.stages)) if stage_file(folder, plan, number).exists()]
    return max(finished, default=0)


def claim(folder: Path, provenance: dict[str, Any], *, writes: bool) -> None:
    """A folder belongs to one run, so that no other overwrites its model or resumes from its state."""
    record, text = folder / "run.json", json.dumps(provenance, indent=2)
    if folder.is_file():
        raise InputError(f"{folder} is a file: --out names a folder for the run")
    if has_begun(folder):
        if _recorded(record) != json.loads(text):
            raise InputError(
                f"{folder} holds a run with other photos, settings, seed or number of processes: choose another --out"
            )
    elif writes:
        with staged(record) as draft:
            draft.write_text(text)
    elif not record.exists():
        raise InputError(f"{folder} must be a folder that all of the machines share")


def _recorded(record: Path) -> Any:
    try:
        return json.loads(record.read_bytes())
    except (OSError, ValueError):
        return None
