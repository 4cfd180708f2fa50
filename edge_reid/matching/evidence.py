"""What a gallery says of itself: how alike its different individuals are, and how well it tells them apart."""

from dataclasses import dataclass, replace

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.index import Index
from edge_reid.matching.metric import dots

ABSENT = -1.0
"""The similarity to a photo that is not there."""

# Another photo of the same animal that is this much nearer than any other animal is taken for the same view.
_SAME_VIEW = 0.25
_BAR_QUANTILE = 0.95
_PROBES_OF_ONE = 8
# Enough probes for a steady quantile, and few enough that a large gallery opens quickly.
_MOST_PROBES, _FEWEST_PROBES, _PAIRS = 384, 48, 4_000_000
# Growth by one photo in this many says nothing new of a gallery as a whole.
_PHOTOS_FOR_ONE_MORE = 2000
# What is assumed before a gallery has spoken, and how many photos it takes to outweigh that.
_USUAL_RANK1, _PRIOR_PHOTOS = 0.7, 8


def distance(similarity: Floats | float) -> Floats:
    """The logarithm of the cosine distance, so that a difference of two is a ratio, whatever the species' scale."""
    return np.asarray(np.log(np.maximum(1 - similarity, 0.01)), np.float32)


@dataclass(frozen=True)
class Neighbours:
    """For some of a gallery's photos, each searched for among the rest."""

    own: Floats
    """The best similarity to another view of the same individual. Near-duplicate frames do not count."""
    nearest_own: Floats
    """The same, with near-duplicates."""
    rival: Floats
    """The best similarity to another individual: what a stranger would score."""
    rival_label: Indices

    @classmethod
    def of(cls, index: Index, probes: Indices) -> "Neighbours":
        asked, places = index.vectors[probes], probes
        near = index.shortlist(asked, 2)
        if not isinstance(near, slice):
            near = np.union1d(near, np.flatnonzero(np.isin(index.labels, index.labels[probes])))
            places = near.searchsorted(probes)
        similarity, labels = dots(asked, index.vectors[near]), index.labels[near]
        similarity[np.arange(len(probes)), places] = ABSENT
        rows, columns = np.nonzero(index.labels[probes, None] == labels)
        own_pairs = similarity[rows, columns]
        similarity[rows, columns] = ABSENT
        nearest = similarity.argmax(1)
        rival = similarity[np.arange(len(probes)), nearest]
        own, nearest_own = np.full((2, len(probes)), ABSENT, np.float32)
        np.maximum.at(nearest_own, rows, own_pairs)
        np.maximum.at(own, rows, np.where(1 - own_pairs > _SAME_VIEW * (1 - rival[rows]), own_pairs, ABSENT))
        return cls(own, nearest_own, rival, labels[nearest])

    @property
    def tested(self) -> int:
        return int((self.own > ABSENT).sum())

    @property
    def right(self) -> int:
        return int((self.own > self.rival).sum())


@dataclass(frozen=True)
class Evidence:
    individuals: int
    bar: float
    """A similarity that only one stranger in twenty reaches."""
    usual: float
    """The similarity that a stranger usually reaches."""
    rank1: float
    """The share of photos that are nearest to their own individual, drawn towards a prior while they are few."""
    photos: int
    """How many the gallery had when these were measured."""

    @classmethod
    def of(cls, index: Index, earlier: "Evidence | None" = None) -> "Evidence":
        """`earlier` is from before the last photos were added."""
        photos = len(index.labels)
        if earlier and photos - earlier.photos <= earlier.photos // _PHOTOS_FOR_ONE_MORE:
            return replace(earlier, individuals=len(index.names))
        count = min(photos, max(min(_PAIRS // photos, _MOST_PROBES), _FEWEST_PROBES))
        found = Neighbours.of(index, np.linspace(0, photos - 1, count).astype(np.intp))
        bar, usual = float(np.quantile(found.rival, _BAR_QUANTILE)), float(found.rival.mean())
        rank1 = (found.right + _USUAL_RANK1 * _PRIOR_PHOTOS) / (found.tested + _PRIOR_PHOTOS)
        return cls(len(index.names), bar, usual, rank1, photos)


@dataclass(frozen=True)
class Standing:
    """How similar one individual's photos usually are to each other, and to the nearest other individual."""

    own: float
    rival: float

    @classmethod
    def of(cls, index: Index, label: int) -> "Standing":
        photos = np.flatnonzero(index.labels == label)
        found = Neighbours.of(index, photos[:: -(-len(photos) // _PROBES_OF_ONE)])
        return cls(float(found.nearest_own.mean()), float(found.rival.mean()))
