import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import Embedder, builtin
from edge_reid.core.errors import InputError
from edge_reid.media import resize
from edge_reid.models import checkpoint
from edge_reid.models.config import NetworkConfig
from edge_reid.models.exposure import Exposure
from edge_reid.models.network import Network
from tests.helpers import shot


def exposed(*crops):
    return Exposure(crops[0].shape[1])(torch.from_numpy(np.stack(crops))).numpy()


def noise(low, high, size=(64, 96)):
    return np.random.default_rng(0).integers(low, high, (*size, 3), np.uint8, endpoint=True)


def test_a_crop_with_enough_contrast_stays_as_it_is_beside_a_dark_one():
    assert (exposed(noise(0, 255), noise(0, 20))[0] == noise(0, 255)).all()


def test_haze_is_stretched_around_its_own_colour():
    hazy = noise(0, 30) + np.uint8([150, 120, 90])
    (found,) = exposed(hazy)
    assert found.mean((0, 1)) == pytest.approx(hazy.mean((0, 1)), abs=3)
    assert found.std((0, 1)) == pytest.approx(3 * hazy.std((0, 1)), rel=0.1)


def test_a_dark_crop_keeps_its_hue_as_it_brightens():
    dark = noise(0, 12) * np.uint8([3, 2, 1])
    red, green, blue = exposed(dark)[0].mean((0, 1))
    assert green > 40 and [red / green, blue / green] == pytest.approx([1.5, 0.5], abs=0.05)


@given(st.integers(0, 255), st.integers(0, 255), st.integers(32, 70), st.integers(32, 70))
def test_any_crop_keeps_its_shape_its_range_and_the_order_of_its_levels(one, other, height, width):
    crop = noise(min(one, other), max(one, other), (height, width))
    (found,) = exposed(crop)
    assert found.shape == crop.shape and 0 <= found.min() <= found.max() <= 255
    assert (np.diff(found[..., 0].ravel()[np.argsort(crop[..., 0], None)]) >= -1e-3).all()


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_the_int8_model_knows_a_dark_animal_as_the_float_one_does(backend, float_embedder):
    pytest.importorskip(backend)
    crops = [resize(shot(animal, 0), (128, 128)) for animal in range(8)]
    dark = [crop // 8 for crop in crops]
    embedder = Embedder(builtin.INT8, backend)
    in_the_dark = embedder.embed(dark)
    assert (in_the_dark * float_embedder.embed(dark)).sum(1).min() > 0.98
    assert (in_the_dark * embedder.embed(crops)).sum(1).mean() > 0.9


def test_it_gives_the_same_weights_another_embedding_space():
    plain, brightening = (Network(NetworkConfig(height=32, width=32, exposure=each)) for each in (False, True))
    brightening.load_state_dict(plain.state_dict(), strict=False)
    assert checkpoint.describe(plain).embedding_space != checkpoint.describe(brightening).embedding_space


def test_a_vit_is_refused_it():
    with pytest.raises(InputError, match="need a mobilenetv2"):
        NetworkConfig("vit_tiny_patch16_224", exposure=True)
