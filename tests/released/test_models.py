"""Model files of format 1 must still open. Never regenerate these files or digests.

The release that wrote format 1 made them: a tiny DARA student whose weights repeat, so that they compress well, with
its INT8 export, and the vectors that it gave for `CROPS`.
"""

import hashlib
import json
import lzma
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np
import pytest

from edge_reid import Embedder
from edge_reid.core.model_info import ModelInfo
from edge_reid.export import export
from edge_reid.models.config import NetworkConfig
from edge_reid.models.network import Network

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "models-format-1.json").read_text())
CHECKPOINT, INT8 = "checkpoint-format-1.safetensors", "int8-format-1.onnx"
Y, X = np.indices((64, 64))
CROPS = np.stack([np.stack([X * slope, Y * 4, (X + Y) * slope], -1) % 256 for slope in (2, 9, 23)]).astype(np.uint8)


def unpacked(name, folder):
    (folder / name).write_bytes(lzma.decompress((HERE / f"{name}.xz").read_bytes()))
    return folder / name


def least_cosine(model, name, backend="auto"):
    embedder = Embedder(model, backend)
    assert embedder.info.embedding_space == RECORDED[name]["embedding_space"]
    return (embedder.embed(CROPS) * RECORDED[name]["vectors"]).sum(1).min()


def test_a_checkpoint_gives_its_vectors_and_exports_with_maps(tmp_path):
    checkpoint = unpacked(CHECKPOINT, tmp_path)
    assert least_cosine(checkpoint, CHECKPOINT) > 0.999
    exported = export(checkpoint, "onnx", "int8")
    assert least_cosine(exported, CHECKPOINT) > 0.98
    assert Embedder(exported).backend.run_with_maps(CROPS)[1].shape == (3, 4, 4, 32)


@pytest.mark.parametrize(
    "backend",
    ["onnxruntime", pytest.param("openvino", marks=pytest.mark.skipif(not find_spec("openvino"), reason="needs it"))],
)
def test_an_int8_model_gives_its_vectors_and_no_maps(backend, tmp_path):
    model = unpacked(INT8, tmp_path)
    assert least_cosine(model, INT8, backend) > 0.98
    assert Embedder(model, backend).backend.run_with_maps(CROPS)[1] is None


def test_a_model_record_of_format_1_describes_the_same_tensors():
    record = """{"format_version": 1, "embedding_space": "0", "input_size": [176, 176], "embedding_dim": 512,
        "network": {"backbone": "mobilenetv2_100.ra_in1k", "height": 176, "width": 176, "embedding_dim": 512,
        "pool_stages": true, "dara": {"stage4_rank": 8, "stage5_rank": 4, "experts": 3, "top_k": 2, "routed": true}}}"""
    tensors = Network(msgspec.convert(ModelInfo.from_json(record, Path()).network, NetworkConfig)).state_dict()
    layout = repr(sorted((name, tuple(tensor.shape)) for name, tensor in tensors.items()))
    assert hashlib.sha256(layout.encode()).hexdigest()[:16] == "c464eea793dca311"
