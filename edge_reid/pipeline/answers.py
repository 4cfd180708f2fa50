"""Deciding on examined photos, a burst at a time, in constant memory."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from edge_reid.core.errors import InputError
from edge_reid.gallery.recognition import Recogniser
from edge_reid.gallery.rulings import with_verdict
from edge_reid.media import is_blank
from edge_reid.pipeline.bursts import Moment, link, same_animal, split_bursts
from edge_reid.pipeline.finding import Finding
from edge_reid.pipeline.visits import BEST_CROPS, answer_together, forbid_twins, leaning, visit_id, worth

Burst = list[list[Finding]]
"""For each of its files, the findings."""


def decide_bursts(
    recogniser: Recogniser,
    files: Iterable[list[Finding]],
    gap_s: float,
    *,
    species_words: Collection[str] = (),
    one_crop_a_visit: bool = False,
) -> Iterator[Burst]:
    """Yield each burst, or file that stands alone, with its rows filled in.

    `species_words` are all that the files' source calls species, which shows whether it spells as the gallery does.
    """
    for burst in split_bursts(files, _moment, gap_s):
        animals = [each for each in findings_of(burst) if each.animal]
        for finding in animals:
            _answer(recogniser, [finding], species_words)
        matched_alone = [each for each in animals if each.row.status == "match"]
        for visit in _visits(recogniser, burst):
            best_first = sorted(visit, key=worth, reverse=True)
            _answer(recogniser, best_first, species_words)
            _mark_visit(visit)
            for finding in best_first[1:] if one_crop_a_visit else ():
                finding.cutout = finding.cutout and replace(finding.cutout, jpeg=None)
        for findings in burst:
            forbid_twins(findings)
        for finding in animals:
            _finish(recogniser, finding, has_matched_alone=finding in matched_alone)
        for finding in findings_of(burst) if len(burst) > 1 else ():
            finding.row = replace(finding.row, burst=burst[0][0].row.path)
        yield burst


def findings_of(burst: Burst) -> list[Finding]:
    return list(chain.from_iterable(burst))


def _moment(findings: list[Finding]) -> Moment:
    return findings[0].row.camera, findings[0].taken_at


def _answer(recogniser: Recogniser, best_first: list[Finding], species_words: Collection[str]) -> None:
    try:
        result = answer_together(recogniser, best_first[:BEST_CROPS], species_words)
    except InputError as error:
        for finding in best_first:
            finding.fail(error)
        return
    for finding in best_first:
        finding.answer(result)


def _visits(recogniser: Recogniser, burst: Burst) -> list[list[Finding]]:
    """The crops that show one animal in several frames of a burst."""
    if len(burst) < 2:
        return []
    crops, frame_numbers, vectors = [], [], []
    for number, findings in enumerate(burst):
        for finding in findings:
            if finding.appearance and finding.animal and not is_blank(finding.animal.crop):
                crops.append(finding)
                frame_numbers.append(number)
                vectors.append(finding.appearance.vector)
    if len(crops) < 2:
        return []
    matcher = recogniser.matcher()
    projected = matcher.index.project(np.stack(vectors)) if matcher else np.stack(vectors)
    bar = same_animal(matcher.calibration if matcher else None)
    groups = link(projected, frame_numbers, [leaning(each.result()) for each in crops], bar)
    return [[crops[member] for member in group] for group in groups if len(group) > 1]


def _mark_visit(visit: list[Finding]) -> None:
    first, last = visit[0], visit[-1]
    identifier = visit_id(first.cutout.key) if first.cutout else None
    for finding in visit:
        finding.row = replace(finding.row, visit=identifier, start=first.row.time, end=last.row.time)


def _finish(recogniser: Recogniser, finding: Finding, *, has_matched_alone: bool) -> None:
    if (animal := finding.animal) is None:
        return
    try:
        if not has_matched_alone or finding.row.status != "match":  # damage makes a known animal look like a stranger
            animal.picture.verify()
    except InputError as error:
        finding.fail(error)
        return
    finding.answer(with_verdict(recogniser.gallery, finding.result(), animal.key, animal.box))
