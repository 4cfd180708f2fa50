import numpy as np
import onnx
import pytest
import torch

from edge_reid import Embedder, builtin
from edge_reid.core.errors import ExportError
from edge_reid.export import export, pipeline
from edge_reid.export.graph import Editor
from edge_reid.export.source import read_onnx, with_info
from edge_reid.media.drawn import varied_crops
from edge_reid.models import checkpoint
from edge_reid.models.config import NetworkConfig
from edge_reid.models.network import Network
from tests.helpers import VIT

CROPS = np.stack(varied_crops((128, 128), 3))


def test_the_builtin_files_give_the_same_maps(embedder, float_embedder):
    rounded, exact = (each.backend.run_with_maps(CROPS)[1] for each in (embedder, float_embedder))
    assert rounded.shape == (3, 8, 8, 96) and np.corrcoef(rounded.ravel(), exact.ravel())[0, 1] > 0.98


def test_a_file_without_maps_runs_and_its_export_gains_them(float_embedder, tmp_path):
    graph, info = read_onnx(builtin.MASTER)
    del graph.graph.output[1]
    onnx.save(with_info(Editor(graph).finish(), info), tmp_path / "old.onnx")
    vectors, maps = float_embedder.backend.run_with_maps(CROPS)
    old_vectors, no_maps = Embedder(tmp_path / "old.onnx").backend.run_with_maps(CROPS)
    assert no_maps is None and np.allclose(old_vectors, vectors, atol=1e-5)
    assert np.allclose(Embedder(export(tmp_path / "old.onnx")).backend.run_with_maps(CROPS)[1], maps, atol=1e-2)


def test_a_vit_gives_its_patch_tokens_as_a_grid(tmp_path):
    torch.manual_seed(0)
    network = Network(NetworkConfig(VIT, 32, 48, 16)).eval()
    checkpoint.save(network, checkpoint.describe(network), tmp_path / "vit.safetensors")
    crops = np.stack(varied_crops((32, 48), 2))
    maps = Embedder(export(tmp_path / "vit.safetensors")).backend.run_with_maps(crops)[1]
    tokens = network.backbone(torch.tensor(crops)).detach().numpy()
    assert maps.shape == (2, 2, 3, 192) and np.allclose(maps[:, 1, 0], tokens[:, 1 + 3], atol=1e-3)


def test_an_export_with_right_embeddings_and_wrong_maps_is_refused(tmp_path, monkeypatch):
    def mirrored(graph, *settings):
        editor = Editor(graph)
        (transpose,) = (node for node in editor.model.graph.node if node.output[0] == "maps")
        transpose.output[0] = transpose.name = "right maps"
        editor.redirect("maps", "right maps")
        editor.add("Transpose", ["right maps"], "maps", perm=[0, 2, 1, 3])
        return editor.finish()

    monkeypatch.setattr(pipeline, "_convert", mirrored)
    with pytest.raises(ExportError, match=r"written: feature cosine is [\d.]+, below [\d.]+$"):
        export(out=tmp_path / "m.onnx")
