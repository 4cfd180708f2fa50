"""The watch command: naming frames as a camera writes them."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.core.sighting import Sighting
from edge_reid.formats.folders import photo_paths
from edge_reid.formats.frame import to_frames
from edge_reid.media import Picture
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

    def __init__(self, folder: Path, done: dict[str, Stamp], settle_s: float) -> None:
        self.folder, self.done, self.settle_s = folder, done, settle_s
        self.waiting: dict[Path, _Waiting] = {}
        self._last_failure = ""

    def poll(self, now: float) -> dict[Path, Stamp]:
        earlier, self.waiting = self.waiting, {}
        for path, stamp in self._listing():
            if self.done.get(str(path)) != stamp:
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
        try:
            for path in photo_paths(self.folder):
                if path.exists():
                    status = path.stat()
                    yield path, (status.st_size, status.st_mtime_ns)
        except OSError as error:  # the card is out, or a folder went while it was being listed
            if str(error) != self._last_failure:
                log.warning("%s cannot be listed, and will be tried again: %s", self.folder, error)
            self._last_failure = str(error)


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
        db = reid.gallery.db
        examiner = Examiner(reid.embedder, load_detector(detector, threshold, threads), to_store=True)
        done = {row["path"]: (row["size"], row["modified_ns"]) for row in db.rows("SELECT * FROM watched_files")}
        arrivals = Arrivals(root, done, settle)
        log.info("Watching %s", root)
        while not stop.is_set():
            started = time.monotonic()
            ready = arrivals.poll(started)
            pause_s = settle / 2 if arrivals.waiting else max(settle / 2, (time.monotonic() - started) / _LISTING_SHARE)
            frames = to_frames(Detection(path, camera=str(path.parent)) for path in ready)
            for burst in survey(reid, examiner.examine(frames), burst_gap):
                stamps = {str(each.frame.path): ready[each.frame.path] for each in burst}
                with db.writing():
                    log_findings(reid, findings_of(burst))
                    for path, (size, modified_ns) in stamps.items():
                        row = {"path": path, "size": size, "modified_ns": modified_ns}
                        db.insert("watched_files", row, on_conflict="REPLACE")
                done |= stamps
                yield from (finding.row for finding in findings_of(burst))
                if stop.is_set():
                    return
            if once and len(ready) == len(arrivals.waiting):
                return
            stop.wait(pause_s)
