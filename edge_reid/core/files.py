"""Writes that leave either the old file or the whole new one."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` if the block ends without an error.

    Files written beside the scratch path move too, and first, so `target` is the last to appear.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".edge-reid-") as folder:
        draft = Path(folder, target.name)
        yield draft
        for file in sorted(draft.parent.iterdir(), key=lambda file: file == draft):
            with file.open("rb+") as handle:
                os.fsync(handle.fileno())
            file.replace(target.with_name(file.name))


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
