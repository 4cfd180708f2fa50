import numpy as np
import pytest
import torch

from benchmarks.matcher import descriptor
from benchmarks.matcher.views import Studio
from edge_reid.matching import weights
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.descriptors import describe_spots
from edge_reid.matching.markings import LEVELS, Markings
from edge_reid.matching.spots import SIDE_PX, grey_square, spot_contrast, strongest_spots
from tests.helpers import shot


@pytest.mark.parametrize("count", [0, 1, 8, 13])
def test_numpy_runs_the_network_that_was_trained(count, monkeypatch):
    torch.manual_seed(0)
    network, grey = descriptor.Descriptor(), grey_square(shot(2))
    spots = np.array([[0, 0], [SIDE_PX - 1, 3], *np.random.default_rng(0).integers(SIDE_PX, size=(11, 2))])
    places = torch.tensor(spots[None], dtype=torch.float32)
    network(grey[None], places)  # which gives its norms other statistics than their first
    monkeypatch.setattr(weights, "shipped", network.arrays)
    found = describe_spots(grey, spots[:count])
    # OpenCV places each sample to 1/32 of a cell, which is within half of a stored level.
    assert found == pytest.approx(network(grey[None], places)[0, :count].detach().numpy(), abs=0.5 / LEVELS)


def test_a_sunlit_part_leaves_spots_for_a_shaded_one():
    speckle = np.random.default_rng(0).normal(size=(SIDE_PX, SIDE_PX)).astype(np.float32)
    grey = 120 + speckle * np.where(np.arange(SIDE_PX) < SIDE_PX // 3, 40, 4).astype(np.float32)
    x, _ = strongest_spots(spot_contrast(grey), 240).T
    assert (x > SIDE_PX // 3 + 6).mean() > 0.35


def test_an_animal_in_another_pose_beats_its_twin_in_the_same_pose_and_light(data):
    studio, wins = Studio(data), []
    for seed in range(descriptor.TRIPLETS, descriptor.TRIPLETS + 100):
        views, degrees = studio.triplet(seed)
        first, *others = (Markings.of(np.dstack([view.grey] * 3)) for view in views)
        query = QueryPoints(first, np.isfinite(views[0].origins[: first.count, 0]))
        own, twin = query.find_on_same_animal(others, [query.as_seen.turned(degrees), query.as_seen]).agreement.mean(1)
        wins.append(own > twin)
    assert np.mean(wins) >= 0.6, np.mean(wins)


def test_the_descriptor_trains(data):
    arrays = descriptor.train(data, triplets=8, steps=2).arrays()
    assert all(np.isfinite(each).all() and each.shape == weights.shipped()[name].shape for name, each in arrays.items())
