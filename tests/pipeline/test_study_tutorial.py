"""The commands of docs/study.md, run as they stand there. `Reviewer` does what a person does on the page."""

import csv
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from edge_reid import Reviewer
from tests.helpers import cli, save, scene

TUTORIAL = Path(__file__).parents[2] / "docs/study.md"
# Each photo's station and day, and the animal in it.
PHOTOS = [("north", 2, 2), ("north", 10, 2), ("river", 20, 2), ("river", 3, 3), ("river", 4, 3)]


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    for seed, (station, day, animal) in enumerate(PHOTOS):
        path = folder / f"cards/{station}/{animal}-{day}.jpg"
        save(path, scene(animal, seed=seed), time=f"2024:05:{day:02} 06:00:00")
    (folder / "stations.csv").write_text(blocks("csv")[0])
    for line in "".join(blocks("sh")).splitlines():
        done = cli(*shlex.split(line)[1:], cwd=folder)
        assert done.returncode == 0, done.stderr
        if "--log" in line:
            with Reviewer(folder / "reserve.db") as reviewer:
                for sighting in reviewer.sightings().items:
                    reviewer.name(sighting, f"T-0{Path(sighting.path).name[0]}")
    return folder


def test_the_rows_have_the_verdicts(study):
    with (study / "sightings.csv").open(encoding="utf-8-sig") as file:
        rows = sorted((row["identity"], row["decided_by"]) for row in csv.DictReader(file))
    assert rows == [("T-02", "human")] * 3 + [("T-03", "human")] * 2


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_counts_the_captures(study):
    done = subprocess.run(["Rscript", "-e", blocks("r")[0]], cwd=study, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["T-02", "T-03", "3", "1"]
