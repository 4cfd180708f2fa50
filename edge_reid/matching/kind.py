"""Whether a crop shows the gallery's kind of animal at all, by the embedding as the model gave it."""

from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching.metric import dots

_NEAREST = 5
_ROWS_AT_ONCE, _MOST_COMPARED = 256, 1024
# Shares of a usual stranger's likeness. On the training splits of tigers and cattle, 1 stranger in 50 is under 0.5,
# clean, and under 0.39, corrupted. Boxes on other things in camera traps' frames have 0.2, and whole frames 0.3.
_UNLIKE, _ALIKE = 0.37, 0.6
# A model tells apart the animals that it was trained on so well that two of them are no more alike than any two things.
_LEAST_USUAL_LIKENESS = 0.38
# No whole frame of a camera trap was this like the training splits' tigers, cattle or dogs.
_LEAST_ALIKE = 0.33
# An individual this far from all the others is of a rare kind, whose strangers may look like nothing in the gallery.
_LONER = 0.5


@dataclass(frozen=True)
class Kind:
    """A sample of a gallery's vectors that holds every individual, and how like it a stranger usually is."""

    sample: Floats
    usual: float
    can_tell: bool
    """False if strangers of this kind may be as unlike the gallery as any other thing is."""

    @classmethod
    def fit(cls, vectors: Floats, labels: Indices) -> "Kind":
        """Each photo stands in for a stranger, with its own individual left out."""
        individuals = np.unique(labels)
        if len(individuals) < 2:
            return cls(vectors, 0.0, can_tell=False)
        as_strangers, compared, owners = [], vectors[:_MOST_COMPARED], labels[:_MOST_COMPARED]
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for similarities, label in zip(dots(vectors[rows], compared), labels[rows], strict=True):
                as_strangers.append(_mean_of_nearest(similarities[owners != label]))
        likeness = np.array(as_strangers)
        usual = float(np.median(likeness))
        best_of_each = np.full(len(individuals), -1.0)
        np.maximum.at(best_of_each, np.searchsorted(individuals, labels), likeness)
        loneliest = best_of_each.min()
        return cls(vectors, usual, can_tell=bool(usual >= _LEAST_USUAL_LIKENESS and loneliest >= _LONER * usual))

    def likeness(self, vector: Floats) -> float:
        """The mean cosine to the nearest few photos."""
        return _mean_of_nearest(dots(vector[None], self.sample)[0])

    def nearest(self, vector: Floats) -> float:
        return float(dots(vector[None], self.sample).max())

    def is_alike(self, vector: Floats) -> bool:
        return self.likeness(vector) >= max(_ALIKE * self.usual, _LEAST_ALIKE)

    def is_unlike(self, vector: Floats) -> bool:
        """In doubt, a crop is neither alike nor unlike."""
        return self.can_tell and self.likeness(vector) < _UNLIKE * self.usual


def _mean_of_nearest(similarities: Floats) -> float:
    return float(np.sort(similarities)[-_NEAREST:].mean())
