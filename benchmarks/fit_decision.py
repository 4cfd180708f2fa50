"""Fit the weights in edge_reid.matching.decision.CALIBRATION, on training splits only.

    python benchmarks/fit_decision.py [--model M]

Galleries of many sizes are drawn from each species. Half of the queries are strangers, half are corrupted,
and a few are of another species. The markings' weights build on the `right-1` that is in the source, so run it again
after changing that.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_reid import Embedder
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, corrupt_at_random
from edge_reid.evaluation.open_set import markings_among
from edge_reid.evaluation.protocol import Embedded, embed_photos
from edge_reid.formats import read_photos
from edge_reid.matching import pattern
from edge_reid.matching.decision import CALIBRATION, MATCH_FROM, SECOND_LOOK_FROM, Judge, probability
from edge_reid.matching.index import Index
from edge_reid.media import resize
from edge_reid.media.drawn import herd

SETS = ("mpdd", "atrw", "opencows")
SHARES = (1, 1, 1, 0.4)
"""Of the three sets, and of a drawn herd, whose few kinds of coat make close lookalikes."""
INDIVIDUALS = (2, 3, 6, 12, 48)
PHOTOS_EACH = (1, 2, 5, 99)
QUERIES_EACH = 4

Row = tuple[list[float], list[float], bool, bool]
"""The clues, those of any second look, whether the first candidate is right, and whether the animal is new."""


def episode(own: Embedded, others: list[Embedded], size: int, depth: int, rng: np.random.Generator) -> Iterator[Row]:
    """A third of an animal's shots are its queries: its last ones, or else those at one end of its variation."""
    names = np.array(own.names)
    chosen = rng.permutation(np.unique(names))[: 2 * size]
    enrolled, asked = [], []
    apart = rng.random() < 0.5
    for number, name in enumerate(chosen):
        shots = np.flatnonzero(names == name)
        if apart:
            views = own.clean[shots] - own.clean[shots].mean(0)
            shots = shots[np.argsort(np.linalg.eigh(views @ views.T)[1][:, -1] * rng.choice([-1, 1]))]
        early, late = np.split(shots, [max(2 * len(shots) // 3, 1)])
        if number % 2 == 0:
            enrolled += early[rng.integers(max(len(early) - depth, 0) + 1) :][:depth].tolist()
        asked += rng.permutation(late)[:QUERIES_EACH].tolist()
    judge = Judge(Index.of(own.clean[enrolled], names[enrolled].tolist()))
    views = [own.views(1, corrupted=corrupted)[0] for corrupted in (False, True)]
    queries = [(view.vectors[index], view.thumbnails[index], names[index]) for view in views for index in asked]
    for other in others:
        picked = rng.choice(len(other.clean), max(len(asked) // 20, 1))
        queries += [(other.clean[index], other.thumbnails[0][index], "") for index in picked]
    markings = markings_among(own.thumbnails[0][enrolled])
    for vector, small, name in queries:
        candidates = judge.rank(vector[None])
        clues, second = judge.clues(candidates), [np.nan] * 3
        if SECOND_LOOK_FROM <= (confidence := probability(CALIBRATION["right-1"], clues)) < MATCH_FROM:
            second = judge.marking_clues(confidence, candidates, vector[None], markings(small))
        yield clues, second, candidates[0].identity == name, name not in judge.index.names


def drawn(embedder: Embedder, rng: np.random.Generator) -> Embedded:
    shots, names = herd(96, 9, seed=7)
    corrupted = [corrupt_at_random(resize(each, PROTOCOL_SIZE), rng) for each in shots]
    thumbnails = [np.array([pattern.thumbnail(each) for each in view]) for view in (shots, corrupted)]
    return Embedded(names, embedder.embed(shots), [embedder.embed(corrupted)], [], thumbnails)


def logistic(values: NDArray[np.float64], outcomes: NDArray[np.bool_], weights: NDArray[np.float64]) -> list[float]:
    fitted = np.zeros(values.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-values @ fitted))
        curvature = (values.T * weights * chance * (1 - chance)) @ values
        fitted += np.linalg.solve(curvature, values.T @ (weights * (outcomes - chance)))
    return [round(weight, 2) for weight in fitted.tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    embedder = Embedder(parser.parse_args().model)
    data, rng = Path(os.environ["EDGE_REID_DATA"]), np.random.default_rng(0)
    sets = [
        embed_photos(embedder, read_photos(data / name / "train").photos, "seen", 1, thumbnails=True) for name in SETS
    ]
    sets.append(drawn(embedder, rng))
    rows: list[Row] = []
    weights: list[float] = []
    for own, share in zip(sets, SHARES, strict=True):
        others = [each for each in sets if each is not own]
        draws = [(size, depth) for size in INDIVIDUALS for depth in PHOTOS_EACH for _ in range(max(120 // size, 8))]
        found = [row for size, depth in draws for row in episode(own, others, size, depth, rng)]
        rows += found
        weights += [share / len(found)] * len(found)
    values, second, right, new, shares = map(np.array, (*zip(*rows, strict=True), weights))
    looked = np.isfinite(second[:, 0])
    print(
        {
            "right-1": logistic(values, right, shares),
            "new-1": logistic(values, new, shares),
            "markings-1": logistic(second[looked], right[looked], shares[looked]),
        }
    )


if __name__ == "__main__":
    main()
