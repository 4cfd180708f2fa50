"""Which named individuals to offer a person, for a group that the machine cannot name.

These are the hard cases, mostly views that nobody has enrolled. The matcher is fitted to tell whether its first
candidate is right, and says little of the order of unlikely ones. Here either kind of evidence earns a place.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.result import Candidate
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.index import Index
from edge_reid.matching.matcher import Matcher
from edge_reid.matching.metric import dots, unit
from edge_reid.matching.scores import RARE_IN_PLACE

_INDIVIDUALS_IN_REACH = 64


def suggest(matcher: Matcher, frames: Sequence[Appearance]) -> dict[str, int]:
    """Names, the likeliest first, each with the place of the frame whose markings fit it best."""
    index = matcher.index
    fits = np.full((len(frames), len(index.names)), -np.inf)
    for place, frame in enumerate(frames):
        *_, look = matcher.looks(frame)
        fits[place, look.scores.labels] = look.scores.values[:, RARE_IN_PLACE]
    best_fit = fits.max(0)
    was_looked_at = np.isfinite(best_fit)
    best_fit[~was_looked_at] = np.median(best_fit[was_looked_at])

    middle = unit(index.project(np.array([frame.vector for frame in frames])).mean(0))
    mean_similarity = np.bincount(index.labels, dots(middle[None], index.vectors)[0]) / np.bincount(index.labels)
    labels = np.union1d(np.flatnonzero(was_looked_at), np.argsort(-mean_similarity)[:_INDIVIDUALS_IN_REACH])
    to_centres = dots(middle[None], _centres(index, labels))[0]

    merit = np.logaddexp(_standardised(to_centres), _standardised(best_fit[labels]))
    return {index.names[label]: int(fits[:, label].argmax()) for label in labels[np.argsort(-merit, kind="stable")]}


def as_candidate(matcher: Matcher, frame: Appearance, name: str) -> Candidate:
    """One of the matcher's individuals, however unlikely, with its photo that fits best."""
    index = matcher.index
    own = np.flatnonzero(index.labels == index.names.index(name))
    room = {column: values[own] for column, values in index.room.items()} | {"labels": np.zeros_like(own)}
    alone = Matcher(replace(index, room=room, photos=len(own), names=[name]), matcher.photos, matcher.calibration)
    return alone.compare(frame, bar=np.inf).candidates[0]


def _centres(index: Index, labels: Indices) -> Floats:
    return unit(np.array([index.vectors[index.labels == label].mean(0) for label in labels]))


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() + 1e-6))
