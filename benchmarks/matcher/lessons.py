"""What the networks learn from: the episodes' rows, some made ones, and how much each counts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from benchmarks.matcher.episodes import HELD_OUT, NO_ANIMAL, PAINTED, PROBE, STRANGER, Episode, Row

# Columns of `weighing.clues`.
_MARKINGS_CLUES, _EMBEDDING_CLUES = [*range(1, 7), *range(8, 20)], [0, 7, *range(20, 25), 35]
_LEAD_IN_RARE_MARKINGS = 9
EVIDENCE = [*range(21), 23, 24]
"""More of any of these should never lower a candidate's odds."""

_CLEAR_LEAD = 0.7
# A stranger that gets a name is worse than a known animal that does not, and above all in a dirty gallery.
_STRANGER_WEIGHT = 3.0
# The embedding tells these apart. It must be able to name them at the bar that other species need.
_KNOWN_WEIGHTS = {"dogs": 2.0, "drawn": 3.0}
_LOOK_WEIGHT = 0.5  # a crop has a row for each of its looks
_KIND_WEIGHTS = {"plain": 1, "mixed": 1, "lone": 8, "lopsided": 2, "sites": 2, "poor": 2, "junk": 2}
# Ground truly matches the same ground. No network can learn otherwise, so `matching.junk` guards against that.
_GROUND_WEIGHT = 0.2
# Painted strangers share a photo to the pixel, as no real ones do. At full weight they make the networks timid.
_PAINTED_WEIGHT = 0.04
# But they alone show how many coats fare with no rival of their kind. A faint one would only teach distrust of dogs.
_LONE_AND_BOLD, _LONE_AND_FAINT = 4.0, 0.2


def lessons(episodes: list[Episode]) -> Iterator[tuple[Episode, Row]]:
    rng = np.random.default_rng(0)
    for episode in (each for each in episodes if each.species not in HELD_OUT):
        made = [*_with_plain_coats(episode, rng), *_with_misled_embeddings(episode, rng)]
        yield from ((episode, row) for row in episode.rows + made if row.truth != PROBE)


def importance(episode: Episode, row: Row) -> float:
    if row.truth >= 0:
        weight = _KNOWN_WEIGHTS.get(episode.species, 1.0)
    elif row.truth == NO_ANIMAL and episode.kind == "junk":
        weight = _GROUND_WEIGHT
    else:
        weight = _STRANGER_WEIGHT * _KIND_WEIGHTS[episode.kind]
    if episode.species in PAINTED:
        weight *= _PAINTED_WEIGHT
        if episode.kind == "lone":
            weight *= _LONE_AND_FAINT if episode.is_faint else _LONE_AND_BOLD
    return weight * _LOOK_WEIGHT


def _with_plain_coats(episode: Episode, rng: Generator) -> Iterator[Row]:
    """Half of the known animals again, each with a stranger's markings, so that only the embedding speaks for it.

    For a dog, which the model knows, that is the same dog in a new pose. For another species it is a look-alike: the
    model sees two black cows as one. But not if the crop is corrupted, which hides the markings of anyone.
    """
    if episode.kind not in ("plain", "lopsided", "mixed"):
        return
    for row, stranger in _beside_strangers(episode, rng):
        if rng.random() < 0.5 and (episode.species == "dogs" or not row.is_corrupted):
            # The right one gets those of the stranger's first or second contender.
            order, own = np.arange(len(row.labels)), row.labels.index(row.truth)
            lent = rng.integers(min(2, len(order)))
            order[[own, lent]] = order[[lent, own]]
            made = _borrowing(row, stranger[order], _MARKINGS_CLUES)
            yield made if episode.species == "dogs" else replace(made, truth=STRANGER)


def _with_misled_embeddings(episode: Episode, rng: Generator) -> Iterator[Row]:
    """The animals whose markings match clearly, each with a stranger's embedding, as in another light."""
    if episode.kind == "plain":
        for row, stranger in _beside_strangers(episode, rng):
            if row.depth and row.clues[row.labels.index(row.truth)][_LEAD_IN_RARE_MARKINGS] > _CLEAR_LEAD:
                yield _borrowing(row, rng.permutation(stranger), _EMBEDDING_CLUES)


def _beside_strangers(episode: Episode, rng: Generator) -> Iterator[tuple[Row, np.ndarray]]:
    """Each known animal that is among its contenders, with the clues of a stranger that was seen in the same way."""

    def manner(row: Row) -> tuple:
        return row.depth, row.is_corrupted, len(row.labels)

    strangers = [row for row in episode.rows if row.truth == STRANGER]
    for row in (row for row in episode.rows if row.truth in row.labels):
        if alike := [each for each in strangers if manner(each) == manner(row)]:
            yield row, np.array(alike[rng.integers(len(alike))].clues)


def _borrowing(row: Row, lent: np.ndarray, columns: list[int]) -> Row:
    clues = np.array(row.clues)
    clues[:, columns] = lent[:, columns]
    return replace(row, clues=clues)
