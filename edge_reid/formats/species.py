"""Photos of several species, in which one name can mean more than one animal."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.names import clean_tag
from edge_reid.formats.read import read_photos


def read_species(sources: PathLike | Sequence[PathLike], *, named: bool) -> list[Detection]:
    """Of several sources, each is one species, unless its photos state their own."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not paths or len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("give one or more folders or manifests, each of them once")
    photos: list[Detection] = []
    for number, path in enumerate(paths, 1):
        found = keep_apart(read_photos(path, named=named).photos, rename=False)
        unstated = f"source {number}" if len(paths) > 1 else None
        photos += (replace(photo, species=photo.species or unstated) for photo in found)
    return keep_apart(photos)


def keep_apart(photos: Sequence[Detection], *, rename: bool = True) -> list[Detection]:
    """Give each photo its individual's species, and make a name that two species share into two names."""
    stated: dict[str | None, set[str]] = defaultdict(set)
    for photo in photos:
        if photo.identity and (species := clean_tag(photo.species)):
            stated[photo.identity].add(species)
    result = []
    for photo in photos:
        species, known = clean_tag(photo.species), stated[photo.identity]
        if species is None and len(known) > 1:
            raise InputError(
                f"{photo.path} states no species, and '{photo.identity}' is a name in {' and '.join(sorted(known))}"
            )
        # No clean name holds a tab.
        name = f"{photo.identity}\t{species}" if rename and len(known) > 1 else photo.identity
        result.append(replace(photo, identity=name, species=species or min(known, default=None)))
    return result
