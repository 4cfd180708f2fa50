"""Giving each frame the boxes that a detections file lists for it."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.formats.detections_file import DEFAULT_THRESHOLD as DEFAULT_THRESHOLD
from edge_reid.formats.detections_file import Entry, read_entries
from edge_reid.formats.frame import Frame

logger = logging.getLogger(__name__)

_ROOTS_SHOWN = 5

_Parts = tuple[str, ...]


def apply_detections(frames: Sequence[Frame], root: Path, file: Path, threshold: float | None = None) -> list[Frame]:
    """The frames with what the file found in them. A frame that has the user's own box keeps it."""
    entries = read_entries(file, threshold)
    matches = _match(frames, root, entries)
    if not any(matches) and any(frame.needs_boxes for frame in frames):
        example = f", which lists files such as {entries[0].file}" if entries else ""
        raise InputError(f"none of the photos in {root} is in {file}{example}")
    pairs = list(zip(frames, matches, strict=True))
    roots = Counter(_other_root(frame.path, found[0].file) for frame, found in pairs if found)
    for other, count in roots.most_common(_ROOTS_SHOWN):
        if other:
            logger.warning("In %s, %s was taken to stand for %s (%d of the photos)", file, *other, count)
    return [_with_entries(frame, found) for frame, found in pairs]


def _with_entries(frame: Frame, entries: list[Entry]) -> Frame:
    if not frame.needs_boxes:
        return frame.with_detections([])
    if not entries:
        return replace(frame, failure="the detections file does not list this photo")
    entry = entries[0]
    if any(other != entry for other in entries):
        return replace(frame, failure=f"the detections file has {len(entries)} entries that could be this photo")
    if entry.failure:
        return replace(frame, failure=entry.failure)
    return replace(frame.with_detections(entry.found), detected_size=entry.size, detected_time=entry.time)


def _other_root(photo: Path, listed: str) -> tuple[str, Path] | None:
    """The folder in the file and the folder here that it stood for, unless the file gives this photo's own path."""
    theirs, ours = list(_parts(listed)), photo.absolute()
    while theirs and (theirs[-1],) == _parts(ours.name):
        theirs.pop()
        ours = ours.parent
    if not theirs:
        return None
    return ("/" if listed.startswith(("/", "\\")) else "") + "/".join(theirs), ours


def _parts(path: object) -> _Parts:
    return tuple(part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", str(path))) if part not in ("", "."))


def _match(frames: Sequence[Frame], root: Path, entries: list[Entry]) -> list[list[Entry]]:
    """For each frame, the entries that fit its path best. The detector may have run on another machine."""
    by_path: dict[_Parts, list[Entry]] = defaultdict(list)
    by_ending: dict[_Parts, list[Entry]] = defaultdict(list)
    for entry in entries:
        parts = _parts(entry.file)
        by_path[parts].append(entry)
        for start in range(len(parts)):
            by_ending[parts[start:]].append(entry)
    below = [_parts(f.path.relative_to(root) if f.path.is_relative_to(root) else f.path) for f in frames]
    exact = set(below)
    endings = Counter(parts[start:] for parts in below for start in range(len(parts)))

    def fitting(frame: Frame, relative: _Parts) -> list[Entry]:
        whole = _parts(frame.path.absolute())
        longer = (by_ending.get(whole[start:]) for start in range(len(whole) - len(relative) + 1))
        # A shorter path counts only if no other photo ends with it.
        shorter = (by_path.get(relative[i:]) for i in range(1, len(relative)) if endings[relative[i:]] == 1)
        found = by_path.get(relative) or next(filter(None, longer), None) or next(filter(None, shorter), [])
        return [entry for entry in found if _parts(entry.file) == relative or _parts(entry.file) not in exact]

    return [fitting(frame, relative) for frame, relative in zip(frames, below, strict=True)]
