"""Deciding on examined frames, a burst at a time, in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_reid.core.errors import InputError
from edge_reid.core.result import Result
from edge_reid.gallery import sightings, space
from edge_reid.gallery.recognition import TWO_IN_ONE_FRAME
from edge_reid.matching.appearance import Appearance
from edge_reid.media import is_blank
from edge_reid.pipeline.animal import Animal
from edge_reid.pipeline.bursts import link, same_animal, split_bursts
from edge_reid.pipeline.examine import Examined, Finding
from edge_reid.pipeline.identifier import Identifier


class _Alone(NamedTuple):
    """One crop of a burst, and the answer that it got by itself."""

    frame_number: int
    finding: Finding
    animal: Animal
    appearance: Appearance
    result: Result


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
    with reid.gallery.writing():
        space.claim(reid.gallery, reid.embedder)
        for finding in findings:
            animal = finding.animal
            if animal is None or animal.cutout is None or finding.appearance is None or is_blank(animal.crop):
                continue
            stated = animal.detection
            sighting = replace(
                finding.row,
                time=finding.row.time or (stated.time.isoformat() if stated.time else None),
                content=finding.row.content or stated.content,
                species=stated.species,
                viewpoint=stated.viewpoint,
                fields=stated.fields,
            )
            sightings.record(reid.gallery, sighting, animal.cutout, finding.appearance.vector, reid.recogniser.basis())


def _decide(reid: Identifier, burst: list[Examined]) -> None:
    alone = []
    for frame_number, examined in enumerate(burst):
        for finding in examined.findings:
            if finding.animal is None or finding.appearance is None:
                continue
            try:
                result = reid.decide(finding.animal, finding.appearance)
            except InputError as error:
                _fail(finding, error)
                continue
            _fill(finding, result)
            alone.append(_Alone(frame_number, finding, finding.animal, finding.appearance, result))
    if len(burst) > 1:
        _pool(reid, [each for each in alone if not is_blank(each.animal.crop)])
    for examined in burst:
        _forbid_twins(examined.findings)
    for each in alone:
        if each.result.status == "match" and each.finding.row.status != "match":
            try:  # as `Identifier.decide` has done for the others
                each.animal.picture.verify()
            except InputError as error:
                _fail(each.finding, error)


def _pool(reid: Identifier, crops: list[_Alone]) -> None:
    """Give the crops that show one animal a single answer, from all of them."""
    matcher = reid.recogniser.matcher()
    if len(crops) < 2 or matcher is None:
        return
    vectors = matcher.index.project(np.stack([each.appearance.vector for each in crops]))
    frames, leanings = [each.frame_number for each in crops], [_leaning(each.result) for each in crops]
    for group in link(vectors, frames, leanings, same_animal(matcher.calibration)):
        if len(group) > 1:
            pooled = reid.recogniser.recognise(
                crops[group[0]].animal.query([crops[member].appearance for member in group])
            )
            for member in group:
                _fill(crops[member].finding, pooled)


def _fail(finding: Finding, error: InputError) -> None:
    """Nothing of it is stored."""
    no_answer = replace(finding.row, identity=None, confidence=None, candidates=[], reason=None)
    finding.row = replace(no_answer, status="error", error=str(error))
    finding.animal = finding.appearance = None


def _leaning(result: Result) -> str | None:
    """The individual that a crop probably shows, or the empty name for one that is clearly new."""
    if result.status == "new":
        return ""
    return result.candidates[0].identity if result.candidates and result.confidence >= 0.5 else None


def _fill(finding: Finding, result: Result) -> None:
    finding.row = replace(
        finding.row,
        status=result.status,
        identity=result.identity,
        confidence=result.confidence,
        candidates=result.candidates,
        reason=result.reason,
    )


def _forbid_twins(findings: list[Finding]) -> None:
    """One individual cannot be two animals of a frame. Boxes that overlap may be the same animal."""
    named = [(finding, finding.row.identity, finding.row.box) for finding in findings if finding.row.identity]
    for finding, name, box in named:
        if any(name == other and box and place and not box.overlaps(place) for _, other, place in named):
            finding.row = replace(finding.row, status="uncertain", identity=None, reason=TWO_IN_ONE_FRAME)
