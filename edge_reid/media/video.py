"""Clips, cameras and streams to upright, timed frames.

The decoder is OpenCV's FFmpeg, which is installed and loaded already. PyAV decodes no faster, and would add 130 MB.
"""

import io
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, cast

import cv2

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError
from edge_reid.core.files import PathLike
from edge_reid.media.clip_file import ClipFile
from edge_reid.media.inputs import UNREADABLE

VIDEO_SUFFIXES = frozenset({".avi", ".mp4", ".m4v", ".mov"})
MAX_FRAME_PIXELS = 36_000_000
"""Enough for 8K, at 8192 x 4320."""

_STREAM_SCHEMES = ("rtsp://", "rtsps://", "rtmp://", "http://", "https://", "tcp://", "udp://")
_STREAM_TIMEOUT_MS = 10_000
_USUAL_FPS = 25.0
# A clip's stated length and its last frame may differ by this much though nothing is lost.
_LENGTH_SLACK_S = 1.0
# OpenCV reports a packet that it cannot decode as it does the end. Asking again at the true end costs microseconds.
_MOST_BAD_PACKETS = 100
_FFMPEG_QUIET = "-8"


@dataclass(frozen=True)
class VideoFrame:
    pixels: Pixels = field(repr=False)
    """Upright RGB."""
    number: int
    """From 0, counting the frames that were skipped too."""
    offset_s: float
    time: datetime | None


def is_live(source: PathLike | int) -> bool:
    """Whether a source is a camera's number or device, or a stream's address."""
    return isinstance(source, int) or str(source).lower().startswith(("/dev/video", *_STREAM_SCHEMES))


