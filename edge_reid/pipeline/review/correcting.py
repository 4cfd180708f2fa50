"""The part of `Reviewer` that corrects the catalogue."""

from contextlib import AbstractContextManager

from edge_reid.gallery import flanks, naming
from edge_reid.gallery.catalogue import Gallery
from edge_reid.pipeline.review.rework import Rework


class Correcting:
    """Each call is refused if a name or a photo that it is given has gone meanwhile."""

    gallery: Gallery
    _rework: Rework
    _lock: AbstractContextManager[object]

    def rename(self, name: str, new_name: str, *, insist: bool = False) -> None:
        """Refused if another individual has the new name or, unless you `insist`, one that is like it."""
        with self.gallery.writing():
            if not insist:
                naming.refuse_if_similar(self.gallery, new_name, but_for=name)
            self.gallery.rename(name, new_name)

    def merge(self, name: str, into: str) -> None:
        """Two names turned out to be one animal: give all photos and sightings of `name` to `into`."""
        self.gallery.merge(name, into)

    def keep_apart(self, name: str, other: str) -> None:
        """Say that two individuals are not one animal, so that `duplicates` no longer offers them."""
        self.gallery.keep_apart(name, other)

    def link_flanks(self, left: str, right: str, keep: str | None = None) -> None:
        """Join the two sides of one animal, and state the flank of their photos and sightings where none is stated.

        Args:
            left: The name under which its left side is known.
            right: The name under which its right side is known.
            keep: Which of the two names it keeps. The default is `left`.
        """
        flanks.link(self.gallery, left, right, keep or left)

    def set_species(self, name: str, species: str | None) -> None:
        """None clears it."""
        self.gallery.set_species(name, species)

    def set_flank(self, photo_id: str, flank: str | None) -> None:
        """State which side an enrolled photo shows, such as "left". None clears it."""
        self.gallery.set_viewpoint(photo_id, flank)

    def move_photo(self, photo_id: str, to: str, *, known: bool | None = None) -> None:
        """Give a photo to another individual, known or new. `known` is as for `name`."""
        with self._lock, self._rework.losing_photo(photo_id):
            self.gallery.move_photo(photo_id, naming.checked(self.gallery, to, known))

    def remove_photo(self, photo_id: str) -> None:
        """It is no longer compared with. A verdict on its sighting stands."""
        with self._lock, self._rework.losing_photo(photo_id):
            self.gallery.remove_photo(photo_id)

    def remove(self, name: str) -> None:
        """Delete an individual and its photos. Its sightings go back to the queue."""
        self.gallery.remove(name)
