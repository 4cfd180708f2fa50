"""Writes that leave either the old file or the whole new one."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` if the block ends without an error.

    Files written beside the scratch path move too, and first, so `target` is the last to appear.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # Not tempfile's folder: on Windows, a file that is moved out of one stays readable by its owner alone.
    folder = target.parent / f".edge-reid-{os.urandom(6).hex()}"
    folder.mkdir()
    try:
        draft = folder / target.name
        yield draft
        for file in sorted(folder.iterdir(), key=lambda file: file == draft):
            with file.open("rb+") as handle:
                _flush_to_drive(handle.fileno())
            file.replace(target.with_name(file.name))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _flush_to_drive(descriptor: int) -> None:
    """Return once what was written to an open file would survive a power cut."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):  # a network share has no such call
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
