import numpy as np
import pytest
import torch

from edge_reid.formats import read_photos
from edge_reid.media import resize
from edge_reid.train import losses
from edge_reid.train.data import TrainingSet
from edge_reid.train.masks import Masks
from edge_reid.train.start import load_start
from edge_reid.train.views import colours, moved, varied

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def photos(known):
    return TrainingSet(read_photos(known).photos[::2], 128)


@pytest.fixture(scope="module")
def masks(photos, tmp_path_factory):
    return Masks.of_run(tmp_path_factory.mktemp("masks") / "masks.safetensors", photos, None, CPU, show=False)


def assert_finds_the_animals(masks, count):
    mean = np.mean([resize(masks.photo(index), (20, 20))[..., 3] for index in range(count)], 0) / 255
    assert mean[8:12, 8:12].mean() > 0.8 and mean[::19, ::19].mean() < 0.2


def test_the_teacher_finds_the_animals_with_no_labels(masks, photos):
    assert_finds_the_animals(masks, len(photos))


def test_so_does_the_built_in_models_own_map(photos, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_reid.train.masks.load_teacher", pytest.fail)
    masks = Masks.of_run(tmp_path / "masks.safetensors", photos, load_start("builtin")[0], CPU, show=False)
    assert_finds_the_animals(masks, len(photos))


@pytest.mark.parametrize("seed", range(8))
def test_moving_an_animal_changes_only_the_ground(masks, seed):
    rng = np.random.default_rng(seed)
    view = varied(masks.photo(seed), rng, painted_share=0.5)
    ground = masks.ground(view.shape[:2], rng)
    shown, on_animal, on_ground = moved(view, ground), view[..., 3] == 255, view[..., 3] == 0
    assert on_animal.any() and np.abs(shown.astype(int) - colours(view))[on_animal].max() <= 1
    assert (np.abs(shown.astype(int) - ground)[on_ground] <= 1).all()


def test_balancing_raises_an_idle_experts_score():
    scores = torch.tensor([[2.0, 1.0, -1.0]] * 4, requires_grad=True)
    losses.balance_loss(torch.tensor([[0.7, 0.3, 0.0]] * 4), scores).backward()
    assert (scores.grad[:, 2] < 0).all() and (scores.grad[:, 0] > 0).all()
