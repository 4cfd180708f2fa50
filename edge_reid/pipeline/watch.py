"""The watch command: naming what a camera writes to a folder, or what it sends."""

import threading
from collections.abc import Iterator
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.backends import backend_for_job
from edge_reid.inference.embedder import Embedder
from edge_reid.media.video import is_live
from edge_reid.pipeline.budget import DiskBudget
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.finder import AUTO, Finder
from edge_reid.pipeline.identifier import Identifier
from edge_reid.pipeline.moved_model import gallerys_model
from edge_reid.pipeline.watcher import Watcher

DEFAULT_SETTLE_S = 2.0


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
    is_number = isinstance(folder, str) and folder.isdecimal() and len(folder) <= 2 and not Path(folder).exists()
    source = int(str(folder)) if is_number else folder
    if not is_live(source) and not Path(str(source)).is_dir():
        raise InputError(f"{folder} is not a folder")
    if not (0 < settle <= 3600 and burst_gap >= 0):
        raise InputError("the settling time must be above 0 and at most an hour, and the burst gap 0 or more")
    backend = backend_for_job(backend, model, device, pictures=1 if once else None)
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
        watcher = Watcher(reid.recogniser, finder, budget, settle, once, stop or threading.Event(), backend, device)
        reid.recogniser.keep_calibration_stored()
        budget.keep(reid.gallery)
        yield from watcher.stream(source) if is_live(source) else watcher.folder(Path(str(source)).resolve(), burst_gap)
