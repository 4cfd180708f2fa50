from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from edge_reid import evaluate
from edge_reid.core.errors import InputError
from edge_reid.export import export
from edge_reid.export.calibration import measure_ranges
from edge_reid.export.graph import probe
from edge_reid.export.int8 import to_int8
from edge_reid.export.samples import load_samples
from edge_reid.export.source import load_source
from edge_reid.formats.species import read_species
from edge_reid.metrics.ranking import distance_ratio
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.train import loop, objectives, run, train
from edge_reid.train.data import TrainingSet
from edge_reid.train.recipe import read_recipe
from edge_reid.train.stages import run_stage
from tests.helpers import TINY_SCL, cli, save, shot


def manifest(path, rows):
    lines = (
        f"{save(path.with_name(f'{n}.jpg'), shot(animal, n)).name},{row}\n" for n, (animal, row) in enumerate(rows)
    )
    path.write_text("path,identity,species\n" + "".join(lines))
    return path


def test_each_of_several_folders_is_a_species_with_its_own_names(known, other_species):
    photos = TrainingSet(read_species([known, other_species], named=True), 64)
    assert len(photos.names) == 16 and photos.species.tolist() == [0] * 32 + [1] * 32


def test_a_species_column_keeps_namesakes_apart_however_it_is_typed(tmp_path):
    rows = [(0, "A,Tiger"), (0, "A, tiger"), (1, "A,zebra"), (1, "A,zebra"), (2, "B,zebra"), (2, "B,")]
    photos = TrainingSet(read_species(manifest(tmp_path / "m.csv", rows), named=True), 64)
    assert photos.labels.tolist() == [0, 0, 1, 1, 2, 2] and photos.species.tolist() == [0, 0, 1, 1, 1, 1]
    report = evaluate(tmp_path / "m.csv")
    assert (report.queries, report.clean.mAP) == (6, 100) and report.distance_ratio > 1


def test_doubt_about_a_species_is_refused(tmp_path, known):
    with pytest.raises(InputError, match="states no species, and 'A' is a name in tiger and zebra"):
        read_species(manifest(tmp_path / "m.csv", [(0, "A,tiger"), (1, "A,zebra"), (1, "A,")]), named=True)
    with pytest.raises(InputError, match="each of them once"):
        read_species([known, known / "."], named=True)


def test_the_distance_ratio_is_that_of_every_pair():
    vectors = torch.nn.functional.normalize(torch.randn(300, 5, generator=torch.Generator().manual_seed(0))).numpy()
    names = [str(number % 7) for number in range(300)]
    distances = {True: [], False: []}
    for one, other in zip(*np.triu_indices(300, 1), strict=True):
        distances[names[one] == names[other]].append(np.linalg.norm(vectors[one] - vectors[other]))
    expected = np.mean(distances[False]) / np.mean(distances[True])
    assert distance_ratio(vectors, names, vectors, names, same_photos=True) == pytest.approx(expected, abs=1e-4)


def test_a_killed_scl_run_ends_with_the_same_weights(known, other_species, tmp_path, monkeypatch):
    (tmp_path / "scl.toml").write_text(TINY_SCL.replace("fdsnorm = true", "fdsnorm = true\ndrop_path = 0.1"))
    recipe = read_recipe(tmp_path / "scl.toml")
    recipe = replace(recipe, stages=(replace(recipe.stages[0], optimiser="sgd", update_batchnorm=True),))
    photos, real = TrainingSet(read_species([known, other_species], named=True), 64), objectives.Finetune.loss

    def trained(state):
        torch.manual_seed(0)
        network = Network(recipe.network)
        run_stage(network, recipe, 0, photos, 0, tmp_path / state, progress=False, guides=objectives.Guides(recipe.cnm))
        return checkpoint.describe(network)

    def dies_in_the_last_epoch(self, rng):
        if self.epoch == 3:
            raise KeyboardInterrupt
        return real(self, rng)

    whole = trained("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SAVE_EVERY_S", 0)
        patch.setattr(objectives.Finetune, "loss", dies_in_the_last_epoch)
        trained("killed")
    assert (tmp_path / "killed").exists() and trained("killed") == whole


