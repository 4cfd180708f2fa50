"""Fitting the networks, and then the bar and the scale of the confidence, to the episodes."""

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.matcher.episodes import PAINTED, PROBE, STRANGER, Episode, Row
from benchmarks.matcher.lessons import EVIDENCE, importance, lessons
from edge_reid.core.parallel import batched
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.matching.decision import MARGIN_FOR_ONE_INDIVIDUAL, stranger_clues
from edge_reid.matching.looks import Depth
from edge_reid.matching.matcher import DECISIVE, HOPELESS, STRANGERS_QUANTILES, bar_shift
from edge_reid.matching.weighing import CONTENDERS, LARGEST_CLUE, against_the_rest, run_network

Weights = dict[str, np.ndarray]

# Several small networks are averaged, which steadies them on species that they have not met.
_NETWORKS, _UNITS, _STEPS, _BATCH, _DECAY = 5, 32, 4000, 384, 3e-4
_COST_OF_PERVERSITY = 0.1
_TAIL = 0.05
_RATES = np.array([0.005, 0.01, 0.02, 0.05, 0.1])
# The rate is an upper limit, and three species do not show the worst that there is. Tigers and cattle stand for all the
# unknown ones, and dogs only for the species that a model was trained on.
_SHARE_OF_THE_RATE = {"dogs": 0.75, "tigers": 0.25, "cattle": 0.25}
# These are allowed twice the rate, and are fitted to the rate itself.
_HARD_KINDS = "lone", "poor", "sites", "junk"


class _Network(nn.Module):
    def __init__(self, clues: int) -> None:
        super().__init__()
        self.inner, self.outer, self.line = nn.Linear(clues, _UNITS), nn.Linear(_UNITS, 1), nn.Linear(clues, 1, False)

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.outer(torch.tanh(self.inner(inputs))) + self.line(inputs))[..., 0]

    def perversity(self, inputs: Tensor) -> Tensor:
        """How steeply more evidence lowers the merit. Where that helps, it is a quirk of the taught species."""
        slopes = (1 - torch.tanh(self.inner(inputs)) ** 2) * self.outer.weight @ self.inner.weight + self.line.weight
        return (-slopes[:, EVIDENCE]).relu().sum(1).mean()


