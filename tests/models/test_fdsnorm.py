import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from edge_reid.core.errors import InputError
from edge_reid.models.config import DaraConfig, NetworkConfig
from edge_reid.models.fdsnorm import FDSNorm
from edge_reid.models.network import Network
from tests.helpers import VIT

CHANNELS = 6
GRIDS = st.tuples(st.integers(2, 7), st.integers(2, 7))


def warm(grid, seed=0, *, trained=True):
    torch.manual_seed(seed)
    norm = FDSNorm(CHANNELS, grid)
    norm.warm_up(3)
    with torch.no_grad():
        for parameter in norm.parameters() if trained else ():
            parameter += 0.2 * torch.randn_like(parameter)
    return norm, torch.randn(3, 1 + grid[0] * grid[1], CHANNELS)


def as_in_the_paper(norm, tokens, grid):
    maps = tokens[:, 1:].mT.unflatten(2, grid)
    normalised = functional.instance_norm(maps, weight=norm.gain, bias=norm.shift)
    cosines = functional.cosine_similarity(tokens[:, 1:], tokens[:, :1], dim=2)
    scores = (cosines - cosines.amin(1, True)) / (cosines.amax(1, True) - cosines.amin(1, True) + 1e-6)
    mask = ((scores - scores.quantile(1 - norm.ratio, 1, True)) / 0.15).sigmoid().view(-1, 1, *grid)
    total = 0
    for branch, logits in zip((mask, 1 - mask), norm.mix_logits, strict=True):
        original, other = (torch.fft.fft2(branch * each) for each in (maps, normalised))
        alpha = (logits / 0.1).softmax(0)[0]
        total += torch.fft.ifft2(torch.polar(alpha * other.abs() + (1 - alpha) * original.abs(), original.angle())).real
    return torch.cat([tokens[:, :1], total.flatten(2).mT], 1)


@given(GRIDS, st.integers(0, 999))
def test_it_equals_the_form_with_amplitudes_and_phases(grid, seed):
    norm, tokens = warm(grid, seed)
    # The epsilon under the root matters only in the rare bin that is all but zero.
    assert (norm(tokens) - as_in_the_paper(norm, tokens, grid)).abs().median() < 1e-4


@given(GRIDS, st.integers(0, 999))
def test_with_no_mixing_it_is_the_identity_for_any_mask(grid, seed):
    norm, tokens = warm(grid, seed)
    norm.mix_logits.data = torch.tensor([[-9.0, 9.0]] * 2)
    assert torch.allclose(norm.mixed(tokens[:, 1:], torch.rand(3, grid[0] * grid[1], 1)), tokens[:, 1:], atol=1e-5)


@given(GRIDS, st.floats(-0.3, 0.3))
def test_with_all_foreground_it_blends_the_map_with_its_normalised_self(grid, logit):
    norm, tokens = warm(grid, trained=False)
    norm.mix_logits.data[0, 0], patches = logit, tokens[:, 1:] + 4
    alpha = torch.tensor(logit / 0.1).sigmoid()
    expected = alpha * functional.instance_norm(patches.mT).mT + (1 - alpha) * patches
    assert torch.allclose(norm.mixed(patches, torch.ones(3, grid[0] * grid[1], 1)), expected, atol=2e-3)


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_flat_image_has_finite_gradients(level):
    norm, tokens = warm((4, 4))
    flat = torch.full_like(tokens, level, requires_grad=True)
    norm(flat).square().sum().backward()
    assert all(each.grad.isfinite().all() for each in (flat, *norm.parameters()))


def test_every_parameter_learns_and_the_ratio_too():
    norm, tokens = warm((4, 4))
    norm(tokens).square().sum().backward()
    assert all(each.grad.abs().sum() > 0 for each in norm.parameters())


def test_the_warm_up_rises_in_three_epochs_and_never_falls():
    norm, tokens = warm((4, 4))
    full = norm(tokens)
    norm.strength.zero_()
    for epoch, strength in ((1, 1 / 3), (2, 2 / 3), (7, 1), (1, 1)):
        norm.warm_up(epoch)
        assert torch.allclose(norm(tokens), tokens + strength * (full - tokens), atol=1e-6)


def test_a_vit_has_it_before_blocks_0_4_and_8_and_starts_as_timm_does():
    import timm

    network = Network(NetworkConfig(VIT, 64, 48, 64, fdsnorm=True), pretrained=True).eval()
    assert list(network.backbone.fdsnorms) == ["0", "4", "8"]
    crops = torch.randint(256, (2, 64, 48, 3), dtype=torch.uint8)
    source = timm.create_model(VIT, pretrained=True, num_classes=0, img_size=(64, 48)).eval()
    assert torch.allclose(network.features(crops).pooled, source(crops.permute(0, 3, 1, 2) / 127.5 - 1), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fdsnorm": True}, "need a vit"),
        ({"backbone": VIT, "dara": DaraConfig()}, "need a mobilenetv2"),
        ({"backbone": VIT, "height": 100}, "multiples of the patch"),
        ({"backbone": VIT}, "at most 192"),
    ],
)
def test_settings_that_do_not_fit_the_backbone_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Network(NetworkConfig(**settings))
