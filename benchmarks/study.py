"""How many decisions a whole study takes, for a simulated reviewer who knows the truth and uses only `Reviewer`.

python -m benchmarks.study decisions     the test splits, into docs/reviewer.md
python -m benchmarks.study training      the training splits, which are the only ones to tune on
"""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import edge_reid
from benchmarks.tables import write_table
from edge_reid import Gallery, Reviewer

HEADER = (
    *("", "Photos", "Animals", "Decisions", "Of those, photos taken out", "Named by the machine"),
    *("Photos under the right animal", "Known animal among the candidates", "Among the first five"),
)


@dataclass
class Outcome:
    photos: int
    animals: int
    questions: int = 0
    taken_out: int = 0
    right: int = 0
    by_machine: int = 0
    ranks: list[int | None] = field(default_factory=list)
    """For each question about an animal that was named already: its place among the candidates, from 0."""

    @property
    def decisions(self) -> int:
        return self.questions + self.taken_out


def start_study(photos: Sequence[Path], folder: Path, seed: int) -> dict[str, str]:
    """Log the photos in `folder`/study.db, shuffled and with no sign of who they are. Returns each file's animal."""
    (folder / "card").mkdir()
    truth = {}
    for number, place in enumerate(np.random.default_rng(seed).permutation(len(photos))):
        copy = shutil.copy(photos[place], folder / f"card/{number:05d}{photos[place].suffix}")
        truth[Path(copy).name] = photos[place].parent.name
    Gallery.new(folder / "study.db").close()
    edge_reid.identify(folder / "study.db", folder / "card", log=True, detector="none", progress=False)
    return truth


def review(gallery: Path, truth: dict[str, str]) -> Outcome:
    """Name each group after the animal that most of it shows, and take the others out."""
    outcome, named = Outcome(len(truth), len(set(truth.values()))), set()
    with Reviewer(gallery) as reviewer:
        while question := reviewer.next():
            shown = {each.id: truth[Path(each.path).name] for each in question.sightings}
            ((animal, _),) = Counter(shown.values()).most_common(1)
            others = [sighting for sighting, who in shown.items() if who != animal]
            if animal in named:
                offered = [each.identity for each in question.candidates]
                outcome.ranks.append(offered.index(animal) if animal in offered else None)
            reviewer.name(question, animal, without=others)
            named.add(animal)
            outcome.questions += 1
            outcome.taken_out += len(others)
        logged = reviewer.sightings(limit=len(truth)).items
    outcome.right = sum(each.identity == truth[Path(each.path).name] for each in logged)
    outcome.by_machine = sum(each.decided_by == "machine" for each in logged)
    return outcome


def play(photos: Sequence[Path], seed: int = 0) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        truth = start_study(photos, Path(folder), seed)
        return review(Path(folder, "study.db"), truth)


def measure(sets: dict[str, list[Path]]) -> list[list[object]]:
    rows: list[list[object]] = []
    for name, photos in sets.items():
        outcome = play(photos)
        offered = f"{sum(rank is not None for rank in outcome.ranks)} of {len(outcome.ranks)}"
        first_five = sum(rank is not None and rank < 5 for rank in outcome.ranks)
        right = f"{outcome.right / outcome.photos:.1%}"
        counts = [outcome.photos, outcome.animals, outcome.decisions, outcome.taken_out, outcome.by_machine]
        rows.append([name, *counts, right, offered, first_five])
        print(*rows[-1], sep=" | ", flush=True)
    return rows


def main(which: str) -> None:
    data = Path(os.environ["EDGE_REID_DATA"])
    if which == "training":
        folders = {"Tigers": "atrw", "Cattle": "opencows", "Dogs": "mpdd"}
        measure({name: sorted(data.glob(f"{folder}/train/*/*")) for name, folder in folders.items()})
        return
    folders = {"Zebras": "zebras", "Cattle": "opencows", "Tigers": "atrw"}
    sets = {
        name: sorted(path for split in ("gallery", "query") for path in data.glob(f"{folder}/{split}/*/*"))
        for name, folder in folders.items()
    }
    write_table("reviewer.md", "decisions", HEADER, measure(sets))


if __name__ == "__main__":
    main(sys.argv[1])
