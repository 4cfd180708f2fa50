"""The watch command: naming what a camera writes to a folder, or what it sends."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError, ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import to_frames
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.recognition import Recogniser
from edge_reid.inference.embedder import Embedder
from edge_reid.media.video import Video, is_live
from edge_reid.pipeline.answers import Burst, decide_bursts, findings_of
from edge_reid.pipeline.arrivals import Arrivals, Stamp, is_unreadable
from edge_reid.pipeline.budget import DiskBudget
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.camera import Camera
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import AUTO, Finder
from edge_reid.pipeline.finding import log_findings
from edge_reid.pipeline.follower import LOOK_GAP_S
from edge_reid.pipeline.identifier import Identifier
from edge_reid.pipeline.moved_model import gallerys_model

log = logging.getLogger(__name__)

DEFAULT_SETTLE_S = 2.0
_SECRETS_OF_AN_ADDRESS = re.compile(r"(?<=://).*@|\?.*")


def watch(
    folder: PathLike | int,
    gallery: PathLike,
    model: PathLike | None = None,
    *,
    detector: PathLike | None = AUTO,
    threshold: float | None = None,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    burst_gap: float = DEFAULT_GAP_S,
    settle: float = DEFAULT_SETTLE_S,
    disk_budget: float | None = None,
    once: bool = False,
    stop: threading.Event | None = None,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Iterator[Sighting]:
    """Yield the rows of each new file or visit, after they are in the gallery's log. No file is handled twice.

    It runs until `stop` is set or, with `once`, until no file is waiting or the stream ends.

    Args:
        folder: Where the camera writes, with the folders inside it; or a camera's number, or a stream's address.
        gallery: The gallery file, which also keeps the sightings and which files are done.
        model: A model file. By default, the gallery's own.
        detector: auto, builtin, none or a detector's file, as for `identify`.
        threshold: The least confidence for one of the detector's boxes.
        false_match_rate: The share of strangers that may get a name.
        burst_gap: Frames of one folder that are at most this many seconds apart are a burst.
        settle: Seconds for which a file must be unchanged before it is read, and between tries to reach a stream.
        disk_budget: Megabytes that the crops of the log may take. None is no limit.
        once: Stop when no file is waiting, or when the stream ends.
        stop: An event that another thread sets to end the watch.
        backend: What runs the model, as for `Identifier`.
        device: Where it runs, as for `Identifier`.
        threads: How many threads to use. By default, one for each core.

    Example:
        for row in edge_reid.watch("incoming", "reserve.db"):
            print(row.path, row.status, row.identity)
    """
    source = int(folder) if isinstance(folder, str) and folder.isdecimal() and not Path(folder).exists() else folder
    if not is_live(source) and not Path(str(source)).is_dir():
        raise InputError(f"{folder} is not a folder")
    if not (0 < settle <= 3600 and burst_gap >= 0):
        raise InputError("the settling time must be above 0 and at most an hour, and the burst gap 0 or more")
    finder, budget = Finder(detector, threshold, backend, device, threads), DiskBudget(disk_budget)
    own_model: Embedder | None = None
    if model is None:
        with Gallery(gallery) as opened:
            own_model = (
                None if opened.db.meta().get("builtin") else gallerys_model(opened, None, backend, device, threads)
            )
    with Identifier(
        gallery, own_model or model, backend, threads, device, create=False, false_match_rate=false_match_rate
    ) as reid:
        watcher = _Watcher(reid.recogniser, finder, budget, settle, once, stop or threading.Event(), backend, device)
        reid.recogniser.store_calibration()
        budget.keep(reid.gallery)
        yield from watcher.stream(source) if is_live(source) else watcher.folder(Path(str(source)).resolve(), burst_gap)


@dataclass
class _Watcher:
    recogniser: Recogniser
    finder: Finder
    budget: DiskBudget
    settle_s: float
    once: bool
    stop: threading.Event
    backend: str
    device: str | None
    _has_warned: bool = False

    def folder(self, root: Path, burst_gap_s: float) -> Iterator[Sighting]:
        gallery = self.recogniser.gallery
        with closing(Arrivals(root, gallery.watched_stamp, self.settle_s, events=not self.once)) as arrivals:
            log.info("Watching %s", root)
            while not self.stop.is_set():
                ready = arrivals.poll(time.monotonic())
                if ready and self._has_model():
                    try:
                        yield from self._handle(ready, arrivals, burst_gap_s)
                    except GalleryError:
                        if not self._has_moved():
                            raise
                        continue  # the files that are not done are offered again
                if self.once and len(ready) == len(arrivals.waiting):
                    return
                self.stop.wait(self.settle_s / 2)

    def stream(self, source: PathLike | int) -> Iterator[Sighting]:
        name, has_failed = _SECRETS_OF_AN_ADDRESS.sub("", str(source)), False
        log.info("Watching %s", name)
        while not self.stop.is_set():
            try:
                if self._has_model():
                    with Video(source, self.recogniser.embedder.threads) as video:
                        has_failed = False
                        yield from self._follow(video, name)
                    if self.once:
                        return
            except ImageError as error:
                if not has_failed:  # one row, however long it is away
                    yield Sighting(name, "error", camera=name, error=str(error))
                if self.once:
                    return
                has_failed = True
            except GalleryError:
                if not self._has_moved():
                    raise
            self.stop.wait(self.settle_s)

    def _follow(self, video: Video, name: str) -> Iterator[Sighting]:
        with Camera(self.recogniser, self.finder, name, self.budget, path=name) as camera:
            try:
                for frame in video.frames(LOOK_GAP_S):
                    yield from camera.feed(frame.pixels, frame.time)
                    if self.stop.is_set():
                        break
            except ImageError:
                yield from camera.close()
                raise
            yield from camera.close()

    def _handle(self, ready: dict[Path, Stamp], arrivals: Arrivals, burst_gap_s: float) -> Iterator[Sighting]:
        self.recogniser.store_calibration()  # the gallery may have grown
        frames = to_frames(Detection(path, camera=str(path.parent)) for path in ready)
        examined = Examiner(self.recogniser, self.finder, to_store=True, burst_gap_s=burst_gap_s).examine(frames)
        for burst in decide_bursts(self.recogniser, examined, burst_gap_s, one_crop_a_visit=True):
            self._record(burst, ready, arrivals)
            yield from (finding.row for finding in findings_of(burst))
            if self.stop.is_set():
                return

    def _record(self, burst: Burst, stamps: dict[Path, Stamp], arrivals: Arrivals) -> None:
        """Log a burst and mark its files as done, in one transaction. A file that could not be read is not done."""
        done, gallery = {}, self.recogniser.gallery
        for findings in burst:
            path = Path(findings[0].row.path)
            if any(is_unreadable(finding.row.error) for finding in findings):
                arrivals.postpone(path)
            else:
                done[str(path)] = stamps[path]
        with gallery.writing():
            log_findings(self.recogniser, findings_of(burst))
            gallery.mark_watched(done)
            self.budget.keep(gallery)

    def _has_moved(self) -> bool:
        with suppress(GalleryError):
            space.check(self.recogniser.gallery, self.recogniser.embedder)
            return False
        return not space.is_in_space(self.recogniser.gallery, self.recogniser.embedder)

    def _has_model(self) -> bool:
        """Follow the gallery to a new model. While that cannot be found, the work waits."""
        if not self._has_moved():
            return True
        gallery, old = self.recogniser.gallery, self.recogniser.embedder
        last = None if old.is_builtin else old.backend.path
        if new := gallerys_model(gallery, last, self.backend, self.device, old.threads):
            log.info("%s has moved to the model %s, which is now in use", gallery.path, new.backend.path.name)
            self.recogniser, self._has_warned = Recogniser(gallery, new, self.recogniser.false_match_rate), False
            return True
        if self.once:
            space.check(gallery, old)
        if not self._has_warned:
            log.warning("%s has moved to a model that is not here: put its file beside the gallery", gallery.path)
        self._has_warned = True
        return False
