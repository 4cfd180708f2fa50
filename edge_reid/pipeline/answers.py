"""Deciding on examined frames, a burst at a time, in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from edge_reid.core.result import Result
from edge_reid.gallery import sightings
from edge_reid.media import is_blank
from edge_reid.pipeline.bursts import link, split_bursts
from edge_reid.pipeline.examine import Examined, Finding
from edge_reid.pipeline.identifier import Identifier


def survey(reid: Identifier, frames: Iterable[Examined], gap_s: float) -> Iterator[list[Examined]]:
    """Yield each burst, or frame that stands alone, with its rows filled in."""
    for burst in split_bursts(frames, lambda each: (each.frame.camera, each.time), gap_s):
        _decide(reid, burst)
        if len(burst) > 1:
            for finding in findings_of(burst):
                finding.row = replace(finding.row, burst=str(burst[0].frame.path))
        yield burst


def findings_of(burst: list[Examined]) -> list[Finding]:
    return [finding for each in burst for finding in each.findings]


def log_findings(reid: Identifier, findings: list[Finding]) -> None:
    """Keep the animals, which must have been examined `to_store`, in the gallery's log of sightings."""
    with reid.gallery.db.writing():
        for finding in findings:
            if (animal := finding.animal) and animal.shot and not is_blank(animal.crop):
                row = finding.row
                sightings.record(
                    reid.gallery, animal.shot, animal.detection.species, row.status, row.identity, row.confidence
                )


def _decide(reid: Identifier, burst: list[Examined]) -> None:
    linkable = []
    for number, each in enumerate(burst):
        for finding in each.findings:
            if finding.animal and finding.vector is not None:
                result = reid.decide(finding.animal, finding.vector[None])
                _fill(finding, result)
                if len(burst) > 1 and not is_blank(finding.animal.crop):
                    linkable.append((number, finding, finding.animal, finding.vector, _leaning(result)))
    if len(linkable) > 1:
        numbers, findings, animals, rows, leanings = zip(*linkable, strict=True)
        judge, vectors = reid.judge(), np.stack(rows)
        for group in link(judge.index.project(vectors), numbers, leanings, judge.same_animal):
            if len(group) > 1:
                pooled = reid.decide(animals[group[0]], vectors[group])
                for member in group:
                    _fill(findings[member], pooled)
    for each in burst:
        _forbid_twins(each.findings)


def _leaning(result: Result) -> str | None:
    """The individual that a crop probably shows, or the empty name for one that is clearly new."""
    if result.status == "new":
        return ""
    return result.candidates[0].identity if result.candidates and result.confidence >= 0.5 else None


def _fill(finding: Finding, result: Result) -> None:
    finding.row = replace(finding.row, identity=result.identity, **vars(result))


def _forbid_twins(findings: list[Finding]) -> None:
    """One individual cannot be two animals of a frame. Boxes that overlap may be the same animal."""
    named = [(finding, finding.row.identity, finding.row.box) for finding in findings if finding.row.identity]
    for finding, name, box in named:
        if any(name == other and box and place and not box.overlaps(place) for _, other, place in named):
            reason = "another animal in this frame matches the same individual"
            finding.row = replace(finding.row, status="uncertain", identity=None, reason=reason)
