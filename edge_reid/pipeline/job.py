"""Answering one batch of `identify`: the same on a thread, in a helper process and on a cluster's worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from edge_reid.core.files import PathLike
from edge_reid.core.result import Candidate
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.pipeline.answers import decide_bursts, findings_of
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import LogEntry, log_entries
from edge_reid.pipeline.identifier import Identifier


@dataclass(frozen=True)
class Job:
    """All that another process needs to answer as this one does."""

    gallery: PathLike
    model: PathLike | None
    detector: PathLike | None
    threshold: float | None
    backend: str
    device: str | None
    false_match_rate: float
    burst_gap_s: float
    log: bool
    species_words: frozenset[str] = frozenset()
    detector_runs_on: tuple[str, str] | None = None
    """A back end and a device, where the detector is not to choose its own."""

    def open(self, threads: int | None, finder: Finder | None = None) -> "Answerer":
        """Load the models and the gallery. `finder` is the job's own, if the caller has made it already."""
        backend, device = self.detector_runs_on or (self.backend, self.device)
        finder = finder or Finder(self.detector, self.threshold, backend, device, threads)
        reid = Identifier(
            self.gallery,
            self.model,
            self.backend,
            threads,
            self.device,
            create=False,
            false_match_rate=self.false_match_rate,
        )
        return Answerer(self, reid, finder)

    def answer_in_helper(self, frames: Sequence[Frame]) -> "Answered":
        return _opened_once(self).answer(frames)


@dataclass(frozen=True)
class Answered:
    """All that the writing process needs of a batch. It holds no decoded pixels."""

    frames: int
    rows: list[Sighting]
    to_log: list[LogEntry]
    basis: str
    """The state of the gallery that the answers came from."""


@dataclass(frozen=True)
class Answerer:
    """A job with its models loaded. It writes nothing, and threads may share it."""

    job: Job
    reid: Identifier
    finder: Finder

    def answer(self, frames: Sequence[Frame]) -> Answered:
        """`frames` are whole bursts."""
        job, recogniser = self.job, self.reid.recogniser
        basis = recogniser.basis()
        examiner = Examiner(recogniser, self.finder, to_store=job.log, burst_gap_s=job.burst_gap_s)
        examined = examiner.examine_here(frames)
        rows, to_log = [], []
        for burst in decide_bursts(recogniser, examined, job.burst_gap_s, species_words=job.species_words):
            findings = findings_of(burst)
            for finding in findings:
                finding.row = _without_matched_points(finding.row)
                rows.append(finding.row)
            to_log += log_entries(findings)
        return Answered(len(frames), rows, to_log, basis)

    def job_for_other_machines(self) -> Job:
        """With the back ends that were chosen here, since each rounds INT8 in its own way."""
        job = replace(self.job, backend=self.reid.embedder.backend.name)
        if self.finder.is_off:
            return job
        chosen = self.finder.detector().backend
        return replace(job, detector_runs_on=(chosen.name, chosen.device))

    def state(self) -> str:
        """A text that changes whenever the same frames could get other rows."""
        settings = self.reid.embedder.backend.name, self.job.burst_gap_s, self.job.log, self.finder.settings()
        return ascii((self.reid.state(), settings))


@lru_cache(1)
def _opened_once(job: Job) -> Answerer:
    return job.open(threads=1)


def _without_matched_points(row: Sighting) -> Sighting:
    """No output keeps them, and they would be most of what a row weighs."""
    if not row.candidates:
        return row
    return replace(row, candidates=[Candidate(each.identity, each.similarity) for each in row.candidates])