@pytest.mark.parametrize(("target", "precision"), [("onnx", "fp32"), ("openvino", "fp16"), ("trt", "fp16")])
def test_an_scl_model_exports_with_no_dft(scl_run, known, target, precision, tmp_path):
    if target == "trt":
        pytest.importorskip("tensorrt_rtx")
    exported = export(scl_run / "fp32.onnx", target, precision, out=tmp_path, samples=known)
    assert min(each.mean_cosine for each in exported.verifications) > 0.999
    assert "DFT" not in {node.op_type for node in onnx.load(scl_run / "fp32.onnx").graph.node}


@pytest.mark.parametrize("symmetric", [False, True])
def test_int8_moves_an_scl_model_about_as_much_as_one_grey_level_does(scl_run, known, symmetric):
    """After six steps FDSNorm is still too sensitive for INT8 to pass verification, as a trained model does."""
    source = load_source(scl_run / "fp32.onnx")
    crops = load_samples(known, source.info.input_size).crops
    graph = to_int8(source.graph, measure_ranges(source.graph, crops), crops, symmetric=symmetric)
    assert sum(tensor.name.endswith("weight.quantised") for tensor in graph.graph.initializer) >= 37
    noisy = (crops + np.random.default_rng(0).integers(-1, 2, crops.shape)).clip(0, 255).astype(np.uint8)
    rounded = np.concatenate([each[0] for each in probe(graph, ["embeddings"], crops)])
    by_rounding, by_noise = (
        1 - (each * source.run(crops)[0]).sum(1).mean() for each in (rounded, source.run(noisy)[0])
    )
    assert by_rounding < 1.5 * by_noise


def test_a_dara_student_learns_from_an_scl_teacher_and_with_cnm(scl_run, known, other_species, tmp_path):
    (tmp_path / "r.toml").write_text(
        '[network]\nheight = 64\nwidth = 64\n[cnm]\nwarm_up_epochs = 0\n[[stage]]\nkind = "retrofit"\nidentities = 4'
    )
    recipe, photos = read_recipe(tmp_path / "r.toml"), TrainingSet(read_species([known, other_species], named=True), 64)
    spaces = set()
    for kind in ("retrofit", "distil"):
        for cnm, teacher in ((False, None), (True, None), (False, checkpoint.load(scl_run / "model.safetensors")[0])):
            torch.manual_seed(0)
            network = Network(recipe.network, pretrained=True)
            plan = replace(recipe, stages=(replace(recipe.stages[0], kind=kind, cnm=cnm, epochs=0.5),))
            run_stage(
                network,
                plan,
                0,
                photos,
                0,
                tmp_path / "state",
                progress=False,
                guides=objectives.Guides(plan.cnm, teacher),
            )
            spaces.add(checkpoint.describe(network).embedding_space)
    assert len(spaces) == 6


def test_a_vit_cannot_take_experts(scl_run, known, tmp_path):
    done = cli("train", known, "--out", tmp_path, "--recipe", "dara", "--from", scl_run)
    assert done.returncode == 2 and "--teacher" in done.stderr


def test_the_papers_recipe_has_the_papers_settings():
    recipe = read_recipe(Path(__file__).parents[2] / "train/scl-paper.toml")
    (stage,) = recipe.stages
    assert (recipe.network.size, stage.epochs, stage.batch_size, stage.cnm) == ((256, 256), 60, 128, True)


def test_several_species_get_an_scl_teacher_unless_told_otherwise(known, other_species, scl_run, tmp_path, monkeypatch):
    def stop(*arguments, guides, **options):
        raise StopIteration(guides.teacher)

    def teacher_of(data, out, **options):
        with pytest.raises(StopIteration) as stopped:
            train(data, tmp_path / out, "small", **options)
        return stopped.value.value

    asked = []
    monkeypatch.setattr(run, "run_stage", stop)
    monkeypatch.setattr(run, "train", lambda *arguments, **options: asked.append((arguments, options)) or scl_run)
    assert teacher_of(known, "one") is None and teacher_of([known, other_species], "none", teacher="none") is None
    assert teacher_of([known, other_species], "two").config.fdsnorm
    ((arguments, options),) = asked
    assert arguments[1:] == (tmp_path / "two/teacher", "scl") and options["holdout"] == 0.15
