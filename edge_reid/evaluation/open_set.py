"""How good the answers are when half of the animals that pass are strangers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import InputError
from edge_reid.core.result import Result
from edge_reid.matching import pattern
from edge_reid.matching.decision import Judge, Markings
from edge_reid.matching.index import Index
from edge_reid.matching.metric import Metric

_CALIBRATION_BINS = 10


class View(NamedTuple):
    """What a decision needs of some photos, clean or under one draw of corruptions."""

    vectors: Floats
    thumbnails: Pixels


@dataclass(frozen=True)
class OpenSetScores:
    """In percent. A figure is None where there is nothing to measure it on."""

    precision: float | None
    """The share of matches that are right."""
    named: float | None
    """The share of known animals' queries that get the right name."""
    calibration_error: float | None
    baks: float | None
    baus: float | None
    geometric_mean: float | None


@dataclass(frozen=True)
class OpenSet:
    mean: OpenSetScores
    spread: OpenSetScores
    """The standard deviation over the halves."""


def markings_among(enrolled: Pixels) -> Callable[[Pixels], Markings]:
    """From the thumbnails of an index that is not backed by a file, a way to compare a query's with them."""
    patches = cache(lambda number: pattern.enrolled_patches(enrolled[number]))
    return lambda query: pattern.Query(query, patches)


def score_halves(
    gallery: Sequence[View],
    gallery_names: Sequence[str],
    queries: Sequence[View],
    query_names: Sequence[str],
    seed: int,
    calibration: Mapping[str, list[float]] | None = None,
    fit_metric: Callable[[Index], Metric | None] = lambda index: None,
) -> OpenSet:
    """For each trial's views, enrol a seeded half of the individuals and answer every query."""
    everyone = np.unique(gallery_names)
    if len(everyone) < 4:
        raise InputError("an open-set evaluation needs at least four individuals in the gallery")
    rows = []
    for trial, (known, asked) in enumerate(zip(gallery, queries, strict=True)):
        enrolled = np.random.default_rng((seed, trial)).permutation(everyone)[: len(everyone) // 2].tolist()
        kept = np.isin(gallery_names, enrolled)
        vectors, markings = known.vectors[kept], markings_among(known.thumbnails[kept])
        names = np.array(gallery_names)[kept].tolist()
        judge = Judge(Index.of(vectors, names, fit_metric(Index.of(vectors, names))), calibration)
        results = [judge.decide(vector[None], markings=markings(small)) for vector, small in zip(*asked, strict=True)]
        rows.append(astuple(score_answers(results, query_names, enrolled)))
    columns = [[value for value in column if value is not None] for column in zip(*rows, strict=True)]
    return OpenSet(
        *(OpenSetScores(*(float(summary(each)) if each else None for each in columns)) for summary in (np.mean, np.std))
    )


def _percent(values: Sequence[float]) -> float | None:
    return 100 * float(np.mean(values)) if len(values) else None


def score_answers(results: Sequence[Result], truths: Sequence[str], enrolled: Sequence[str]) -> OpenSetScores:
    """For BAKS and BAUS, `uncertain` counts as its first candidate from a confidence of one half, and else as new."""
    names = np.array(truths)
    known = np.isin(names, enrolled)
    right = np.array(
        [
            bool(each.candidates) and each.candidates[0].identity == name
            for each, name in zip(results, truths, strict=True)
        ]
    )
    matched = np.array([each.status == "match" for each in results])
    confidence = np.array([each.confidence for each in results])
    leans_known = matched | np.array([each.status == "uncertain" and each.confidence >= 0.5 for each in results])
    baks = _percent([(right & leans_known)[names == name].mean() for name in np.unique(names[known])])
    baus = _percent([(~leans_known)[names == name].mean() for name in np.unique(names[~known])])
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    calibration_error = 100 * float(abs(np.bincount(bins, right - confidence)).sum()) / len(results)
    geometric_mean = None if baks is None or baus is None else (baks * baus) ** 0.5
    precision, named = _percent(right[matched].tolist()), _percent((right & matched)[known].tolist())
    return OpenSetScores(precision, named, calibration_error, baks, baus, geometric_mean)
