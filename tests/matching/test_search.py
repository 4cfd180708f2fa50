from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching import int8_search
from edge_reid.matching.decision import Judge
from edge_reid.matching.evidence import Neighbours
from edge_reid.matching.index import Index
from edge_reid.matching.metric import unit

PHOTOS, DIM = 9000, 64


def herd(seed, individuals, spread, shuffled):
    rng = np.random.default_rng(seed)
    labels = rng.integers(individuals, size=PHOTOS)
    labels = labels if shuffled else np.sort(labels)
    centres = rng.standard_normal((individuals, DIM)) * rng.lognormal(size=DIM) + 3 * rng.standard_normal(DIM)
    vectors = unit(centres[labels] + spread * rng.standard_normal((PHOTOS, DIM)))
    return Index.of(vectors, [f"{label:05}" for label in labels]), rng


HERDS = st.integers(0, 999), st.sampled_from([2, 6, 40, 3000]), st.sampled_from([0.01, 0.3, 3]), st.booleans()


@given(*HERDS, st.integers(1, 3))
def test_a_large_gallery_ranks_as_an_exact_search_does(seed, individuals, spread, shuffled, frames):
    index, rng = herd(seed, individuals, spread, shuffled)
    queries = unit(index.vectors[rng.integers(PHOTOS)] + 0.05 * rng.standard_normal((frames, DIM)))
    best = {}
    for label, similarity in zip(index.labels, index.vectors @ queries.mean(0), strict=True):
        best[index.names[label]] = max(best.get(index.names[label], -1), similarity)
    found = Judge(index).rank(queries)
    assert [each.similarity for each in found] == pytest.approx(sorted(best.values())[:-6:-1], abs=2e-6)
    assert all(best[each.identity] == pytest.approx(each.similarity, abs=2e-6) for each in found)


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


def test_evidence_is_kept_only_while_a_large_gallery_has_barely_grown():
    index, _ = herd(0, 40, 0.3, False)
    earlier = Judge(replace(index, photos=PHOTOS - 2))
    assert Judge(index, earlier=earlier).evidence == earlier.evidence
    assert Judge(replace(index, revision=1), earlier=earlier).evidence == Judge(index).evidence
    assert Judge(index, earlier=Judge(replace(index, photos=PHOTOS - 50))).evidence.photos == PHOTOS
