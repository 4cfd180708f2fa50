"""Made galleries, ordinary and dirty, with the clues that the matcher finds for the animals that pass them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.matcher import painted, populations
from benchmarks.matcher.populations import Individual
from benchmarks.matcher.spoiling import POOR, Scenery
from edge_reid import Embedder
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.gallery.describing import describe
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.calibration import MOST_IN_A_KNOWN_SPECIES
from edge_reid.matching.company import FEWEST_IN_COMPANY
from edge_reid.matching.index import Index
from edge_reid.matching.looks import Depth, Look
from edge_reid.matching.matcher import Matcher, PhotosInMemory, choose_probes, measure_strangers
from edge_reid.matching.metric import Metric, unit
from edge_reid.media.drawn import Animal

STRANGER, NO_ANIMAL, PROBE = -1, -2, -3
"""The truths that are not a label. `NO_ANIMAL` is also one of another species."""

TAUGHT = {"dogs": 0.26, "striped": 0.13, "patched": 0.08, "drawn": 0.05, "from above": 0.08}
"""What the networks learn from, and its share of the episodes."""
HELD_OUT = {"tigers": 0.24, "cattle": 0.16}
"""These only set the bar and the scale of the confidence, as species that the networks have never met."""

KINDRED = {"kindred": 0.5, "close kindred": 0.5}
"""Also taught, in episodes of their own: species in which a good match of markings is no proof."""
PAINTED = {f"painted {number}": 1 / 32 for number in range(32)}
"""And so are these, which cover many kinds of coat, bold and faint."""

_KINDS = {"plain": 0.38, "lopsided": 0.07, "lone": 0.14, "mixed": 0.05, "sites": 0.18, "poor": 0.12, "junk": 0.06}
_AMONG_OTHERS, _SHARE_AMONG_DOGS = ("lone", "mixed"), 0.65
_INDIVIDUALS = {1: 0.04, 2: 0.05, 3: 0.06, 5: 0.1, 8: 0.15, 12: 0.25, 20: 0.2, 45: 0.15}
_PHOTOS_EACH = {1: 0.12, 2: 0.13, 5: 0.3, 16: 0.45}
_PROBES = 40
_BETWEEN_ANY_TWO = 37  # its column in `weighing.clues`


@dataclass(frozen=True)
class Row:
    """One look at one crop."""

    clues: Floats
    labels: list[int]
    truth: int
    depth: Depth
    is_corrupted: bool
    is_wary: bool = False
    """Whether the wary network weighs it. See `Episode.with_wary_rows`."""


@dataclass
class Episode:
    species: str
    kind: str
    individuals: int = 0
    photos_each: int = 0
    strangers_scores: Floats | None = None
    rows: list[Row] = field(default_factory=list)
    is_faint: bool = False

    def with_wary_rows(self) -> "Episode":
        """As `company.may_be_alone` tells them, but an episode knows whether it has a lone animal."""
        is_known = any(row.clues[0][_BETWEEN_ANY_TWO] < MOST_IN_A_KNOWN_SPECIES for row in self.rows)
        is_wary = is_known or self.kind == "lone" or self.individuals < FEWEST_IN_COMPANY
        return replace(self, rows=[replace(row, is_wary=is_wary) for row in self.rows])


@dataclass
class _Cast:
    enrolled: list[tuple[Pixels, int]]
    asked: list[tuple[Pixels, int, bool]]
    """A crop, its truth, and whether it is corrupted."""


def _draw(shares: dict, rng: Generator):
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _some(items: list, count: int, rng: Generator) -> list:
    return [items[place] for place in rng.permutation(len(items))[:count]]


@dataclass(frozen=True)
class Understudy:
    """A model like the built-in one, and the training dogs that it never saw. Only those show how it does on dogs."""

    model: Path
    unseen: frozenset[str]


class Director:
    def __init__(self, data: Path, understudies: Sequence[Understudy]) -> None:
        self._dogs = populations.in_new_poses(data / "mpdd/train")
        self._understudies = [(Embedder(each.model, threads=1), each.unseen) for each in understudies]
        self.embedder, self.scenery = Embedder(threads=1), Scenery(data / "caltech")
        self.species = {
            "dogs": list(self._dogs.values()),
            "tigers": populations.photographed(data / "atrw/train", populations.TIGERS_SEEN_TWICE),
            "cattle": populations.photographed(data / "opencows/train"),
            "striped": populations.drawn(populations.striped, 2),
            "patched": populations.drawn(populations.patched, 18),
            "from above": populations.drawn(populations.patched, 120),
            "drawn": populations.drawn(Animal.drawn, 5),
            "kindred": populations.drawn(partial(populations.kindred, individuality=(0.15, 0.8)), 3),
            "close kindred": populations.drawn(partial(populations.kindred, individuality=(0.15, 0.45)), 1),
        }
        canvases = painted.canvases([describe(self.embedder, dog.early[0]) for dog in self._dogs.values()])
        made = {name: painted.species(number, canvases) for number, name in enumerate(PAINTED)}
        self.species |= {name: each.individuals for name, each in made.items()}
        self._faint = {name for name, each in made.items() if each.is_faint}
        everyone = [animal for population in self.species.values() for animal in population]
        # Only the populations' own crops come up again, and only they live long enough to be known by their ids.
        self._lasting = {id(crop) for each in everyone for view in vars(each).values() for crop in view}
        self._described: dict[tuple[Embedder, int], Appearance] = {}

    def episode(self, seed: int, shares: dict[str, float] = TAUGHT | HELD_OUT, kind: str | None = None) -> Episode:
        rng = np.random.default_rng(seed)
        episode = Episode(_draw(shares, rng), kind or _draw(_KINDS, rng))
        episode.is_faint = episode.species in self._faint
        understudy, unseen = self._understudies[rng.integers(len(self._understudies))]
        # A model tells the dogs that it was trained on far too well apart, even as bystanders.
        embedder = understudy if episode.species == "dogs" or episode.kind in _AMONG_OTHERS else self.embedder
        species = self.species | {"dogs": [dog for name, dog in self._dogs.items() if name in unseen]}
        extras = [dog for name, dog in self._dogs.items() if name not in unseen and episode.species == "dogs"]
        cast = self._cast(episode, species, extras, rng)
        photos = PhotosInMemory(self._describe(embedder, crop) for crop, _ in cast.enrolled)
        queries = [self._describe(embedder, crop) for crop, *_ in cast.asked]
        labels = np.array([label for _, label in cast.enrolled])
        # Users' models may be far weaker than ours.
        if episode.species not in HELD_OUT and rng.random() < 0.2:
            photos[:], queries = _weaken(photos, labels, queries, rng)
        vectors = np.array([photo.vector for photo in photos])
        is_plain_metric = episode.species not in HELD_OUT and rng.random() < 0.1
        index = Index.of(vectors, labels.tolist(), None if is_plain_metric else Metric.fit(vectors, labels))
        probes = choose_probes(index, _PROBES)
        matcher, looks = measure_strangers(index, photos, [photos[i] for i in probes], labels[probes])
        episode.individuals = len(index.names)
        episode.strangers_scores = np.array([look.scores.values.max(0) for look in looks])
        episode.rows = [_row(matcher, photos[i], look, PROBE, False) for i, look in zip(probes, looks, strict=False)]
        for query, (_, truth, is_corrupted) in zip(queries, cast.asked, strict=True):
            episode.rows += [_row(matcher, query, look, truth, is_corrupted) for look in matcher.looks(query)]
        return episode

    def _describe(self, embedder: Embedder, crop: Pixels) -> Appearance:
        found = self._described.get((embedder, id(crop))) or describe(embedder, crop)
        if id(crop) in self._lasting:
            self._described[embedder, id(crop)] = found
        return found

    def _cast(self, episode: Episode, species: dict[str, list], extras: list[Individual], rng: Generator) -> _Cast:
        """`extras` fill a gallery that is larger than half of its species, and are never asked about."""
        kind, animals = episode.kind, _some(species[episode.species], len(species[episode.species]), rng)
        wanted = max(_draw(_INDIVIDUALS, rng), 1 if kind == "plain" else 5)
        count = rng.choice([1, 1, 1, 2]) if kind == "lone" else min(wanted, len(animals) // 2)
        episode.photos_each = _draw(_PHOTOS_EACH, rng)
        depths = [99] + [1] * count if kind == "lopsided" else [episode.photos_each] * count
        cast = _Cast([], _queries(animals[:count], 12, rng, known=True) + _queries(animals[count:], 14, rng))
        for label, (animal, depth) in enumerate(zip(animals[:count], depths, strict=False)):
            start = rng.integers(max(len(animal.early) - depth, 0) + 1)
            cast.enrolled += [(crop, label) for crop in animal.early[start : start + depth]]
        if kind == "plain":
            for label, animal in enumerate(_some(extras, wanted - count, rng), count):
                cast.enrolled += [(crop, label) for crop in _some(animal.early, episode.photos_each, rng)]

        # A taught episode holds nothing of a held-out species, not even as bystanders.
        choices = [name for name in TAUGHT | PAINTED if name not in (episode.species, "dogs")]
        are_dogs = episode.species != "dogs" and rng.random() < _SHARE_AMONG_DOGS
        bystanders = _some(species["dogs" if are_dogs else rng.choice(choices)], rng.integers(4, 20), rng)
        if kind in _AMONG_OTHERS:
            cast.enrolled += [(crop, count + place) for place, each in enumerate(bystanders) for crop in each.early[:4]]
        elif kind == "sites":
            self._give_sites(cast, count, rng)
        elif kind == "poor":
            spoil = list(POOR.values())[rng.integers(len(POOR))]
            cast.enrolled += [(spoil(crop, rng), 0) for crop in _some(animals[0].early, rng.integers(1, 3), rng)]
            cast.asked = [(crop if worse else spoil(crop, rng), truth, worse) for crop, truth, worse in cast.asked]
        elif kind == "junk":
            site = rng.integers(999)
            cast.enrolled.append((self.scenery.patch(rng, site), count if rng.random() < 0.3 else 0))
            cast.asked += [(self.scenery.patch(rng, each), NO_ANIMAL, False) for each in [site, None, None] * 8]
        else:
            others = [self.scenery.patch(rng), *(each.early[0] for each in bystanders[:2])]
            cast.asked += [(crop, NO_ANIMAL, False) for crop in others]
        return cast

    def _give_sites(self, cast: _Cast, count: int, rng: Generator) -> None:
        """Mostly one site for each enrolled animal, which strangers pass too."""
        sites, are_own = rng.permutation(max(len(self.scenery.frames), count))[:count], rng.random() < 0.85
        wander, body = rng.choice([0.01, 0.05, 0.1]), rng.uniform(0.8, 0.95)

        def at_site(crop: Pixels, label: int, at_home: bool) -> Pixels:
            return self.scenery.around(crop, sites[label] if at_home else rng.choice(sites), rng, wander, body)

        cast.enrolled = [(at_site(crop, label, are_own), label) for crop, label in cast.enrolled]
        cast.asked = [
            (at_site(crop, truth, truth >= 0 and rng.random() < 0.7), truth, is_corrupted)
            for crop, truth, is_corrupted in cast.asked
            if not is_corrupted or rng.random() < 0.3
        ]


def _queries(animals: list[Individual], count: int, rng: Generator, known: bool = False) -> list:
    truths = range(len(animals)) if known else [STRANGER] * len(animals)
    clean = [(crop, truth, False) for each, truth in zip(animals, truths, strict=True) for crop in each.late]
    worse = [(crop, truth, True) for each, truth in zip(animals, truths, strict=True) for crop in each.late_corrupted]
    return _some(clean, count, rng) + _some(worse, count, rng)


def _weaken(photos: list[Appearance], labels: np.ndarray, queries: list[Appearance], rng: Generator) -> tuple:
    """Add noise to the vectors, some of it shared by an individual's enrolled photos, as one encounter's light is."""
    vectors = np.array([each.vector for each in [*photos, *queries]])
    size = np.sqrt(vectors.var(0).sum()) * rng.uniform(0.3, 0.9)
    directions = np.linalg.qr(rng.normal(size=(vectors.shape[1], 40)))[0].T * size / np.sqrt(40)
    noise, shared = rng.normal(size=(len(vectors), 40)), rng.random()
    of_encounters = rng.normal(size=(labels.max() + 1, 40))[labels]
    noise[: len(photos)] = np.sqrt(shared) * of_encounters + np.sqrt(1 - shared) * noise[: len(photos)]
    noisy = unit(vectors + noise @ directions)
    weakened = [replace(each, vector=vector) for each, vector in zip([*photos, *queries], noisy, strict=True)]
    return weakened[: len(photos)], weakened[len(photos) :]


def _row(matcher: Matcher, asked: Appearance, look: Look, truth: int, is_corrupted: bool) -> Row:
    rows, clues = matcher.clues(asked, look)
    return Row(clues, look.scores.labels[rows].tolist(), truth, look.depth, is_corrupted)
