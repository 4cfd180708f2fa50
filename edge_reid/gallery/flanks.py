"""Stating which side of an animal is seen, and joining its two sides. Their markings have nothing in common."""

from collections.abc import Iterable

from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.names import clean_name, clean_tag
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store import catalogue, log
from edge_reid.store.records import key_of


def state_for_sightings(gallery: Gallery, shown: Iterable[Sighting], flank: str) -> None:
    """A photo that was enrolled from one of them takes it too."""
    db = gallery.db
    with db.writing():
        for sighting in shown:
            key = key_of(sightings.row_of(gallery, sighting.id))
            log.store(db, key, {"viewpoint": clean_tag(flank), "stamp": db.next_stamp()})
            if photo := catalogue.photo_with_key(db, key):
                gallery.set_viewpoint(photo["id"], flank)


def link(gallery: Gallery, left: str, right: str, keep: str) -> None:
    """Merge the individual that is known by its left side with the one known by its right, under the name `keep`."""
    left, right, keep = map(clean_name, (left, right, keep))
    if keep not in (left, right):
        raise InputError(f"the name to keep must be '{left}' or '{right}'")
    with gallery.db.writing():
        for name, flank, opposite in ((left, "left", "right"), (right, "right", "left")):
            photos = gallery.photos(name)
            if {photo.viewpoint for photo in photos} == {opposite}:
                raise RefusedError(f"every photo of '{name}' is stated to show its {opposite} side")
            for photo in photos:
                if photo.viewpoint is None:
                    gallery.set_viewpoint(photo.id, flank)
            unstated = [each for each in sightings.of_individual(gallery, name) if each.viewpoint is None]
            state_for_sightings(gallery, unstated, flank)
        gallery.merge(right if keep == left else left, keep)
