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

Numbers = dict[int, tuple[int, ...]]


def apply_detections(frames: list[Frame], root: Path, file: Path, threshold: float | None = None) -> list[Frame]:
    """Give the frames what the file found in them. A frame that has the user's own box keeps it.

    The list is changed in place and returned, so that a season's frames are never held twice.
    """
    listing = DetectionsFile(file, threshold)
    takers, repeats = _choose_entries(frames, root, listing)
    # A path that is listed several times is taken only if its entries agree.
    versions: dict[int, list[Entry]] = {}
    for place, entry in listing.entries(takers):
        for number in takers.pop(place):
            entries = versions.pop(number, [])
            entries += [entry] if entry not in entries[:2] else []
            if number in repeats and place != repeats[number][-1]:
                versions[number] = entries
            elif len(entries) > 1:
                frames[number].failure = _several(repeats[number])
            else:
                frames[number] = _with_entry(frames[number], entry)
    return frames


def _choose_entries(frames: list[Frame], root: Path, listing: DetectionsFile) -> tuple[Numbers, Numbers]:
    """The frames that take the entry at each place, and the places of each frame whose path is listed again.

    A frame that takes no entry is settled here.
    """
    names = {file_name(frame.path.name) for frame in frames}
    paths = listing.read_paths(lambda path: file_name(path) in names)
    matches = match_paths([frame.path for frame in frames], root, paths)
    if not any(matches) and any(frame.needs_boxes for frame in frames):
        example = f", which lists files such as {listing.example}" if listing.example else ""
        raise InputError(f"none of the photos in {root} is in {listing.file}{example}")
    _report_other_roots(frames, matches, paths, listing.file)
    takers: Numbers = {}
    for number, (frame, places) in enumerate(zip(frames, matches, strict=True)):
        if not frame.needs_boxes:
            frames[number] = frame.with_detections([])
        elif not places:
            frame.failure = "the detections file does not list this photo"
        elif len({paths[place] for place in places}) > 1:
            frame.failure = _several(places)
        else:
            takers |= {place: (*takers.get(place, ()), number) for place in places}
    return takers, {number: places for number, places in enumerate(matches) if len(places) > 1}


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
