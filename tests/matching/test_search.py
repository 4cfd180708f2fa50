import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching import int8_search
from edge_reid.matching.index import Index
from edge_reid.matching.metric import unit
from edge_reid.matching.neighbours import Neighbours
from edge_reid.matching.shortlist import ranks, shortlist

PHOTOS, DIM = 9000, 64


def herd(seed, individuals, spread, shuffled):
    rng = np.random.default_rng(seed)
    labels = rng.integers(individuals, size=PHOTOS)
    labels = labels if shuffled else np.sort(labels)
    centres = rng.standard_normal((individuals, DIM)) * rng.lognormal(size=DIM) + 3 * rng.standard_normal(DIM)
    vectors = unit(centres[labels] + spread * rng.standard_normal((PHOTOS, DIM)))
    return Index.of(vectors, [f"{label:05}" for label in labels]), rng


HERDS = st.integers(0, 999), st.sampled_from([2, 6, 40, 3000]), st.sampled_from([0.01, 0.3, 3]), st.booleans()


@given(*HERDS)
def test_a_large_gallery_gives_the_nearest_individuals_of_an_exact_search(seed, individuals, spread, shuffled):
    index, rng = herd(seed, individuals, spread, shuffled)
    query = unit(index.vectors[rng.integers(PHOTOS)] + 0.05 * rng.standard_normal(DIM))
    best = np.full(len(index.names), -1.0)
    np.maximum.at(best, index.labels, index.vectors @ query)
    near = shortlist(index, query)
    _, firsts = np.unique(index.labels[near.rows[: near.quick]], return_index=True)
    assert sorted(near.similarity[firsts]) == pytest.approx(sorted(best)[-6:], abs=2e-6)
    assert np.bincount(index.labels[near.rows]).max() <= 8


@given(st.lists(st.integers(0, 5), max_size=20))
def test_ranks_count_the_labels_and_the_repeats_before_each_item(labels):
    label_rank, repeat = ranks(np.array(labels, int))
    assert label_rank.tolist() == [list(dict.fromkeys(labels)).index(label) for label in labels]
    assert repeat.tolist() == [labels[:place].count(label) for place, label in enumerate(labels)]


@given(*HERDS)
def test_a_large_gallery_gives_the_same_evidence(seed, individuals, spread, shuffled):
    index, rng = herd(seed, individuals, spread, shuffled)
    probes = rng.choice(PHOTOS, 8, replace=False)
    found = Neighbours.of(index, probes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(int8_search, "LEAST_PHOTOS", 2 * PHOTOS)
        exact = Neighbours.of(index, probes)
    assert np.allclose([found.rival, found.nearest_own], [exact.rival, exact.nearest_own], atol=2e-6)


def test_the_shortlist_is_short_on_any_number_of_threads(monkeypatch):
    index, _ = herd(0, 3000, 0.3, False)
    monkeypatch.setattr(int8_search, "_ROWS_A_THREAD", 1000)
    codes = int8_search.Codes.of(index.vectors)
    alone, together = (int8_search.shortlist(codes, index.labels, index.vectors[:2], 5, threads) for threads in (1, 3))
    assert np.array_equal(alone, together) and 5 <= len(alone) < PHOTOS / 10
