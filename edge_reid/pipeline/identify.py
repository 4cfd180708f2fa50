"""The identify command."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.progress import track
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.core.sighting import Sighting
from edge_reid.formats import read_photos
from edge_reid.formats.frame import Frame, to_frames
from edge_reid.inference.backends import backend_for_job
from edge_reid.media.video import is_live
from edge_reid.pipeline.batches import cut_batches
from edge_reid.pipeline.boxes import frames_and_finder
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.crew import Crew
from edge_reid.pipeline.finder import AUTO, NONE
from edge_reid.pipeline.finding import write_log
from edge_reid.pipeline.job import Answered, Answerer, Job
from edge_reid.pipeline.journal import Journal, fingerprint
from edge_reid.pipeline.lines import STANDARD_INPUT, answer_lines
from edge_reid.pipeline.output import Output

logger = logging.getLogger(__name__)


@dataclass
class Identified:
    """Iterating gives the rows, which are kept only when they are written nowhere else."""

    sightings: list[Sighting] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Rows by status."""
    reasons: Counter[str] = field(default_factory=Counter)
    """Uncertain rows by reason."""
    not_read: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Folders that could not be listed, each with the cause."""

    def __iter__(self) -> Iterator[Sighting]:
        return iter(self.sightings)

    def counted(self, rows: Iterable[Sighting], *, log_errors: bool) -> Iterator[Sighting]:
        for row in rows:
            self.counts[row.status] += 1
            self.reasons.update([row.reason] if row.reason and row.status == "uncertain" else [])
            if row.error and log_errors:
                logger.warning("%s: %s", row.path, row.error)
            yield row


def identify(
    gallery: PathLike,
    photos: PathLike,
    model: PathLike | None = None,
    *,
    detections: PathLike | None = None,
    detector: PathLike | None = AUTO,
    threshold: float | None = None,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    burst_gap: float = DEFAULT_GAP_S,
    format: str | None = None,
    out: PathLike | TextIO | None = None,
    deployments: PathLike | None = None,
    timezone: str | None = None,
    log: bool = False,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Identified:
    """Name the animals in some photos. With a path for `out`, the same call resumes a run that was killed.

    Args:
        gallery: The gallery file, which must exist.
        photos: A folder, a manifest, a Camtrap DP package, one photo or one clip. With `-`, paths are read from
            standard input, and each is answered before the next is read.
        model: A model file or a training run's folder. None is the built-in model.
        detections: A detections file for these photos. A photo that has its own box keeps it.
        detector: auto, builtin, none or a detector's file, for photos with no box. auto leaves crops as they are.
        threshold: The least confidence of a detector's box. The default suits the detector.
        false_match_rate: The share of strangers that may get a name.
        burst_gap: The most seconds between the frames of a burst. 0 judges each frame alone.
        format: table, jsonl, csv or camtrap-dp. The default follows the name of `out`.
        out: A path or an open text stream for the rows. With None, they are returned.
        deployments: A deployments.csv, for Camtrap DP from photos that are in no package.
        timezone: The cameras' zone, such as +03:00 or Africa/Nairobi, for the same.
        log: Whether to keep the sightings in the gallery too, for review.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        device: cpu, cuda, gpu or npu. None is the best that the back end has.
        threads: CPU threads. None is every core.
        ray: A Ray cluster's HOST:PORT, auto for the one that this machine is part of, or local to start one here
            with `threads` workers. Its machines need the photos at the same path. It takes the `cluster` extra.
        progress: Whether to show a bar on standard error.

    Example:
        for row in edge_reid.identify("reserve.db", "card/"):
            print(row.path, row.status, row.identity)
    """
    if not burst_gap >= 0:
        raise InputError(f"the burst gap must be 0 seconds or more, not {burst_gap}")
    job = Job(gallery, model, detector, threshold, backend, device, false_match_rate, burst_gap, log)
    file, stream = (Path(out), None) if isinstance(out, str | os.PathLike) else (None, out)
    if str(photos) == STANDARD_INPUT:
        if detections is not None or ray is not None or format not in (None, "jsonl") or file:
            raise InputError(
                "paths on standard input get JSON Lines on standard output, and take no --detections or --ray"
            )
        return _answer_standard_input(job, threads, stream or sys.stdout)
    if isinstance(photos, int | str | os.PathLike) and is_live(photos):
        raise InputError("a camera or a stream has no end, so give it to `watch`")
    if ray is not None:
        from edge_reid.pipeline.ray_session import check_address  # here, so that a device wakes without it

        check_address(ray)
    output = Output.choose(format, file)
    found = read_photos(photos, clips=detections is None)
    if output.file and output.file.resolve() == Path(photos).resolve():
        raise InputError(f"the results would replace {photos}: choose another --out")
    report = Identified(not_read=found.not_read, unreadable=found.unreadable)
    frames, root, pictures = to_frames(found.photos), found.root, len(found.photos)
    del found  # a season's list is large
    has_clips = any(frame.is_clip for frame in frames)
    backend = backend_for_job(backend, model, device, pictures=None if has_clips else pictures)
    with ExitStack() as stack:
        # The crew comes first, so that its processes start while this one loads the models.
        crew = stack.enter_context(Crew(threads, 0 if ray else pictures, (model, detector), device))
        frames, finder = frames_and_finder(frames, root, detections, detector, threshold, backend, device, crew.threads)
        frames = output.describe(Path(photos), root, frames, deployments, timezone)
        job = replace(job, backend=backend, species_words=_species_words(frames))
        if detections is not None:
            job = replace(job, detector=NONE, threshold=None)
        here = job.open(crew.threads, finder)
        stack.enter_context(here.reid)
        if log:
            here.reid.recogniser.store_calibration()
        journal = Journal(output.file, fingerprint(frames, here.state())) if output.file else None
        done = journal.frames_done if journal else 0
        answered = stack.enter_context(closing(_answer(here, cut_batches(frames, burst_gap, done), crew, ray)))
        shown = track(answered, "Identifying", len(frames), show=progress, done=done, size=lambda batch: batch.frames)
        _write(_logged(here, shown), output, journal, report, stream)
    return report


def _answer_standard_input(job: Job, threads: int | None, out: TextIO) -> Identified:
    backend = backend_for_job(job.backend, job.model, job.device, pictures=None)
    here, report = replace(job, backend=backend).open(threads), Identified()
    with here.reid:
        for rows in answer_lines(here.reid.recogniser, here.finder, sys.stdin.buffer, out, log=job.log):
            list(report.counted(rows, log_errors=False))
    return report


def _answer(
    here: Answerer, batches: Iterable[list[Frame]], crew: Crew, ray: str | None
) -> Generator[Answered, None, None]:
    if ray is not None:
        from edge_reid.pipeline.cluster import answer_on_ray  # here, as above

        return answer_on_ray(here, batches, ray, crew.threads)
    if crew.processes == 1:
        here.reid.recogniser.matcher()  # loaded once here, and not by each thread
    return crew.map(here.answer, here.job.answer_in_helper, batches)


def _logged(here: Answerer, batches: Iterable[Answered]) -> Iterator[Answered]:
    """A batch is in the log before it counts as done. Logging it again after a kill changes nothing."""
    for batch in batches:
        if here.job.log:
            write_log(here.reid.recogniser, batch.to_log, batch.basis)
        yield batch


def _write(
    batches: Iterable[Answered], output: Output, journal: Journal | None, report: Identified, stream: TextIO | None
) -> None:
    """The rows go to a file by way of its journal, or to a stream, or else into the report."""
    if journal:
        for batch in batches:
            journal.add(batch.frames, batch.rows)
        output.write_file(report.counted(journal.rows(), log_errors=True))
        journal.path.unlink()
        return
    rows = report.counted((row for batch in batches for row in batch.rows), log_errors=False)
    if stream is None:
        report.sightings.extend(rows)
    else:
        output.write(rows, stream)


def _species_words(frames: list[Frame]) -> frozenset[str]:
    animals = (animal for frame in frames for animal in frame.animals)
    return frozenset(word for animal in animals for word in (animal.species, animal.classified_as) if word)
