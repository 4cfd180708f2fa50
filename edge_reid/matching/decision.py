"""Match, uncertain or new. docs/decision.md gives the reasoning and the measurements."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.result import Candidate, Result
from edge_reid.matching.evidence import Evidence, Standing, distance
from edge_reid.matching.index import Index
from edge_reid.matching.metric import dots

CANDIDATES = 5
MATCH_FROM = 0.88
NEW_FROM = 0.7
LEAST_RANK1 = 0.35

CALIBRATION = {
    "right-1": [-3.63, 6.92, -6.01, 2.15, 1.12, -2.27, -0.42],
    "new-1": [2.48, -5.45, 6.54, -2.02, -1.7, 2.17, 0.5],
    "markings-1": [-0.89, 0.89, 3.99],
}
"""Logistic weights on the clues, from benchmarks/fit_decision.py. Other clues would need other keys."""

Markings = Callable[[list[int]], Floats]
"""How well the query's markings agree with those of the photos with these numbers."""

# From this confidence up to a match, the markings are worth the time that they take.
SECOND_LOOK_FROM = 0.1
_PHOTOS_LOOKED_AT = 3
_CHANCE_AGREEMENT = 0.04

# Frames of a burst show one animal only if they are this much nearer than the gallery's bar.
_SAME_ANIMAL = 0.7
_FEW_INDIVIDUALS, _SAME_ANIMAL_WITHOUT_EVIDENCE = 5, 0.9
# With no second individual there is nothing to measure a stranger by.
_LONE_UNLIKE, _LONE_CONFIDENCE = 0.2, 0.5


def probability(weights: Sequence[float], values: Sequence[float]) -> float:
    return (1 + math.tanh(sum(weight * value for weight, value in zip(weights, values, strict=True)) / 2)) / 2


