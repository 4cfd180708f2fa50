"""Sparing the networks the frames of a burst in which nothing has changed."""

from datetime import datetime

from edge_reid.core.box import Box
from edge_reid.core.detection import Detection
from edge_reid.formats.frame import Frame
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Picture
from edge_reid.media.motion import Motion
from edge_reid.pipeline.scenery import Scenery

# What the built-in detector needs, so that the frame is decoded once for both.
_LEAST_SIZE = (288, 384)
# A change too slight to notice must not go unseen for a whole burst.
_MOST_FRAMES_SPARED = 5


class Stillness:
    """What was found in the last frame of a burst that was looked at."""

    def __init__(self, burst_gap_s: float) -> None:
        self.found: list[Detection] | None = None
        self.appearances: dict[Box | None, Appearance] = {}
        self.scenery = Scenery()
        self._gap_s = burst_gap_s
        self._motion = Motion()
        self._last_time: datetime | None = None
        self._camera: str | None = None
        self._frames_spared = 0

    def is_unchanged(self, frame: Frame, picture: Picture) -> bool:
        """If it is not, the caller looks at it, and stores what it finds here."""
        last_time, self._last_time = self._last_time, None
        time = frame.time or picture.taken_at
        if time is None or not self._gap_s:
            self.scenery = Scenery()
            return False
        time = time.replace(tzinfo=None)
        follows_last = last_time is not None and abs((time - last_time).total_seconds()) <= self._gap_s
        if not follows_last or frame.camera != self._camera or self._frames_spared == _MOST_FRAMES_SPARED:
            self._motion, self.scenery = Motion(), Scenery()
        has_changed = self._motion.changed(picture.overview(_LEAST_SIZE))
        self._last_time, self._camera = time, frame.camera
        self._frames_spared = 0 if has_changed else self._frames_spared + 1
        return not has_changed
