"""A tree of photos, in which each top-level folder is an individual."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.formats.labels import name_from
from edge_reid.formats.photo import PhotoSet
from edge_reid.media.video import VIDEO_SUFFIXES

PHOTO_SUFFIXES = frozenset(".jpg .jpeg .jpe .jfif .png .tif .tiff .webp .bmp".split())
PHOTO_AND_CLIP_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_OTHER_MEDIA_SUFFIXES = frozenset(
    ".3gp .asf .avi .m4v .mkv .mov .mp4 .mpeg .mpg .mts .tlv .webm .wmv "
    ".arw .cr2 .cr3 .dng .nef .orf .pef .raf .raw .rw2 .srw .avif .gif .heic .heif .jxl".split()
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"})
# Cameras name their folders like 100RECNX and 101_BTCF.
_CAMERA_FOLDER = re.compile(r"1\d\d(?=.*[A-Z])[A-Z\d_]{5}")

OnError = Callable[[Path, OSError], object]


def read_folder(root: Path, suffixes: frozenset[str] = PHOTO_SUFFIXES) -> PhotoSet:
    found = PhotoSet(root, [])

    def note_unreadable(folder: Path, error: OSError) -> None:
        if folder == root:
            raise error
        found.unreadable[folder] = f"the folder cannot be read ({error.strerror})"

    for path in list_files(root, note_unreadable):
        suffix = path.suffix.lower()
        if suffix in suffixes:
            top, *below = path.relative_to(root).parts
            camera = sys.intern(str(path.parent))  # one text for all of a folder's photos
            found.photos.append(Detection(path, name_from(top) if below else None, camera=camera))
        elif suffix in _OTHER_MEDIA_SUFFIXES:
            found.not_read.append(path)
    return found


def is_camera_card(found: PhotoSet) -> bool:
    """Whether the folders that would be read as names are those that a camera makes."""
    named = [photo.path.relative_to(found.root).parts for photo in found.photos if photo.identity]
    in_dcim = any("DCIM" in map(str.upper, parts) for parts in named)
    return in_dcim or found.root.resolve().name.upper() == "DCIM" or all(_CAMERA_FOLDER.fullmatch(p[0]) for p in named)


def list_files(root: Path, on_error: OnError) -> Iterator[Path]:
    """Every file below `root` that is not hidden, in a stable order.

    A folder that cannot be listed, `root` included, is handed to `on_error`, and the rest go on.
    """
    return _walk(root, frozenset(), on_error)


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def leads_back(folder: Path, above: Iterable[Path]) -> bool:
    """Whether a folder is a link back up the tree. `above` are its ancestors, resolved."""
    real = folder.resolve()
    return any(ancestor.is_relative_to(real) for ancestor in above)


def _walk(folder: Path, above: frozenset[Path], on_error: OnError) -> Iterator[Path]:
    try:
        real = folder.resolve()
        if leads_back(real, above):
            return
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        on_error(folder, error)
        return
    for entry in entries:
        if is_passed_over(entry.name):
            continue
        path = folder / entry.name
        try:
            # The entry's own method is quicker, but raises on a link to itself.
            is_folder = path.is_dir() if entry.is_symlink() else entry.is_dir()
        except OSError as error:
            on_error(path, error)
            continue
        if is_folder:
            yield from _walk(path, above | {real}, on_error)
        else:
            yield path
