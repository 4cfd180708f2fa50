"""Species made by painting drawn coats on photos of dogs.

A species has a few photos, each a pose at a site, which all its individuals share. So a stranger can look more like an
enrolled photo than the animal itself does on another day, as at a camera trap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from benchmarks.matcher import coats
from benchmarks.matcher.populations import Individual
from benchmarks.matcher.views import posture
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.foreground import Foreground
from edge_reid.matching.spots import SIDE_PX, SQUARE, blur, grey_square

_INDIVIDUALS, _ENCOUNTERS, _SHOTS_AN_ENCOUNTER = 26, 3, 3
_FIRST_SPECIES = 1_000_000  # the descriptor learns from earlier ones
_ROWS, _COLUMNS = np.indices(SQUARE, np.float32)


class Canvas(NamedTuple):
    photo: Pixels
    body: Floats
    """How much of each pixel is the dog."""
    shading: Floats


def canvases(dogs: Sequence[Appearance]) -> list[Canvas]:
    foreground, made = Foreground.fit(dogs), []
    for dog in dogs:
        body = ((cv2.resize(foreground.of_cells(dog.feature_map), SQUARE) - 0.4) * 20).clip(0, 1)
        grey = grey_square(dog.crop) + 20
        shading = np.sqrt(grey / np.average(grey, weights=body + 1e-6))
        made.append(Canvas(dog.crop, body[..., None], shading[..., None]))
    return made


class Species(NamedTuple):
    individuals: list[Individual]
    is_faint: bool
    """Its marks hardly show, so two animals on one canvas are all but the same picture."""


def species(number: int, choices: Sequence[Canvas]) -> Species:
    rng = default_rng((number, 7))
    stages = [choices[place] for place in rng.integers(len(choices), size=rng.choice([3, 6, 12, 40]))]
    bare = rng.uniform(90, 220) * (1 - rng.random() * np.array([0, 0.3, 0.6]))
    boldness = rng.choice([0.08, 0.2, 0.5, 0.8, 0.9])
    individuality, tints = rng.uniform(0.4, 1), rng.choice([0.01, 0.04, 0.15])
    freedom = rng.choice([3, 6, 14]), rng.uniform(0.5, 1.4)
    population = []
    for individual in range(_INDIVIDUALS):
        ink = coats.ink(_FIRST_SPECIES + number, individual, individuality)
        colour = bare * rng.lognormal(0, 2 * tints) * rng.lognormal(0, tints, 3)
        coat = ((1 - boldness * ink[..., None]) * colour).astype(np.float32)
        population.append(Individual.of(_shots(coat, stages, freedom, rng), rng))
    return Species(population, bool(boldness < 0.5))


def _shots(coat: Floats, stages: Sequence[Canvas], freedom: tuple, rng: Generator) -> list[Pixels]:
    shots = []
    for encounter in range(_ENCOUNTERS):
        if not encounter or rng.random() < 0.7:  # else it has only walked on a little
            stage, light = stages[rng.integers(len(stages))], rng.lognormal(0, 0.15)
        posed = cv2.remap(coat, posture(*freedom, rng), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        scene = light * (stage.body * posed * stage.shading + (1 - stage.body) * stage.photo)
        scene = blur(scene, rng.uniform(0.4, 1.1))
        for _ in range(_SHOTS_AN_ENCOUNTER):
            moved = (place + 3 * coats.field(4, rng, SIDE_PX) for place in (_COLUMNS, _ROWS))
            shot = cv2.remap(scene, *moved, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            shots.append((shot + rng.normal(0, 2, (*SQUARE, 1))).clip(0, 255).astype(np.uint8))
    return shots
