"""Naming the animals in front of a live camera."""

import math
from datetime import datetime

from edge_reid.core.errors import InputError
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.recognition import Recogniser
from edge_reid.media import Image, Picture
from edge_reid.pipeline.budget import DiskBudget
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import Finding, log_findings
from edge_reid.pipeline.follower import LOOK_GAP_S, Follower

# After a pause this long, nothing shows that an animal is the one that was there before.
_LONGEST_PAUSE_S = 30.0
# Frames with no time that come faster than a camera makes them are a recording that is being played quickly.
_SHORTEST_FRAME_S = 1 / 25


class Camera:
    """A live source of frames, for one thread. `Identifier.camera` makes one."""

    def __init__(self, recogniser: Recogniser, finder: Finder, name: str, budget: DiskBudget, path: str = "") -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError("a camera needs a name, such as 'feeder'")
        self._recogniser, self._budget = recogniser, budget
        self._follower = Follower(recogniser, finder, Sighting(path, "empty", camera=name), to_store=True)
        self._last_time: datetime | None = None
        self._position_s, self._looked_s = 0.0, -math.inf
        self._unlogged: list[Finding] = []
        recogniser.keep_calibration_stored()  # which also refuses a missing gallery now, and not at the first animal

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def feed(self, frame: Image, time: datetime | float | None = None) -> list[Sighting]:
        """Take the next frame, and return the visits that have just ended, which are in the log by then.

        Args:
            frame: An RGB uint8 array, which you may reuse; or a path, encoded bytes or a Pillow image.
            time: When it was taken, as a `datetime` or in seconds since 1970. With times, five frames a second are
                looked at. None is now, and every such frame is looked at.

        Example:
            for visit in camera.feed(from_bgr(frame)):
                print(visit.identity or visit.status, visit.start, visit.end)
        """
        picture, taken_at = Picture(frame), _as_datetime(time)
        step_s = taken_at.timestamp() - self._last_time.timestamp() if self._last_time else 0.0
        self._last_time = taken_at
        if not -LOOK_GAP_S <= step_s <= _LONGEST_PAUSE_S:  # or the clock was set
            self._unlogged += self._follower.finish()
            self._looked_s = -math.inf
        self._position_s += max(step_s, _SHORTEST_FRAME_S if time is None else 0.0)
        if time is None or self._position_s - self._looked_s >= 0.9 * LOOK_GAP_S:
            self._looked_s = self._position_s
            self._unlogged += self._follower.see(picture.crop(), self._position_s, taken_at)
        return self._log()

    def close(self) -> list[Sighting]:
        """End and log the visits of the animals that are still in view, and return them."""
        self._unlogged += self._follower.finish()
        return self._log()

    def _log(self) -> list[Sighting]:
        """Visits that cannot be logged just now are kept for the next try."""
        if not self._unlogged:
            return []
        log_findings(self._recogniser, self._unlogged)
        logged, self._unlogged = self._unlogged, []
        self._budget.keep(self._recogniser.gallery)
        self._recogniser.keep_calibration_stored()
        return [finding.row for finding in logged]


def _as_datetime(time: datetime | float | None) -> datetime:
    if time is None or isinstance(time, datetime):
        return time or datetime.now()
    try:
        return datetime.fromtimestamp(time)
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(f"a frame's time is a datetime, or seconds since 1970, not {time!r}") from None
