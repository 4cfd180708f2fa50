"""Sparing the networks the frames of a burst in which nothing has changed."""

from datetime import datetime

from edge_reid.core.box import Box
from edge_reid.core.detection import Detection
from edge_reid.formats.frame import Frame
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Picture
from edge_reid.media.motion import Motion

# What the built-in detector needs, so that the frame is decoded once for both.
_LEAST_SIZE = (288, 384)


class Stillness:
    """What was found in the last frame of one camera that was looked at."""

    def __init__(self, burst_gap_s: float) -> None:
        self.found: list[Detection] | None = None
        self.appearances: dict[Box | None, Appearance] = {}
        self._gap_s = burst_gap_s
        self._motion = Motion()
        self._last_time: datetime | None = None

    def is_unchanged(self, frame: Frame, picture: Picture) -> bool:
        """If it is not, the caller looks at it, and stores what it finds here."""
        last_time, self._last_time = self._last_time, None
        time = frame.time or picture.taken_at
        if time is None or not self._gap_s:
            return False
        time = time.replace(tzinfo=None)
        if last_time is None or abs((time - last_time).total_seconds()) > self._gap_s:
            self._motion = Motion()
        has_changed = self._motion.changed(picture.overview(_LEAST_SIZE))
        self._last_time = time
        return not has_changed
