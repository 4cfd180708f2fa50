"""What can be made again from the crops: vectors, markings and fitted weights. A damaged one reads as missing."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.arrays import Floats
from edge_reid.matching.metric import Metric
from edge_reid.store.database import Database, Row

log = logging.getLogger(__name__)

_SPACE_KEYS = ("embedding_space", "embedding_dim", "builtin", "model")
_ROWS_AT_ONCE = 512
# Several times the widest embedding in use. A larger number is damage, and would exhaust the memory.
_WIDEST_EMBEDDING = 65_536
# Vectors are stored at unit length in float32. One whose squared length is further off than this has lost bytes.
_LENGTH_TOLERANCE = 2e-3


class PhotoVectors(NamedTuple):
    """Some photos, column by column."""

    numbers: Sequence[int]
    individuals: Sequence[str]
    viewpoints: Sequence[str | None]
    vectors: Floats
    sound: NDArray[np.bool_]
    """False where the vector is missing or damaged."""


def space(db: Database) -> dict[str, object]:
    """The part of `meta` that says which model made the vectors."""
    return {key: value for key, value in db.meta().items() if key in _SPACE_KEYS}


def embedding_dim(db: Database) -> int:
    with db.parsing():
        dim: int = db.meta().get("embedding_dim", 1)
        if not 0 < dim <= _WIDEST_EMBEDDING:
            raise ValueError(f"{dim} dimensions")
        return dim


def vector_bytes(vector: Floats) -> bytes:
    return np.asarray(vector, "<f4").tobytes()


def parse_vectors(blobs: Sequence[object], dim: int) -> tuple[Floats, NDArray[np.bool_]]:
    """The vectors, and which of them are sound."""
    size = 4 * dim
    whole = (blob if isinstance(blob, bytes) and len(blob) == size else bytes(size) for blob in blobs)
    vectors = np.frombuffer(bytearray().join(whole), "<f4").reshape(len(blobs), dim)
    with np.errstate(all="ignore"):
        return vectors, abs(np.einsum("ij,ij->i", vectors, vectors) - 1) < _LENGTH_TOLERANCE


def parse_vector(blob: object) -> Floats | None:
    if not isinstance(blob, bytes):
        return None
    vectors, sound = parse_vectors([blob], len(blob) // 4)
    return vectors[0] if sound[0] else None


def count_photos_after(db: Database, number: int) -> int:
    return int(db.value("SELECT count(*) FROM photos WHERE number > ?", number))


def owners_of_photos_after(db: Database, number: int) -> list[Row]:
    sql = "SELECT id, name, species FROM individuals WHERE id IN (SELECT individual FROM photos WHERE number > ?)"
    return db.rows(sql, number)


def vectors_after(db: Database, number: int, dim: int, limit: int = -1) -> Iterator[PhotoVectors]:
    """The photos after this number, in order, some hundreds at a time. The caller holds a transaction."""
    sql = """SELECT number, individual, CAST(viewpoint AS BLOB), CAST(vector AS BLOB)
        FROM photos LEFT JOIN vectors ON photo = number WHERE number > ? ORDER BY number LIMIT ?"""
    cursor = db.run(sql, number, limit)
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        numbers, owners, sides, blobs = zip(*rows, strict=True)
        viewpoints = [side.decode(errors="surrogateescape") if side else None for side in sides]
        yield PhotoVectors(numbers, owners, viewpoints, *parse_vectors(blobs, dim))


def vector(db: Database, photo: int) -> Floats | None:
    return parse_vector(db.value("SELECT CAST(vector AS BLOB) AS vector FROM vectors WHERE photo = ?", photo))


def store_vector(db: Database, photo: int, values: Floats) -> None:
    """A photo that has been removed meanwhile is passed over."""
    db.run("REPLACE INTO vectors SELECT number, ? FROM photos WHERE number = ?", vector_bytes(values), photo)


def _checked(row: Row | None) -> bytes | None:
    return bytes(row["data"]) if row and zlib.crc32(row["data"]) == row["checksum"] else None


def markings(db: Database, photo: int) -> bytes | None:
    return _checked(db.row("SELECT checksum, CAST(data AS BLOB) AS data FROM markings WHERE photo = ?", photo))


def store_markings(db: Database, photo: int, data: bytes) -> None:
    """A photo that has been removed meanwhile is passed over."""
    db.run("REPLACE INTO markings SELECT number, ?, ? FROM photos WHERE number = ?", zlib.crc32(data), data, photo)


def drop_other_markings(db: Database, version: int) -> None:
    """Those that another release made. Each begins with its version, and the table is read only when that changes."""
    if db.meta().get("markings_version") != version:
        with db.writing():
            db.run("DELETE FROM markings WHERE substr(CAST(data AS BLOB), 1, 4) != ?", version.to_bytes(4, "little"))
            db.set_meta(markings_version=version)


def photos_without_markings(db: Database) -> list[int]:
    return db.values("SELECT number FROM photos WHERE number NOT IN (SELECT photo FROM markings) ORDER BY number")


def fit(db: Database) -> bytes | None:
    return _checked(db.row("SELECT checksum, CAST(data AS BLOB) AS data FROM fit"))


def store_fit(db: Database, data: bytes | None) -> None:
    """This also drops the metric of format 1, which a fit takes over."""
    with db.writing():
        db.run("DELETE FROM fit")
        db.run("DELETE FROM metric")
        if data is not None:
            db.insert("fit", {"checksum": zlib.crc32(data), "data": data})
        db.mark_changed()


def metric(db: Database, dim: int) -> Metric | None:
    """The one that `gallery tune` fitted in format 1, if it is still there."""
    if (row := db.row("SELECT centre, axes, gains FROM metric")) is None:
        return None
    try:
        centre, axes, gains = (np.frombuffer(blob, "<f4") for blob in row.values())
        found = Metric(centre.reshape(dim), axes.reshape(len(gains), dim), gains)
        axes_are_sound = parse_vectors([axis.tobytes() for axis in found.axes], dim)[1].all()
        if axes_are_sound and (abs(centre) <= 1).all() and ((gains > 0) & (gains <= 1)).all():
            return found
    except (TypeError, ValueError):
        pass
    log.warning("The tuned metric in %s is damaged, and is fitted again", db.path)
    return None


def forget_model(db: Database) -> None:
    """Drop what another model made, but for the photos' vectors, which the caller replaces."""
    for table in ("metric", "fit", "markings", "sighting_vectors"):
        db.run(f"DELETE FROM {table}")
    db.set_meta(metric_choice=None)
