"""Following animals from one look at a video to the next, by where they are and how they look."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.box import Box
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.foreground import on_animal
from edge_reid.matching.markings import Markings

# The constants were set on made clips of the training split of tigers.
PATIENCE_S = 2.0
"""An animal that has been out of sight for this long has left."""
# The mean squared agreement of two crops' markings: 0.45 is usual for one animal, and few others reach 0.03.
_SAME_MARKINGS = 0.1
_NEWEST_STEP_WEIGHT = 0.4
_REMEMBERED_CROPS = 4
# An animal has all but left when the frame's edge has cut it to this share of its size.
_LEAVING = 0.6


class View(IntEnum):
    """How well a box shows its animal."""

    CROWDED = 0
    """Another may be in it."""
    CUT = 1
    """It lies on the frame's edge."""
    WHOLE = 2


@dataclass(frozen=True)
class Glimpse:
    """One box of one look."""

    box: Box
    kind: str = "animal"
    """animal, other, human or vehicle."""
    appearance: Appearance | None = None
    """None for what is not embedded, such as a person."""
    name: str | None = None
    """The individual that it matches by itself."""


@dataclass(eq=False)
class Track:
    last: Glimpse
    """The latest that no other animal was in."""
    box: Box
    placed_s: float
    """When it was in `box`."""
    seen_s: float
    """When it was last known to be there, in sight or behind another."""
    kind: str
    """One glimpse that looks like the gallery's animal makes it `animal`. A tail by itself looks like nothing."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    steps: int = 0
    in_sight: bool = True
    name: str | None = None
    markings: list[Markings] = field(default_factory=list)
    whole_area: float = 0.0
    is_leaving: bool = False
    part_of: "Track | None" = None
    """The one whose box it split from, for as long as they touch. A detector may box a head by itself."""
    has_met_animal: bool = False
    """Whether it has ever touched an animal that had been followed for longer."""

    def expected(self, time_s: float) -> Box | None:
        """None if it should be outside the frame by now."""
        corners = _corners(self.box) + self.velocity * (time_s - self.placed_s)
        (left, top), (right, bottom) = corners.clip(0, 1).tolist()
        return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None

    def move_to(self, box: Box, time_s: float) -> None:
        if time_s > self.placed_s:
            before, now = _corners(self.box), _corners(box)
            # A side that lies on the frame's edge stays there while the animal moves, so it says nothing.
            is_free = (np.minimum(before, now) > 0.01) & (np.maximum(before, now) < 0.99)
            move = ((now - before) * is_free).sum(0) / is_free.sum(0).clip(1)
            self.steps += 1
            weight = max(1 / self.steps, _NEWEST_STEP_WEIGHT)
            self.velocity += weight * (move / (time_s - self.placed_s) - self.velocity)
        self.box, self.placed_s = box, time_s

    def remember(self, glimpse: Glimpse, view: View) -> None:
        if glimpse.kind == "animal":
            self.kind = "animal"
        if view == View.CROWDED:
            return
        self.last = glimpse
        if view == View.WHOLE:
            self.whole_area, self.is_leaving = glimpse.box.area, False
        elif self.whole_area:
            self.is_leaving |= glimpse.box.area < _LEAVING * self.whole_area
            return
        self.name = self.name or glimpse.name
        if glimpse.appearance:
            self.markings = [*self.markings[1 - _REMEMBERED_CROPS :], glimpse.appearance.markings]

    def resemblance(self, points: QueryPoints | None) -> float:
        """How well a crop's markings fit those that it has shown. From 1 up, it is usually the same animal."""
        if points is None or not self.markings:
            return 0.0
        return float(np.square(points.find_in(self.markings).agreement).mean(1).max() / _SAME_MARKINGS)


def points_of(glimpse: Glimpse) -> QueryPoints | None:
    appearance = glimpse.appearance
    return QueryPoints(appearance.markings, on_animal(appearance, None)) if appearance else None


def _corners(box: Box) -> Floats:
    return np.array([[box.x, box.y], [box.x + box.w, box.y + box.h]], np.float32)
