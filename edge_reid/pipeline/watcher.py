"""The loops of the watch command, which outlast a lost camera and a change of model."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError, ImageError
from edge_reid.core.files import PathLike
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import to_frames
from edge_reid.gallery import space
from edge_reid.gallery.recognition import Recogniser
from edge_reid.media.video import Video
from edge_reid.pipeline.answers import Burst, decide_bursts, findings_of
from edge_reid.pipeline.arrivals import Arrivals, Stamp, is_unreadable
from edge_reid.pipeline.budget import DiskBudget
from edge_reid.pipeline.camera import Camera
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import log_findings
from edge_reid.pipeline.follower import LOOK_GAP_S
from edge_reid.pipeline.moved_model import gallerys_model

log = logging.getLogger(__name__)

_SECRETS_OF_AN_ADDRESS = re.compile(r"(?<=://).*@|\?.*")


@dataclass
class Watcher:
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
        self.recogniser.keep_calibration_stored()  # the gallery may have grown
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
