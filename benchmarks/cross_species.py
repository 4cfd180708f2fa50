"""Train on dogs and cattle, test on tigers and zebras, and write the table of docs/accuracy.md.

    python -m benchmarks.cross_species [ROW ...]

Naming rows runs only those and writes no table, so that two cores can share the work. A killed run goes on.
"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy_runs import DATA, RECIPES, RUNS, Figures, kept
from benchmarks.tables import write_table
from edge_reid import Embedder
from edge_reid.evaluation.embedding import embed_photos
from edge_reid.formats import read_photos
from edge_reid.metrics.ranking import distance_ratio, score
from edge_reid.train import train

SEEDS = range(3)
STUDENT = {"recipe": "small", "epochs": 8, "teacher": "none"}
ROWS: dict[str, tuple[str, dict[str, Any]]] = {
    "vit": ("ViT alone", {"config": RECIPES / "cross-species/vit.toml"}),
    "vit-fdsnorm": ("ViT, FDSNorm", {"config": RECIPES / "cross-species/vit-fdsnorm.toml"}),
    "vit-cnm": ("ViT, CNM", {"config": RECIPES / "cross-species/vit-cnm.toml"}),
    "scl": ("ViT, both (`scl`)", {"recipe": "scl"}),
    "student": ("MobileNetV2", STUDENT),
    "student-cnm": ("MobileNetV2, CNM", STUDENT | {"cnm": True}),
    "student-teacher": ("MobileNetV2, SCL teacher", STUDENT | {"teacher": "scl"}),
}
SETS = {
    "choice": ["atrw/train"],
    "Tigers": ["atrw/gallery", "atrw/query"],
    "Zebras": ["zebras/gallery", "zebras/query"],
}
METRICS = {"rank1": "Rank-1", "mAP": "mAP", "mINP": "mINP", "ratio": "ratio"}


def trained(row: str, seed: int) -> Path:
    options = ROWS[row][1]
    if options.get("teacher") in ROWS:
        options = options | {"teacher": trained(options["teacher"], seed)}
    species = [DATA / "mpdd/train", DATA / "opencows/train"]
    return train(species, RUNS / f"cross-species/{row}-{seed}", holdout=0, seed=seed, **options).path


def figures(row: str, seed: int) -> Figures:
    """Every photo of a set against all its others."""

    def measure() -> Figures:
        embedder, found = Embedder(trained(row, seed)), {}
        for name, folders in SETS.items():
            photos = embed_photos(embedder, [photo for each in folders for photo in read_photos(DATA / each).photos])
            both = (photos.clean, photos.names) * 2
            found[name] = asdict(score(*both, same_photos=True)) | {"ratio": distance_ratio(*both, same_photos=True)}
        return found

    return kept(f"cross-species/{row}-{seed}", measure)


def cell(row: str, tested: str, metric: str) -> str:
    values, digits = [figures(row, seed)[tested][metric] for seed in SEEDS], 2 if metric == "ratio" else 1
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


if __name__ == "__main__":
    for row in sys.argv[1:]:
        print(row, cell(row, "choice", "mAP"))
    if not sys.argv[1:]:
        columns = {"`atrw/train` mAP": ("choice", "mAP")} | {
            f"{name} {label}": (name, metric) for name in list(SETS)[1:] for metric, label in METRICS.items()
        }
        rows = [[label, *(cell(row, *column) for column in columns.values())] for row, (label, _) in ROWS.items()]
        write_table("accuracy.md", "cross-species", ["Model", *columns], rows)
