"""The watch command: naming frames as a camera writes them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import to_frames
from edge_reid.pipeline.answers import findings_of, log_findings, survey
from edge_reid.pipeline.arrivals import Arrivals, Stamp, is_unreadable
from edge_reid.pipeline.boxes import load_detector
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.examine import Examined, Examiner
from edge_reid.pipeline.identifier import Identifier

log = logging.getLogger(__name__)

DEFAULT_SETTLE_S = 2.0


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

    Args:
        folder: Where the camera writes. Folders inside it are watched too.
        gallery: The gallery file, which also keeps the sightings and which files are done.
        model: A model file. By default, the gallery's own.
        detector: A detector that finds the animals in each frame.
        threshold: The least confidence for one of the detector's boxes.
        burst_gap: Frames of one folder that are at most this many seconds apart are a burst.
        settle: Seconds for which a file must be unchanged before it is read.
        once: Stop when no file is waiting.
        stop: An event that another thread sets to end the watch.
        backend: What runs the model, as for `Identifier`.
        device: Where it runs, as for `Identifier`.
        threads: How many threads to use. By default, one for each core.

    Example:
        for row in edge_reid.watch("incoming", "reserve.db"):
            print(row.path, row.status, row.identity)
    """
    root, stop = Path(folder).resolve(), stop or threading.Event()
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder")
    if not (0 < settle <= 3600 and burst_gap >= 0):
        raise InputError("the settling time must be above 0 and at most an hour, and the burst gap 0 or more")
    with Identifier(gallery, model, backend, threads, device, create=False) as reid:
        examiner = Examiner(reid.embedder, load_detector(detector, threshold, threads), to_store=True)
        with closing(Arrivals(root, reid.gallery.watched_stamp, settle, events=not once)) as arrivals:
            log.info("Watching %s", root)
            while not stop.is_set():
                ready = arrivals.poll(time.monotonic())
                frames = to_frames(Detection(path, camera=str(path.parent)) for path in ready)
                for burst in survey(reid, examiner.examine(frames), burst_gap):
                    _record(reid, burst, ready, arrivals)
                    yield from (finding.row for finding in findings_of(burst))
                    if stop.is_set():
                        return
                if once and len(ready) == len(arrivals.waiting):
                    return
                stop.wait(settle / 2)


def _record(reid: Identifier, burst: list[Examined], stamps: dict[Path, Stamp], arrivals: Arrivals) -> None:
    """Log a burst and mark its files as done, in one transaction. A file that could not be read is not done."""
    done = {}
    for examined in burst:
        path = examined.frame.path
        if any(is_unreadable(finding.row.error) for finding in examined.findings):
            arrivals.postpone(path)
        else:
            done[str(path)] = stamps[path]
    with reid.gallery.writing():
        log_findings(reid, findings_of(burst))
        reid.gallery.mark_watched(done)
