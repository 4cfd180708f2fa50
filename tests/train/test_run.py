import shutil

import numpy as np
import pytest
import torch

from edge_reid import Embedder, Identifier, enroll
from edge_reid.core.errors import InputError, ModelError
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.models import checkpoint as checkpoints
from edge_reid.models.config import NetworkConfig
from edge_reid.train import loop, objectives, train
from edge_reid.train.data import TrainingSet
from edge_reid.train.fast_layers import fast_layers
from edge_reid.train.recipe import NAMED, Recipe, Stage, choose_recipe, read_recipe
from edge_reid.train.stages import new_network, run_stage
from edge_reid.train.start import load_start
from tests.helpers import TINY_RECIPE, cli, shot


def changed(before, after):
    return {name for name in before if not torch.equal(before[name], after[name])}


def test_the_whole_chain_from_training_to_a_name(checkpoint, known, tmp_path):
    exported = export(checkpoint, "onnx", "int8", out=tmp_path / "model.onnx")
    assert enroll(tmp_path / "g.db", known, exported).added == 32
    with Identifier(tmp_path / "g.db", exported) as reid:
        results = [reid.identify(shot(number)) for number in range(8)]
    assert sum(each.candidates[0].identity == f"drawn-{number}" for number, each in enumerate(results)) >= 7


@pytest.fixture(scope="module")
def photos(known):
    return TrainingSet(read_photos(known).photos, 128)


@pytest.mark.parametrize("update_batchnorm", [False, True])
def test_the_retrofit_trains_only_the_experts_and_the_router(update_batchnorm, photos, tmp_path):
    stage = Stage("retrofit", 2, 1e-2, identities=4, corrupted_share=1, update_batchnorm=update_batchnorm)
    recipe = Recipe("test", (stage,), NetworkConfig(height=64, width=64))
    network = new_network(recipe, photos, 0, torch.device("cpu"))
    network.retrofit(recipe.dara)
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    run_stage(network, recipe, 0, photos, 0, tmp_path / "state", progress=False, guides=objectives.Guides())
    moved = changed(before, network.state_dict())
    parameters = dict(network.named_parameters()).keys()
    assert moved & parameters == {name for name in parameters if name.startswith(("experts.", "router."))}
    assert any("running_mean" in name for name in moved) == update_batchnorm


def test_a_killed_run_goes_on_and_ends_with_the_same_weights(checkpoint, known, tmp_path, monkeypatch):
    (tmp_path / "tiny.toml").write_text(TINY_RECIPE)
    steps, real = [], objectives.Retrofit.loss

    def dies_once(self, rng):
        steps.append(None)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return real(self, rng)

    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(objectives.Retrofit, "loss", dies_once)
    with pytest.raises(KeyboardInterrupt):
        train(known, tmp_path, config=tmp_path / "tiny.toml")
    assert not (tmp_path / "model.safetensors").exists()
    resumed = train(known, tmp_path, config=tmp_path / "tiny.toml")
    assert len(steps) == 4 + 1
    assert checkpoints.load(resumed.path)[1] == checkpoints.load(checkpoint)[1]


def test_another_run_does_not_replace_a_finished_one(checkpoint, known):
    before = checkpoint.read_bytes()
    with pytest.raises(InputError, match="choose another --out"):
        train(known, checkpoint.parent, config=checkpoint.with_name("tiny.toml"), seed=1)
    assert checkpoint.read_bytes() == before


def test_a_run_knows_its_own_settings_however_a_number_is_typed(checkpoint, known):
    assert train(known, checkpoint.parent, config=checkpoint.with_name("tiny.toml"), holdout=0).path == checkpoint


def test_the_default_recipe_goes_on_from_the_builtin_model_and_validates(known, tmp_path):
    data = shutil.copytree(known, tmp_path / "data")
    (data / "drawn-0" / "broken.jpg").touch()
    done = cli("train", data, "--out", tmp_path / "run", "--from", "builtin", "--epochs", 1, "--holdout", 0.4)
    assert done.returncode == 1 and "broken.jpg" in done.stderr
    assert "built-in model" in done.stdout and "3 individuals that were held out" in done.stdout
    assert Embedder(tmp_path / "run").info.provenance["started_from"] == Embedder().info.embedding_space


