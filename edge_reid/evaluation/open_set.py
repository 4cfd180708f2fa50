"""How good the answers are when half of the animals that pass are strangers."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.core.progress import track
from edge_reid.core.result import Result
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, SIDES, corrupt_at_random
from edge_reid.evaluation.spreading import spread
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Picture, resize
from edge_reid.pipeline.animal import Animal
from edge_reid.pipeline.crew import Crew
from edge_reid.pipeline.identifier import Identifier

_CALIBRATION_BINS = 10
_PHOTOS_A_COMMIT = 64


@dataclass(frozen=True)
class OpenSetScores:
    """In percent. A figure is None where there is nothing to measure it on."""

    precision: float | None
    """The share of matches that are right."""
    named: float | None
    """The share of known animals' queries that get the right name."""
    calibration_error: float | None
    baks: float | None
    baus: float | None
    geometric_mean: float | None
    strangers_named: float | None
    known_called_new: float | None


@dataclass(frozen=True)
class OpenSet:
    mean: OpenSetScores
    spread: OpenSetScores
    """The standard deviation over the halves."""


@dataclass(frozen=True)
class Halves:
    """Enrols a seeded half of the individuals in a real gallery, and asks it about every query as `identify` would."""

    known: Sequence[Detection]
    asked: Sequence[Detection]
    seed: int
    false_match_rate: float
    operators: str | None
    side: str

    def score(self, embedder: Embedder, trials: int, crew: Crew, *, progress: bool = False) -> dict[str, OpenSet]:
        """For `clean` photos and, with `operators`, for `corrupted` ones on its side. The crew shares the trials."""
        if len({photo.identity for photo in self.known}) < 4:
            raise InputError("an open-set evaluation needs at least four individuals in the gallery")
        scoring = spread(crew, embedder, self.score_trial, range(trials))
        scored = list(track(scoring, "Answering", trials, show=progress))
        return {condition: summarise([trial[condition] for trial in scored]) for condition in scored[0]}

    def score_trial(self, embedder: Embedder, trial: int) -> dict[str, OpenSetScores]:
        everyone = sorted({str(photo.identity) for photo in self.known})
        enrolled = np.random.default_rng((self.seed, trial)).permutation(everyone)[: len(everyone) // 2].tolist()
        with ExitStack() as galleries:
            reid = self._enrol(galleries, embedder, enrolled, trial, None)
            scores = {"clean": self._ask(reid, enrolled, trial, None)}
            if self.operators and self.side != "query":
                reid = self._enrol(galleries, embedder, enrolled, trial, self.operators)
            if self.operators:
                on_queries = None if self.side == "gallery" else self.operators
                scores["corrupted"] = self._ask(reid, enrolled, trial, on_queries)
        return scores

    def _enrol(
        self, galleries: ExitStack, embedder: Embedder, names: list[str], trial: int, operators: str | None
    ) -> Identifier:
        path = Path(galleries.enter_context(TemporaryDirectory()), "half.db")
        reid = Identifier(path, embedder, false_match_rate=self.false_match_rate)
        galleries.callback(reid.gallery.close)

        def prepare(place: int) -> tuple[Animal, Appearance] | None:
            animal = self._cut(embedder, "gallery", place, trial, operators)
            return (animal, animal.appearance(reid.embedder)) if animal else None

        places = [place for place, photo in enumerate(self.known) if photo.identity in names]
        for batch in batched(filter(None, ordered_map(prepare, places, embedder.threads)), _PHOTOS_A_COMMIT):
            reid.add_animals(batch)
        reid.recogniser.matcher()  # measured once here, and not by each thread
        return reid

    def _ask(self, reid: Identifier, enrolled: list[str], trial: int, operators: str | None) -> OpenSetScores:
        def answer(place: int) -> tuple[Result, str] | None:
            animal = self._cut(reid.embedder, "query", place, trial, operators)
            if animal is None:
                return None
            result = reid.recogniser.recognise(animal.query([animal.appearance(reid.embedder)]))
            return result, str(animal.detection.identity)

        answered = list(filter(None, ordered_map(answer, range(len(self.asked)), reid.embedder.threads)))
        return score_answers([result for result, _ in answered], [truth for _, truth in answered], enrolled)

    def _cut(self, embedder: Embedder, role: str, place: int, trial: int, operators: str | None) -> Animal | None:
        """None for a photo that cannot be read, which the ranking has already reported."""
        photo = (self.known if role == "gallery" else self.asked)[place]
        # With no species, a query meets every enrolled animal, as it does in the ranking.
        detection = Detection(photo.path, photo.identity, None if operators else photo.region)
        with suppress(ImageError):
            picture = Picture(photo.path, quick=role == "query")
            if operators:
                rng = np.random.default_rng((self.seed, SIDES.index(role), trial, place))
                clean = resize(picture.crop(photo.region, PROTOCOL_SIZE), PROTOCOL_SIZE)
                picture = Picture(corrupt_at_random(clean, rng, operators))
            return Animal.cut(picture, detection, embedder.info.input_size, to_store=role == "gallery")
        return None


def summarise(trials: Sequence[OpenSetScores]) -> OpenSet:
    columns = [[value for value in column if value is not None] for column in zip(*map(astuple, trials), strict=True)]
    mean = OpenSetScores(*(float(np.mean(column)) if column else None for column in columns))
    deviation = OpenSetScores(*(float(np.std(column)) if column else None for column in columns))
    return OpenSet(mean, deviation)


def _percent(values: Sequence[float]) -> float | None:
    return 100 * float(np.mean(values)) if len(values) else None


def score_answers(results: Sequence[Result], truths: Sequence[str], enrolled: Sequence[str]) -> OpenSetScores:
    """For BAKS and BAUS, `uncertain` counts as its first candidate from a confidence of one half, and else as new."""
    names = np.array(truths)
    known = np.isin(names, enrolled)
    right = np.array(
        [
            bool(each.candidates) and each.candidates[0].identity == name
            for each, name in zip(results, truths, strict=True)
        ]
    )
    matched = np.array([each.status == "match" for each in results])
    confidence = np.array([each.confidence for each in results])
    leans_known = matched | np.array([each.status == "uncertain" and each.confidence >= 0.5 for each in results])
    baks = _percent([(right & leans_known)[names == name].mean() for name in np.unique(names[known])])
    baus = _percent([(~leans_known)[names == name].mean() for name in np.unique(names[~known])])
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    calibration_error = 100 * float(abs(np.bincount(bins, right - confidence)).sum()) / len(results)
    geometric_mean = None if baks is None or baus is None else (baks * baus) ** 0.5
    precision, named = _percent(right[matched].tolist()), _percent((right & matched)[known].tolist())
    called_new = np.array([each.status == "new" for each in results])
    mistakes = _percent(matched[~known].tolist()), _percent(called_new[known].tolist())
    return OpenSetScores(precision, named, calibration_error, baks, baus, geometric_mean, *mistakes)
