"""Finding a person's verdict on an animal that is being identified again."""

from collections.abc import Callable

from edge_reid.core.box import WHOLE, Box
from edge_reid.core.result import Candidate, Result
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store import log, rulings
from edge_reid.store.records import key_columns

REJECTED = "a person rejected it"
REJECTED_AS_OTHER = "a person said that it is of another kind"
# Another detector, or this one on another back end, boxes the same animal a little differently.
_SAME_ANIMAL_IOU = 0.7


def with_verdict(gallery: Gallery, result: Result, key: Callable[[], str], box: Box) -> Result:
    """The machine's result, unless a person has ruled on this animal of this picture. `key` hashes the picture."""
    if not rulings.any_given(gallery.db):
        return result
    content_hash = key_columns(key())["content_hash"]
    with gallery.reading():
        logged = log.as_sightings(gallery.db, log.of_frame(gallery.db, content_hash))
    ruled = [each for each in logged if each.decided_by == "human"]
    same = max(ruled, key=lambda each: box.iou(each.box or WHOLE), default=None)
    if same is None or box.iou(same.box or WHOLE) < _SAME_ANIMAL_IOU:
        return result
    if same.identity:
        own = [each for each in result.candidates if each.identity == same.identity]
        others = [each for each in result.candidates if each.identity != same.identity]
        return Result("match", 1.0, (own or [Candidate(same.identity, 0.0)]) + others)
    if same.status == "other":
        return Result("other", reason=REJECTED_AS_OTHER)
    return Result("new" if same.status == "new" else "uncertain", 0.0, result.candidates, REJECTED)
