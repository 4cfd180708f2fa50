import ast
from collections import Counter

import pytest

from edge_reid import Embedder, Identifier, enroll
from edge_reid.core.errors import InputError
from edge_reid.models import checkpoint
from edge_reid.train import train
from tests.helpers import shot


def test_two_processes_end_with_equal_weights_from_different_balanced_batches(scl_run):
    (first, mine), (second, theirs) = ((scl_run / f"{rank}.txt").read_text().splitlines() for rank in (0, 1))
    network, info = checkpoint.load(scl_run / "model.safetensors")
    assert first == second == info.embedding_space and info.provenance["processes"] == 2
    assert mine != theirs and len(ast.literal_eval(mine)) == 3 * 64 // (2 * 16)
    assert all(list(Counter(batch).values()) == [4] * 4 for each in (mine, theirs) for batch in ast.literal_eval(each))
    assert all(norm.strength == 1 and norm.mix_logits.any() for norm in network.backbone.fdsnorms.values())


def test_one_process_speaks(scl_run):
    assert (scl_run / "stdout.txt").read_text().count("Trained on 64 photos of 16 individuals") == 1


def test_their_checkpoint_exports_and_names_animals(scl_run, known, tmp_path):
    """Three epochs promise no name for a new shot: only a faithful export, and ranks far above chance (1 in 8)."""
    exported, shots = scl_run / "fp32.onnx", [shot(number) for number in range(8)]
    assert (Embedder(exported).embed(shots) * Embedder(scl_run).embed(shots)).sum(1).min() > 0.999
    enroll(tmp_path / "g.db", known, exported)
    with Identifier(tmp_path / "g.db", exported) as reid:
        firsts = [reid.identify(each).candidates[0].identity for each in shots]
        enrolled = [reid.identify(min(folder.iterdir())).candidates[0].identity for folder in sorted(known.iterdir())]
    assert enrolled == [f"drawn-{number}" for number in range(8)]
    assert sum(found == name for found, name in zip(firsts, enrolled, strict=True)) >= 5


def test_another_number_of_processes_cannot_take_over_the_run(scl_run, known, other_species):
    with pytest.raises(InputError, match="number of processes"):
        train([known, other_species], scl_run, config=scl_run / "scl.toml")
