"""Tying a gallery to the embedding space of a model, and moving it to another."""

import logging
import shlex

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.errors import GalleryError
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.embedder import Embedder

log = logging.getLogger(__name__)

_CROPS_AT_ONCE = 256


def bind(gallery: Gallery, embedder: Embedder, *, progress: bool = False) -> None:
    """Make sure that the gallery holds this model's vectors, or refuse."""
    meta = gallery.db.meta()
    if meta.get("embedding_space") == embedder.info.embedding_space:
        return
    if meta.get("builtin") and embedder.is_builtin:
        log.warning("The built-in model has changed, so %s is being embedded again", gallery.path)
        reembed(gallery, embedder, progress=progress)
        return
    with gallery.db.writing():
        if not gallery.db.value("SELECT count(*) FROM photos"):
            _record(gallery, embedder)
        check(gallery, embedder)


def check(gallery: Gallery, embedder: Embedder, meta: dict[str, object] | None = None) -> None:
    meta = meta or gallery.db.meta()
    if meta.get("embedding_space") != embedder.info.embedding_space:
        made_with = "the built-in model" if meta.get("builtin") else f"the model {meta.get('model')}"
        option = [] if embedder.is_builtin else ["--model", str(embedder.backend.path)]
        command = shlex.join(["edge-reid", "gallery", "reembed", str(gallery.path), *option])
        raise GalleryError(f"{gallery.path} was made with {made_with}. Use that one, or move it to this one: {command}")


def reembed(gallery: Gallery, embedder: Embedder, *, progress: bool = False) -> int:
    """Replace every vector, all or none, and return how many. The slow part runs with the gallery unlocked."""
    vectors = _embed_missing(gallery, embedder, {}, progress)
    with gallery.db.writing():
        vectors = _embed_missing(gallery, embedder, vectors, False)
        for number, vector in vectors.items():
            gallery.db.run("UPDATE vectors SET vector = ? WHERE photo = ?", np.asarray(vector, "<f4").tobytes(), number)
        _record(gallery, embedder)
    return len(vectors)


def _embed_missing(gallery: Gallery, embedder: Embedder, done: dict[int, Floats], progress: bool) -> dict[int, Floats]:
    missing = [row["number"] for row in gallery.db.rows("SELECT number FROM photos") if row["number"] not in done]
    for numbers in batched(track(missing, "Embedding", len(missing), show=progress), _CROPS_AT_ONCE):
        rows = gallery.db.rows(f"SELECT * FROM crops WHERE photo IN ({', '.join('?' * len(numbers))})", *numbers)
        done.update(zip([row["photo"] for row in rows], embedder.embed([row["jpeg"] for row in rows]), strict=True))
    return done


def _record(gallery: Gallery, embedder: Embedder) -> None:
    if gallery.db.meta().get("embedding_space") != embedder.info.embedding_space:
        gallery.db.run("DELETE FROM metric")
    gallery.db.set_meta(
        embedding_space=embedder.info.embedding_space,
        embedding_dim=embedder.info.embedding_dim,
        builtin=embedder.is_builtin,
        model=ascii(embedder.backend.path.name),
    )
    gallery.db.mark_changed()