class Video:
    """An open clip, camera or stream.

    Args:
        source: The path of an AVI, MP4 or MOV file, a camera's number, or an address such as `rtsp://...`.
        threads: How many threads decode. By default, one for each core.

    Example:
        with Video("card/06260042.AVI") as video:
            for frame in video.frames(gap_s=0.2):
                print(frame.offset_s, frame.pixels.shape)
    """

    def __init__(self, source: PathLike | int, threads: int | None = None) -> None:
        self._file: _ClipReader | None = None
        self._clip: ClipFile | None = None
        with ExitStack() as opened, _quiet():
            self._capture = self._open(source, [cv2.CAP_PROP_N_THREADS, threads or 0], opened)
            opened.callback(self._capture.release)
            if not self._capture.isOpened():
                cause = "the clip is damaged, or its codec is not known" if self._clip else "it does not answer"
                raise self._read_error() or ImageError(f"the video cannot be opened: {cause}")
            self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            height, width = map(self._capture.get, (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH))
            if height * width > MAX_FRAME_PIXELS:
                raise ImageError(f"the video's frames have more than {MAX_FRAME_PIXELS:,} pixels")
            self._opened = opened.pop_all()
        self.size = int(height), int(width)
        stated_fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = stated_fps if stated_fps > 0 else _USUAL_FPS
        self.is_cut = self._clip is not None and self._clip.is_cut
        self.started_at = self._clip.started_at if self._clip else datetime.now()

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def frames(self, gap_s: float = 0.0) -> Iterator[VideoFrame]:
        """The frames in turn. A clip that is cut or damaged, or a stream that stops, then raises `ImageError`.

        Args:
            gap_s: The least time between two frames. Those between are decoded but not converted, which is cheaper.
        """
        held: VideoFrame | None = None
        due_s = 0.0
        for number, offset_s in enumerate(self._decode_each()):
            if held:
                yield held
                held = None
            if offset_s >= due_s:
                due_s = offset_s + gap_s - min(gap_s, 1 / self.fps) / 2  # times are rounded, so allow half a frame
                frame = VideoFrame(self._pixels(), number, offset_s, self._time_at(offset_s))
                if self.is_cut:  # the last frame may be half there, so each waits until another follows
                    held = frame
                else:
                    yield frame

    def _open(self, source: PathLike | int, options: list[int], opened: ExitStack) -> cv2.VideoCapture:
        if isinstance(source, int):
            if not 0 <= source < 100:  # OpenCV reads the hundreds as the choice of a driver
                raise ImageError(f"a camera's number is from 0 to 99, not {source}")
            return cv2.VideoCapture(source)
        if not isinstance(source, str | os.PathLike):
            raise ImageError(f"a video is a path, a camera's number or an address, not {type(source).__name__}")
        if is_live(source):
            address = os.fsencode(source).decode(errors="replace")
            if address.startswith("/dev/"):
                return cv2.VideoCapture(address, cv2.CAP_V4L2)
            timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _STREAM_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC]
            return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*options, *timeouts, _STREAM_TIMEOUT_MS])
        try:
            if Path(source).exists() and not Path(source).is_file():
                raise ImageError("the path is not a file")
            file = opened.enter_context(Path(source).open("rb"))  # noqa: SIM115 (the stack closes it)
            self._clip = ClipFile.read(file)
            file.seek(0)
        except OSError as error:
            raise ImageError(f"{UNREADABLE} ({error.strerror})") from None
        # OpenCV gets the open file, because it takes only UTF-8 names, and reads some as patterns or addresses.
        self._file = _ClipReader(file)
        return cv2.VideoCapture(cast(Any, self._file), cv2.CAP_FFMPEG, options)

    def _decode_each(self) -> Iterator[float]:
        """Decode one frame after another, and yield its offset in seconds."""
        opened_s = time.monotonic()
        stated_frames = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        has_own_times = self._clip is not None or stated_frames > 0
        frame_s = 1 / self.fps
        offset_s, failures, has_gap = -frame_s, 0, False
        while failures <= (_MOST_BAD_PACKETS if self._clip else 0):
            with _quiet():
                is_decoded = self._capture.grab()
            if not is_decoded:
                failures += 1
                continue
            has_gap, failures = has_gap or failures > 0, 0
            stated_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if has_own_times else time.monotonic() - opened_s
            offset_s = stated_s if stated_s > offset_s else offset_s + frame_s  # an AVI's last frames may state 0
            yield offset_s
        read_s, length_s = offset_s + frame_s, stated_frames * frame_s
        if not has_own_times:
            raise ImageError("the camera or stream stopped sending frames")
        if self._clip and self._clip.duration_s:  # a trimmed MP4 counts the frames that it hides
            length_s = min(length_s, self._clip.duration_s)
        if error := self._read_error():
            raise error
        if self.is_cut or not read_s or read_s + frame_s < length_s - _LENGTH_SLACK_S:
            raise ImageError(f"the clip is truncated after {read_s:.1f} s")
        if has_gap:
            raise ImageError("the clip is damaged, and some of its frames are lost")

    def _pixels(self) -> Pixels:
        with _quiet():
            is_converted, bgr = self._capture.retrieve()
        if not is_converted:
            raise ImageError("the video is damaged: a frame cannot be read")
        return cast(Pixels, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr))

    def _time_at(self, offset_s: float) -> datetime | None:
        if self._clip is None:  # the clock may be set while a camera runs
            return datetime.now()
        return self.started_at + timedelta(seconds=offset_s) if self.started_at else None

    def _read_error(self) -> ImageError | None:
        error = self._file.error if self._file else None
        return ImageError(f"{UNREADABLE} ({error.strerror})") if error else None


class _ClipReader(io.BufferedIOBase):
    """A file that keeps its errors for later, as when a card is pulled, because FFmpeg cannot take an exception."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.error: OSError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._file.read(size)
        except OSError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # a damaged index can point anywhere
            return -1


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep FFmpeg and OpenCV from printing among the rows."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_QUIET)
    logging = cv2.utils.logging
    level = logging.setLogLevel(logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        logging.setLogLevel(level)
