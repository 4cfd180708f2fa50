"""Match, uncertain or new. docs/decision.md gives the reasoning and the measurements."""

import math
from collections.abc import Sequence

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, Candidate, Result
from edge_reid.matching import weights
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.calibration import Calibration
from edge_reid.matching.matcher import Comparison, Matcher
from edge_reid.matching.quality import CONTRAST, SHARPNESS
from edge_reid.matching.weighing import probability, run_network

CANDIDATES = 5

TOO_POOR = "the picture is too poor to tell"
TOO_WEAK = "the first candidate is no closer than a stranger can be"
TOO_CLOSE = "the first candidate does not stand out enough from the second"
FRAMES_DISAGREE = "its frames match different individuals"
MATCHES_JUNK = "it matches an enrolled photo that seems not to show that animal: see `edge-reid gallery check`"
SIDE_MISSING = "some individuals have no photo from this side"

# On the training splits, this calls 1 to 5 in 100 known animals new, and five to eight strangers in ten.
_NEW_FROM = 0.9
# Against the gallery's usual photo: the logarithms of the least contrast, and of the least and most fine detail, with
# which an animal can be `new`. Nineteen in twenty clean photos of the training splits are within them.
_LEAST_CONTRAST, _LEAST_SHARPNESS, _MOST_NOISE = -1.2, -0.6, 0.7
# Among very few individuals a stranger leads by chance more often, and their own photos are too few to show it.
MARGIN_FOR_ONE_INDIVIDUAL = 1.5
_NOT_A_CONTENDER = -12.0


def bar(calibration: Calibration, false_match_rate: float) -> float:
    """The log-odds that only this share of strangers reach."""
    at_the_default, slope = weights.shipped()["bar"].tolist()
    for_the_rate = at_the_default + slope * math.log(DEFAULT_FALSE_MATCH_RATE / false_match_rate)
    return float(for_the_rate + calibration.bar_shift + MARGIN_FOR_ONE_INDIVIDUAL / calibration.individuals)


def decide(
    matcher: Matcher,
    frames: Sequence[Appearance],
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    species: str | None = None,
    viewpoint: str | None = None,
) -> Result:
    """The answer for one animal, seen in one or more frames."""
    limited = matcher.limited_to(species, viewpoint)
    least_log_odds = bar(matcher.calibration, false_match_rate)
    result = Result("new")
    if limited.index.photos:
        comparisons = [limited.compare(frame, least_log_odds) for frame in frames]
        result = conclude(frames, comparisons, matcher.calibration, least_log_odds)
        strongest = max(comparisons, key=lambda each: each.log_odds[0])
        if result.identity and any(map(limited.is_junk, strongest.witnesses)):
            return Result("uncertain", 0.0, result.candidates, MATCHES_JUNK)
    if result.status == "new" and len(limited.index.names) < len(matcher.limited_to(species, None).index.names):
        return Result("uncertain", result.confidence, result.candidates, SIDE_MISSING)
    return result


def conclude(
    frames: Sequence[Appearance], comparisons: Sequence[Comparison], calibration: Calibration, least_log_odds: float
) -> Result:
    candidates, log_odds = _pool(comparisons)
    slope, offset = weights.shipped()["confidence"].tolist()
    confidence = round(probability(slope * (log_odds[0] - calibration.bar_shift) + offset), 4)
    matched = {each.candidates[0].identity for each in comparisons if each.log_odds[0] >= least_log_odds}
    if len(matched) > 1:
        return Result("uncertain", min(confidence, 0.5), candidates, FRAMES_DISAGREE)
    if log_odds[0] >= least_log_odds:
        return Result("match", confidence, candidates)
    of_frames = (_chance_of_stranger(*each, calibration) for each in zip(frames, comparisons, strict=True))
    chances = [chance for chance in of_frames if chance is not None]
    if not chances:
        return Result("uncertain", confidence, candidates, TOO_POOR)
    if np.mean(chances) >= _NEW_FROM and not matched:
        return Result("new", confidence, candidates)
    has_close_second = len(log_odds) > 1 and sum(map(probability, log_odds[:2])) > 0.5 and log_odds[1] > -2
    return Result("uncertain", confidence, candidates, TOO_CLOSE if has_close_second else TOO_WEAK)


def _pool(comparisons: Sequence[Comparison]) -> tuple[list[Candidate], list[float]]:
    """Each individual's odds are their mean over the frames, which a stranger cannot raise by being seen more often."""
    by_name: dict[str, list[tuple[float, Candidate]]] = {}
    for comparison in comparisons:
        for log_odds, candidate in zip(comparison.log_odds, comparison.candidates, strict=True):
            by_name.setdefault(candidate.identity, []).append((log_odds, candidate))
    pooled = []
    for found in by_name.values():
        missing = [_NOT_A_CONTENDER] * (len(comparisons) - len(found))
        total = np.logaddexp.reduce([log_odds for log_odds, _ in found] + missing)
        _, best = max(found, key=lambda pair: pair[0])
        pooled.append((float(total) - math.log(len(comparisons)), best))
    likeliest = sorted(pooled, key=lambda pair: -pair[0])[:CANDIDATES]
    return [candidate for _, candidate in likeliest], [log_odds for log_odds, _ in likeliest]


def stranger_clues(clues: Floats, log_odds: float) -> Floats:
    """From the first candidate's clues and odds."""
    return np.append(clues, log_odds).astype(np.float32)


def _chance_of_stranger(frame: Appearance, comparison: Comparison, calibration: Calibration) -> float | None:
    """None if the crop is so poor that a known animal would not have been found either."""
    contrast, sharpness = (frame.markings.quality - calibration.quality)[[CONTRAST, SHARPNESS]].tolist()
    if contrast < _LEAST_CONTRAST or not _LEAST_SHARPNESS <= sharpness <= _MOST_NOISE:
        return None
    inputs = stranger_clues(comparison.clues, comparison.log_odds[0])
    return probability(float(run_network("stranger", inputs[None])[0]))
