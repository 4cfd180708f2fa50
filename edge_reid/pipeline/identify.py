"""The identify command."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TextIO

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.core.sighting import Sighting
from edge_reid.formats import read_photos
from edge_reid.formats.frame import Frame
from edge_reid.media.video import is_live
from edge_reid.pipeline.answers import Burst, decide_bursts, findings_of
from edge_reid.pipeline.boxes import frames_and_finder
from edge_reid.pipeline.bursts import DEFAULT_GAP_S
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import AUTO, Finder
from edge_reid.pipeline.finding import log_findings
from edge_reid.pipeline.identifier import Identifier
from edge_reid.pipeline.journal import Journal, fingerprint
from edge_reid.pipeline.lines import STANDARD_INPUT, answer_lines
from edge_reid.pipeline.output import Output

logger = logging.getLogger(__name__)

_BURSTS_A_COMMIT = 16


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
        progress: Whether to show a bar on standard error.

    Example:
        for row in edge_reid.identify("reserve.db", "card/"):
            print(row.path, row.status, row.identity)
    """
    if not burst_gap >= 0:
        raise InputError(f"the burst gap must be 0 seconds or more, not {burst_gap}")
    open_gallery = partial(
        Identifier, gallery, model, backend, threads, device, create=False, false_match_rate=false_match_rate
    )
    if str(photos) == STANDARD_INPUT:
        if detections is not None or format not in (None, "jsonl") or isinstance(out, str | os.PathLike):
            raise InputError("paths on standard input get JSON Lines on standard output, and take no --detections")
        finder, report = Finder(detector, threshold, backend, device, threads), Identified()
        with open_gallery() as reid:
            for answered in answer_lines(reid.recogniser, finder, sys.stdin.buffer, out or sys.stdout, log=log):
                list(report.counted(answered, log_errors=False))
        return report
    if isinstance(photos, int | str | os.PathLike) and is_live(photos):
        raise InputError("a camera or a stream has no end, so give it to `watch`")
    output = Output.choose(format, Path(out) if isinstance(out, str | os.PathLike) else None)
    found = read_photos(photos, clips=detections is None)
    if output.file and output.file.resolve() == Path(photos).resolve():
        raise InputError(f"the results would replace {photos}: choose another --out")
    frames, finder = frames_and_finder(found, detections, detector, threshold, backend, device, threads)
    frames = output.describe(Path(photos), found.root, frames, deployments, timezone)
    report = Identified(not_read=found.not_read, unreadable=found.unreadable)
    with open_gallery() as reid:
        if log:
            reid.recogniser.store_calibration()

        def bursts(done: int) -> Iterator[Burst]:
            examined = Examiner(reid.recogniser, finder, to_store=log, burst_gap_s=burst_gap).examine(frames[done:])
            shown = track(examined, "Identifying", len(frames), show=progress, done=done)
            decided = decide_bursts(reid.recogniser, shown, burst_gap, species_words=_species_words(frames))
            for batch in batched(decided, _BURSTS_A_COMMIT if log else 1):
                if log:
                    log_findings(reid.recogniser, [finding for burst in batch for finding in findings_of(burst)])
                yield from batch

        if output.file:
            settings = burst_gap, log, finder.settings()
            journal = Journal(Path(f"{output.file}.partial"), fingerprint(frames, reid.state(), settings))
            for burst in bursts(journal.frames_done):
                journal.add(len(burst), [finding.row for finding in findings_of(burst)])
            output.write_file(report.counted(journal.rows(), log_errors=True))
            journal.path.unlink()
            return report
        rows = report.counted((finding.row for burst in bursts(0) for finding in findings_of(burst)), log_errors=False)
        if out is None:
            report.sightings.extend(rows)
        elif not isinstance(out, str | os.PathLike):
            output.write(rows, out)
    return report


def _species_words(frames: list[Frame]) -> set[str]:
    animals = (animal for frame in frames for animal in frame.animals)
    return {word for animal in animals for word in (animal.species, animal.classified_as) if word}
