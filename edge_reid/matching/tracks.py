"""Following animals from one look at a video to the next, by where they are and how they look."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.box import Box
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.foreground import on_animal
from edge_reid.matching.markings import Markings

# The constants were compared on made clips of the training splits of tigers and cattle.
PATIENCE_S = 2.0
"""An animal that has been out of sight for this long has left."""
_SAME_MARKINGS = 0.2
_LEAST_AFFINITY = 0.2
_NEWEST_STEP_WEIGHT = 0.4
# A box is shared by two animals if it covers this much of where each should be.
_SHARED = 0.25
_CLOSE_UP_AREA = 0.5
_REMEMBERED_CROPS = 4


@dataclass(frozen=True)
class Glimpse:
    """One box of one look."""

    box: Box
    content: str | None = None
    appearance: Appearance | None = None
    """None for what is not embedded, such as a person."""
    name: str | None = None
    """The individual that it matches by itself."""


@dataclass(eq=False)
class Track:
    last: Glimpse
    seen_s: float
    """When it was last known to be there, in sight or behind another."""
    placed_s: float
    corners: Floats
    """Left, top, right and bottom at `placed_s`."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    steps: int = 0
    in_sight: bool = True
    name: str | None = None
    markings: list[Markings] = field(default_factory=list)
    """Those of its latest crops that no other animal was in."""

    def expected(self, time_s: float) -> Floats:
        moved = self.corners + np.tile(self.velocity, 2) * (time_s - self.placed_s)
        return np.asarray(moved.clip(0, 1), np.float32)

    def move_to(self, glimpse: Glimpse, time_s: float) -> None:
        corners = _corners(glimpse.box)
        if time_s > self.placed_s:
            # A side that lies on the frame's edge stays there while the animal moves, so it says nothing.
            is_free = ((np.minimum(corners, self.corners) > 0.01) & (np.maximum(corners, self.corners) < 0.99)).reshape(
                2, 2
            )
            moves = (corners - self.corners).reshape(2, 2)
            step = (moves * is_free).sum(0) / is_free.sum(0).clip(1) / (time_s - self.placed_s)
            self.steps += 1
            self.velocity += max(1 / self.steps, _NEWEST_STEP_WEIGHT) * (step - self.velocity)
        self.corners, self.placed_s = corners, time_s

    def remember(self, glimpse: Glimpse) -> None:
        self.last, self.name = glimpse, self.name or glimpse.name
        if glimpse.appearance:
            self.markings = [*self.markings[1 - _REMEMBERED_CROPS :], glimpse.appearance.markings]


