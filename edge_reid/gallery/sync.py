"""Merging another device's gallery into this one. In whatever order galleries are merged, they end the same."""

from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from edge_reid.core.errors import InputError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.gallery import calibrating, space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.stored_photos import embed_photos
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.markings import Markings
from edge_reid.store import catalogue, derived, edits, exchange, log
from edge_reid.store.database import Database
from edge_reid.store.opening import open_gallery
from edge_reid.store.settle import Settling, current, state_of

SAME_NAME = ("refuse", "merge", "keep-both")
_CONFLICTS_SHOWN = 10


@dataclass
class Merged:
    individuals_added: int = 0
    photos_added: int = 0
    sightings_added: int = 0
    changes: int = 0
    """Renames, moves, merges, removals and verdicts that were carried over."""


def merge_from(
    gallery: PathLike, other: PathLike, *, same_name: str = "refuse", model: PathLike | None = None
) -> Merged:
    """Add all that another gallery holds, and repeat its corrections. On a conflict, nothing is changed.

    Args:
        gallery: The gallery to add to.
        other: Another gallery, of any format, or a file from `write_changes`. It is never changed.
        same_name: For individuals that were enrolled apart under one name: refuse, merge or keep-both.
        model: This gallery's model, needed only if the other was made with a different one.

    Example:
        merge_from("base.db", "/media/card/station-3.db").sightings_added
    """
    if same_name not in SAME_NAME:
        raise InputError(f"same_name must be one of {', '.join(SAME_NAME)}, not '{same_name}'")
    with closing(open_gallery(Path(other), read_only=True, changes=True)) as theirs, Gallery(gallery) as ours:
        if ours.path.samefile(theirs.path):
            raise RefusedError("a gallery cannot be merged into itself")
        with ours.writing(), theirs.reading():
            merged = _Merge(ours, theirs, same_name, model).run()
        if merged.photos_added:
            calibrating.store_if_builtin(ours)
        return merged


