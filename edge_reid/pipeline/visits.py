"""One answer for an animal that was seen in several frames, be they a burst's, a clip's or a live camera's."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.result import Result
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.recognition import TWO_IN_ONE_FRAME, Recogniser
from edge_reid.matching.quality import CONTRAST, SHARPNESS
from edge_reid.media import Picture
from edge_reid.pipeline.finding import Finding
from edge_reid.store.database import derived_id
from edge_reid.store.records import Cutout, picture_key

BEST_CROPS = 5
NO_ANIMAL = {"human": "it is a person", "vehicle": "it is a vehicle"}
# A crop that the frame's edge cuts may show only a part of the animal.
_WORTH_AT_THE_EDGE = 0.5


def worth(finding: Finding) -> float:
    """How good a crop is: large, whole, sharp and surely an animal.

    How well it matches has no part in this, because the best of many tries would name strangers too.
    """
    animal, appearance = finding.animal, finding.appearance
    if animal is None or appearance is None:
        return 0.0
    side_px = math.sqrt(animal.box.area * math.prod(animal.picture.size))
    contrast, sharpness = appearance.markings.quality[[CONTRAST, SHARPNESS]].tolist()
    # Noise raises the sharpness, so it counts only as far as a clean photo has it.
    clarity = math.exp((contrast + min(sharpness, 0.0)) / 2)
    wholeness = _WORTH_AT_THE_EDGE if animal.box.touches_edge else 1.0
    return side_px * clarity * wholeness * (animal.detection.confidence or 1.0)


def answer_together(
    recogniser: Recogniser, best_first: Sequence[Finding], species_words: Collection[str] = ()
) -> Result:
    animal = best_first[0].animal
    assert animal is not None
    # Frames in which nothing changed share an appearance, which says nothing more for being repeated.
    appearances = dict.fromkeys(each.appearance for each in best_first if each.appearance)
    return recogniser.recognise(replace(animal.query(list(appearances)), species_words=species_words))


def leaning(result: Result) -> str | None:
    """The individual that a crop probably shows, or a mark that is no name for one that is clearly new, or other."""
    if result.status in ("new", "other"):
        return f"\t{result.status}"
    return result.candidates[0].identity if result.candidates and result.confidence >= 0.5 else None


def visit_id(key: str) -> str:
    """The same on every run, given the key of one of its crops."""
    return derived_id(f"visit {key}")


def bystander(picture: Picture, detection: Detection, row: Sighting, *, to_store: bool) -> Finding:
    """The finding for a person or a vehicle, which is never cut out."""
    try:
        box = picture.box(detection.region)
    except ImageError:  # that it was there is all that matters
        box = WHOLE
    reason = NO_ANIMAL[str(detection.content)]
    row = replace(row, status="other", box=None if box == WHOLE else box, content=detection.content, reason=reason)
    cutout = Cutout(picture_key(picture.content_hash(), box), None, math.prod(picture.size)) if to_store else None
    return Finding(row, cutout=cutout)


def forbid_twins(findings: list[Finding]) -> None:
    """One individual cannot be two animals of a frame. Boxes that overlap may be the same animal."""
    named = [(each, each.row.identity, each.row.box) for each in findings if each.animal and each.row.identity]
    for finding, name, box in named:
        if any(name == other and box and place and not box.overlaps(place) for _, other, place in named):
            finding.row = replace(finding.row, status="uncertain", identity=None, reason=TWO_IN_ONE_FRAME)
