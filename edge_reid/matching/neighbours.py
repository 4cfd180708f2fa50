"""Each photo's nearest neighbours within its own gallery, by the embedding."""

from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.index import Index
from edge_reid.matching.metric import dots

ABSENT = -1.0
"""The similarity to a photo that is not there."""

# Another photo of the same animal that is this much nearer than any other animal is taken for the same view.
_SAME_VIEW = 0.25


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
