"""Finding the picture that a sighting was cut from."""

from contextlib import suppress

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError
from edge_reid.media import Picture
from edge_reid.store.database import Row

# A frame's position is stored as it was read, so this only allows for rounding.
_SAME_POSITION_S = 1e-3


def whole_frame(sighting: Row) -> Pixels | None:
    """None if the file has gone, or is another picture now, as when a camera's card has been used again."""
    path, video_position_s = sighting["source"], sighting["video_position_s"]
    if not path:
        return None
    with suppress(ImageError):
        if video_position_s is not None:
            return _video_frame(path, video_position_s)
        picture = Picture(path)
        if picture.content_hash() == sighting["content_hash"]:
            return picture.crop()
    return None


def _video_frame(path: str, position_s: float) -> Pixels | None:
    from edge_reid.media.video import Video, is_live  # a study of photos never needs it

    if is_live(path):
        return None
    with Video(path) as video:
        return next((each.pixels for each in video.frames() if each.offset_s >= position_s - _SAME_POSITION_S), None)
