"""Which photos' markings are worth a look, by the embedding."""

from typing import NamedTuple

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.index import Index
from edge_reid.matching.metric import dots

SHORTLIST_PHOTOS = 128
# The quick look takes this many photos of each of the nearest individuals. The last ones show what is common.
_QUICK_LOOK = np.array([3, 2, 2, 1, 1, 1, 0])
# So that an animal with most of a gallery's photos leaves room for its rivals.
_MOST_PHOTOS_EACH = 8
_INDIVIDUALS_IN_REACH = 48


class Shortlist(NamedTuple):
    """The photos of the quick look, and then the others, each part with the most similar first."""

    rows: Indices
    similarity: Floats
    quick: int
    """How many are in the quick look."""


def shortlist(index: Index, vector: Floats, without: int | None = None) -> Shortlist:
    """The photos nearest to a vector as the model gave it, leaving out the individual with the label `without`."""
    query = index.project(vector[None])
    near = index.shortlist(query, _INDIVIDUALS_IN_REACH)
    rows = np.arange(index.photos) if isinstance(near, slice) else near
    similarity = dots(query, index.vectors[near])[0]
    order = np.argsort(-similarity, kind="stable")
    if without is not None:
        order = order[index.labels[rows[order]] != without]
    individual_rank, photo_rank = ranks(index.labels[rows[order]])
    in_quick_look = photo_rank < _QUICK_LOOK[np.minimum(individual_rank, len(_QUICK_LOOK) - 1)]
    others = ~in_quick_look & (photo_rank < _MOST_PHOTOS_EACH)
    chosen = np.concatenate([order[in_quick_look], order[others]])[:SHORTLIST_PHOTOS]
    return Shortlist(rows[chosen], similarity[chosen], int(in_quick_look.sum()))


def ranks(labels: Indices) -> tuple[Indices, Indices]:
    """For each item of a list: how many other labels appeared before its own did, and how often its own came before."""
    _, first_place, group, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    label_rank = np.argsort(np.argsort(first_place))[group]
    grouped = np.argsort(group, kind="stable")
    repeat = np.empty(len(labels), np.intp)
    repeat[grouped] = np.arange(len(labels)) - (counts.cumsum() - counts)[group[grouped]]
    return label_rank, repeat
