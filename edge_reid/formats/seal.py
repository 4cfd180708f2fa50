"""Telling results as edge-reid left them from files that somebody has edited or made."""

from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import sha256_of


def _seal_of(file: Path) -> Path:
    return file.with_name(f".{file.name}.sha256")


def seal_folder(draft: Path) -> None:
    """Put a hidden checksum beside each file of a scratch folder, to be moved along with it."""
    for file in list(draft.iterdir()):
        _seal_of(file).write_text(sha256_of(file))


def check_replaceable(file: Path) -> None:
    if not file.exists() or (file.is_file() and file.stat().st_size == 0):
        return
    if not (file.is_file() and _seal_of(file).is_file()):
        cause = "is not known to be a file of earlier results"
    elif _seal_of(file).read_bytes() != sha256_of(file).encode():
        cause = "has been edited since edge-reid wrote it"
    else:
        return
    raise InputError(f"{file} {cause}, so it will not be replaced: choose another --out")