class Tracker:
    """The animals that are in view, or have just been."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []

    def look(self, glimpses: Sequence[Glimpse], time_s: float) -> list[tuple[Track, int, bool]]:
        """For each glimpse that belongs to a track: the track, its place in `glimpses`, and whether it is clear.

        A glimpse is clear if no other animal is in its box. Only those say what an animal looks like.
        """
        known = list(self.tracks)
        expected = np.array([track.expected(time_s) for track in known], np.float32).reshape(-1, 1, 4)
        boxes = np.array([_corners(each.box) for each in glimpses], np.float32).reshape(1, -1, 4)
        shared = _area(np.concatenate([np.maximum(expected, boxes)[..., :2], np.minimum(expected, boxes)[..., 2:]], -1))
        overlap = shared / (_area(expected) + _area(boxes) - shared + 1e-9)
        is_within = shared > _SHARED * np.minimum(_area(expected), _area(boxes))
        resemblance = _resemblance(known, glimpses)
        pairs = _pair(known, glimpses, overlap.astype(np.float32), resemblance)

        placed = []
        for row, track in enumerate(known):
            track.in_sight = row in pairs
            if row not in pairs:
                if any(is_within[row, column] for column in pairs.values()) and track.steps > 1:
                    track.seen_s = min(time_s, track.placed_s + 2 * PATIENCE_S)  # behind another
                continue
            column = pairs[row]
            rivals = [other for other in np.flatnonzero(is_within[:, column]) if other != row and known[other].steps]
            is_clear = not rivals
            track.seen_s = time_s
            if is_clear or resemblance[row, column] >= 1 or time_s - track.placed_s > PATIENCE_S:
                track.move_to(glimpses[column], time_s)
            if is_clear:
                track.remember(glimpses[column])
            placed.append((track, column, is_clear))
        for column, glimpse in enumerate(glimpses):
            is_part_of_another = any(glimpse.box.overlaps(glimpses[taken].box) for _, taken, _ in placed)
            if column not in pairs.values() and not is_part_of_another:
                track = Track(glimpse, time_s, time_s, boxes[0, column])
                is_clear = not any(is_within[row, column] for row in pairs)
                if is_clear:
                    track.remember(glimpse)
                self.tracks.append(track)
                placed.append((track, column, is_clear))
        return placed

    def stand_still(self, time_s: float) -> None:
        """Nothing has changed, so what was in sight still is."""
        for track in self.tracks:
            if track.in_sight:
                track.seen_s = track.placed_s = time_s
                track.velocity[:] = 0

    def take_ended(self, time_s: float = np.inf) -> list[Track]:
        """Forget the animals that have left, and return them. With no time, all have."""
        ended = [
            track
            for track in self.tracks
            if time_s == np.inf or (not track.in_sight and time_s - track.seen_s >= PATIENCE_S)
        ]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended


def _pair(tracks: list[Track], glimpses: Sequence[Glimpse], overlap: Floats, resemblance: Floats) -> dict[int, int]:
    """Which glimpse continues which track, the surest pair first."""
    affinity = overlap + np.minimum(resemblance, 2) * (resemblance >= 0.5)
    for row, track in enumerate(tracks):
        for column, glimpse in enumerate(glimpses):
            if track.name and track.name == glimpse.name:
                affinity[row, column] += 1
            elif resemblance[row, column] < 1 and _is_another(track, glimpse):
                affinity[row, column] = 0
    pairs: dict[int, int] = {}
    for place in np.argsort(-affinity, axis=None, kind="stable").tolist():
        row, column = divmod(place, len(glimpses))
        if affinity[row, column] >= _LEAST_AFFINITY and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return pairs


def _is_another(track: Track, glimpse: Glimpse) -> bool:
    """Whether a glimpse with other markings cannot be this animal, wherever it is."""
    if (track.last.content or "animal") != (glimpse.content or "animal") or (track.name and glimpse.name):
        return True
    # Every close-up is in the same place, so the place says nothing.
    before, now = track.last.appearance, glimpse.appearance
    are_close_ups = min(track.last.box.area, glimpse.box.area) >= _CLOSE_UP_AREA
    return bool(are_close_ups and before and now and before.vector @ now.vector < _SAME_CLOSE_UP)


_SAME_CLOSE_UP = 0.8


def _resemblance(tracks: list[Track], glimpses: Sequence[Glimpse]) -> Floats:
    """(tracks, glimpses): how many markings agree, where 1 is as many as only the same animal has."""
    found = np.zeros((len(tracks), len(glimpses)), np.float32)
    for column, glimpse in enumerate(glimpses):
        if glimpse.appearance is None or not tracks:
            continue
        points = QueryPoints(glimpse.appearance.markings, on_animal(glimpse.appearance, None))
        for row, track in enumerate(tracks):
            if track.markings:
                found[row, column] = np.square(points.find_in(track.markings).agreement).mean(1).max() / _SAME_MARKINGS
    return found


def _corners(box: Box) -> Floats:
    return np.array([box.x, box.y, box.x + box.w, box.y + box.h], np.float32)


def _area(corners: Floats) -> Floats:
    return np.asarray((corners[..., 2:] - corners[..., :2]).clip(0).prod(-1))
