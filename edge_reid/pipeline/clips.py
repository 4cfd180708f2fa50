"""A video file's visits."""

from dataclasses import replace
from datetime import timedelta

from edge_reid.core.errors import ImageError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.gallery.recognition import Recogniser
from edge_reid.media.video import Video
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import Finding
from edge_reid.pipeline.follower import LOOK_GAP_S, Follower


def examine_clip(clip: Frame, recogniser: Recogniser, finder: Finder, *, to_store: bool) -> list[Finding]:
    """A finding for each visit, with its answer. A clip that fails gives what it has, and then an error."""
    source = Sighting(str(clip.path), "empty", camera=clip.camera)
    if clip.failure:
        return [Finding(replace(source, status="error", error=clip.failure))]
    follower = Follower(recogniser, finder, source, to_store=to_store)
    visits, failures, started_at = [], [], None
    try:
        with Video(clip.path.absolute(), recogniser.embedder.threads) as video:
            started_at = clip.time or video.started_at
            for frame in video.frames(LOOK_GAP_S):
                time = started_at + timedelta(seconds=frame.offset_s) if started_at else None
                visits += follower.see(frame.pixels, frame.offset_s, time)
    except ImageError as error:
        failures.append(Finding(replace(source, status="error", error=str(error))))
    visits += follower.finish()
    visits.sort(key=lambda visit: (visit.row.start or "", visit.row.video_position_s))
    nothing = replace(source, time=started_at.isoformat() if started_at else None, content="blank")
    return visits + failures or [Finding(nothing)]