def test_the_master_holds_the_whole_network(float_embedder):
    network, info = load_start("builtin")
    crops = np.stack([np.resize(shot(number), (*info.input_size, 3)) for number in range(2)])
    assert np.allclose(network(torch.tensor(crops)).detach(), float_embedder.backend.run(crops), atol=1e-4)


def test_distillation_needs_no_names_and_lowers_its_loss(known, tmp_path):
    unnamed = TrainingSet(read_photos(known / "drawn-0").photos + read_photos(known / "drawn-1").photos, 128)
    stage = Stage("distil", 40, 5e-4, identities=4, corrupted_share=1, update_batchnorm=False)
    network = new_network(Recipe("test", (), NetworkConfig(height=64, width=64)), unnamed, 0, torch.device("cpu"))
    objective = objectives.Distil(network, unnamed, stage, objectives.Guides())

    @torch.no_grad()
    def loss():
        return sum(objective.loss(np.random.default_rng(seed)) for seed in range(4))

    before = loss()
    loop.optimise(objective, (0,), tmp_path / "state", progress=False)
    assert not unnamed.names and loss() < 0.9 * before


@pytest.mark.parametrize("training", [False, True])
def test_the_fast_layers_compute_the_same(training, photos):
    network = new_network(Recipe("test", (), NetworkConfig(height=64, width=64)), photos, 0, torch.device("cpu"))
    crops = torch.tensor(np.stack([shot(number)[:64, :64] for number in range(4)]))
    expected, names = network.train(training)(crops), list(network.state_dict())
    with fast_layers(network):
        assert list(network.state_dict()) == names
        assert torch.allclose(network(crops), expected, atol=1e-3)


@pytest.mark.parametrize("change", [{"augmix": True}, {"corrupted_share": 1}])
def test_the_papers_other_baselines_change_the_views_from_the_seed(change, photos):
    network = new_network(Recipe("test", (), NetworkConfig(height=64, width=64)), photos, 0, torch.device("cpu"))
    plain, one, again = (
        objectives.Finetune(network, photos, Stage("finetune", identities=2, **settings), objectives.Guides()).loss(
            np.random.default_rng(0)
        )
        for settings in ({}, change, change)
    )
    assert one == again != plain


def test_batches_are_balanced(photos):
    drawn = photos.draw_balanced(5, 4, np.random.default_rng(0))
    assert len(set(drawn)) == 20 and set(np.unique(photos.labels[drawn], return_counts=True)[1]) == {4}


def test_dara_starts_with_std_ft_and_has_the_papers_settings():
    first, retrofit = read_recipe(NAMED["dara"]).stages
    assert (first,) == read_recipe(NAMED["std-ft"]).stages
    assert (retrofit.identities, retrofit.photos_each, retrofit.hard_pairs, retrofit.epochs) == (16, 4, 8, 50)


def test_every_recipe_file_reads(pytestconfig):
    files = [*NAMED.values(), *(pytestconfig.rootpath / "train").rglob("*.toml")]
    assert len(files) > len(NAMED) and all(read_recipe(file).name == file.stem for file in files)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"no \[\[stage\]\]"),
        ("[[stage]]\nepochs = 1", "missing required field `kind`"),
        ('[[stage]]\nkind = "finetune"\nepoch = 3', "'epoch' is not a setting"),
        ('[[stage]]\nkind = "finetune"\nepochs = "3"', r"stages\[0\].epochs: Expected `float`, got `str`"),
        ('[[stage]]\nkind = "finetune"\nepochs = nan', "epochs: Expected `float` >= 0"),
        ('[[stage]]\nkind = "finetune"\nepochs = inf', "epochs: Expected `float` <="),
        ('[dara]\nrank = 3\n[[stage]]\nkind = "finetune"', "'rank' is not a setting"),
        ('[network]\nheight = 8\n[[stage]]\nkind = "finetune"', "from 32 to 1024"),
        ("[[stage]", "line 1"),
    ],
)
def test_a_bad_recipe_names_the_cause(text, cause, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        choose_recipe(None, tmp_path / "r.toml", None, None)


def test_unusable_starts_and_data_are_refused(known, other_model, tmp_path):
    with pytest.raises(InputError, match="--from"):
        train(known, tmp_path, "adapt")
    with pytest.raises(ModelError, match="cannot start from"):
        train(known, tmp_path, "adapt", from_model=other_model)
    with pytest.raises(InputError, match="has a name"):
        train(known / "drawn-0", tmp_path, "dara")
