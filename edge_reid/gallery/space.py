"""Tying a gallery to the embedding space of a model, and moving it to another."""

import logging
import os
import shlex
from contextlib import nullcontext

from edge_reid.core.errors import GalleryError
from edge_reid.core.progress import track
from edge_reid.gallery import calibrating, rejected_kinds
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.stored_photos import embed_photos
from edge_reid.inference.embedder import Embedder
from edge_reid.store import catalogue, derived
from edge_reid.store.log import store_vector as store_sightings_vector
from edge_reid.store.opening import private_copy

log = logging.getLogger(__name__)


def is_in_space(gallery: Gallery, embedder: Embedder) -> bool:
    meta, info = gallery.db.meta(), embedder.info
    return (meta.get("embedding_space"), meta.get("embedding_dim")) == (info.embedding_space, info.embedding_dim)


def bind(gallery: Gallery, embedder: Embedder, *, progress: bool = False) -> None:
    """Make sure that the gallery's photos have this model's vectors, or refuse."""
    if gallery.db.meta().get("builtin") and embedder.is_builtin and not is_in_space(gallery, embedder):
        log.warning("The built-in model has changed, so %s is being embedded again", gallery.path)
        with private_copy(gallery.db) if gallery.db.read_only else nullcontext():
            reembed(gallery, embedder, progress=progress)
    check(gallery, embedder)


def check(gallery: Gallery, embedder: Embedder) -> None:
    """Refuse another model than the gallery's. A gallery with no photos suits any."""
    if is_in_space(gallery, embedder) or not catalogue.last_photo_number(gallery.db):
        return
    meta = gallery.db.meta()
    made_with = "the built-in model" if meta.get("builtin") else f"the model {meta.get('model')}"
    option = [] if embedder.is_builtin else ["--model", str(embedder.backend.path)]
    command = shlex.join(["edge-reid", "gallery", "reembed", str(gallery.path), *option])
    raise GalleryError(f"{gallery.path} was made with {made_with}. Use that one, or move it to this one: {command}")


def claim(gallery: Gallery, embedder: Embedder) -> None:
    """Call this in the transaction that stores vectors of this model."""
    if not is_in_space(gallery, embedder):
        check(gallery, embedder)
        _record(gallery, embedder)


def reembed(gallery: Gallery, embedder: Embedder, *, progress: bool = False) -> int:
    """Replace every photo's vector, all or none, and return how many. The slow part runs with the gallery unlocked."""
    numbers = catalogue.photo_numbers(gallery.db)
    vectors = embed_photos(gallery, embedder, track(numbers, "Embedding", len(numbers), show=progress))
    rejected = rejected_kinds.embed_from_their_files(gallery, embedder)
    with gallery.db.writing():
        added_since = [number for number in catalogue.photo_numbers(gallery.db) if number not in vectors]
        vectors |= embed_photos(gallery, embedder, added_since)
        for number, vector in vectors.items():
            derived.store_vector(gallery.db, number, vector)
        _record(gallery, embedder)
        for number, vector in rejected.items():
            store_sightings_vector(gallery.db, number, vector)
    calibrating.store(gallery, embedder)
    return len(vectors)


def _record(gallery: Gallery, embedder: Embedder) -> None:
    if not is_in_space(gallery, embedder):
        derived.forget_model(gallery.db)
    gallery.db.set_meta(
        embedding_space=embedder.info.embedding_space,
        embedding_dim=embedder.info.embedding_dim,
        builtin=embedder.is_builtin,
        model_path=os.fsencode(embedder.backend.path.resolve()),
        model=ascii(embedder.backend.path.name),
    )
    gallery.db.mark_changed()
