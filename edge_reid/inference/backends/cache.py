"""Compiled models, kept between processes so that a device wakes quickly. Losing them costs only time."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from edge_reid.core.files import staged

_FILES_KEPT = 8


def key(*parts: bytes | bytearray) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _file(name: str) -> Path:
    return platformdirs.user_cache_path("edge-reid") / f"{name}.compiled"


def recall(name: str) -> tuple[str, bytearray] | None:
    """A line of metadata and the model. None also for a damaged entry, which would run and give wrong answers."""
    try:
        with _file(name).open("rb") as file:
            digest, metadata = file.readline(), file.readline()
            file.readinto(model := bytearray(os.fstat(file.fileno()).st_size - file.tell()))
    except OSError:
        return None
    return (metadata.decode(), model) if digest.strip() == key(metadata, model).encode() else None


def remember(name: str, metadata: str, model: bytes | bytearray) -> None:
    line = f"{metadata}\n".encode()
    with suppress(OSError):  # a field device's disk may be read-only or full
        with staged(file := _file(name)) as draft:
            draft.write_bytes(f"{key(line, model)}\n".encode() + line + model)
        for old in sorted(file.parent.glob("*.compiled"), key=lambda each: each.stat().st_mtime)[:-_FILES_KEPT]:
            old.unlink()
