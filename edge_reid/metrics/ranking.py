"""Retrieval metrics, in percent, as fast-reid defines them but with no same-camera filter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import InputError
from edge_reid.core.parallel import ordered_map

_QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class Scores:
    mAP: float
    rank1: float
    rank5: float
    mINP: float


def distance_ratio(
    queries: Floats,
    query_names: Sequence[str],
    gallery: Floats,
    gallery_names: Sequence[str],
    *,
    same_photos: bool = False,
) -> float | None:
    """The mean Euclidean distance between photos of different individuals, over that between photos of one."""
    _, labels = np.unique([*query_names, *gallery_names], return_inverse=True)
    query_labels, gallery_labels = labels[: len(queries)], labels[len(queries) :]
    total, within, pairs_within = 0.0, 0.0, 0
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        distances = np.sqrt(np.maximum(2 - 2 * queries[rows] @ gallery.T, 0))
        same = query_labels[rows, None] == gallery_labels
        total, within = total + float(distances.sum()), within + float(distances[same].sum())
        pairs_within += int(same.sum())
    pairs_between = len(queries) * len(gallery) - pairs_within
    pairs_within -= same_photos * len(queries)
    if not (within and pairs_within and pairs_between):
        return None
    return (total - within) / pairs_between / (within / pairs_within)


def score(
    queries: Floats,
    query_names: Sequence[str],
    gallery: Floats,
    gallery_names: Sequence[str],
    *,
    same_photos: bool = False,
    threads: int | None = 1,
) -> Scores:
    """Rank the gallery for each query. Ties keep the gallery's order; queries with no match are left out.

    With `same_photos`, query i was made from gallery photo i, which is taken out of its ranking.
    """
    _, labels = np.unique([*query_names, *gallery_names], return_inverse=True)
    query_labels, gallery_labels = labels[: len(queries)], labels[len(queries) :]

    def score_block(start: int) -> list[tuple[float, ...]]:
        rows: list[tuple[float, ...]] = []
        similarities = queries[start : start + _QUERIES_AT_ONCE] @ gallery.T
        matches = query_labels[start : start + _QUERIES_AT_ONCE, None] == gallery_labels
        if same_photos:
            np.fill_diagonal(similarities[:, start:], -np.inf)
            np.fill_diagonal(matches[:, start:], False)
        for similarity, is_match in zip(similarities, matches, strict=True):
            if is_match.any():
                ranks = _ranks_of_matches(similarity, is_match)
                precisions = np.arange(1, len(ranks) + 1) / ranks
                rows.append((precisions.mean(), ranks[0] == 1, ranks[0] <= 5, precisions[-1]))
        return rows

    blocks = ordered_map(score_block, range(0, len(queries), _QUERIES_AT_ONCE), threads)
    rows = [row for block in blocks for row in block]
    if not rows:
        raise InputError("no query shows an individual that is in the gallery")
    return Scores(*(100 * np.mean(rows, axis=0)).tolist())


def _ranks_of_matches(similarity: Floats, is_match: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The photos behind the last match change no rank, so they are not sorted."""
    ahead = similarity >= similarity[is_match].min()
    order = np.argsort(-similarity[ahead], kind="stable")
    return np.flatnonzero(is_match[ahead][order]) + 1
