"""Answering a job's batches as Ray tasks. Ray places them, and runs one again when its worker or its machine is lost.

A worker never opens the gallery, since SQLite's locks cannot be trusted over a network. It gets a snapshot.
"""

import logging
import os
import socket
import sys
import tempfile
import uuid
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from edge_reid import __version__
from edge_reid.core.errors import ClusterError, EdgeReidError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.gallery import calibrating
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.recognition import Recogniser
from edge_reid.matching import weights
from edge_reid.pipeline.arrivals import is_unreadable
from edge_reid.pipeline.job import Answered, Answerer, Job
from edge_reid.pipeline.ray_session import ray_session
from edge_reid.store.snapshot import write_snapshot

log = logging.getLogger(__name__)

# A batch that has ended this many workers will end the next one too.
_RETRIES = 5
# Rows are written in order, so the others need work for as long as one batch is slow or is run again.
_BATCHES_AHEAD_A_WORKER = 8
_BATCHES_BETWEEN_COUNTS = 200
_SHARE_THE_PHOTOS = "every machine needs the same photos at the same path"


@dataclass(frozen=True)
class _Run:
    """What each task is told. A worker loads the models once for each run."""

    id: str
    job: Job = field(compare=False)
    folder: Path = field(compare=False)
    """Where relative paths start."""
    state: str = field(compare=False)
    snapshot: Any = field(compare=False)
    """A reference to the bytes of the gallery's snapshot, which Ray sends to each machine once."""


def answer_on_ray(
    driver: Answerer, batches: Iterable[list[Frame]], address: str, threads: int | None
) -> Generator[Answered, None, None]:
    """What `driver.answer` would give for each batch, in order, with the gallery as it is now."""
    snapshot, state = _snapshot(driver.reid.recogniser), _state(driver)
    # Ray prints the news of a lost worker on standard output, where it would get among the rows.
    with redirect_stdout(sys.stderr), ray_session(address, threads, len(snapshot)):
        import ray

        run = _Run(uuid.uuid4().hex, driver.job_for_other_machines(), Path.cwd(), state, ray.put(snapshot))
        del snapshot
        gpus = int(driver.reid.embedder.backend.device == "cuda")
        # With `max_calls` left out, a task that has a GPU would get a new process each time.
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RETRIES, max_calls=0)(_answer_on_worker)
        pending: deque[tuple[Any, list[Frame]]] = deque()
        for number, batch in enumerate(batches):
            if number % _BATCHES_BETWEEN_COUNTS == 0:  # machines may come and go
                ahead = _BATCHES_AHEAD_A_WORKER * _count_workers("GPU" if gpus else "CPU")
            pending.append((task.remote(run, batch, _size_of(batch[0].path)), batch))
            while len(pending) > ahead:
                yield _collect(*pending.popleft())
        while pending:
            yield _collect(*pending.popleft())


def _snapshot(recogniser: Recogniser) -> bytes:
    """It holds this process's calibration, so that no worker measures its own."""
    matcher = recogniser.matcher()
    with tempfile.TemporaryDirectory(prefix="edge-reid-") as folder:
        path = Path(folder, "gallery.db")
        write_snapshot(recogniser.gallery.db, path)
        with Gallery(path) as copy:
            calibrating.store(copy, recogniser.embedder, matcher.calibration if matcher else None)
        return path.read_bytes()


def _state(answerer: Answerer) -> str:
    """All that a worker does not get from the driver, and must have alike."""
    info = answerer.reid.embedder.info
    return ascii((__version__, weights.version(), info.embedding_space, info.precision, answerer.finder.settings()))


def _count_workers(resource: str) -> int:
    import ray

    workers = int(ray.cluster_resources().get(resource, 0))
    if not workers:
        log.warning("The cluster has no %s, so the run waits for a machine that has one", resource)
    return max(workers, 1)


def _collect(reference: Any, batch: list[Frame]) -> Answered:
    import ray
    from ray.exceptions import RayError, RayTaskError

    try:
        machine, answered = ray.get(reference)
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, ClusterError):
            raise ClusterError(str(error.cause)) from None
        cause = str(error).strip().splitlines()[-1]
        hint = ": install edge-reid on every machine" if "No module named" in cause else ""
        files = f"the files from {batch[0].path} to {batch[-1].path}"
        raise ClusterError(f"Ray failed on {files} ({cause}){hint}") from None
    assert isinstance(answered, Answered)
    _check_shared(answered.rows, machine)
    return answered


def _check_shared(rows: Iterable[Sighting], machine: str) -> None:
    """An error row would pass for the photo's fault, and a resumed run would not try it again."""
    for row in rows:
        if is_unreadable(row.error) and _can_read(Path(row.path)):
            raise ClusterError(f"on {machine}, {row.path}: {row.error}, though it can be here: {_SHARE_THE_PHOTOS}")


def _answer_on_worker(run: _Run, batch: Sequence[Frame], first_size: int | None) -> tuple[str, Answered]:
    machine, own_folder = socket.gethostname(), Path.cwd()
    with suppress(OSError):  # with absolute paths, the driver's folder need not be here
        os.chdir(run.folder)
    try:
        # Cameras all name their files alike, so another card at the same path would go unnoticed.
        if first_size is not None and _size_of(batch[0].path) != first_size:
            raise ClusterError(f"{run.folder / batch[0].path} is missing, or is another file: {_SHARE_THE_PHOTOS}")
        return machine, _opened_once(run).answer(batch)
    except EdgeReidError as error:
        raise ClusterError(f"on {machine}, {error}") from None
    finally:
        os.chdir(own_folder)


@lru_cache(1)
def _opened_once(run: _Run) -> Answerer:
    import ray

    with tempfile.TemporaryDirectory(prefix="edge-reid-") as folder:
        path = Path(folder, "gallery.db")
        path.write_bytes(ray.get(run.snapshot))
        answerer = replace(run.job, gallery=path).open(threads=1)
        answerer.reid.gallery.db.continue_on_copy()  # which has no name, so a killed worker leaves nothing behind
    if _state(answerer) != run.state:
        raise ClusterError("edge-reid, the model or the detector is not the same as where the command was given")
    return answerer


def _size_of(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_size
    return None


def _can_read(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        while file.read(1 << 20):
            pass
        return True
    return False
