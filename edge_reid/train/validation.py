"""Figures on individuals that training never saw."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_reid.core.detection import Detection
from edge_reid.evaluation.embedding import embed_photos
from edge_reid.inference.embedder import Embedder
from edge_reid.metrics.ranking import score

log = logging.getLogger(__name__)

# With fewer, a figure would say little, and the photos are worth more to training.
_FEWEST_HELD = 3
_TRIALS = 3


@dataclass(frozen=True)
class Figures:
    clean_map: float
    corrupted_map: float


@dataclass(frozen=True)
class Validation:
    """Each held-out photo is a query against the others."""

    individuals: int
    photos: int
    trained: Figures
    builtin: Figures


def hold_out(photos: Sequence[Detection], share: float, seed: int) -> tuple[list[Detection], list[Detection]]:
    counts = Counter(photo.identity for photo in photos if photo.identity)
    eligible = sorted(name for name, count in counts.items() if count > 1)
    shuffled = np.random.default_rng(seed).permutation(len(eligible))
    held = {eligible[index] for index in shuffled[: int(share * len(eligible))]}
    if share and len(held) < _FEWEST_HELD:
        log.info("There are too few individuals to hold some out, so there will be no validation figures")
        held = set()
    kept = [photo for photo in photos if photo.identity not in held]
    return kept, [photo for photo in photos if photo.identity in held]


def validate(model: Path, held: Sequence[Detection], device: str | None) -> Validation:
    def figures(embedder: Embedder) -> Figures:
        found = embed_photos(embedder, held, "seen", _TRIALS)
        clean, *corrupted = (
            score(queries, found.names, found.clean, found.names, same_photos=True).mAP
            for queries in (found.clean, *found.trials)
        )
        return Figures(clean, float(np.mean(corrupted)))

    individuals = len({photo.identity for photo in held})
    return Validation(individuals, len(held), figures(Embedder(model, device=device)), figures(Embedder()))
