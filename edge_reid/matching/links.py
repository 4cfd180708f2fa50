"""The odds that two unnamed photos show one animal. docs/reviewer.md gives the reasoning and the measurements.

With no names, a photo's best rivals are other photos of the same animal. So each score is put beside what the weaker
of the photo's neighbours get, and not beside the best of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.markings import Markings
from edge_reid.matching.metric import unit
from edge_reid.matching.scores import nearness
from edge_reid.matching.search import Search

NEIGHBOURS = 48
_RARE, _EMBEDDING = 0, 2
_WEAKER_QUANTILE = 0.25
# The mean of a few photos is mostly those photos, so less of it is taken away.
_PRIOR_PHOTOS = 8
# As in `scores`: points added to the count, so that a few lucky ones make no high score, and what chance gives.
_PRIOR_POINTS, _PRIOR_CORE_POINTS, _CHANCE_OF_RARE, _CHANCE_IN_CORE = 20, 10, 3e-3, 1e-2


class Weights(NamedTuple):
    bias: float
    rare_lead: float
    core: float
    embedding: float
    embedding_spread: float


# Those that need the fewest decisions, with a misplaced photo counted as three. The studies had 3 to 700 photos, from
# the training splits of tigers, cattle and dogs, and from drawn coats. Some had shared sites, some many animals that
# were seen once, and some a weakened embedding, which is what the second set is for.
_WITH_EMBEDDING = Weights(-0.8, 1.2, 0.6, 2.9, 1.9)
_MARKINGS_ALONE = Weights(0.4, 2.3, 0.2, 0.0, 0.0)
# The rest were compared on the same studies. No real species had a wider spread than this.
_WIDEST_SPREAD = 1.5
# A link that falls short of the best link of both its photos, by more than the first, loses the second for each unit.
_FREE_SHORTFALL, _COST_OF_SHORTFALL = 0.3, 0.7
# The same, for markings that fall short of the best of either photo: an animal seen once is no part of its look-alike.
_FREE_IN_MARKINGS, _COST_IN_MARKINGS = 1.6, 0.9
# Among few photos, the weaker neighbours say little. This is divided by the root of their count.
_COST_OF_FEW = 2.8


class Links(NamedTuple):
    """Pairs of photos, each once."""

    first: Indices
    second: Indices
    log_odds: Floats


def nearest_neighbours(vectors: Floats, visits: Indices) -> tuple[Indices, Floats]:
    """For each of two or more photos, the nearest others by the embedding, and their cosines.

    `visits` labels each photo. Those of one visit are known to be together, so they get -1 and crowd out no other.
    """
    count = len(vectors)
    centre = vectors.mean(0) * count / (count + _PRIOR_PHOTOS)
    centred = unit(vectors - centre.astype(np.float32))
    similarity = centred @ centred.T
    similarity[visits[:, None] == visits] = -1
    np.fill_diagonal(similarity, -np.inf)
    wanted = min(NEIGHBOURS, count - 1)
    neighbours = np.argpartition(-similarity, wanted - 1, axis=1)[:, :wanted].copy()
    return neighbours, np.take_along_axis(similarity, neighbours, 1)


def score_neighbours(query: QueryPoints, neighbours: Sequence[Markings], similarity: Floats) -> Floats:
    """(neighbours, 3): markings that few of them share, markings in the core, where no ground is, and the embedding."""
    search = Search(query)
    found = search.run(
        neighbours, search.as_seen(range(len(neighbours))) + search.promising_if_turned(neighbours)
    ).found
    above_usual = np.maximum(found.similarity - np.median(found.similarity, 0), 0)
    rare = (above_usual * found.agreement).sum(1) / (query.count + _PRIOR_POINTS)
    alike = np.square(found.similarity * found.agreement)
    core = alike[:, query.in_core].sum(1) / (query.in_core.sum() + _PRIOR_CORE_POINTS)
    columns = np.log(rare + _CHANCE_OF_RARE), np.log(core + _CHANCE_IN_CORE), nearness(similarity)
    return np.column_stack(columns).astype(np.float32)


def weigh(neighbours: Indices, scores: Floats, visits: Indices) -> Links:
    """From each photo's neighbours and their scores. Two photos that list each other get the mean of both views."""
    count = len(neighbours)
    weaker = np.quantile(scores, _WEAKER_QUANTILE, axis=1)
    of_own_visit = (visits[neighbours] == visits[:, None])[..., None]
    best = np.where(of_own_visit, scores.min(1, keepdims=True), scores).max(1)
    # How far a usual photo's nearest neighbour stands out shows how well the embedding knows this species.
    spread = min(np.median(best[:, _EMBEDDING]) - np.median(weaker[:, _EMBEDDING]), _WIDEST_SPREAD)

    asking, listed = np.repeat(np.arange(count), neighbours.shape[1]), neighbours.ravel()
    keys = np.minimum(asking, listed) * count + np.maximum(asking, listed)
    pairs, pair_of, views = np.unique(keys, return_inverse=True, return_counts=True)
    first, second = np.divmod(pairs, count)
    rare, core, embedding = (np.bincount(pair_of, scores[..., kind].ravel()) / views for kind in range(3))
    rare_lead = rare - (weaker[first, _RARE] + weaker[second, _RARE]) / 2

    clues = np.column_stack([np.ones(len(pairs)), rare_lead, core, embedding, np.full(len(pairs), spread)])
    log_odds = np.maximum(clues @ _WITH_EMBEDDING, clues @ _MARKINGS_ALONE)
    best_link = best[:, _RARE] + best[:, _EMBEDDING]
    shortfall = np.minimum(best_link[first], best_link[second]) - (rare + embedding)
    log_odds -= _COST_OF_SHORTFALL * np.maximum(shortfall - _FREE_SHORTFALL, 0) + _COST_OF_FEW / np.sqrt(count)
    in_markings = np.maximum(best[first, _RARE], best[second, _RARE]) - rare
    log_odds -= _COST_IN_MARKINGS * np.maximum(in_markings - _FREE_IN_MARKINGS, 0)
    return Links(first, second, log_odds.astype(np.float32))
