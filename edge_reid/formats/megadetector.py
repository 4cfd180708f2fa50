"""Giving each frame the boxes that a detections file lists for it."""

import logging
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.formats.detection_layouts import Entry
from edge_reid.formats.detections_file import DetectionsFile
from edge_reid.formats.frame import Frame
from edge_reid.formats.listed_paths import file_name, match_paths, parts_of

logger = logging.getLogger(__name__)

_ROOTS_SHOWN = 5


def apply_detections(frames: list[Frame], root: Path, file: Path, threshold: float | None = None) -> list[Frame]:
    """Give the frames what the file found in them. A frame that has the user's own box keeps it.

    The list is changed in place and returned, so that a season's frames are never held twice.
    """
    names = {file_name(frame.path.name) for frame in frames}
    listing = DetectionsFile(file, threshold, lambda path: file_name(path) in names)
    matches = match_paths([frame.path for frame in frames], root, listing.paths)
    if not any(matches) and any(frame.needs_boxes for frame in frames):
        example = f", which lists files such as {listing.example}" if listing.example else ""
        raise InputError(f"none of the photos in {root} is in {file}{example}")
    _report_other_roots(frames, matches, listing.paths, file)
    takers: dict[int, tuple[int, ...]] = {}
    for number, (frame, places) in enumerate(zip(frames, matches, strict=True)):
        if not frame.needs_boxes:
            frames[number] = frame.with_detections([])
        elif not places:
            frame.failure = "the detections file does not list this photo"
        elif len({listing.paths[place] for place in places}) > 1:
            frame.failure = _several(places)
        else:
            takers |= {place: (*takers.get(place, ()), number) for place in places}
    # A path that is listed several times is taken only if its entries agree.
    repeated: dict[int, list[Entry]] = {}
    for place, entry in listing.entries(takers):
        for number in takers[place]:
            entries = repeated.pop(number, [])
            entries += [entry] if entry not in entries[:2] else []
            if place != matches[number][-1]:
                repeated[number] = entries
            elif len(entries) > 1:
                frames[number].failure = _several(matches[number])
            else:
                frames[number] = _with_entry(frames[number], entry)
    return frames


def _several(places: tuple[int, ...]) -> str:
    return f"the detections file has {len(places)} entries that could be this photo"


def _with_entry(frame: Frame, entry: Entry) -> Frame:
    if entry.failure:
        return replace(frame, failure=entry.failure)
    boxed = frame.with_detections(entry.found)
    boxed.detected_size, boxed.detected_time = entry.size, entry.time
    return boxed


def _report_other_roots(
    frames: list[Frame], matches: list[tuple[int, ...]], paths: list[str | None], file: Path
) -> None:
    roots: Counter[tuple[str, Path] | None] = Counter()
    other_root = cache(_other_root)
    for frame, places in zip(frames, matches, strict=True):
        if places:
            listed = str(paths[places[0]]).replace("\\", "/")
            roots[other_root(frame.path.parent, listed[: listed.rfind("/") + 1])] += 1
    for other, count in roots.most_common(_ROOTS_SHOWN):
        if other:
            logger.warning("In %s, %s was taken to stand for %s (%d of the photos)", file, *other, count)


def _other_root(folder: Path, listed_folder: str) -> tuple[str, Path] | None:
    """The folder in the file and the folder here that it stood for, unless the file gives this folder's own path."""
    theirs, ours = parts_of(listed_folder), folder.absolute()
    while theirs and theirs[-1:] == parts_of(ours.name):
        theirs.pop()
        ours = ours.parent
    if not theirs:
        return None
    return ("/" if listed_folder.startswith("/") else "") + "/".join(theirs), ours
