"""From links between photos to groups that each show one animal."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_reid.matching.links import Links

# On the training splits, 1 to 2 cost about as many decisions. The lower end has more photos to take out.
LEAST_LOG_ODDS = 1.5


@dataclass
class _Group:
    members: list[int]
    frames: set[Hashable]
    stated: dict[str, Hashable]


class Groups:
    """Photos, numbered from 0, that start alone and are joined step by step.

    Args:
        frames: The picture that each is cut from. Two animals of one picture are never joined.
        stated: What is known of each, such as its species. Those that state different things are never joined.
    """

    def __init__(self, frames: Sequence[Hashable], stated: Sequence[Mapping[str, Hashable]]) -> None:
        self._group_of = [
            _Group([photo], {frame}, {name: value for name, value in facts.items() if value is not None})
            for photo, (frame, facts) in enumerate(zip(frames, stated, strict=True))
        ]

    def join_alike(self, keys: Iterable[Hashable]) -> None:
        """Join the photos that have the same key, such as a visit's. None is no key."""
        first_with: dict[Hashable, int] = {}
        for photo, key in enumerate(keys):
            if key is not None and self._can_join(first_with.setdefault(key, photo), photo):
                self._join(first_with[key], photo)

    def join_linked(self, links: Links, allow: Callable[[int, int], bool] = lambda first, second: True) -> None:
        """The surest links go first. `allow` has the last word on each one that would join two groups."""
        for place in np.argsort(-links.log_odds, kind="stable").tolist():
            first, second, log_odds = int(links.first[place]), int(links.second[place]), links.log_odds[place]
            if log_odds < LEAST_LOG_ODDS:
                break
            # A right link saves one decision, and a wrong one costs as many as the smaller group has photos.
            at_stake = min(len(self._group_of[photo].members) for photo in (first, second))
            is_worth_it = log_odds >= LEAST_LOG_ODDS + math.log(at_stake)
            if is_worth_it and self._can_join(first, second) and allow(first, second):
                self._join(first, second)

    def members(self) -> list[list[int]]:
        """Each group's photos, in the order in which they joined it, so the least sure come last."""
        return [group.members for photo, group in enumerate(self._group_of) if group.members[0] == photo]

    def _can_join(self, first: int, second: int) -> bool:
        one, other = self._group_of[first], self._group_of[second]
        agree = all(other.stated.get(name, value) == value for name, value in one.stated.items())
        return agree and one.frames.isdisjoint(other.frames)

    def _join(self, first: int, second: int) -> None:
        larger, smaller = sorted((self._group_of[first], self._group_of[second]), key=lambda group: -len(group.members))
        larger.members += smaller.members
        larger.frames |= smaller.frames
        larger.stated |= smaller.stated
        for photo in smaller.members:
            self._group_of[photo] = larger
