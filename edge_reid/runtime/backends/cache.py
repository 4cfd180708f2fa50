"""Compiled models, kept between processes so that a device wakes quickly. Losing them costs only time."""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from edge_reid.files import staged

_FILES_KEPT = 8
_DIGEST_BYTES = 32


def _file(key: bytes) -> Path:
    return platformdirs.user_cache_path("edge-reid") / f"{hashlib.sha256(key).hexdigest()}.compiled"


def recall(key: bytes) -> bytes | None:
    """None also for an entry that is damaged, which would run and give wrong answers."""
    try:
        stored = _file(key).read_bytes()
    except OSError:
        return None
    content = stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == stored[:_DIGEST_BYTES] else None


def remember(key: bytes, content: bytes) -> None:
    with suppress(OSError):  # a field device's disk may be read-only or full
        with staged(file := _file(key)) as draft:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
        for old in sorted(file.parent.glob("*.compiled"), key=lambda each: each.stat().st_mtime)[:-_FILES_KEPT]:
            old.unlink()
