import numpy as np
import pytest
import timm
import torch

from edge_reid.models.config import DaraConfig, NetworkConfig
from edge_reid.models.dara import ExpertBank, Router
from edge_reid.models.network import Network
from tests.helpers import shot

CROPS = torch.tensor(np.stack([shot(0), shot(1)]))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("experts", [3, 4])
def test_the_router_is_a_softmax_over_its_top_two(experts):
    router, statistics, maps = Router(32, experts, 2), torch.randn(20, 9), torch.randn(20, 32, 4, 2)
    assert [tuple(layer.weight.shape) for layer in router.scores[::2]] == [(32, 25), (experts, 32)]
    for row, cue, found in zip(statistics, maps, router(statistics, maps).weights, strict=True):
        scores = router.scores(torch.cat([row, router.cue(cue.mean((1, 2)))]))
        expected, top = torch.zeros(experts), scores.argsort()[-2:]
        expected[top] = scores[top].exp() / scores[top].exp().sum()
        assert torch.allclose(found, expected, atol=1e-6) and (found > 0).sum() == 2


def test_the_bank_is_the_weighted_sum_of_its_experts():
    bank, maps, weights = ExpertBank(12, 2, 3), torch.randn(5, 12, 4, 2), torch.rand(5, 3)
    for parameter in bank.parameters():
        torch.nn.init.normal_(parameter)
    expected = maps.clone()
    for sample in range(5):
        for k in range(3):
            down, up = bank.down.weight[2 * k : 2 * k + 2], bank.up.weight[:, 2 * k : 2 * k + 2]
            correction = up @ down @ maps[sample].mean((1, 2)) + bank.offsets[k]
            expected[sample] += weights[sample, k] * correction[:, None, None]
    assert torch.allclose(bank(maps, weights), expected, atol=1e-4)


@pytest.mark.parametrize("dara", [DaraConfig(), DaraConfig(stage4_rank=0), DaraConfig(experts=2, routed=False)])
def test_a_retrofit_is_small_and_starts_as_its_teacher(dara):
    network = Network(NetworkConfig(height=192, width=256), pretrained=True).eval()
    before, parameters = network(CROPS), sum(each.numel() for each in network.parameters())
    network.retrofit(dara)
    assert torch.equal(network(CROPS), before)
    assert 0 < sum(each.numel() for each in network.parameters()) / parameters - 1 <= 0.006


def test_raw_pixels_give_timms_features():
    source = timm.create_model(NetworkConfig().backbone, pretrained=True, num_classes=0).eval()
    mean, deviation = (torch.tensor(source.pretrained_cfg[key]) for key in ("mean", "std"))
    expected = source(((CROPS / 255 - mean) / deviation).permute(0, 3, 1, 2))
    found = Network(NetworkConfig(), pretrained=True).eval().features(CROPS).pooled
    assert torch.cosine_similarity(found, expected).min() > 0.995
