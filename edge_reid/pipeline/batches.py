"""Cutting a job into batches of whole bursts, so that each can be answered anywhere and no visit is split."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from edge_reid.core.errors import ImageError
from edge_reid.formats.frame import Frame
from edge_reid.media.picture import read_taken_at
from edge_reid.pipeline.bursts import MAX_FRAMES, Moment, follows

_FEWEST_FRAMES = 6
# Batches shrink toward a job's end, so that no core is left alone with a long one.
_BATCHES_IN_THE_REST = 16


def cut_batches(frames: Sequence[Frame], gap_s: float, start: int = 0) -> Iterator[list[Frame]]:
    """Batches of the frames from `start` on. A clip is a batch by itself.

    A cut depends only on the frames after the last one, so a resumed run and a run on any number of cores cut alike.
    Only the files next to a cut are read.
    """
    while start < len(frames):
        wanted = max((len(frames) - start) // _BATCHES_IN_THE_REST, _FEWEST_FRAMES)
        upcoming = list(frames[start : start + MAX_FRAMES + 1])
        size = _size_of_batch(upcoming, min(wanted, MAX_FRAMES), gap_s)
        yield upcoming[:size]
        start += size


def _size_of_batch(upcoming: list[Frame], wanted: int, gap_s: float) -> int:
    photos = next((place for place, frame in enumerate(upcoming) if frame.is_clip), len(upcoming))
    if photos == 0:
        return 1
    moment = cache(lambda place: _moment(upcoming[place]))

    def starts_a_burst(place: int) -> bool:
        if place == photos or not gap_s or upcoming[place].camera != upcoming[place - 1].camera:
            return True
        return moment(place)[1] is None or not follows(moment(place - 1), moment(place), gap_s)

    wanted = min(wanted, photos)
    longer, shorter = range(wanted, min(photos, MAX_FRAMES) + 1), range(wanted - 1, 0, -1)
    # With no pause anywhere, the batch is one burst of the greatest length.
    return next(filter(starts_a_burst, (*longer, *shorter)), MAX_FRAMES)


def _moment(frame: Frame) -> Moment:
    time = frame.time
    with suppress(ImageError):  # such a file gets its error row later, and stands alone
        time = time or read_taken_at(frame.path)
    return frame.camera, time.replace(tzinfo=None) if time else None
