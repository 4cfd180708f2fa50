import pytest
import torch

from edge_reid.core.errors import InputError
from edge_reid.models.config import NetworkConfig
from edge_reid.models.foreground import PARTS, ForegroundPooling


def maps(seed):
    """Stages 3, 4 and 5. The first channel of stage 4 marks the left half as animal."""
    generator = torch.Generator().manual_seed(seed)
    stage3, stage4, stage5 = (torch.randn(2, 4, side, side, generator=generator) for side in (16, 8, 4))
    stage4[:, 0, :, :4], stage4[:, 0, :, 4:] = 20, -20
    return stage3, stage4, stage5


@pytest.fixture
def pooling():
    made = ForegroundPooling(4, 8, 8)
    made.score.weight.data[0, 0] = 1
    return made


def test_other_ground_leaves_the_pooled_vector_as_it_was(pooling):
    here, elsewhere = maps(0), maps(1)
    for own, other in zip(here, elsewhere, strict=True):
        half = own.shape[3] // 2
        other[..., :half] = own[..., :half]
    pooled, log_odds = pooling(*here)
    assert pooled.shape == (2, PARTS * 4 + 4 + 4) and (log_odds.view(2, 8, 8)[..., :4] > 0).all()
    assert (pooled - pooling(*elsewhere)[0]).abs().max() < 0.1
    assert (pooled - pooling(*maps(1))[0]).abs().max() > 0.3


@pytest.mark.parametrize("log_odds", [-1e4, 0, 1e4])
def test_even_maps_pool_to_their_value_wherever_the_animal_is(pooling, log_odds):
    pooling.score.bias.data[0] = log_odds
    pooled, _ = pooling(*(torch.full_like(each, 3) for each in maps(0)))
    assert torch.allclose(pooled, torch.tensor(3.0), atol=1e-4)


def test_a_size_that_the_stages_cannot_halve_is_refused():
    with pytest.raises(InputError, match="multiples of 32"):
        NetworkConfig(height=176, width=176, foreground=True)
