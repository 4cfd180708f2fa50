"""Comparing a crop with a gallery: first with a few photos, and with many only if those do not decide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.result import Candidate
from edge_reid.matching import weighing, weights
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.calibration import Calibration, Kinship, Spread
from edge_reid.matching.company import may_be_alone
from edge_reid.matching.foreground import Foreground
from edge_reid.matching.index import Index
from edge_reid.matching.junk import is_junk
from edge_reid.matching.looks import Depth, Look, take_looks
from edge_reid.matching.markings import Markings
from edge_reid.matching.shortlist import ranks
from edge_reid.matching.spots import SIDE_PX

PROBES = 96
"""How many of its own photos a gallery asks about, as if they were strangers."""
STRANGERS_QUANTILES = (0.5, 0.95)
# In log-odds. This far past the bar, a deeper look changes few answers. This far under it, a close look names nobody.
DECISIVE, HOPELESS = 1.5, 3.0
# A gallery's strongest strangers are a few pairs, and one may be an animal under two names. So they move the bar by
# only a share of what they suggest, by less while the individuals are few, and within a limit. They never
# lower it: a gallery can show that look-alikes exist, but not that none will come.
_TRUST_IN_STRONGEST, _PRIOR_INDIVIDUALS, _MOST_SHIFT = 0.7, 5, 1.5
_SHOWN_AGREEMENT = 0.3
_VECTORS_KEPT = 1024


class Photos(Protocol):
    """Where a matcher reads a gallery's photos, by their numbers."""

    def markings(self, number: int) -> Markings: ...

    def id(self, number: int) -> str | None: ...

    def vector(self, number: int) -> Floats: ...


class PhotosInMemory(list[Appearance]):
    """For an index that has no file behind it, whose photos are numbered from 0."""

    def markings(self, number: int) -> Markings:
        return self[number].markings

    def id(self, number: int) -> str:
        return str(number)

    def vector(self, number: int) -> Floats:
        return self[number].vector


@dataclass(frozen=True)
class Comparison:
    """The individuals that one crop may show, the likeliest first."""

    candidates: list[Candidate]
    log_odds: list[float]
    clues: Floats
    """Those of the first candidate."""
    witnesses: list[int]
    """The index's rows of the first candidate's best photo by markings, and of its nearest by embedding."""


class Matcher:
    """One state of a gallery. It never changes, so threads may share it."""

    def __init__(self, index: Index, photos: Photos, calibration: Calibration) -> None:
        self.index, self.photos, self.calibration = index, photos, calibration
        self._limited: dict[tuple[str | None, str | None], Matcher] = {}
        self._junk: dict[int, bool] = {}
        self._vector = lru_cache(_VECTORS_KEPT)(lambda row: photos.vector(int(index.numbers[row])))
        # A frame is compared by itself, and again with the rest of its visit.
        self._compared: WeakKeyDictionary[Appearance, dict[tuple[float, int | None], Comparison]] = WeakKeyDictionary()

    def limited_to(self, species: str | None, viewpoint: str | None) -> "Matcher":
        """Without the photos that state another species or viewpoint."""
        if not (species or viewpoint):
            return self
        if (species, viewpoint) not in self._limited:
            index = self.index.limited_to(species, viewpoint)
            self._limited[species, viewpoint] = Matcher(index, self.photos, self.calibration)
        return self._limited[species, viewpoint]

    def compare(self, appearance: Appearance, bar: float, without: int | None = None) -> Comparison:
        """Look until a candidate is well past `bar`, in log-odds, leaving out the individual labelled `without`."""
        known = self._compared.setdefault(appearance, {})
        if (bar, without) not in known:
            known[bar, without] = self._compare(appearance, bar, without)
        return known[bar, without]

    def _compare(self, appearance: Appearance, bar: float, without: int | None) -> Comparison:
        for look in self.looks(appearance, without):
            rows, clues, log_odds = self.weigh(appearance, look)
            if log_odds.max() >= bar + DECISIVE or (look.depth == Depth.LONG and log_odds.max() < bar - HOPELESS):
                break
        order = np.argsort(-log_odds, kind="stable")
        candidates = [self._candidate(look, row) for row in rows[order]]
        first = rows[order[0]]
        witnesses = look.rows[[look.scores.best_photo[first], look.scores.nearest_photo[first]]].tolist()
        return Comparison(candidates, log_odds[order].tolist(), clues[order[0]], witnesses)

    def looks(self, appearance: Appearance, without: int | None = None) -> Iterator[Look]:
        return take_looks(appearance, self.index, self._markings, self.calibration.foreground, without)

    def long_look(self, appearance: Appearance, without: int | None = None) -> Look:
        return next(look for look in self.looks(appearance, without) if look.depth == Depth.LONG)

    def clues(self, appearance: Appearance, look: Look) -> tuple[Indices, Floats]:
        """The contenders' rows in the look's scores, and their clues."""
        scores = look.scores
        qualities = np.array([photo.quality for photo in self._markings(look.rows[scores.nearest_photo])])
        enrolled = weighing.Enrolled(self._photos_each[scores.labels], qualities)
        clues = weighing.clues(appearance, look, enrolled, self.calibration)
        rows = weighing.contenders(scores, self.calibration)
        return rows, clues[rows]

    def weigh(self, appearance: Appearance, look: Look) -> tuple[Indices, Floats, Floats]:
        """As `clues`, and each contender's log-odds. A warier network gives those if the first may have no rival."""
        rows, clues = self.clues(appearance, look)
        merits = weighing.run_network("name", clues)
        if may_be_alone(look, rows[merits.argmax()], self.calibration.kinship, self._vector):
            merits = weighing.run_network("wary", clues)
        return rows, clues, weighing.against_the_rest(merits)

    def is_junk(self, row: int) -> bool:
        if row not in self._junk:
            self._junk[row] = is_junk(row, self.index, self.calibration.kinship, self.photos.vector)
        return self._junk[row]

    @cached_property
    def _photos_each(self) -> Indices:
        return np.bincount(self.index.labels)

    def _markings(self, rows: Indices) -> list[Markings]:
        return [self.photos.markings(number) for number in self.index.numbers[rows].tolist()]

    def _candidate(self, look: Look, row: int) -> Candidate:
        place = look.scores.best_photo[row]
        number = int(self.index.numbers[look.rows[place]])
        agreed = look.found.agreement[place] >= _SHOWN_AGREEMENT
        partners = self.photos.markings(number).points[look.found.partner[place, agreed]]
        pairs = (np.concatenate([look.query.points[agreed], partners], 1) + 0.5) / SIDE_PX
        name = self.index.names[look.scores.labels[row]]
        similarity = round(min(float(look.scores.similarity[row]), 1.0), 6)
        return Candidate(name, similarity, self.photos.id(number), pairs.tolist())


