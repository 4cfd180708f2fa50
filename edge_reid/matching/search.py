"""Seeking a crop's points in some photos, in one pose after another, and keeping the best of each photo."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge_reid.core.arrays import Floats, Indices, Pixels
from edge_reid.matching import glance
from edge_reid.matching.correspondence import Correspondences, QueryPoints
from edge_reid.matching.markings import Markings
from edge_reid.matching.poses import STRETCHES, TURNS, Pose
from edge_reid.matching.spots import grey_square

# On the training splits of tigers and cattle, a full look at these few does about as well as one at all.
_MOST_PROMISING, _MOST_PROMISING_IN_A_POSE = 12, 6


class Try(NamedTuple):
    place: int
    """Of the photo, in the list that is searched."""
    pose: Pose


class Best(NamedTuple):
    """One row for each photo that has been tried, in their order."""

    places: Indices
    degrees: Indices
    """How far the crop was turned to fit it."""
    found: Correspondences


class Search:
    def __init__(self, query: QueryPoints) -> None:
        self.query = query
        self._tried: list[Try] = []
        self._found: list[Correspondences] = []

    def run(self, photos: Sequence[Markings], tries: Sequence[Try]) -> Best:
        """The best of these tries and of all earlier ones. `photos` may have grown since those."""
        if tries:
            self._tried += tries
            chosen, poses = [photos[each.place] for each in tries], [each.pose for each in tries]
            self._found.append(self.query.find_on_same_animal(chosen, poses))
        found = Correspondences(*map(np.concatenate, zip(*self._found, strict=True)))
        places, degrees = np.array([(place, pose.degrees) for place, pose in self._tried]).T
        best_first = np.argsort(-np.square(found.similarity * found.agreement).sum(1), kind="stable")
        kept = best_first[np.unique(places[best_first], return_index=True)[1]]
        found = Correspondences(found.partner[kept], found.similarity[kept], found.agreement[kept])
        return Best(places[kept], degrees[kept], found)

    def as_seen(self, places: Iterable[int]) -> list[Try]:
        return [Try(place, self.query.as_seen) for place in places]

    def promising(self, photos: Sequence[Markings], start: int) -> list[Try]:
        """Of those from `start` on."""
        if start == len(photos):
            return []
        promise = glance.promise(self.query.as_seen, photos[start:])
        return self.as_seen(start + place for place in _first(promise, _MOST_PROMISING))

    def promising_if_turned(self, photos: Sequence[Markings]) -> list[Try]:
        promise = glance.promise_at_each_turn(self.query.as_seen, photos)
        turns = TURNS[promise.argmax(1)].tolist()
        places = _first(promise.max(1), _MOST_PROMISING_IN_A_POSE)
        return [Try(place, self.query.as_seen.turned(turns[place])) for place in places if turns[place]]

    def promising_if_stretched(self, photos: Sequence[Markings], crop: Pixels) -> list[Try]:
        grey, tries = grey_square(crop), []
        for size in STRETCHES:
            pose = self.query.as_seen.stretched(grey, size)
            tries += [Try(place, pose) for place in _first(glance.promise(pose, photos), _MOST_PROMISING_IN_A_POSE)]
        return tries


def _first(promise: Floats, count: int) -> list[int]:
    return list(np.argsort(-promise, kind="stable")[:count].tolist())
