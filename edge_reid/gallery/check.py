"""How well the model separates a gallery's animals, and which photos look mislabelled."""

from dataclasses import dataclass, field

import numpy as np

from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.tuning import FEWEST_INDIVIDUALS, FEWEST_PHOTOS_EACH
from edge_reid.matching.decision import LEAST_RANK1
from edge_reid.matching.evidence import ABSENT, Neighbours, distance
from edge_reid.matching.index import Index
from edge_reid.store import catalogue
from edge_reid.store.records import StoredPhoto

_PROBES_AT_ONCE = 256
_FEWEST_TESTED = 8
_GOOD_RANK1, _FAIR_RANK1 = 0.85, 0.6
# A photo is suspect when its own individual is at least this many times as far as another.
_SUSPECT_RATIO = 1.5
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Suspect:
    photo: str
    source: str | None
    identity: str
    looks_like: str


@dataclass
class Check:
    individuals: int
    photos: int
    tested: int = 0
    """Photos of which the gallery has another view. Near-duplicate frames are not another view."""
    rank1: float | None = None
    separation: str = "unknown"
    """good, fair, poor, too poor to name any, or unknown."""
    suspects: list[Suspect] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def check(gallery: PathLike) -> Check:
    with Gallery(gallery) as opened, opened.reading():
        index = load_index(opened)
        photos = catalogue.photos(opened.db)
    report = Check(len(index.names), len(photos))
    if len(index.names) > 1:
        _measure(index, photos, report)
    report.advice = _advice(index, report)
    return report


def _measure(index: Index, photos: list[StoredPhoto], report: Check) -> None:
    parts = [Neighbours.of(index, np.array(probes)) for probes in batched(range(len(photos)), _PROBES_AT_ONCE)]
    found = Neighbours(
        *(np.concatenate(columns) for columns in zip(*(vars(part).values() for part in parts), strict=True))
    )
    report.tested = found.tested
    if found.tested >= _FEWEST_TESTED:
        share = found.right / found.tested
        grades = ((_GOOD_RANK1, "good"), (_FAIR_RANK1, "fair"), (LEAST_RANK1, "poor"), (0, "too poor to name any"))
        report.rank1, report.separation = 100 * share, next(grade for least, grade in grades if share >= least)
    # A photo with a near-duplicate under its own name is not suspect, however far its other views are.
    excess = np.where(found.own > ABSENT, distance(found.nearest_own) - distance(found.rival), 0)
    for place in np.argsort(-excess)[: int((excess > np.log(_SUSPECT_RATIO)).sum())]:
        names = index.names[index.labels[place]], index.names[found.rival_label[place]]
        report.suspects.append(Suspect(photos[place].id, photos[place].source, *names))


def _advice(index: Index, report: Check) -> list[str]:
    counts = np.bincount(index.labels)
    sparse = [name for name, count in zip(index.names, counts, strict=True) if count < FEWEST_PHOTOS_EACH]
    shown = ", ".join(sparse[:_NAMES_SHOWN]) + (
        f" and {len(sparse) - _NAMES_SHOWN} more" if sparse[_NAMES_SHOWN:] else ""
    )
    weak = report.separation not in ("good", "unknown")
    steps = (
        (report.suspects, "Look at the photos listed. `edge-reid gallery move`, `merge` and `remove` correct them."),
        (report.individuals < FEWEST_INDIVIDUALS, "Enrol more individuals: they show what a stranger scores."),
        (sparse, f"Enrol at least {FEWEST_PHOTOS_EACH} photos, from different days, of {shown}."),
        (not sparse and report.separation == "unknown", "Enrol other views: these photos are near-duplicates."),
        (index.metric is None and len(counts) - len(sparse) >= FEWEST_INDIVIDUALS, "Try `edge-reid gallery tune`."),
        (weak, "Crop to the animal, and state the viewpoint if its two sides differ."),
        (weak, "Train on your own animals: `edge-reid gallery export`, then `edge-reid train`."),
    )
    return [text for applies, text in steps if applies] or ["Nothing needs doing."]
