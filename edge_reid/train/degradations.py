"""Bad photos to train on: DARA's eight operators, stacked, and what a camera trap adds to them.

None of evaluation's unseen operators is here, and none may be added.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, corrupt_at_random
from edge_reid.media import resize


def infrared(pixels: Pixels, rng: Generator) -> Pixels:
    """One channel, with an unknown response to each colour."""
    return np.asarray(cv2.transform(pixels, np.tile(rng.dirichlet((4, 3, 1)), (3, 1))))


def bad_light(pixels: Pixels, rng: Generator) -> Pixels:
    """Dusk, flash and white balance: a tone curve and a gain for each channel."""
    gains = np.exp(rng.uniform(-1.2, 0.4) + rng.normal(0, 0.15, 3))
    curves = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.12, 3)) * gains
    return np.asarray(cv2.LUT(pixels, (curves.clip(0, 1) * 255).astype(np.uint8)[None]))


def vegetation(pixels: Pixels, rng: Generator) -> Pixels:
    """Stems and leaves between the camera and the animal, in shade or lit by the flash."""
    height, width = pixels.shape[:2]
    covered = pixels.copy()
    shade = rng.uniform(10, 255)
    for _ in range(rng.integers(5, 70)):
        colour = (shade * rng.uniform((0.7, 0.8, 0.5), 1)).tolist()
        x, y = int(rng.integers(width)), int(rng.integers(height))
        if rng.random() < 0.5:
            tip = (int(x + rng.normal(0, 0.08) * width), int(y + rng.normal(0, 0.12) * height))
            cv2.line(covered, (x, y), tip, colour, int(rng.integers(1, 3)), cv2.LINE_AA)
        else:
            axes = (int(rng.integers(2, 10)), int(rng.integers(1, 5)))
            cv2.ellipse(covered, (x, y), axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    opacity = rng.uniform(0.5, 1)
    return np.asarray(cv2.addWeighted(covered, opacity, pixels, 1 - opacity, 0))


_FIELD_CONDITIONS = ((vegetation, 0.2), (bad_light, 0.15), (infrared, 0.06))


def degrade(pixels: Pixels, size: tuple[int, int], rng: Generator) -> Pixels:
    """A damaged copy at `size`. The damage is done at one of several scales, as it is in the field."""
    damaged = resize(pixels, (PROTOCOL_SIZE, PROTOCOL_SIZE, PROTOCOL_SIZE, size)[rng.integers(4)])
    operators = int(rng.choice([1, 2], p=[0.8, 0.2]))
    for condition, chance in _FIELD_CONDITIONS:
        if rng.random() < chance:
            damaged = condition(damaged, rng)
            operators -= rng.random() < 0.7
    for _ in range(operators):
        damaged = corrupt_at_random(damaged, rng)
    return resize(damaged, size)
