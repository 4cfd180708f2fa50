"""Which crops of a confirmed group become photos of the individual."""

from collections.abc import Sequence

import numpy as np

from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.choosing import choose_to_enrol
from edge_reid.media import is_blank
from edge_reid.store import catalogue, derived
from edge_reid.store.records import key_of

# Each costs about 7 ms to look at.
_CROPS_CONSIDERED = 32


def choose(reader: LogReader, confirmed: Sequence[Sighting], name: str) -> dict[str, Appearance]:
    """By the sightings' ids."""
    frames = {key: each for key, each in reader.frames(confirmed, _CROPS_CONSIDERED).items() if not is_blank(each.crop)}
    if not frames:
        return {}
    db, dim = reader.gallery.db, reader.embedder.info.embedding_dim
    known = catalogue.individual_named(db, name)
    stored = (derived.vector(db, row["number"]) for row in catalogue.photo_rows(db, known["id"])) if known else ()
    enrolled = np.array([each for each in stored if each is not None and len(each) == dim], np.float32).reshape(-1, dim)
    ids = list(frames)
    return {ids[place]: frames[ids[place]] for place in choose_to_enrol(list(frames.values()), enrolled)}


def store_markings(reader: LogReader, chosen: dict[str, Appearance]) -> None:
    """In the transaction that enrols them."""
    db = reader.gallery.db
    for sighting_id, appearance in chosen.items():
        if photo := catalogue.photo_with_key(db, key_of(sightings.row_of(reader.gallery, sighting_id))):
            derived.store_markings(db, photo["number"], appearance.markings.to_bytes())