def choose_probes(index: Index, count: int) -> Indices:
    """Rows that cover the individuals evenly, however many photos each has."""
    shuffled = np.random.default_rng(0).permutation(index.photos)
    _, repeat = ranks(index.labels[shuffled])
    return shuffled[np.argsort(repeat, kind="stable")[:count]]


def measure_strangers(
    index: Index, photos: Photos, probes: Sequence[Appearance], labels: Indices
) -> tuple[Matcher, list[Look]]:
    """Ask about each probe with its own individual left out, as a stranger would find the gallery.

    No pair of photos of one animal is used, so near-duplicate frames cannot make a gallery look easier than it is.
    """
    shipped = weights.shipped()
    prior = Spread(shipped["strangers.centre"], shipped["strangers.width"])
    kinship = Kinship.fit(np.array([probe.vector for probe in probes]), labels)
    quality = np.median([probe.markings.quality for probe in probes], 0)
    calibration = Calibration(index.photos, len(index.names), Foreground.fit(probes), kinship, quality, prior)
    matcher = Matcher(index, photos, calibration)
    if len(index.names) < 2:
        return matcher, []
    looks = [matcher.long_look(probe, without=label) for probe, label in zip(probes, labels.tolist(), strict=True)]
    best_scores = np.array([look.scores.values.max(0) for look in looks])
    strangers = Spread.of(best_scores, prior, len(index.names))
    return Matcher(index, photos, replace(calibration, strangers=strangers)), looks


def bar_shift(strangers_log_odds: Sequence[float], individuals: int, usual: Floats) -> float:
    """How far a gallery's own strangers raise the bar. `usual` is their `STRANGERS_QUANTILES` in other galleries."""
    if not len(strangers_log_odds):
        return 0.0
    middle, strongest = (np.quantile(strangers_log_odds, STRANGERS_QUANTILES) - usual).tolist()
    # Where even the middling stranger scores far too high, the species is like that, and the bar follows without limit.
    for_the_species = max(middle - _MOST_SHIFT, 0)
    trust = _TRUST_IN_STRONGEST * individuals / (individuals + _PRIOR_INDIVIDUALS)
    return float(for_the_species + np.clip(trust * (strongest - for_the_species), 0, _MOST_SHIFT))


def calibrate(
    index: Index, photos: Photos, describe: Callable[[list[int]], list[Appearance]], probes: int = PROBES
) -> Calibration:
    """Measure a gallery that has at least one photo. `describe` gives the appearances of photos, by their numbers."""
    rows = choose_probes(index, probes)
    asked = describe(index.numbers[rows].tolist())
    matcher, looks = measure_strangers(index, photos, asked, index.labels[rows])
    # One individual alone gives no look.
    log_odds = [float(matcher.weigh(probe, look)[2].max()) for probe, look in zip(asked, looks, strict=False)]
    shift = bar_shift(log_odds, len(index.names), weights.shipped()["strangers.usual_log_odds"])
    return replace(matcher.calibration, bar_shift=shift)
