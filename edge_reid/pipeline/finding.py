"""A row of results while it is being worked out, and keeping such rows in the gallery's log."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from edge_reid.core.arrays import Floats
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings, space
from edge_reid.gallery.recognition import Recogniser
from edge_reid.matching.appearance import Appearance
from edge_reid.pipeline.animal import Animal
from edge_reid.store.records import Cutout


@dataclass(eq=False)
class Finding:
    row: Sighting
    taken_at: datetime | None = None
    """By the camera's clock, with no zone, since only some of a camera's frames may have been given one."""
    animal: Animal | None = None
    """None if the row needs no answer: it has no animal, it failed, or it is a visit that has its answer."""
    appearance: Appearance | None = None
    cutout: Cutout | None = None
    """What the log keeps of it. None is not logged."""

    def answer(self, result: Result) -> None:
        self.row = replace(
            self.row,
            status=result.status,
            identity=result.identity,
            confidence=None if result.status == "other" else result.confidence,
            candidates=result.candidates,
            reason=result.reason,
        )

    def result(self) -> Result:
        """The answer that it has been given."""
        assert self.row.status != "empty" and self.row.status != "error"
        return Result(self.row.status, self.row.confidence or 0.0, self.row.candidates, self.row.reason)

    def fail(self, error: Exception) -> None:
        """Nothing of it is stored."""
        no_answer = replace(self.row, identity=None, confidence=None, candidates=[], reason=None)
        self.row = replace(no_answer, status="error", error=str(error))
        self.animal = self.appearance = self.cutout = None


LogEntry = tuple[Sighting, Cutout, Floats | None]
"""All that the log keeps of a finding: its row, its crop and its vector."""


def log_entries(findings: Iterable[Finding]) -> list[LogEntry]:
    """One for each finding that was examined `to_store`."""
    entries = []
    for finding in findings:
        if finding.cutout is None:
            continue
        sighting = finding.row
        if finding.animal:
            stated = finding.animal.detection
            sighting = replace(sighting, species=stated.species, viewpoint=stated.viewpoint, fields=stated.fields)
        entries.append((sighting, finding.cutout, finding.appearance.vector if finding.appearance else None))
    return entries


def write_log(recogniser: Recogniser, entries: Iterable[LogEntry], basis: str) -> None:
    """In one transaction. `basis` is the state of the gallery that the answers came from."""
    gallery = recogniser.gallery
    with gallery.writing():
        space.claim(gallery, recogniser.embedder)
        for sighting, cutout, vector in entries:
            sightings.record(gallery, sighting, cutout, vector, basis)


def log_findings(recogniser: Recogniser, findings: Iterable[Finding]) -> None:
    """Keep those that were examined `to_store` in the gallery's log of sightings, in one transaction."""
    write_log(recogniser, log_entries(findings), recogniser.basis())
