import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from edge_reid.models.config import NetworkConfig
from edge_reid.models.network import Network
from edge_reid.train import losses
from edge_reid.train.neighbourhoods import Neighbourhoods, find_neighbours
from edge_reid.train.recipe import CnmConfig

DIM = 8


def units(count):
    return functional.normalize(torch.randn(count, DIM))


def by_brute_force(anchors, pool, species, count, reciprocal):
    def nearest(vector, rows, most):
        return sorted(rows, key=lambda row: -float(vector @ pool[row]))[:most]

    def others(row):
        return [each for each in range(len(pool)) if species[each] != species[row]]

    for number, anchor in enumerate(anchors):
        intra = nearest(anchor, [row for row in range(len(pool)) if species[row] == species[number]], count)
        cross = [b for b in nearest(anchor, others(number), count) if number in nearest(pool[b], others(b), reciprocal)]
        yield sorted(intra), sorted(cross)


@given(
    st.integers(0, 999), st.integers(1, 6), st.integers(0, 30), st.integers(1, 3), st.integers(1, 8), st.integers(1, 3)
)
def test_neighbours_are_those_of_a_brute_force_search(seed, batch, remembered, kinds, count, reciprocal):
    torch.manual_seed(seed)
    anchors, pool, species = units(batch), units(batch + remembered), torch.randint(kinds, (batch + remembered,))
    found = find_neighbours(anchors, pool, species, count, reciprocal)
    rows = [tuple(mask.nonzero()[:, 0].tolist() for mask in pair) for pair in zip(*found, strict=True)]
    assert rows == list(by_brute_force(anchors, pool, species, count, reciprocal))


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Network(NetworkConfig(embedding_dim=DIM))


@pytest.mark.parametrize("kinds", [1, 3])
def test_the_losses_pull_towards_the_centres_of_the_newest_memories(network, kinds):
    cnm = Neighbourhoods(network, CnmConfig(neighbours=4, margin=0.9, memory=20))
    batches = [(units(8), torch.randint(kinds, (8,))) for _ in range(4)]
    for batch in batches[:3]:
        cnm.remember(*batch)
    pool, species = (torch.cat([batch[column] for batch in batches[::-1]])[:28] for column in (0, 1))
    anchors, expected = functional.normalize(pool[:8] + 0.2 * units(8)), 0
    for anchor, (intra, cross) in zip(anchors, by_brute_force(anchors, pool, species, 4, 3), strict=True):
        expected += 3 * (1 - torch.cosine_similarity(anchor, pool[intra].mean(0), 0))
        expected += 9 * (0.9 - torch.cosine_similarity(anchor, pool[cross].mean(0), 0)).relu() if cross else 0
    assert cnm.loss(anchors, *batches[3]).item() == pytest.approx(float(expected) / 8, abs=1e-5)
    assert (cnm.shares["an active hinge"] > 0) == (kinds > 1)


def test_the_teacher_is_a_moving_average(network):
    cnm, before = Neighbourhoods(network, CnmConfig(momentum=0.9)), network.projection.bias.detach().clone()
    network.projection.bias.data += 1
    cnm.follow(network)
    cnm.follow(network)
    assert torch.allclose(cnm.teacher.projection.bias, before + 0.19)


def test_the_ranking_loss_ignores_the_teachers_space():
    torch.manual_seed(0)
    student = units(12)
    turned = student @ torch.nn.init.orthogonal_(torch.empty(DIM, 20))
    assert losses.ranking_loss(student, turned) < 1e-5 < 1 < losses.ranking_loss(student, units(12))
