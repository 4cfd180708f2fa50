from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import Candidate, Result
from edge_reid.core.errors import InputError
from edge_reid.evaluation.open_set import score_answers
from edge_reid.metrics.ranking import score


@pytest.mark.parametrize(
    ("ranking", "expected"), [("ababb", (100 * 5 / 6, 100, 100, 100 * 2 / 3)), ("babba", (45, 0, 100, 40))]
)
def test_worked_examples(ranking, expected):
    gallery = np.linspace(1, 0, 5)[:, None]
    assert astuple(score(np.ones((1, 1)), ["a"], gallery, list(ranking))) == pytest.approx(expected)


@given(st.integers(0, 10_000), st.booleans())
def test_against_plain_loops(seed, same_photos):
    rng = np.random.default_rng(seed)
    # Small whole numbers, so that there are ties.
    queries, gallery = rng.integers(-2, 3, (2, 14, 3)).astype(np.float32)
    names = [str(each) for each in rng.integers(5, size=14)]
    asked = names if same_photos else [names[0], *(str(each) for each in rng.integers(7, size=13))]
    rows = []
    for index, (query, name) in enumerate(zip(queries, asked, strict=True)):
        others = [j for j in range(14) if not (same_photos and j == index)]
        hits, precisions = [names[j] == name for j in sorted(others, key=lambda j: -query @ gallery[j])], []
        for rank, hit in enumerate(hits, 1):
            if hit:
                precisions.append(sum(hits[:rank]) / rank)
                last = rank
        if precisions:
            rows.append((sum(precisions) / len(precisions), hits[0], any(hits[:5]), sum(hits) / last))
    found = score(queries, asked, gallery, names, same_photos=same_photos)
    assert astuple(found) == pytest.approx(100 * np.mean(rows, axis=0))


def test_no_query_with_a_match_is_an_error():
    with pytest.raises(InputError, match="no query"):
        score(np.ones((1, 1)), ["a"], np.ones((1, 1)), ["b"])


def test_open_set_figures_by_hand():
    answers = [  # truth, status, confidence, first candidate
        ("a", "match", 0.95, "a"),
        ("a", "uncertain", 0.65, "a"),
        ("a", "new", 0.15, "a"),
        ("b", "match", 0.95, "a"),
        ("x", "new", 0.15, "b"),
        ("x", "uncertain", 0.65, "b"),
        ("y", "uncertain", 0.35, "b"),
    ]
    results = [Result(status, confidence, [Candidate(first, 0.5)]) for _, status, confidence, first in answers]
    found = score_answers(results, [each[0] for each in answers], ["a", "b"])
    baks, baus = 100 * (2 / 3 + 0) / 2, 100 * (1 / 2 + 1) / 2
    error = 100 * (abs(1 - 1.9) + abs(1 - 1.3) + abs(1 - 0.3) + abs(0 - 0.35)) / 7
    assert astuple(found) == pytest.approx((50, 25, error, baks, baus, (baks * baus) ** 0.5, 0, 25))
