"""A tree of photos, in which each top-level folder is an individual."""

import os
from collections.abc import Iterator
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.names import identity_from
from edge_reid.formats.photo import PhotoSet

PHOTO_SUFFIXES = frozenset(".jpg .jpeg .jpe .jfif .png .tif .tiff .webp .bmp".split())
_OTHER_MEDIA_SUFFIXES = frozenset(
    ".3gp .asf .avi .m4v .mkv .mov .mp4 .mpeg .mpg .mts .tlv .webm .wmv "
    ".arw .cr2 .cr3 .dng .nef .orf .pef .raf .raw .rw2 .srw .avif .gif .heic .heif .jxl".split()
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"})


def read_folder(root: Path) -> PhotoSet:
    found = PhotoSet(root, [])
    for path in _walk(root, frozenset()):
        suffix = path.suffix.lower()
        if suffix in PHOTO_SUFFIXES:
            top, *below = path.relative_to(root).parts
            found.photos.append(Detection(path, identity_from(top) if below else None, camera=str(path.parent)))
        elif suffix in _OTHER_MEDIA_SUFFIXES:
            found.not_read.append(path)
    return found


def photo_paths(root: Path) -> Iterator[Path]:
    return (path for path in _walk(root, frozenset()) if path.suffix.lower() in PHOTO_SUFFIXES)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):  # a link back up the tree
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        # The entry's own method is quicker, but raises on a link to itself.
        if Path(entry).is_dir() if entry.is_symlink() else entry.is_dir():
            yield from _walk(folder / entry.name, above | {real})
        else:
            yield folder / entry.name
