"""The entries of MegaDetector's JSON, and of its look-alikes from AddaxAI, PytorchWildlife and SpeciesNet."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from edge_reid.core.box import Box, PixelBox, Region, StoredBox, checked
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats.labels import content_from
from edge_reid.formats.times import TimeReader

DEFAULT_THRESHOLD = 0.2
# A classifier's species counts only where it finds it more likely than not.
_LEAST_SPECIES_SCORE = 0.5
_PYTORCH_WILDLIFE_CATEGORIES = {"0": "animal", "1": "person", "2": "vehicle"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """What the file says of one photo."""

    found: list[Detection] = field(default_factory=list)
    failure: str | None = None
    size: tuple[int, int] | None = None
    time: datetime | None = None


ReadEntry = Callable[[Json], Entry]


def megadetector(header: Json, least: float) -> ReadEntry:
    categories = _detection_categories(header["detection_categories"])
    species = _names(header.get("classification_categories") or {})
    # PytorchWildlife's look-alike counts from 0, and measures its boxes before the EXIF orientation is applied.
    on_stored_pixels = categories.get("0") == "animal"

    def detection(box: Json) -> Detection:
        region: Region = checked(*map(float, box["bbox"]))
        if on_stored_pixels and isinstance(region, Box):
            region = StoredBox(region.x, region.y, region.w, region.h)
        best, score = max(box.get("classifications") or [(None, 0)], key=lambda pair: float(pair[1]))
        return _detection(region, categories[str(box["category"])], box["conf"], species.get(str(best)), score)

    def entry(image: Json) -> Entry:
        if failure := _failure(image):
            return Entry(failure=failure)
        confident = [box for box in image["detections"] if _score(box["conf"]) >= least]
        known = [box for box in confident if str(box["category"]) in categories]
        if confident and not known:
            return Entry(failure=f"the detections file has no category {confident[0]['category']}")
        size = (int(image["height"]), int(image["width"])) if image.get("width") and image.get("height") else None
        return Entry([detection(box) for box in known], size=size, time=_exif_time(image))

    return entry


def speciesnet(header: Json, least: float) -> ReadEntry:
    def entry(image: Json) -> Entry:
        if failure := _failure(image):
            return Entry(failure=failure)
        # Its label is id;class;order;family;genus;species;common name, and is about the most confident box.
        genus, species = [*str(image.get("prediction")).split(";")[4:6], "", ""][:2]
        name = f"{genus.capitalize()} {species}" if genus and species else None
        best = max(image["detections"], key=lambda box: _score(box["conf"]), default=None)
        found = []
        for box in image["detections"]:
            if _score(box["conf"]) >= least:
                region, score = checked(*map(float, box["bbox"])), image.get("prediction_score") or 0
                found.append(_detection(region, box["label"], box["conf"], name if box is best else None, score))
        return Entry(found)

    return entry


def pytorch_wildlife(header: Json, least: float) -> ReadEntry:
    stated = header.get("det_categories") or header.get("categories")
    categories = _detection_categories(stated or _PYTORCH_WILDLIFE_CATEGORIES)
    species = _names(header.get("clf_categories") or {})

    def entry(image: Json) -> Entry:
        prefix = "det_" if "det_category" in image else ""
        labels = [categories[str(int(category))] for category in image[f"{prefix}category"]]
        classes = list(zip(image.get("clf_category", ()), image.get("clf_confidence", ()), strict=True))
        # Its classifier sees every box, or only the animals. With any other count, no class can be tied to a box.
        classified = [place for place, label in enumerate(labels) if len(classes) == len(labels) or label == "animal"]
        class_of = dict(zip(classified, classes, strict=True)) if len(classified) == len(classes) else {}
        found = []
        for place, (corners, confidence) in enumerate(zip(image["bbox"], image[f"{prefix}confidence"], strict=True)):
            if _score(confidence) >= least:
                left, top, right, bottom = map(float, corners)
                region = PixelBox(left, top, right - left, bottom - top, on_stored_pixels=True)
                best, score = class_of.get(place, (None, 0))
                found.append(_detection(region, labels[place], confidence, species.get(str(best)), score))
        return Entry(found)

    return entry


def _detection(region: Region, label: str, confidence: float, species: str | None, species_score: float) -> Detection:
    """A label that is not animal, person or vehicle is a species, as AddaxAI writes them."""
    content = content_from(label)
    if content is None:
        species = label
    elif float(species_score) < _LEAST_SPECIES_SCORE or content != "animal" or content_from(species or ""):
        species = None
    return Detection(region=region, content=content or "animal", confidence=float(confidence), classified_as=species)


def _failure(image: Json) -> str | None:
    if image.get("detections") is not None and not image.get("failure"):
        return None
    cause = image.get("failure") or image.get("failures") or "it gives no detections"
    return f"the detector failed on this photo ({cause})"


def _score(value: Any) -> float:
    score = float(value)
    if math.isnan(score) or not 0 <= score <= 1.001:
        raise InputError(f"the confidence {value} is not from 0 to 1")
    return score


def _exif_time(image: Json) -> datetime | None:
    text = (image.get("exif_metadata") or {}).get("DateTimeOriginal") or image.get("datetime")
    with suppress(InputError):  # a time that cannot be read contradicts nothing
        if text and isinstance(time := TimeReader(())(str(text)), datetime):
            return time
    return None


def _names(categories: dict[str, str] | list[str]) -> dict[str, str]:
    pairs = categories.items() if isinstance(categories, dict) else enumerate(categories)
    return {str(number): name.strip() for number, name in pairs if name is not None}


def _detection_categories(categories: dict[str, str] | list[str]) -> dict[str, str]:
    names = {number: content_from(name) or name for number, name in _names(categories).items()}
    if "animal" not in names.values():
        raise InputError("no detection category is named 'animal'")
    return names


def typical_threshold(info: Json) -> float:
    if stated := (info.get("detector_metadata") or {}).get("typical_detection_threshold"):
        return float(stated)
    detector = str(info.get("detector")).lower()
    if re.search(r"(md|megadetector)[_ -]?v[234]\b|md_v[234]", detector):
        return 0.8
    return 0.3 if "redwood" in detector else DEFAULT_THRESHOLD