class _Merge:
    def __init__(self, ours: Gallery, theirs: Database, same_name: str, model: PathLike | None) -> None:
        self.ours, self.db, self.theirs = ours, ours.db, theirs
        self.same_name, self.model = same_name, model
        self.settling = Settling(self.db)
        self.individuals_before = catalogue.individual_ids(self.db)
        self._had_photos = bool(catalogue.last_photo_number(self.db))
        self._photo_ids: dict[str, str] = {}

    def run(self) -> Merged:
        self._check_nothing_was_missed()
        self._take_their_model_if_we_have_none()
        copied = exchange.copy_history(self.theirs, self.db)
        for key in copied.keys:  # as they are here, for naming a photo in a refusal
            if photo := catalogue.photo_with_key(self.db, key):
                self._photo_ids[key] = photo["id"][:8]
        self.settling.regroup()
        self.settling.settle(copied.keys, copied.individuals)
        conflicts = self._settle_names() + self._disputes()
        if conflicts:
            more = len(conflicts) - _CONFLICTS_SHOWN
            shown = "; ".join(conflicts[:_CONFLICTS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
            raise RefusedError(f"nothing was merged, because {shown}")
        self._take_photos()
        for their_number, key in copied.sightings:
            self._take_crop_and_vector(their_number, key)
        added = catalogue.individual_ids(self.db) - self._ours_before()
        return Merged(len(added), len(self.settling.new_photos), copied.sightings_added, copied.corrections)

    def _check_nothing_was_missed(self) -> None:
        since = self.theirs.meta().get("since")
        if since and not exchange.has_reached(self.db, since):
            raise RefusedError(
                f"nothing was merged, because {self.theirs.path} follows the mark {since}, and {self.ours.path} lacks "
                "the changes up to it. Merge the earlier file first, or write the changes again since an earlier mark"
            )

    def _take_their_model_if_we_have_none(self) -> None:
        if "embedding_space" not in self.db.meta() and self.model is None:
            self.db.set_meta(**derived.space(self.theirs))
            self.db.mark_changed()

    def _ours_before(self) -> set[str]:
        return {current(self.db, individual) for individual in self.individuals_before}

    def _settle_names(self) -> list[str]:
        """Join or rename the individuals that share a name, and return what could not be settled."""
        conflicts, touched, ours = [], [], self._ours_before()
        sharing_a_photo = [set(owners) for owners in self.settling.disputed_photos.values()]
        for name, individuals in catalogue.namesakes(self.db).items():
            holder, *others = sorted(individuals, key=lambda individual: individual not in ours)
            for other in others:
                if self.same_name == "merge" or any({holder, other} <= owners for owners in sharing_a_photo):
                    edits.append(self.db, "same", other, holder)
                    touched.append(other)
                elif self.same_name == "keep-both":
                    numbered = (f"{name} ({number})" for number in count(2))
                    free = next(each for each in numbered if catalogue.individual_named(self.db, each) is None)
                    edits.append(self.db, "rename", other, free)
                    self.settling.settle(individuals=[other])
                else:
                    conflicts.append(f"each gallery has its own '{name}' (use --same-name merge or keep-both)")
        if touched:
            self.settling.regroup()
            self.settling.settle(list(self.settling.disputed_photos))
        return conflicts

    def _disputes(self) -> list[str]:
        disputes = []
        for individual, species in self.settling.disputed_species.items():
            advice = "correct one with `edge-reid gallery species`, or rename it"
            disputes.append(f"'{self._name(individual)}' would be of two species, {' and '.join(species)} ({advice})")
        ours = self._ours_before() if self.settling.disputed_photos else set()
        for key, owners in self.settling.disputed_photos.items():
            here, there, *_ = map(self._name, sorted(owners, key=lambda individual: individual not in ours))
            disputes.append(
                f"photo {self._photo_ids.get(key, '')} is '{here}' here and '{there}' there (move or remove it)"
            )
        return disputes

    def _name(self, individual: str) -> str | None:
        with self.db.parsing():
            return state_of(self.db, individual).name

    @property
    def _same_space(self) -> bool:
        return self.db.meta().get("embedding_space") == self.theirs.meta().get("embedding_space")

    def _their_photo(self, key: str) -> tuple[int, bytes]:
        """Its number there, and its crop."""
        photo = catalogue.photo_with_key(self.theirs, key)
        if photo and (jpeg := catalogue.crop(self.theirs, photo["number"])) is not None:
            return photo["number"], jpeg
        raise RefusedError(f"nothing was merged, because {self.theirs.path} lacks the crop of one of its photos")

    def _take_photos(self) -> None:
        without_vector = []
        for key, number in self.settling.new_photos.items():
            their_number, jpeg = self._their_photo(key)
            catalogue.store_crop(self.db, number, jpeg)
            if self._same_space and (vector := derived.vector(self.theirs, their_number)) is not None:
                derived.store_vector(self.db, number, vector)
            else:
                without_vector.append(number)
            if self._same_space and (markings := Markings.from_bytes(derived.markings(self.theirs, their_number))):
                derived.store_markings(self.db, number, markings.to_bytes())
        if not without_vector:
            return
        embedder = Embedder(self.model)
        if not self._had_photos:  # and so any model suits it
            space.reembed(self.ours, embedder)
            return
        space.bind(self.ours, embedder)
        for number, vector in embed_photos(self.ours, embedder, without_vector).items():
            derived.store_vector(self.db, number, vector)

    def _take_crop_and_vector(self, their_number: int, key: str) -> None:
        ours = log.with_key(self.db, key)
        if ours is None:
            return
        # A change file holds small crops, which the full ones replace if they come later.
        is_better = log.crop_size(self.theirs, their_number) > log.crop_size(self.db, ours["number"])
        if is_better and ours["status"] != "other" and not ours["crop_dropped"]:
            log.store_crop(self.db, ours["number"], log.crop(self.theirs, their_number) or b"")
        if self._same_space and log.vector(self.db, ours["number"]) is None:
            if (vector := log.vector(self.theirs, their_number)) is not None:
                log.store_vector(self.db, ours["number"], vector)
