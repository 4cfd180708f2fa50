"""Fitting the two networks, and then the bar and the scale of the confidence, to the episodes."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.matcher.episodes import HELD_OUT, NO_ANIMAL, PROBE, STRANGER, Episode, Row
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE
from edge_reid.matching.decision import MARGIN_FOR_ONE_INDIVIDUAL, stranger_clues
from edge_reid.matching.matcher import STRANGERS_QUANTILES, bar_shift
from edge_reid.matching.weighing import CONTENDERS, LARGEST_CLUE, against_the_rest, run_network

Weights = dict[str, np.ndarray]

# Several small networks are averaged, which steadies them on species that they have not met.
_NETWORKS, _UNITS, _STEPS, _BATCH, _DECAY = 3, 32, 1500, 512, 3e-4
# A stranger that gets a name is worse than a known animal that does not, and above all in a dirty gallery.
_STRANGER_WEIGHT, _QUICK_LOOK_WEIGHT = 3.0, 0.5
_KIND_WEIGHTS = {"plain": 1, "mixed": 1, "lone": 8, "lopsided": 2, "sites": 2, "poor": 2, "junk": 2}
# Ground truly matches the same ground. No network can learn otherwise, so `matching.junk` guards against that.
_GROUND_WEIGHT = 0.2
# The columns of `weighing.clues` that come from the markings.
_MARKINGS_CLUES = [*range(1, 7), *range(8, 20)]
_RATES = np.array([0.005, 0.01, 0.02, 0.05, 0.1])
# The rate is an upper limit, and three species do not show the worst that there is.
_SHARE_OF_THE_RATE = 0.75


class _Network(nn.Module):
    def __init__(self, clues: int) -> None:
        super().__init__()
        self.inner, self.outer, self.line = nn.Linear(clues, _UNITS), nn.Linear(_UNITS, 1), nn.Linear(clues, 1, False)

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.outer(torch.tanh(self.inner(inputs))) + self.line(inputs))[..., 0]


def _fit(name: str, inputs: np.ndarray, present: np.ndarray, right: list[int], importance: list[float]) -> Weights:
    """A softmax over each row's contenders and nobody, who comes last. `right` is the place of the true one."""
    centre, width = inputs[:, 0].mean(0), inputs[:, 0].std(0) + 1e-6
    scaled = torch.tensor(((inputs - centre) / width).clip(-LARGEST_CLUE, LARGEST_CLUE), dtype=torch.float32)
    absent, targets, shares = ~torch.tensor(present), torch.tensor(right), torch.tensor(importance)
    torch.manual_seed(0)
    networks = [_Network(len(centre)) for _ in range(_NETWORKS)]
    for network in networks:
        optimiser = torch.optim.Adam(network.parameters(), 0.03, weight_decay=_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
        for _ in range(_STEPS):
            rows = torch.randint(len(scaled), (_BATCH,))
            merits = nn.functional.pad(network(scaled[rows]).masked_fill(absent[rows], -30), (0, 1))
            optimiser.zero_grad()
            (nn.functional.cross_entropy(merits, targets[rows], reduction="none") * shares[rows]).mean().backward()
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


def _with_plain_coats(episode: Episode, rng: np.random.Generator) -> list[Row]:
    """The known dogs again, each with a stranger's markings.

    A training dog's queries are mostly near-duplicates of its photos, whose markings match. In a new pose they would
    say nothing, and the embedding would have to decide alone.
    """
    if episode.species != "dogs" or episode.kind not in ("plain", "lopsided", "mixed"):
        return []
    made = []
    for row in (row for row in episode.rows if row.truth in row.labels):
        alike = row.is_long, row.is_corrupted, len(row.labels)
        strangers = [each for each in episode.rows if each.truth == STRANGER]
        strangers = [each for each in strangers if (each.is_long, each.is_corrupted, len(each.labels)) == alike]
        if strangers:
            # The right one gets those of the stranger's first or second contender.
            order, own, lent = np.arange(len(row.labels)), row.labels.index(row.truth), rng.integers(min(2, alike[2]))
            order[[own, lent]] = order[[lent, own]]
            clues, borrowed = np.array(row.clues), np.array(strangers[rng.integers(len(strangers))].clues)
            clues[:, _MARKINGS_CLUES] = borrowed[order][:, _MARKINGS_CLUES]
            made.append(replace(row, clues=clues))
    return made


def _lessons(episodes: list[Episode]) -> list[tuple[Episode, Row]]:
    rng = np.random.default_rng(0)
    taught = [each for each in episodes if each.species not in HELD_OUT]
    return [(each, row) for each in taught for row in each.rows + _with_plain_coats(each, rng) if row.truth != PROBE]


def _importance(episode: Episode, row: Row) -> float:
    if row.truth >= 0:
        weight = 1.0
    elif row.truth == NO_ANIMAL and episode.kind == "junk":
        weight = _GROUND_WEIGHT
    else:
        weight = _STRANGER_WEIGHT * _KIND_WEIGHTS[episode.kind]
    return weight * (1 if row.is_long else _QUICK_LOOK_WEIGHT)


def learn_names(episodes: list[Episode]) -> Weights:
    pairs = _lessons(episodes)
    inputs = np.zeros((len(pairs), CONTENDERS, len(pairs[0][1].clues[0])), np.float32)
    present = np.zeros(inputs.shape[:2], bool)
    right, importance = [], []
    for place, (episode, row) in enumerate(pairs):
        inputs[place, : len(row.labels)], present[place, : len(row.labels)] = row.clues, True
        right.append(row.labels.index(row.truth) if row.truth in row.labels else CONTENDERS)
        importance.append(_importance(episode, row))
    return _fit("name", inputs, present, right, importance)


def first_candidate(row: Row) -> tuple[int, float]:
    """Its place among the contenders, and its log-odds, by the networks as they are now stored."""
    log_odds = against_the_rest(run_network("name", np.array(row.clues, np.float32)))
    return int(log_odds.argmax()), float(log_odds.max())


def learn_strangers(episodes: list[Episode]) -> Weights:
    rows = [row for _, row in _lessons(episodes) if row.is_long and row.truth >= STRANGER]
    inputs = []
    for row in rows:
        first, log_odds = first_candidate(row)
        inputs.append([stranger_clues(np.array(row.clues[first]), log_odds, np.array(row.quality))])
    right = [int(row.truth != STRANGER) for row in rows]  # the one contender here is "a stranger"
    return _fit("stranger", np.array(inputs), np.ones((len(rows), 1), bool), right, [1.0] * len(rows))


def _probes_log_odds(episode: Episode) -> list[float]:
    return [first_candidate(row)[1] for row in episode.rows if row.truth == PROBE]


def learn_bar(episodes: list[Episode]) -> Weights:
    """The bar for each rate is the highest that ordinary galleries of any real species need."""
    real = [each for each in episodes if each.kind == "plain" and each.species in ("dogs", *HELD_OUT)]
    larger = [each for each in real if each.individuals > 4]
    usual = np.median([np.quantile(_probes_log_odds(each), STRANGERS_QUANTILES) for each in larger], 0)
    strangers: dict[str, list[float]] = {each.species: [] for each in real}
    log_odds, is_right = [], []
    for episode in real:
        shift = bar_shift(_probes_log_odds(episode), episode.individuals, usual)
        for row in (row for row in episode.rows if row.is_long and row.truth >= STRANGER):
            first, found = first_candidate(row)
            log_odds.append(found - shift)
            is_right.append(row.labels[first] == row.truth)
            if row.truth == STRANGER and not row.is_corrupted:
                strangers[episode.species].append(found - shift - MARGIN_FOR_ONE_INDIVIDUAL / episode.individuals)
    needed = np.max([np.quantile(each, 1 - _SHARE_OF_THE_RATE * _RATES) for each in strangers.values()], 0)
    slope, at_the_default = np.polyfit(np.log(DEFAULT_FALSE_MATCH_RATE / _RATES), needed, 1)
    confidence = _logistic(np.array(log_odds), np.array(is_right))
    return {"strangers.usual_log_odds": usual, "bar": np.array([at_the_default, slope]), "confidence": confidence}


def _logistic(values: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The slope and the offset, by Newton's method."""
    inputs, fitted = np.column_stack([values, np.ones(len(values))]), np.zeros(2)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-inputs @ fitted))
        fitted += np.linalg.solve((inputs.T * chance * (1 - chance)) @ inputs, inputs.T @ (outcomes - chance))
    return fitted
