"""The layouts in which the DARA paper's four data sets are published."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats.photo import PhotoSet

ATRW_LISTS = ("reid_list_train.csv", "gt_test_plain.json")
_MPDD_FILE = re.compile(r"(\d+)_c(\d+)_?s\d+_\d+")
_FRIESIAN_FOLDER = "2yizcfbkuv4352pzc32n54371r"
_SEA_STAR_FOLDER = re.compile(r"(Anau|Asru)[\W_]*\d.*")


def with_published_names(found: PhotoSet) -> PhotoSet:
    """Name the photos of MPDD, FriesianCattle2017 or SeaStarReID2023. Any other folder stays as it is."""
    photos = found.photos
    if all(photo.path.parent == found.root for photo in photos):
        matches = [_MPDD_FILE.fullmatch(photo.path.stem) for photo in photos]
        if all(matches):
            photos = [replace(p, identity=m[1], camera=f"c{m[2]}") for p, m in zip(photos, matches, strict=True) if m]
    elif all(photo.path.parent.parent.name == _FRIESIAN_FOLDER for photo in photos):
        photos = [replace(photo, identity=photo.path.parent.name) for photo in photos]
    elif all(_SEA_STAR_FOLDER.fullmatch(photo.path.parent.name) for photo in photos):
        photos = [
            replace(photo, identity=photo.path.parent.name, species=photo.path.parent.name[:4]) for photo in photos
        ]
    return replace(found, photos=photos)


def read_atrw(labels: Path) -> PhotoSet:
    """The training list, or the test labels from the evaluation script, with the archives unpacked side by side."""
    split = "train" if labels.suffix == ".csv" else "test"
    folders = (above / f"atrw_reid_{split}" / split for above in labels.absolute().parents)
    folder = next((each for each in folders if each.is_dir()), None)
    if folder is None:
        raise InputError(f"no folder above {labels} holds atrw_reid_{split}/{split}")
    try:
        text = labels.read_text(encoding="utf-8-sig")
        if split == "train":
            pairs = [(identity, file) for identity, file in filter(None, csv.reader(text.splitlines()))]
        else:
            pairs = [(str(each["entityid"]), f"{int(each['imgid']):06d}.jpg") for each in json.loads(text)]
    except (ValueError, KeyError, TypeError, csv.Error, RecursionError):
        raise InputError(f"{labels} is not as ATRW publishes it") from None
    return PhotoSet(
        folder, [Detection(folder / file.strip(), identity.strip(), camera=str(folder)) for identity, file in pairs]
    )
