"""The watch command: naming frames as a camera writes them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.core.sighting import Sighting
from edge_reid.formats.folders import photo_paths
from edge_reid.formats.frame import to_frames
from edge_reid.media import Picture
from edge_reid.media.inputs import UNREADABLE
from edge_reid.pipeline.answers import findings_of, log_findings, survey
from edge_reid.pipeline.boxes import load_detector
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.identifier import Identifier

log = logging.getLogger(__name__)

DEFAULT_SETTLE_S = 2.0
# A file that does not decode may be one that a slow card is still writing. This many settling times later, it is not.
_PATIENCE = 15
# Listing a large folder is the cost of waiting, so it gets at most this share of the time.
_LISTING_SHARE = 0.05

Stamp = tuple[int, int]
"""A file's size and modification time."""


@dataclass
class _Waiting:
    stamp: Stamp
    since: float


class Arrivals:
    """Finds the files of a folder that are new and whole."""

    def __init__(self, folder: Path, handled: Callable[[str], Stamp | None], settle_s: float) -> None:
        self.folder, self.handled, self.settle_s = folder, handled, settle_s
        self.waiting: dict[Path, _Waiting] = {}
        self.unreadable: dict[Path, Stamp] = {}
        """Files that got an error row because the system refused them. They wait until it stops."""
        self._failures: dict[Path, OSError] = {}

    def poll(self, now: float) -> dict[Path, Stamp]:
        earlier, self.waiting = self.waiting, {}
        for path, stamp in self._listing():
            if self.unreadable.get(path) == stamp and not _is_readable(path):
                continue
            self.unreadable.pop(path, None)
            if self.handled(str(path)) != stamp:
                known = earlier.get(path)
                self.waiting[path] = known if known and known.stamp == stamp else _Waiting(stamp, now)
        # A camera that is still writing may be in the middle of a burst, so its other frames wait too.
        busy = {path.parent for path, file in self.waiting.items() if now - file.since < self.settle_s}
        return {
            path: file.stamp
            for path, file in self.waiting.items()
            if now - file.since >= _PATIENCE * self.settle_s or (path.parent not in busy and _is_whole(path))
        }

    def _listing(self) -> Iterator[tuple[Path, Stamp]]:
        known_failures, self._failures = self._failures, {}
        for path in photo_paths(self.folder, self._failures.__setitem__):
            try:
                if path.exists():
                    status = path.stat()
                    yield path, (status.st_size, status.st_mtime_ns)
            except OSError as error:
                self._failures[path] = error
        for path in self._failures.keys() - known_failures.keys():
            log.warning("%s cannot be read, and will be tried again: %s", path, self._failures[path].strerror)


def _is_readable(path: Path) -> bool:
    try:
        Picture(path)
    except ImageError as error:
        return not str(error).startswith(UNREADABLE)
    return True


def _is_whole(path: Path) -> bool:
    try:
        Picture(path, quick=True).check()
    except ImageError:
        return False
    return True


def watch(
    folder: PathLike,
    gallery: PathLike,
    model: PathLike | None = None,
    *,
    detector: PathLike | None = None,
    threshold: float | None = None,
    burst_gap: float = DEFAULT_GAP_S,
    settle: float = DEFAULT_SETTLE_S,
    once: bool = False,
    stop: threading.Event | None = None,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Iterator[Sighting]:
    """Yield the rows of each new file, after they are in the gallery's log. No file is handled twice.

    It runs until `stop` is set or, with `once`, until no file is waiting.
    """
    root, stop = Path(folder).resolve(), stop or threading.Event()
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder")
    if not (0 < settle <= 3600 and burst_gap >= 0):
        raise InputError("the settling time must be above 0 and at most an hour, and the burst gap 0 or more")
    with Identifier(gallery, model, backend, threads, device, create=False) as reid:
        examiner = Examiner(reid.embedder, load_detector(detector, threshold, threads), to_store=True)
        arrivals = Arrivals(root, reid.gallery.watched_stamp, settle)
        log.info("Watching %s", root)
        while not stop.is_set():
            started = time.monotonic()
            ready = arrivals.poll(started)
            pause_s = settle / 2 if arrivals.waiting else max(settle / 2, (time.monotonic() - started) / _LISTING_SHARE)
            frames = to_frames(Detection(path, camera=str(path.parent)) for path in ready)
            for burst in survey(reid, examiner.examine(frames), burst_gap):
                stamps = {}
                for each in burst:
                    path = each.frame.path
                    if (each.findings[0].row.error or "").startswith(UNREADABLE):
                        arrivals.unreadable[path] = ready[path]
                    else:
                        stamps[str(path)] = ready[path]
                with reid.gallery.writing():
                    log_findings(reid, findings_of(burst))
                    reid.gallery.mark_watched(stamps)
                yield from (finding.row for finding in findings_of(burst))
                if stop.is_set():
                    return
            if once and len(ready) == len(arrivals.waiting):
                return
            stop.wait(pause_s)
