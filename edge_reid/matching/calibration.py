"""What a gallery has shown of itself: how its animals look, and what a stranger scores against them."""

import io
import zipfile
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.matching import weights
from edge_reid.matching.foreground import Foreground
from edge_reid.matching.metric import Metric, dots
from edge_reid.matching.scores import nearness

# A gallery is measured again once its photos or its individuals have changed by this share.
_DRIFT = 0.15
_NEAREST_OF_SAMPLE = 5
MOST_IN_A_KNOWN_SPECIES = 0.15
"""Of `Kinship.between_any_two`."""
_OF_AN_UNKNOWN_SPECIES = 0.35  # as on the training splits of tigers and cattle
# How many individuals it takes for a gallery's own strangers to count as much as those of other species.
_PRIOR_FOR_CENTRE, _PRIOR_FOR_SPREAD = 2, 8


def has_drifted(then: int, now: int) -> bool:
    return abs(now - then) > _DRIFT * then


@dataclass(frozen=True)
class Spread:
    """The usual value of each of several measures, and how far from it they stray."""

    centre: Floats
    width: Floats

    @classmethod
    def of(cls, values: Floats, prior: "Spread", individuals: int) -> "Spread":
        """Drawn towards `prior`. The sample is the individuals, not their photos, which are often near-duplicates."""
        if not len(values):
            return prior
        centre = np.median(values, 0)
        variance = np.square(values - centre).mean(0)
        rivals = individuals - 1
        trust_in_centre, trust_in_spread = rivals / (rivals + _PRIOR_FOR_CENTRE), rivals / (rivals + _PRIOR_FOR_SPREAD)
        return cls(
            prior.centre + trust_in_centre * (centre - prior.centre),
            np.sqrt(prior.width**2 + trust_in_spread * (variance - prior.width**2)),
        )

    def standardise(self, values: Floats) -> Floats:
        return (values - self.centre) / self.width


@dataclass(frozen=True)
class Kinship:
    """How like the gallery's kind of animal a crop is, by a sample of its vectors as the model gave them."""

    sample: Floats
    usual: float
    width: float
    between_any_two: float
    """The usual cosine of two individuals. It is about 0 for a species that the model knows well, and else higher."""

    @classmethod
    def fit(cls, vectors: Floats, labels: Indices) -> "Kinship":
        """With one individual there is nothing to measure a stranger by, and every crop gets 0."""
        if len(set(labels.tolist())) < 2:
            return cls(vectors, 0.0, np.inf, _OF_AN_UNKNOWN_SPECIES)
        found = [_nearness_to(vectors[labels != label], vector) for vector, label in zip(vectors, labels, strict=True)]
        between_any_two = float(np.median(dots(vectors, vectors)[labels[:, None] != labels]))
        return cls(vectors, float(np.median(found)), float(np.sqrt(np.var(found) + 0.02)), between_any_two)

    @property
    def is_of_a_known_species(self) -> bool:
        return self.between_any_two < MOST_IN_A_KNOWN_SPECIES

    def of(self, vector: Floats) -> float:
        """In standard deviations: about 0 for a stranger of the gallery's kind, and far below for another thing."""
        return (self.nearness(vector) - self.usual) / self.width

    def nearness(self, vector: Floats, without_nearest: bool = False) -> float:
        return _nearness_to(self.sample, vector, skip=int(without_nearest and len(self.sample) > 1))


def _nearness_to(sample: Floats, vector: Floats, skip: int = 0) -> float:
    descending = np.sort(dots(vector[None], sample)[0])[::-1]
    return float(nearness(descending[skip : skip + _NEAREST_OF_SAMPLE].mean()))


@dataclass(frozen=True)
class Calibration:
    photos: int
    individuals: int
    """Both as they were when it was measured."""
    foreground: Foreground | None
    kinship: Kinship
    quality: Floats
    """That of a usual photo. See `Markings.quality`."""
    strangers: Spread
    """Of the best score of each kind that a stranger gets from anyone."""
    bar_shift: float = 0.0
    """How much this gallery raises the bar, in log-odds."""
    metric: Metric | None = None
    metric_choice: str = ""
    """What the user had decided about the metric. Another choice needs another calibration."""

    def is_current(self, photos: int, individuals: int) -> bool:
        return not has_drifted(self.photos, photos) and not has_drifted(self.individuals, individuals)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"weights": weights.version()}
        for name, value in vars(self).items():
            if isinstance(value, Foreground | Kinship | Metric | Spread):
                arrays |= {f"{name}.{part}": array for part, array in vars(value).items()}
            elif value is not None:
                arrays[name] = value
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> "Calibration | None":
        """None if it is missing, or was measured with another release's weights."""
        try:
            with np.load(io.BytesIO(stored or b"")) as file:
                arrays = {name: array if array.ndim else array.item() for name, array in file.items()}
        except (EOFError, ValueError, zipfile.BadZipFile):
            return None
        if arrays.get("weights") != weights.version():
            return None

        def parts(name: str, kind: type) -> list[Any]:
            return [arrays[f"{name}.{part.name}"] for part in fields(kind)]

        return cls(
            arrays["photos"],
            arrays["individuals"],
            Foreground(*parts("foreground", Foreground)) if "foreground.offset" in arrays else None,
            Kinship(*parts("kinship", Kinship)),
            arrays["quality"],
            Spread(*parts("strangers", Spread)),
            arrays["bar_shift"],
            Metric(*parts("metric", Metric)) if "metric.axes" in arrays else None,
            arrays["metric_choice"],
        )
