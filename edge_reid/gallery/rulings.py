"""Finding a person's verdict on an animal that is being identified again."""

from collections.abc import Callable

from edge_reid.core.box import WHOLE, Box
from edge_reid.core.result import Candidate, Result
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store import catalogue, log, rulings
from edge_reid.store.database import Row
from edge_reid.store.records import key_columns, key_of
from edge_reid.store.settle import standing_verdict

REJECTED = "a person rejected it"
REJECTED_AS_OTHER = "a person said that it is of another kind"
# Another detector, or this one on another back end, boxes the same animal a little differently.
_SAME_ANIMAL_IOU = 0.7


def was_taken_from(gallery: Gallery, sighting: Row, name: str) -> bool:
    """Whether it was from this individual's group that a person took an `excluded` sighting."""
    verdict, _ = standing_verdict(gallery.db, key_of(sighting))
    ruled_out = verdict and catalogue.individual_with_id(gallery.db, verdict["individual"])
    return bool(ruled_out and ruled_out["name"] == name)


def with_verdict(gallery: Gallery, result: Result, key: Callable[[], str], box: Box) -> Result:
    """The machine's result, unless a person has ruled on this animal of this picture. `key` hashes the picture."""
    if not rulings.any_given(gallery.db):
        return result
    with gallery.reading():
        rows = log.of_frame(gallery.db, key_columns(key())["content_hash"])
        ruled = [
            (box.iou(each.box or WHOLE), each, row)
            for each, row in zip(log.as_sightings(gallery.db, rows), rows, strict=True)
            if each.decided_by == "human" or each.verdict == "excluded"
        ]
        if not ruled:
            return result
        overlap, same, row = max(ruled, key=lambda each: each[0])
        if overlap < _SAME_ANIMAL_IOU:
            return result
        if same.verdict == "excluded":
            is_ruled_out = result.identity and was_taken_from(gallery, row, result.identity)
            return Result("uncertain", result.confidence, result.candidates, log.TAKEN_OUT) if is_ruled_out else result
    if same.identity:
        own = [each for each in result.candidates if each.identity == same.identity]
        others = [each for each in result.candidates if each.identity != same.identity]
        return Result("match", 1.0, (own or [Candidate(same.identity, 0.0)]) + others)
    if same.status == "other":
        return Result("other", reason=REJECTED_AS_OTHER)
    return Result("new" if same.status == "new" else "uncertain", 0.0, result.candidates, REJECTED)