def _fit(name: str, inputs: np.ndarray, present: np.ndarray, right: list[int], counts: list[float]) -> Weights:
    """A softmax over each row's contenders and nobody, who comes last.

    `right` is the place of the true one, and `counts` how much each row counts.
    """
    centre, width = inputs[:, 0].mean(0), inputs[:, 0].std(0) + 1e-6
    scaled = torch.tensor(((inputs - centre) / width).clip(-LARGEST_CLUE, LARGEST_CLUE), dtype=torch.float32)
    absent, targets = ~torch.tensor(present), torch.tensor(right)
    shares, rng = np.divide(counts, np.sum(counts)), np.random.default_rng(0)
    usual_count = float(np.mean(counts))
    torch.manual_seed(0)
    networks = [_Network(len(centre)) for _ in range(_NETWORKS)]
    for network in networks:
        optimiser = torch.optim.Adam(network.parameters(), 0.03, weight_decay=_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
        for rows in torch.tensor(rng.choice(len(scaled), (_STEPS, _BATCH), p=shares)):
            merits = nn.functional.pad(network(scaled[rows]).masked_fill(absent[rows], -30), (0, 1))
            loss = usual_count * nn.functional.cross_entropy(merits, targets[rows])
            if name != "stranger":
                loss += _COST_OF_PERVERSITY * network.perversity(scaled[rows, 0])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()

    def stacked(part: str) -> np.ndarray:
        return np.concatenate([network.state_dict()[part].numpy() for network in networks])

    arrays = {
        "centre": centre,
        "width": width,
        "inner": stacked("inner.weight").T,
        "inner_bias": stacked("inner.bias"),
        "outer": stacked("outer.weight").ravel() / _NETWORKS,
        "line": stacked("line.weight").mean(0),
        "bias": stacked("outer.bias").mean(),
    }
    return {f"{name}.{part}": array for part, array in arrays.items()}


def learn_names(episodes: list[Episode]) -> Weights:
    """Lone animals teach so much distrust that only the wary network learns from them."""
    return _learn_names("name", [each for each in episodes if each.kind != "lone"]) | _learn_names("wary", episodes)


def _learn_names(network: str, episodes: list[Episode]) -> Weights:
    pairs = list(lessons(episodes))
    inputs = np.zeros((len(pairs), CONTENDERS, len(pairs[0][1].clues[0])), np.float32)
    present = np.zeros(inputs.shape[:2], bool)
    right, counts = [], []
    for place, (episode, row) in enumerate(pairs):
        inputs[place, : len(row.labels)], present[place, : len(row.labels)] = row.clues, True
        right.append(row.labels.index(row.truth) if row.truth in row.labels else CONTENDERS)
        counts.append(importance(episode, row))
    return _fit(network, inputs, present, right, counts)


def first_candidate(row: Row) -> tuple[int, float]:
    """Its place among the contenders, and its log-odds, by the networks as they are now stored."""
    log_odds = against_the_rest(run_network("wary" if row.is_wary else "name", np.array(row.clues, np.float32)))
    return int(log_odds.argmax()), float(log_odds.max())


def learn_strangers(episodes: list[Episode]) -> Weights:
    unpainted = [each for each in episodes if each.species not in PAINTED]
    rows = [row for _, row in lessons(unpainted) if row.depth and row.truth >= STRANGER]
    inputs = []
    for row in rows:
        first, log_odds = first_candidate(row)
        inputs.append([stranger_clues(np.array(row.clues[first]), log_odds)])
    right = [int(row.truth != STRANGER) for row in rows]  # the one contender here is "a stranger"
    return _fit("stranger", np.array(inputs), np.ones((len(rows), 1), bool), right, [1.0] * len(rows))


def _probes_log_odds(episode: Episode) -> list[float]:
    return [first_candidate(row)[1] for row in episode.rows if row.truth == PROBE]


def highest_bar_passed(looks: list[Row]) -> float:
    """By one crop, whose looks stop as `Matcher.compare` stops them."""
    quick, long, close = (first_candidate(row)[1] for row in looks)
    return max(quick - DECISIVE, long - DECISIVE, min(long + HOPELESS, close))


def learn_bar(episodes: list[Episode]) -> Weights:
    """The bar for each rate is the highest that any real species needs, in ordinary galleries or in hard ones."""
    real = [each for each in episodes if each.kind in ("plain", *_HARD_KINDS) and each.species in _SHARE_OF_THE_RATE]
    larger = [each for each in real if each.kind == "plain" and each.individuals > 4]
    middles, strongest = np.transpose([np.quantile(_probes_log_odds(each), STRANGERS_QUANTILES) for each in larger])
    # Whether a look-alike pair is enrolled is mostly luck, so the bar is made to hold without one.
    usual = np.array([np.median(middles), np.quantile(strongest, 0.9)])
    strangers: dict[tuple[str, str], list[float]] = {(each.species, each.kind): [] for each in real}
    log_odds, is_right = [], []
    for episode in real:
        shift = bar_shift(_probes_log_odds(episode), episode.individuals, usual)
        for looks in batched((row for row in episode.rows if row.truth >= STRANGER), len(Depth)):
            row = looks[-1]
            if episode.kind == "plain":
                first, found = first_candidate(row)
                log_odds.append(found - shift)
                is_right.append(row.labels[first] == row.truth)
            if row.truth == STRANGER and not (row.is_corrupted and episode.kind == "plain"):
                margin = MARGIN_FOR_ONE_INDIVIDUAL / episode.individuals
                strangers[episode.species, episode.kind].append(highest_bar_passed(looks) - shift - margin)
    needed = np.max([_reached_by(each, _share_of_the_rate(*key) * _RATES) for key, each in strangers.items()], 0)
    slope, at_the_default = np.polyfit(np.log(DEFAULT_FALSE_MATCH_RATE / _RATES), needed, 1)
    confidence = _logistic(np.array(log_odds), np.array(is_right))
    return {"strangers.usual_log_odds": usual, "bar": np.array([at_the_default, slope]), "confidence": confidence}


def _reached_by(log_odds: list[float], shares: np.ndarray) -> np.ndarray:
    """What each share of strangers reaches, by an exponential tail. The sample's own last few are mostly luck."""
    start = np.quantile(log_odds, 1 - _TAIL)
    mean_excess = np.mean([each - start for each in log_odds if each > start])
    return start + mean_excess * np.log(_TAIL / shares)


def _share_of_the_rate(species: str, kind: str) -> float:
    return 1.0 if kind in _HARD_KINDS else _SHARE_OF_THE_RATE[species]


def _logistic(values: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The slope and the offset, by Newton's method."""
    inputs, fitted = np.column_stack([values, np.ones(len(values))]), np.zeros(2)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-inputs @ fitted))
        fitted += np.linalg.solve((inputs.T * chance * (1 - chance)) @ inputs, inputs.T @ (outcomes - chance))
    return fitted
