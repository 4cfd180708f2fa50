"""The animals that the matcher is fitted on: training splits, and drawn species that are hard in other ways."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.matcher.spoiling import corrupted
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching.spots import SQUARE
from edge_reid.media import Picture, resize
from edge_reid.media.drawn import HEIGHT, WIDTH, Animal

_DRAWN_INDIVIDUALS, _SHOTS_AN_ENCOUNTER = 60, 3
TIGERS_SEEN_TWICE = {"28": "27", "67": "66", "94": "97", "117": "114", "142": "145"}
TIGERS_SEEN_TWICE |= {"202": "196", "223": "196", "247": "250", "271": "259"}
"""In ATRW's training split, each key's photos show the same stripes as its value's. The pairs are model-labelled, from
the pictures. As strangers to each other they would set the bar, so the keys are left out."""
_ROWS, _COLUMNS = np.indices((HEIGHT, WIDTH), np.float32)


@dataclass(frozen=True)
class Individual:
    early: list[Pixels]
    """To enrol."""
    late: list[Pixels]
    """To ask about."""
    late_corrupted: list[Pixels]

    @classmethod
    def of(cls, shots: list[Pixels], rng: Generator) -> "Individual":
        """The last third are the queries, as in the test sets."""
        split = max(2 * len(shots) // 3, 1)
        early, late = shots[:split][:16], shots[split:][-6:]
        views = early, late, [corrupted(shot, rng) for shot in late]
        return cls(*([resize(shot, SQUARE) for shot in view] for view in views))


def photographed(folder: Path, without: Container[str] = ()) -> list[Individual]:
    rng = np.random.default_rng(0)
    return [
        Individual.of([Picture(path).crop() for path in sorted(animal.iterdir())], rng)
        for animal in sorted(folder.iterdir())
        if animal.name not in without
    ]


def in_new_poses(folder: Path) -> dict[str, Individual]:
    """Each animal's queries are the photos that are least like its others, and not the next frames of a video.

    Every second one is mirrored, as if the animal faced the other way.
    """
    rng, population = np.random.default_rng(0), {}
    for animal in sorted(folder.iterdir()):
        shots = [Picture(path).crop() for path in sorted(animal.iterdir())]
        correlations = np.atleast_2d(np.corrcoef([resize(shot, (16, 16)).ravel() for shot in shots]))
        np.fill_diagonal(correlations, -1)
        made = Individual.of([shots[place] for place in np.argsort(-correlations.max(1))], rng)
        for queries in (made.late, made.late_corrupted):
            queries[1::2] = [np.ascontiguousarray(crop[:, ::-1]) for crop in queries[1::2]]
        population[animal.name] = made
    return population


def _field(cells: int, rng: Generator) -> Floats:
    noise = rng.standard_normal((cells, cells * 4 // 3), np.float32)
    return cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def _two_tone(marks: Floats, number: int) -> Animal:
    ink = (4 * marks + 0.5).clip(0, 1)[..., None]
    return Animal((1 - ink) * (225, 220, 210) + ink * (30, 28, 26), Animal.drawn(number % 3).outline)


def striped(number: int) -> Animal:
    """All share one plan of stripes, so the embedding can hardly tell them apart."""
    plan = 0.55 * _COLUMNS + np.sin(_COLUMNS / 60) * _ROWS / 10 + 2 * _field(4, np.random.default_rng(1))
    rng = np.random.default_rng((number, 5))
    return _two_tone(np.sin(plan * rng.uniform(0.96, 1.04) + 1.3 * _field(7, rng) + 0.45 * _field(18, rng)), number)


def kindred(number: int, individuality: tuple[float, float]) -> Animal:
    """Broad stripes that lie in the same places on every animal, so a stranger's markings mostly match too.

    Each animal strays from that plan by its own amount within `individuality`, so the plainest look like one another.
    """
    common, own = np.random.default_rng(4), np.random.default_rng((number, 7))
    plan = 0.3 * _COLUMNS + 0.002 * _COLUMNS * abs(_ROWS - 90) + 3 * _field(4, common) + 0.8 * _field(9, common)
    return _two_tone(np.sin(plan + own.uniform(*individuality) * (_field(6, own) + 0.8 * _field(16, own))), number)


def patched(number: int) -> Animal:
    """A few large patches, some of which all share, so there are few points and close look-alikes."""
    rng = np.random.default_rng((number, 6))
    plan = 0.7 * _field(4, np.random.default_rng(2))
    return _two_tone(2 * (plan + _field(5, rng) + 0.25 * _field(14, rng) + rng.uniform(-0.8, 0.8)), number)


def drawn(make: Callable[[int], Animal], turn_degrees: float) -> list[Individual]:
    """Three encounters with each animal. An encounter has its own pose, light and focus."""
    rng = np.random.default_rng(3)
    population = []
    for number in range(_DRAWN_INDIVIDUALS):
        animal = make(number)
        population.append(
            Individual.of([shot for _ in range(3) for shot in _encounter(animal, turn_degrees, rng)], rng)
        )
    return population


def _encounter(animal: Animal, turn_degrees: float, rng: Generator) -> list[Pixels]:
    tint, focus = rng.uniform(0.7, 1.1) * rng.uniform(0.9, 1.1, 3), rng.uniform(0.4, 1.2)
    pose = [place + 6 * _field(3, rng) for place in (_COLUMNS, _ROWS)]
    heading = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.normal(0, turn_degrees), 1)
    shots = []
    for _ in range(_SHOTS_AN_ENCOUNTER):
        columns, rows = (place + 1.5 * _field(5, rng) for place in pose)
        shot = cv2.warpAffine(animal.shot(rng), heading, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        shot = cv2.remap(shot, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        lit = cv2.GaussianBlur(shot, (0, 0), focus) * tint * (1 + 0.15 * _field(6, rng))[..., None]
        shots.append((lit + rng.normal(0, 3, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8))
    return shots
