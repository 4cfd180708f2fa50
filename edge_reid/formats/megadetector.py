"""Boxes from MegaDetector's JSON, and from the look-alikes of PytorchWildlife and SpeciesNet."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge_reid.core.box import checked
from edge_reid.core.errors import InputError
from edge_reid.formats.frame import Frame
from edge_reid.media import PixelBox, Region

MAX_JSON_BYTES = 2_000_000_000
DEFAULT_THRESHOLD = 0.2

_Parts = tuple[str, ...]


@dataclass(frozen=True)
class _Entry:
    file: str
    regions: list[Region] = field(default_factory=list)
    failure: str | None = None
    aspect: float | None = None


def apply_detections(frames: Sequence[Frame], root: Path, file: Path, threshold: float | None = None) -> list[Frame]:
    """The frames with the animals that the file gives them. People and vehicles are left out."""
    if not file.is_file():
        raise InputError(f"the detections file {file} does not exist")
    if file.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{file} is larger than {MAX_JSON_BYTES // 1_000_000} MB")
    try:
        entries = list(_entries(json.loads(file.read_bytes()), threshold))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error})") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file} is not in MegaDetector's format ({type(error).__name__}: {error})") from None
    matches = _match(frames, root, entries)
    if not any(matches):
        example = f", which lists files such as {entries[0].file}" if entries else ""
        raise InputError(f"none of the photos in {root} is in {file}{example}")
    return [_with_entries(frame, found) for frame, found in zip(frames, matches, strict=True)]


def _with_entries(frame: Frame, found: list[_Entry]) -> Frame:
    if not found:
        return replace(frame, failure="the detections file does not list this photo")
    if any(entry != found[0] for entry in found):
        return replace(frame, failure=f"the detections file has {len(found)} entries that could be this photo")
    return replace(frame.with_regions(found[0].regions), failure=found[0].failure, aspect=found[0].aspect)


def _entries(document: dict[str, Any], threshold: float | None) -> Iterator[_Entry]:
    least = _typical_threshold(document.get("info") or {}) if threshold is None else threshold
    if "annotations" in document and "images" not in document:
        animal = _animal_ids(document.get("categories") or {"0": "animal"})
        for image in document["annotations"]:
            found = zip(image["bbox"], image["category"], image["confidence"], strict=True)
            corners = [box for box, category, confidence in found if str(category) in animal and confidence >= least]
            yield _Entry(image["img_id"], [PixelBox(x, y, right - x, bottom - y) for x, y, right, bottom in corners])
        return
    labelled = "predictions" in document
    animal = {"animal"} if labelled else _animal_ids(document["detection_categories"])
    for image in document["predictions" if labelled else "images"]:
        name, detections = image["filepath" if labelled else "file"], image.get("detections")
        if detections is None or image.get("failure"):
            cause = image.get("failure") or image.get("failures") or "it gives no detections"
            yield _Entry(name, failure=f"the detector failed on this photo ({cause})")
            continue
        animals = [each for each in detections if str(each["label" if labelled else "category"]) in animal]
        regions: list[Region] = [checked(*map(float, each["bbox"])) for each in animals if float(each["conf"]) >= least]
        sized = image.get("width") and image.get("height")
        yield _Entry(name, regions, aspect=float(image["width"]) / float(image["height"]) if sized else None)


def _animal_ids(categories: dict[str, str] | list[str]) -> set[str]:
    pairs = categories.items() if isinstance(categories, dict) else enumerate(categories)
    if ids := {str(number) for number, name in pairs if name.strip().casefold() == "animal"}:
        return ids
    raise InputError("no detection category is named 'animal'")


def _typical_threshold(info: dict[str, Any]) -> float:
    if stated := (info.get("detector_metadata") or {}).get("typical_detection_threshold"):
        return float(stated)
    detector = str(info.get("detector")).lower()
    if re.search(r"(md|megadetector)[_ -]?v[234]\b|md_v[234]", detector):
        return 0.8
    return 0.3 if "redwood" in detector else DEFAULT_THRESHOLD


def _parts(path: object) -> _Parts:
    return tuple(part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", str(path))) if part not in ("", "."))


def _match(frames: Sequence[Frame], root: Path, entries: list[_Entry]) -> list[list[_Entry]]:
    """For each frame, the entries that fit its path best. The detector may have run on another machine."""
    by_path: dict[_Parts, list[_Entry]] = defaultdict(list)
    by_ending: dict[_Parts, list[_Entry]] = defaultdict(list)
    for entry in entries:
        parts = _parts(entry.file)
        by_path[parts].append(entry)
        for start in range(len(parts)):
            by_ending[parts[start:]].append(entry)
    below = [_parts(f.path.relative_to(root) if f.path.is_relative_to(root) else f.path) for f in frames]
    exact = set(below)
    endings = Counter(parts[start:] for parts in below for start in range(len(parts)))

    def fitting(frame: Frame, relative: _Parts) -> list[_Entry]:
        whole = _parts(frame.path.absolute())
        longer = (by_ending.get(whole[start:]) for start in range(len(whole) - len(relative) + 1))
        # A shorter path counts only if no other photo ends with it.
        shorter = (by_path.get(relative[i:]) for i in range(1, len(relative)) if endings[relative[i:]] == 1)
        found = by_path.get(relative) or next(filter(None, longer), None) or next(filter(None, shorter), [])
        return [entry for entry in found if _parts(entry.file) == relative or _parts(entry.file) not in exact]

    return [fitting(frame, relative) for frame, relative in zip(frames, below, strict=True)]