class Judge:
    """The decision rule for one state of a gallery."""

    def __init__(
        self, index: Index, calibration: Mapping[str, list[float]] | None = None, earlier: "Judge | None" = None
    ) -> None:
        """`earlier` is the judge of the same gallery before its last change."""
        self.index = index
        known = earlier.evidence if earlier and earlier.index.revision == index.revision else None
        self.evidence: Evidence | None = Evidence.of(index, known) if len(index.names) > 1 else None
        self._weights = CALIBRATION | dict(calibration or {})
        self._standings: dict[str, Standing] = {}
        self._limited: dict[tuple[str | None, str | None], Judge] = {}

    @property
    def same_animal(self) -> float:
        """The similarity above which two frames of a burst are taken for one animal."""
        if self.evidence is None:
            return _SAME_ANIMAL_WITHOUT_EVIDENCE
        bar = 1 - _SAME_ANIMAL * (1 - self.evidence.bar)
        return bar if self.evidence.individuals >= _FEW_INDIVIDUALS else max(bar, _SAME_ANIMAL_WITHOUT_EVIDENCE)

    def rank(self, vectors: Floats) -> list[Candidate]:
        """Several vectors are frames of one animal, whose similarities are averaged."""
        query = self.index.project(vectors).mean(0, keepdims=True)
        rows = self.index.shortlist(query, CANDIDATES)
        best = np.full(len(self.index.names), -np.inf, np.float32)
        np.maximum.at(best, self.index.labels[rows], dots(query, self.index.vectors[rows])[0])
        scored = np.flatnonzero(best > -np.inf)
        leaders = scored[np.argpartition(-best[scored], min(CANDIDATES, len(scored)) - 1)[:CANDIDATES]].tolist()
        candidates = (Candidate(self.index.names[label], round(min(float(best[label]), 1.0), 6)) for label in leaders)
        return sorted(candidates, key=lambda each: (-each.similarity, each.identity))

    def clues(self, candidates: Sequence[Candidate]) -> list[float]:
        """How far the first of two or more candidates stands out, by this gallery's standards."""
        assert self.evidence is not None
        name, (best, *others) = candidates[0].identity, [each.similarity for each in candidates]
        if name not in self._standings:
            self._standings[name] = Standing.of(self.index, self.index.names.index(name))
        standing, gallery = self._standings[name], self.evidence
        similarities = best, others[0], gallery.bar, gallery.usual, standing.rival, standing.own
        first, second, bar, usual, rival, own = distance(np.array(similarities, np.float32)).tolist()
        lead = math.sqrt(max(second - first, 0))
        return [
            1,
            lead,
            lead / gallery.individuals,  # among few individuals, a stranger leads by chance more often
            best - sum(others) / len(others),
            max(bar - first, 0),  # nearer than strangers get
            max(rival - usual, 0),  # the only one of its kind, which any stranger of that kind would lead to
            max(first - own, 0),  # further than its own photos are from each other
        ]

    def marking_clues(
        self, confidence: float, candidates: Sequence[Candidate], vectors: Floats, markings: Markings
    ) -> list[float]:
        """The confidence so far, and how much better the markings fit the first candidate than the second."""

        def agreement(candidate: Candidate) -> float:
            return float(markings(self.index.nearest_photos(candidate.identity, vectors[0])[:_PHOTOS_LOOKED_AT]).max())

        def against(second: float) -> list[float]:
            lead = math.log((first + _CHANCE_AGREEMENT) / (second + _CHANCE_AGREEMENT))
            return [1, math.log(confidence / (1 - confidence)), max(lead, 0)]

        first = agreement(candidates[0])
        # The second takes as long again, so it is looked at only if a match is still possible.
        possible = probability(self._weights["markings-1"], against(0)) >= MATCH_FROM
        return against(agreement(candidates[1]) if possible else _CHANCE_AGREEMENT)

    def decide(
        self,
        vectors: Floats,
        species: str | None = None,
        viewpoint: str | None = None,
        markings: Markings | None = None,
    ) -> Result:
        if species or viewpoint:
            result = self._limited_to(species, viewpoint).decide(vectors, markings=markings)
            hidden = len(self._limited_to(species, None).index.names) > len(
                self._limited_to(species, viewpoint).index.names
            )
            if result.status == "new" and hidden:
                return Result(
                    "uncertain", result.confidence, result.candidates, "some individuals have no photo from this side"
                )
            return result
        if not self.index.names:
            return Result("new")
        candidates = self.rank(vectors)
        best = candidates[0].similarity
        if self.evidence is None:
            if best < _LONE_UNLIKE:
                return Result("new", 0.0, candidates)
            reason = "there is only one individual to compare with: enrol others, to show what a stranger scores"
            return Result("uncertain", round(_LONE_CONFIDENCE * best, 4), candidates, reason)
        values = self.clues(candidates)
        confidence = round(probability(self._weights["right-1"], values), 4)
        if self.evidence.rank1 < LEAST_RANK1:
            reason = "the model cannot tell this gallery's animals apart: see `edge-reid gallery check`"
            return Result("uncertain", min(confidence, _LONE_CONFIDENCE), candidates, reason)
        stranger = probability(self._weights["new-1"], values)
        if markings and SECOND_LOOK_FROM <= confidence < MATCH_FROM:
            clues = self.marking_clues(confidence, candidates, vectors, markings)
            confidence = round(probability(self._weights["markings-1"], clues), 4)
            stranger = min(stranger, 1 - confidence)
        if confidence >= MATCH_FROM:
            return Result("match", confidence, candidates)
        if best >= self.evidence.bar:
            reason = "the first candidate does not stand out enough from the second"
        elif stranger >= NEW_FROM:
            return Result("new", confidence, candidates)
        else:
            reason = "the first candidate is no closer than a stranger can be"
        return Result("uncertain", confidence, candidates, reason)

    def _limited_to(self, species: str | None, viewpoint: str | None) -> "Judge":
        if (species, viewpoint) not in self._limited:
            index = self.index.limited_to(species, viewpoint)
            self._limited[species, viewpoint] = self if index is self.index else Judge(index, self._weights)
        return self._limited[species, viewpoint]
