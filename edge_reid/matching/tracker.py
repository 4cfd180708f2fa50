"""Which box of a new look continues which track."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_reid.core.box import Box
from edge_reid.matching.tracks import PATIENCE_S, Glimpse, Track, View, points_of

# Set on made clips of the training split of tigers. The first two are intersections over unions.
_NEAR, _SAME_PLACE = 0.1, 0.6
# A box may hold two animals if it shares this much with where the second should be.
_SHARED = 0.2
_STEPS_TO_BE_REAL = 2
_CLOSE_UP_AREA, _SAME_CLOSE_UP = 0.5, 0.8
_FAR_LARGER = 3
_TOUCHING = 0.02


class Placed(NamedTuple):
    track: Track
    place: int
    """That of its glimpse in the look."""
    view: View


class Tracker:
    """The animals that are in view, or have just been."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []

    def look(self, glimpses: Sequence[Glimpse], time_s: float) -> list[Placed]:
        """Continue or start a track with each glimpse, but for one that lies within another."""
        expected = {track: track.expected(time_s) for track in self.tracks}
        pairs, recognised = _pair(expected, glimpses)
        for track in self.tracks:
            track.in_sight = track in pairs
        for place, glimpse in enumerate(glimpses):
            taken = (glimpses[other] for other in pairs.values())
            if not any(glimpse.kind in (each.kind, "other") and each.box.overlaps(glimpse.box) for each in taken):
                pairs[self._start(glimpse, expected, time_s)] = place
        whereabouts = expected | {track: glimpses[place].box for track, place in pairs.items()}

        placed = []
        for track, place in pairs.items():
            glimpse = glimpses[place]
            rivals = _rivals(track, glimpse.box, whereabouts)
            view = View.CROWDED if rivals else View.CUT if glimpse.box.touches_edge else View.WHOLE
            hidden = [rival for rival in rivals if not rival.in_sight]
            for rival in hidden:
                rival.seen_s = min(time_s, rival.placed_s + 2 * PATIENCE_S)
            # One box round two animals moves as neither does, unless one is far the larger.
            is_shared = any(rival.box.area * _FAR_LARGER > track.box.area for rival in hidden)
            if not is_shared or track in recognised or not track.markings or time_s - track.placed_s > PATIENCE_S:
                track.move_to(glimpse.box, time_s)
            track.seen_s = time_s
            track.remember(glimpse, view)
            elders = (other for other in expected if other.kind == "animal" and other.steps > track.steps)
            track.has_met_animal |= any(_touch(glimpse.box, other.box) for other in elders)
            if track.part_of and track.part_of.in_sight and not _touch(glimpse.box, track.part_of.box):
                track.part_of = None
            placed.append(Placed(track, place, view))
        return placed

    def stand_still(self, time_s: float) -> None:
        """Nothing has changed, so what was in sight still is."""
        for track in self.tracks:
            if track.in_sight:
                track.seen_s = track.placed_s = time_s
                track.velocity[:] = 0

    def take_ended(self, time_s: float | None = None) -> list[Track]:
        """Forget the animals that have left, and return them. With no time, all have."""
        ended = [
            track
            for track in self.tracks
            if time_s is None or (not track.in_sight and time_s - track.seen_s >= PATIENCE_S)
        ]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _start(self, glimpse: Glimpse, expected: dict[Track, Box | None], time_s: float) -> Track:
        track = Track(glimpse, glimpse.box, time_s, time_s, glimpse.kind)
        for other, box in expected.items():
            if box and other.in_sight and other.part_of is None and other.kind != "other" and _touch(box, glimpse.box):
                track.part_of = other
        self.tracks.append(track)
        return track


def _pair(expected: dict[Track, Box | None], glimpses: Sequence[Glimpse]) -> tuple[dict[Track, int], set[Track]]:
    """The place of each track's glimpse, and the tracks that were known by their markings or their name."""
    options = []
    for place, glimpse in enumerate(glimpses):
        points = points_of(glimpse) if expected else None
        for track, box in expected.items():
            if track.name and glimpse.name and track.name != glimpse.name:
                continue  # even if markings agree, as those of the ground do where two animals stood in turn
            overlap = glimpse.box.iou(box) if box else 0.0
            # The amount counts, because stripes can make two animals resemble each other a little.
            resemblance = track.resemblance(points) + (track.name is not None and track.name == glimpse.name)
            is_recognised = resemblance >= 1
            if is_recognised or (overlap >= _NEAR and _may_be_the_same(track, glimpse, overlap)):
                is_established = track.steps >= _STEPS_TO_BE_REAL and track.part_of is None
                options.append((resemblance + overlap + is_established / 2, track, place, is_recognised))
    pairs: dict[Track, int] = {}
    recognised = set()
    for _, track, place, is_recognised in sorted(options, key=lambda option: -option[0]):
        if track not in pairs and place not in pairs.values():
            pairs[track] = place
            if is_recognised:
                recognised.add(track)
    return pairs, recognised


def _may_be_the_same(track: Track, glimpse: Glimpse, overlap: float) -> bool:
    """For a glimpse that is near a track, and does not show its markings."""
    if track.kind != glimpse.kind:
        return {track.kind, glimpse.kind} == {"animal", "other"} and overlap >= _SAME_PLACE
    if track.is_leaving and not glimpse.box.touches_edge:  # another may have come in where it went out
        return False
    before, now = track.last.appearance, glimpse.appearance
    if before and now and min(track.last.box.area, glimpse.box.area) >= _CLOSE_UP_AREA:
        return bool(before.vector @ now.vector >= _SAME_CLOSE_UP)  # every close-up is in the same place
    return True


def _rivals(track: Track, box: Box, whereabouts: dict[Track, Box | None]) -> list[Track]:
    """The other animals that may be in a track's box."""
    return [
        other
        for other, place in whereabouts.items()
        if other is not track
        and other.kind != "other"
        and (other.in_sight or (other.steps >= _STEPS_TO_BE_REAL and not other.is_leaving))
        and place is not None
        and _share(box, place)
    ]


def _share(one: Box, other: Box) -> bool:
    return one.shared_area(other) > _SHARED * min(one.area, other.area)


def _touch(one: Box, other: Box) -> bool:
    grown = Box(one.x - _TOUCHING, one.y - _TOUCHING, one.w + 2 * _TOUCHING, one.h + 2 * _TOUCHING)
    return grown.shared_area(other) > 0
