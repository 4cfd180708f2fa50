import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.train import losses
from edge_reid.train.head import whitening

SEEDS = st.integers(0, 10_000)


def batch(seed, count=14):
    generator = torch.Generator().manual_seed(seed)
    student, teacher = torch.nn.functional.normalize(torch.randn(2, count, 6, generator=generator), dim=2)
    return student, teacher, torch.cat([torch.arange(5), torch.randint(4, (count - 5,), generator=generator)])


@given(SEEDS)
def test_identity(seed):
    student, classes, labels = batch(seed)
    total = 0
    for vector, label in zip(student, labels, strict=True):
        odds = [math.exp(16 * float(vector @ each)) for each in classes[:5]]
        total -= sum((0.9 * (k == int(label)) + 0.1 / 5) * math.log(odds[k] / sum(odds)) for k in range(5))
    assert losses.identity_loss(student, 3 * classes[:5], labels) == pytest.approx(total / 14, rel=1e-4)


@given(SEEDS)
def test_triplet(seed):
    student, _, labels = batch(seed)
    total = 0
    for i in range(14):
        same, other = (
            [math.dist(student[i], student[j]) for j in range(14) if (labels[j] == labels[i]) == kind]
            for kind in (True, False)
        )
        total += max(max(same) - min(other) + 0.3, 0)
    assert losses.triplet_loss(student, labels) == pytest.approx(total / 14, abs=1e-3)


@given(SEEDS)
def test_individual(seed):
    student, teacher, _ = batch(seed)
    expected = np.mean([1 - float(one @ other) for one, other in zip(student, teacher, strict=True)])
    assert losses.individual_loss(student, teacher) == pytest.approx(expected, rel=1e-5)


@given(SEEDS, st.sampled_from([1, 2, 8, 50]))
def test_relation(seed, k):
    student, teacher, labels = batch(seed)
    hard = []
    for i in range(14):
        gap = {j: abs(float(student[i] @ student[j] - teacher[i] @ teacher[j])) for j in range(14) if j != i}
        sides = [[gap[j] for j in gap if (labels[j] == labels[i]) == kind] for kind in (True, False)]
        if all(sides):
            hard += [each for side in sides for each in sorted(side)[-k:]]
    assert losses.relation_loss(student, teacher, labels, k) == pytest.approx(np.mean(np.square(hard)), rel=1e-4)


def test_feature():
    student, teacher = np.random.default_rng(0).normal(np.arange(3)[:, None, None], 2, (2, 4, 3, 5, 5))
    expected = ((student - teacher) ** 2).mean() / np.mean([teacher[:, channel].var() for channel in range(3)])
    assert losses.feature_loss(torch.tensor(student), torch.tensor(teacher)) == pytest.approx(expected, rel=1e-4)


def test_gradients_are_finite_when_all_embeddings_coincide():
    same = torch.nn.functional.normalize(torch.ones(4, 3)).requires_grad_()
    labels = torch.tensor([0, 0, 1, 1])
    (losses.triplet_loss(same, labels) + losses.relation_loss(same, same.detach(), labels, 8)).backward()
    assert same.grad.isfinite().all()


def test_the_fitted_head_whitens_what_varies_within_an_individual():
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(10).repeat(30)
    noise = torch.randn(300, 6, generator=generator) @ torch.randn(6, 6, generator=generator)
    features = torch.randn(10, 6, generator=generator)[labels] + noise
    projected = features @ whitening(features, labels, [2, 4], 4, shrinkage=1e-7).T
    residuals = torch.cat([projected[labels == k] - projected[labels == k].mean(0) for k in range(10)])
    assert torch.allclose(residuals.T @ residuals / 300, torch.eye(4), atol=1e-2)
