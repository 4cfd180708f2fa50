"""The ImageNet-C operators (Hendrycks and Dietterich, 2019), on a seeded generator of their own."""

import numpy as np

from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions.seen import SEEN
from edge_reid.evaluation.corruptions.unseen import UNSEEN

OPERATOR_SETS = {"seen": tuple(SEEN), "unseen": tuple(UNSEEN)}
SEVERITIES = (1, 2, 3, 4, 5)
SIDES = ("query", "gallery", "both")
"""Which photos an evaluation corrupts."""
PROTOCOL_SIZE = (256, 128)
"""Evaluation corrupts at this height and width whatever the model's input, so that models compare."""

_OPERATORS = SEEN | UNSEEN


def corrupt(pixels: Pixels, operator: str, severity: int, rng: np.random.Generator) -> Pixels:
    return _OPERATORS[operator](np.ascontiguousarray(pixels), severity - 1, rng)


def corrupt_at_random(pixels: Pixels, rng: np.random.Generator, operators: str = "seen") -> Pixels:
    names = OPERATOR_SETS[operators]
    return corrupt(pixels, names[rng.integers(len(names))], int(rng.choice(SEVERITIES)), rng)
