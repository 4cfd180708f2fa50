"""From scores to the odds that each individual is the right one.

Every score is put beside this gallery's strangers and beside the query's other candidates. That is what lets one small
network, fitted on other species, weigh markings on a zebra and the embedding on a dog.
"""

from typing import NamedTuple

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching import weights
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.calibration import Calibration
from edge_reid.matching.looks import Depth, Look
from edge_reid.matching.quality import BOLDNESS
from edge_reid.matching.scores import EMBEDDING, RARE, RARE_IN_PLACE, Scores

CONTENDERS = 6
_RUNNERS_UP = 5
_MANY_PHOTOS, _MANY_INDIVIDUALS = 16, 64
_LEAST_TELLING_COSINE = 0.1  # differences under this cosine are chance
LARGEST_CLUE = 5.0  # in standard deviations: nothing was learnt of values beyond


class Enrolled(NamedTuple):
    """What the gallery holds of each candidate."""

    photos: Indices
    quality: Floats
    """That of its nearest photo."""


def contenders(scores: Scores, calibration: Calibration) -> Indices:
    """The rows that could be right, by a rough sum."""
    standing = calibration.strangers.standardise(scores.values)
    rough = standing[:, EMBEDDING] / 2 + standing[:, RARE] + standing[:, RARE_IN_PLACE]
    return np.argsort(-rough, kind="stable")[:CONTENDERS]


def clues(appearance: Appearance, look: Look, enrolled: Enrolled, calibration: Calibration) -> Floats:
    """(individuals, clues)."""
    scores = look.scores
    values, strangers, count = scores.values, calibration.strangers, len(scores.labels)
    has_rivals = count > 1
    best_rival = _best_of_the_others(values)
    leading = np.sort(values[:, EMBEDDING])[::-1][np.minimum(np.arange(_RUNNERS_UP + 1), count - 1)]
    runners_up = (leading.sum() - np.maximum(values[:, EMBEDDING], leading[-1])) / _RUNNERS_UP

    above_strangers = strangers.standardise(values)
    above_strangers[:, EMBEDDING] *= has_rivals  # its scale is the model's own, and only rivals can show it
    # Rivals that are all far away mean the only animal of its kind, or the only blurred photo: a lead is then cheap.
    rivals_nearness = strangers.standardise(best_rival)[:, EMBEDDING] * has_rivals
    shared = [
        1 / count,
        1 / calibration.individuals,
        np.log(min(calibration.individuals, _MANY_INDIVIDUALS)),
        look.depth >= Depth.LONG,
        calibration.kinship.of(appearance.vector),
        np.log(look.query.count + 20),
        max(calibration.kinship.between_any_two, _LEAST_TELLING_COSINE),
        *(appearance.markings.quality - calibration.quality),
        look.depth == Depth.CLOSE,
    ]
    columns = (
        above_strangers,
        values - best_rival,
        values[:, RARE:],
        values[:, EMBEDDING] - runners_up,
        rivals_nearness,
        scores.backing,
        scores.blend * has_rivals,
        scores.blend - _best_of_the_others(scores.blend),
        np.log(np.minimum(enrolled.photos, _MANY_PHOTOS)),
        # A photo that is poorer or bolder than the gallery's others draws every stranger that is so too.
        enrolled.quality - calibration.quality,
        np.broadcast_to(shared, (count, len(shared))),
        # The embedding does not turn, so it says little of a photo that only fits once it is turned.
        np.cos(np.radians(look.degrees[scores.best_photo])).clip(0),
        # With no rival of its own kind, the markings that a whole species shares look rare.
        scores.likeness,
        _best_of_the_others(scores.likeness),
        enrolled.quality[:, BOLDNESS] - _best_of_the_others(enrolled.quality[:, BOLDNESS]),
    )
    return np.column_stack(columns).astype(np.float32)


def _best_of_the_others(values: Floats) -> Floats:
    """For each row. One that is alone gets its own."""
    descending = np.sort(values, 0)[::-1]
    return np.asarray(np.where(values >= descending[0], descending[min(1, len(values) - 1)], descending[0]))


def run_network(name: str, inputs: Floats) -> Floats:
    """One of the shipped networks: a layer of tanh units, beside a straight line. It gives one number for each row."""
    shipped = weights.shipped()
    scaled = ((inputs - shipped[f"{name}.centre"]) / shipped[f"{name}.width"]).clip(-LARGEST_CLUE, LARGEST_CLUE)
    hidden = np.tanh(scaled @ shipped[f"{name}.inner"] + shipped[f"{name}.inner_bias"])
    return np.asarray(hidden @ shipped[f"{name}.outer"] + scaled @ shipped[f"{name}.line"] + shipped[f"{name}.bias"])


def against_the_rest(merits: Floats) -> Floats:
    """Each contender's log-odds against all the others together, and against nobody, whose merit is 0."""
    odds = np.exp(merits.astype(np.float64))
    others = np.where(np.eye(len(odds), dtype=bool), 0, odds).sum(1)
    return np.asarray(merits - np.log1p(others), np.float32)


def probability(log_odds: float) -> float:
    return float(1 + np.tanh(log_odds / 2)) / 2
