"""The kinds of evidence that a query is one individual or another. docs/decision.md describes each."""

from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.blend import blend_weights
from edge_reid.matching.correspondence import Correspondences, QueryPoints
from edge_reid.matching.shortlist import ranks

KINDS = ("embedding", "rare", "rare in place", "unrepeated", "alike", "alike in the core", "rare in the core")
EMBEDDING, RARE, RARE_IN_PLACE, UNREPEATED = range(4)

# About what chance gives each kind of markings, which keeps a ratio of two tiny scores from looking large.
_CHANCE = np.array([1e-3, 2e-3, 3e-3, 5e-3, 1e-2, 3e-3], np.float32)
# Added to the count of points, so that a few lucky ones make no high score.
_PRIOR_POINTS, _PRIOR_CORE_POINTS = 20, 10
# With too few rivals, a point's own repetition, less this, stands in for what a rival would offer it.
_RIVAL_SHORTFALL = 0.05
_NEAREST_PHOTOS = 3


@dataclass(frozen=True)
class Scores:
    """One row for each individual that was looked at, the nearest by embedding first."""

    labels: Indices
    values: Floats
    """One column for each of `KINDS`: logarithms, so that a difference is a ratio. More is better."""
    similarity: Floats
    """The cosine to its nearest photo."""
    backing: Floats
    """How its next nearest photos compare with that one: 0 if they are as near, and else less."""
    blend: Floats
    """Its photos' part in the blend of all that were looked at."""
    likeness: Floats
    """How well its best photo suits a usual point, rare or not, less how well the query's own coat does elsewhere."""
    best_photo: Indices
    """The place in the shortlist of the photo whose markings fit best."""
    nearest_photo: Indices
    """The same, for the embedding."""


def nearness(similarity: Floats) -> Floats:
    """Minus the logarithm of the cosine distance."""
    return np.asarray(-np.log(np.maximum(1 - similarity, 0.01)), np.float32)


def score(query: QueryPoints, found: Correspondences, labels: Indices, vectors: Floats, similarity: Floats) -> Scores:
    """Sum up the photos that were looked at, from their labels, their vectors and their cosines to the query."""
    by_similarity = np.argsort(-similarity, kind="stable")
    owner, photo_rank = ranks(labels[by_similarity])
    grouped = np.argsort(owner, kind="stable")
    photos, owner, photo_rank = by_similarity[grouped], owner[grouped], photo_rank[grouped]
    starts = np.flatnonzero(photo_rank == 0)

    near = nearness(similarity[photos])
    is_among_nearest = photo_rank < _NEAREST_PHOTOS
    mean_near = np.bincount(owner, near * is_among_nearest) / np.bincount(owner, is_among_nearest)

    offered = np.maximum.reduceat(found.similarity[photos], starts)
    common = _offered_by_rivals(offered, query.repetition)
    rare = np.square(np.maximum(offered - common, 0)).sum(1) / (query.count + _PRIOR_POINTS)
    of_photos = _score_photos(query, found.similarity[photos], found.agreement[photos], common[owner])
    markings = np.column_stack([rare, np.maximum.reduceat(of_photos, starts)])
    best_first = np.lexsort((-of_photos[:, 0], owner))
    return Scores(
        labels[photos[starts]],
        np.column_stack([near[starts], np.log(markings + _CHANCE)]),
        similarity[photos[starts]],
        (mean_near - near[starts]).astype(np.float32),
        np.add.reduceat(blend_weights(vectors, similarity)[photos], starts),
        np.maximum.reduceat(found.similarity[photos].mean(1), starts) - query.repetition.mean(),
        photos[best_first[starts]],
        photos[starts],
    )


def _offered_by_rivals(offered: Floats, repetition: Floats) -> Floats:
    """For each individual and point, the second best similarity among the others.

    This is what makes a stripe that every zebra has count for nothing.
    """
    stand_in = repetition - _RIVAL_SHORTFALL
    third, second, _ = np.sort(np.vstack([offered, stand_in, stand_in]), 0)[-3:]
    return np.asarray(np.where(offered >= second, third, second), np.float32)


def _score_photos(query: QueryPoints, similarity: Floats, agreement: Floats, common: Floats) -> Floats:
    """(photos, kinds), for the kinds that need points to agree on a place, and so come from one photo."""
    rare = np.maximum(similarity - common, 0) * agreement
    unrepeated = np.maximum(similarity - query.repetition, 0) * agreement
    alike = np.square(similarity * agreement)
    everywhere = [each.sum(1) / (query.count + _PRIOR_POINTS) for each in (rare, unrepeated, alike)]
    core_points = np.float32(query.in_core.sum() + _PRIOR_CORE_POINTS)
    in_core = [each[:, query.in_core].sum(1) / core_points for each in (alike, rare)]
    return np.stack(everywhere + in_core, 1)
