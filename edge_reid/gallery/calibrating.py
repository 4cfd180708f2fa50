"""How a gallery tunes itself: its metric, its mask and its bar are measured again whenever it has grown or shrunk.

Readers do that in memory. Whoever writes to the gallery anyway also stores the result, so that a device wakes quickly.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.errors import GalleryError
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.describing import describe
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.stored_photos import StoredPhotos
from edge_reid.inference.embedder import Embedder
from edge_reid.matching import weights
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.calibration import Calibration, has_drifted
from edge_reid.matching.index import Index
from edge_reid.matching.matcher import calibrate
from edge_reid.matching.metric import Metric
from edge_reid.store import catalogue, derived

OWN_METRIC_ALWAYS = "reset"
"""The choice that `gallery tune --reset` records."""

# More say nothing new of the directions in which an individual varies.
_PHOTOS_FOR_THE_METRIC = 8192
_PHOTOS_A_COMMIT = 256


def metric_choice(gallery: Gallery) -> str:
    """What `gallery tune` last decided: nothing, `OWN_METRIC_ALWAYS`, or at how many photos it declined the metric."""
    return str(gallery.db.meta().get("metric_choice") or "")


def is_current(calibration: Calibration | None, gallery: Gallery) -> bool:
    if calibration is None or calibration.metric_choice != metric_choice(gallery):
        return False
    return calibration.is_current(*catalogue.count_photos_and_owners(gallery.db))


def stored_calibration(gallery: Gallery) -> Calibration | None:
    """None if there is none, or if the gallery has outgrown it."""
    with gallery.reading():
        found = Calibration.from_bytes(derived.fit(gallery.db))
        return found if is_current(found, gallery) else None


def measure(gallery: Gallery, embedder: Embedder, photos: StoredPhotos) -> tuple[Calibration, Index] | None:
    """A new calibration and the index that goes with it, or None for a gallery with no photos.

    It takes about a second, and holds no lock meanwhile, so an enrolment never waits for it.
    """

    def appearances(numbers: list[int]) -> list[Appearance]:
        crops = map(photos.crop, numbers)
        return list(ordered_map(lambda crop: describe(embedder, crop), crops, embedder.threads))

    choice = metric_choice(gallery)
    index = load_index(gallery, None, embedder, choose_metric(gallery))
    if not index.photos:
        return None
    return replace(calibrate(index, photos, appearances), metric=index.metric, metric_choice=choice), index


def choose_metric(gallery: Gallery) -> Metric | None:
    choice, photos = metric_choice(gallery), catalogue.count_photos_and_owners(gallery.db)[0]
    if choice == OWN_METRIC_ALWAYS or (choice.isdecimal() and not has_drifted(int(choice), photos)):
        return None
    # One that `gallery tune` fitted in format 1 serves until a calibration is stored, which takes it over.
    if carried_over := derived.metric(gallery.db, derived.embedding_dim(gallery.db)):
        return carried_over
    vectors, labels = labelled_vectors(gallery)
    return Metric.fit(vectors, labels) if len(set(labels.tolist())) > 1 else None


def labelled_vectors(gallery: Gallery) -> tuple[Floats, Indices]:
    """The first some thousand photos' vectors, as the model gave them, and a label for each one's individual."""
    with gallery.reading():
        dim = derived.embedding_dim(gallery.db)
        vectors: list[Floats] = [np.empty((0, dim), np.float32)]
        owners: list[str] = []
        for part in derived.vectors_after(gallery.db, 0, dim, limit=_PHOTOS_FOR_THE_METRIC):
            vectors.append(part.vectors[part.sound])
            owners += np.array(part.individuals)[part.sound].tolist()
    # In the photos' order and not by the random ids, so that the same photos always give the same metric.
    labels = {owner: label for label, owner in enumerate(dict.fromkeys(owners))}
    return np.concatenate(vectors), np.array([labels[owner] for owner in owners], np.intp)


def store(gallery: Gallery, embedder: Embedder, calibration: Calibration | None = None) -> None:
    """Bring the stored markings and calibration up to date. `calibration` is one that the caller has already measured.

    All of it can be made again, so a gallery that cannot be written to just now is left as it is.
    """
    photos = StoredPhotos(gallery)
    with suppress(GalleryError):
        _store_missing_markings(gallery, photos)
        if stored_calibration(gallery):
            return
        if not is_current(calibration, gallery):
            measured = measure(gallery, embedder, photos)
            calibration = measured[0] if measured else None
        with gallery.db.writing():
            if calibration and derived.space(gallery.db)["embedding_space"] == embedder.info.embedding_space:
                derived.store_fit(gallery.db, calibration.to_bytes())


def store_if_builtin(gallery: Gallery) -> None:
    """For work that has loaded no model. With a user's own, the next writer that has it stores the calibration."""
    if gallery.db.meta().get("builtin") and not stored_calibration(gallery):
        embedder = Embedder()
        if derived.space(gallery.db)["embedding_space"] == embedder.info.embedding_space:
            store(gallery, embedder)


def _store_missing_markings(gallery: Gallery, photos: StoredPhotos) -> None:
    derived.drop_other_markings(gallery.db, weights.markings_version())
    for numbers in batched(derived.photos_without_markings(gallery.db), _PHOTOS_A_COMMIT):
        made = {number: photos.markings(number).to_bytes() for number in numbers}
        with gallery.db.writing():
            for number, markings in made.items():
                derived.store_markings(gallery.db, number, markings)
