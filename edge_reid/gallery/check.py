"""How well the model separates a gallery's animals, and what in it looks wrong."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched
from edge_reid.gallery.calibrating import choose_metric
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.stored_photos import StoredPhotos
from edge_reid.gallery.tuning import FEWEST_INDIVIDUALS, FEWEST_PHOTOS_EACH
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.decision import bar
from edge_reid.matching.index import Index
from edge_reid.matching.matcher import Matcher, calibrate, choose_probes
from edge_reid.matching.neighbours import ABSENT, Neighbours
from edge_reid.matching.scores import nearness
from edge_reid.store import catalogue
from edge_reid.store.records import StoredPhoto

_PROBES_AT_ONCE = 256
_FEWEST_TESTED = 8
_GRADES = ((0.85, "good"), (0.6, "fair"), (0, "poor"))
# A photo is suspect when its own individual is at least this many times as far as another.
_SUSPECT_RATIO = 1.5
_PHOTOS_ASKED_OF_EACH = 6
# Laxer than for a name, because a pair needs matches from both sides, and is only put to a person.
_RATE_FOR_DUPLICATES = 0.02
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Suspect:
    photo: str
    source: str | None
    identity: str
    looks_like: str | None = None


@dataclass(frozen=True)
class Duplicate:
    identity: str
    other: str
    photos: int
    """How many photos of the two match one of the other's."""


@dataclass
class Check:
    individuals: int
    photos: int
    tested: int = 0
    """Photos of which the gallery has another view. Near-duplicate frames are not another view."""
    rank1: float | None = None
    separation: str = "unknown"
    """good, fair, poor or unknown."""
    suspects: list[Suspect] = field(default_factory=list)
    """Photos that seem to be under the wrong name."""
    junk: list[Suspect] = field(default_factory=list)
    """Photos that are like no animal in the gallery."""
    duplicates: list[Duplicate] = field(default_factory=list)
    """Pairs of names that seem to be one animal, the surest first."""
    advice: list[str] = field(default_factory=list)


def check(gallery: PathLike) -> Check:
    """Look a gallery over. It needs no model, and changes nothing.

    Args:
        gallery: The gallery file.

    Example:
        for pair in check("reserve.db").duplicates:
            print(pair.identity, "may be", pair.other)
    """
    with Gallery(gallery) as opened:
        with opened.reading():
            index, photos = load_index(opened), catalogue.photos(opened.db)
            tuned = load_index(opened, metric=choose_metric(opened))
        report = Check(len(index.names), len(photos))
        if len(index.names) > 1:
            stored = StoredPhotos(opened)
            matcher = Matcher(tuned, stored, calibrate(tuned, stored, partial(_appearances, stored)))
            _measure(index, matcher, photos, report)
            report.duplicates = _duplicates(matcher, stored)
    report.advice = _advice(index, report)
    return report


def _appearances(photos: StoredPhotos, numbers: list[int]) -> list[Appearance]:
    """From what is stored, with no map, so that no model is needed."""
    return [Appearance(photos.crop(number), photos.vector(number), None, photos.markings(number)) for number in numbers]


def _measure(index: Index, matcher: Matcher, photos: list[StoredPhoto], report: Check) -> None:
    """By the model's own metric, since a fitted one draws a wrongly named photo towards that name."""
    parts = [Neighbours.of(index, np.array(rows)) for rows in batched(range(len(photos)), _PROBES_AT_ONCE)]
    found = Neighbours(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
    report.tested = found.tested
    if found.tested >= _FEWEST_TESTED:
        share = found.right / found.tested
        report.rank1, report.separation = 100 * share, next(grade for least, grade in _GRADES if share >= least)

    def suspect(row: int, looks_like: str | None = None) -> Suspect:
        return Suspect(photos[row].id, photos[row].source, index.names[index.labels[row]], looks_like)

    # A photo with a near-duplicate under its own name is not suspect, however far its other views are.
    excess = np.where(found.own > ABSENT, nearness(found.rival) - nearness(found.nearest_own), 0)
    misnamed = np.argsort(-excess)[: int((excess > np.log(_SUSPECT_RATIO)).sum())].tolist()
    report.suspects = [suspect(row, index.names[found.rival_label[row]]) for row in misnamed]
    report.junk = [suspect(row) for row in sorted(set(range(len(photos))) - set(misnamed)) if matcher.is_junk(row)]


def _duplicates(matcher: Matcher, photos: StoredPhotos) -> list[Duplicate]:
    """Ask about some photos of each individual with that individual left out, and see who answers."""
    index = matcher.index
    # Not the gallery's own bar, which the very pairs that are being looked for have raised.
    least_log_odds = bar(replace(matcher.calibration, bar_shift=0), _RATE_FOR_DUPLICATES)
    matching: dict[tuple[str, str], set[str | None]] = defaultdict(set)  # the first's photos that match the second
    for row in choose_probes(index, _PHOTOS_ASKED_OF_EACH * len(index.names)).tolist():
        number, label = int(index.numbers[row]), int(index.labels[row])
        found = matcher.compare(_appearances(photos, [number])[0], bar=-np.inf, without=label)  # the quick look alone
        if found.log_odds[0] >= least_log_odds:
            name, other = index.names[label], found.candidates[0]
            matching[name, other.identity].add(photos.id(number))
            matching[other.identity, name].add(other.photo)

    # One photo under the wrong name matches many of its true individual's, but from its own side it is still one.
    needed = dict(zip(index.names, np.minimum(np.bincount(index.labels), 2).tolist(), strict=True))
    pairs = [
        Duplicate(name, other, len(own) + len(matching[other, name]))
        for (name, other), own in matching.items()
        if name < other and len(own) >= needed[name] and len(matching[other, name]) >= needed[other]
    ]
    return sorted(pairs, key=lambda pair: -pair.photos)


def _advice(index: Index, report: Check) -> list[str]:
    counts = np.bincount(index.labels)
    sparse = [name for name, count in zip(index.names, counts, strict=True) if count < FEWEST_PHOTOS_EACH]
    shown = ", ".join(sparse[:_NAMES_SHOWN])
    if len(sparse) > _NAMES_SHOWN:
        shown += f" and {len(sparse) - _NAMES_SHOWN} more"
    weak = report.separation not in ("good", "unknown")
    steps = (
        (
            report.suspects or report.junk,
            "Look at those photos. `edge-reid gallery move` and `remove` correct them.",
        ),
        (report.duplicates, "Compare the pairs listed. `edge-reid gallery merge` joins two names."),
        (report.individuals < FEWEST_INDIVIDUALS, "Enrol more individuals: they show what a stranger scores."),
        (sparse, f"Enrol at least {FEWEST_PHOTOS_EACH} photos, from different days, of {shown}."),
        (not sparse and report.separation == "unknown", "Enrol other views: these photos are near-duplicates."),
        (weak, "Crop to the animal, and state the viewpoint if its two sides differ."),
        (weak, "Train on your own animals: `edge-reid gallery export`, then `edge-reid train`."),
    )
    return [text for applies, text in steps if applies] or ["Nothing needs doing."]
