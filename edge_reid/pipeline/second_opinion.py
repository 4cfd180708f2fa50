"""Where the built-in detector is unsure or misled, the gallery knows what its animals look like."""

from collections.abc import Iterator

from edge_reid.core.arrays import Floats
from edge_reid.core.box import Box
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.gallery.recognition import Recogniser
from edge_reid.matching.kind import Kind
from edge_reid.media import Picture, resize
from edge_reid.pipeline.animal import Animal
from edge_reid.pipeline.scenery import Scenery

# Of the boxes on tight crops of the training splits, nine in ten cover more of the picture than this.
_FILLS_THE_PICTURE = 0.5
# The others lie on a part of the animal. None was surer than this, and the whole was more like the gallery by this.
_SUREST_PART, _LEAD_OF_THE_WHOLE = 0.8, 0.06
FAINTEST = 0.05
"""Of 12 pasted training tigers that got no box, 7 had a fainter one that looked like a tiger. No other of 621 did."""
_MOST_FAINT_BOXES = 3
_SURELY_NO_STUMP = 0.95  # no box on scenery in the Caltech frames was this sure


def one_fills_it(found: list[Detection]) -> bool:
    boxes = sorted(map(_box, found), key=lambda box: -box.area)
    return bool(boxes) and boxes[0].area >= _FILLS_THE_PICTURE and all(map(boxes[0].overlaps, boxes))


def is_close_up(
    picture: Picture,
    found: list[Detection],
    faint: list[Detection],
    recogniser: Recogniser | None,
    scenery: Scenery,
    *,
    may_be_frame: bool,
) -> bool:
    """The built-in detector misses many close-ups, or boxes a part of the animal, so the gallery is asked too."""
    is_filled = one_fills_it(found)
    has_small_boxes = bool(found) and not is_filled
    if not may_be_frame and not has_small_boxes:
        return True
    if has_small_boxes and _is_sure(found[0]) and _box(found[0]).area < _FILLS_THE_PICTURE:
        return False
    kind = recogniser.kind() if recogniser else None
    if not (kind and kind.can_tell):
        may_be_parts = not may_be_frame and not any(map(_is_sure, found))
        if is_filled or may_be_parts:
            return True
    if recogniser is None or kind is None:
        return False
    animal = Animal.cut(picture, Detection(), recogniser.embedder.info.input_size)
    if not found:
        return _is_one_of_ours(animal, faint, recogniser, kind, scenery)
    vector = recogniser.embedder.backend.run(animal.model_input[None])[0]
    parts = _vectors(picture, found, recogniser)
    if is_filled:
        return kind.is_alike(vector) or not all(map(kind.is_unlike, parts))
    if not kind.is_alike(vector):
        return False
    return kind.likeness(vector) > max(map(kind.likeness, parts), default=0) + _LEAD_OF_THE_WHOLE


def vouched_for(
    picture: Picture, found: list[Detection], faint: list[Detection], recogniser: Recogniser | None
) -> list[Detection]:
    """The first faint box that looks like the gallery's animals, if it lies apart and no surer one does."""
    if found and (found[0].confidence or 0) >= _SURELY_NO_STUMP:
        return []
    apart = [each for each in faint if not any(_box(each).shared_area(_box(sure)) for sure in found)]
    kind = recogniser.kind() if recogniser and apart else None
    if not (recogniser and kind and kind.can_tell):
        return []
    if any(map(kind.is_alike, _vectors(picture, found, recogniser))):
        return []
    for each in apart[:_MOST_FAINT_BOXES]:
        if any(map(kind.is_alike, _vectors(picture, [each], recogniser))):
            return [each]
    return []


def _is_one_of_ours(
    whole: Animal, faint: list[Detection], recogniser: Recogniser, kind: Kind, scenery: Scenery
) -> bool:
    """Whether a picture with no box is of the gallery's kind or, in doubt, matches one of its individuals."""
    embedder = recogniser.embedder
    if scenery.is_known and scenery.is_all_there_is(embedder.backend.run(whole.model_input[None])[0]):
        return False
    appearance = whole.appearance(embedder)
    if kind.is_alike(appearance.vector):
        # The model looks past the ground, so a whole frame can resemble the animal that stands in a part of it.
        parts = _vectors(whole.picture, faint[:_MOST_FAINT_BOXES] if kind.can_tell else [], recogniser)
        return kind.likeness(appearance.vector) + _LEAD_OF_THE_WHOLE > max(map(kind.likeness, parts), default=0)
    if not kind.is_unlike(appearance.vector) and recogniser.recognise(whole.query([appearance])).status == "match":
        return True
    scenery.vector = appearance.vector
    return False


def _box(detection: Detection) -> Box:
    assert isinstance(detection.region, Box)  # as a detector's always is
    return detection.region


def _is_sure(detection: Detection) -> bool:
    return (detection.confidence or 0) >= _SUREST_PART


def _vectors(picture: Picture, found: list[Detection], recogniser: Recogniser) -> Iterator[Floats]:
    embedder, size = recogniser.embedder, recogniser.embedder.info.input_size
    for each in found:
        try:
            crop = resize(picture.rough_crop(_box(each), size), size)
        except ImageError:  # too small to be cut out
            continue
        yield embedder.backend.run(crop[None])[0]
