"""One contract for every back end and precision that can run here."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec

import numpy as np
import onnxruntime
import pytest
import torch

from edge_reid import Embedder
from edge_reid.core.errors import InputError, ModelError
from edge_reid.export import export
from edge_reid.export.tensorrt import gpu_name
from edge_reid.export.verify import TOLERANCES
from edge_reid.media import resize
from edge_reid.media.drawn import herd

PRECISIONS = ("fp32", "fp16", "int8")
IMAGES = herd(7, 1, seed=5)[0]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_tensorrt = pytest.mark.skipif(gpu_name() is None, reason="needs a CUDA GPU and TensorRT")
needs_onnxruntime_gpu = pytest.mark.skipif(
    not torch.cuda.is_available() or "CUDAExecutionProvider" not in onnxruntime.get_available_providers(),
    reason="needs a CUDA GPU and onnxruntime-gpu",
)
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")
CASES = [
    (None, "fp32", "torch", "cpu"),
    *(("onnx", each, "onnxruntime", "cpu") for each in PRECISIONS),
    *(
        pytest.param((to, each, "openvino", "cpu"), marks=needs_openvino)
        for to in ("onnx", "openvino")
        for each in PRECISIONS
    ),
    pytest.param(("onnx", "fp16", "onnxruntime", "cuda"), marks=needs_onnxruntime_gpu),
    pytest.param((None, "fp16", "torch", "cuda"), marks=needs_gpu),
    *(pytest.param(("trt", each, "tensorrt", "cuda"), marks=needs_tensorrt) for each in PRECISIONS),
]


@cache
def exported(source, target, precision):
    return export(source, target, precision, out=source.parent / "contract", max_batch=4).path


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(map(str, case)))
def case(request, checkpoint, other_model):
    target, precision, backend, device = request.param
    model = exported(other_model, target, precision) if target else checkpoint
    return Embedder(model, backend, device=device), TOLERANCES[precision].mean_cosine


def test_agrees_with_the_checkpoint_at_batch_1_and_7(case, checkpoint):
    embedder, least = case
    source = Embedder(checkpoint)
    assert embedder.info.embedding_space == source.info.embedding_space
    expected, together = source.embed(IMAGES), embedder.embed(IMAGES)
    alone = np.concatenate([embedder.embed([image]) for image in IMAGES])
    assert (together.shape, together.dtype) == ((7, 64), np.float32)
    assert (together * expected).sum(1).mean() >= least and (together * alone).sum(1).min() >= 0.999


def test_the_feature_maps_agree_with_the_checkpoints(case, checkpoint):
    backend = case[0].backend
    crops = np.stack([resize(image, (96, 96)) for image in IMAGES])
    expected = Embedder(checkpoint).backend.run_with_maps(crops)[1]
    vectors, maps = backend.run_with_maps(crops)
    assert (maps.shape, maps.dtype) == ((7, 6, 6, 96), np.float32) and np.array_equal(vectors, backend.run(crops))
    assert np.corrcoef(maps.ravel(), expected.ravel())[0, 1] >= min(case[1], 0.99)
    assert [each.shape for each in backend.run_with_maps(crops[:0])] == [(0, 64), (0, 6, 6, 96)]


def test_extreme_crops_give_finite_unit_vectors(case):
    noise = np.random.default_rng(0).integers(2, size=(96, 96, 3), dtype=np.uint8) * 255
    chequers = (np.indices((96, 96)).sum(0) % 2 * 255).astype(np.uint8)
    vectors = case[0].embed([np.zeros_like(noise), np.full_like(noise, 255), noise, chequers])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)


def test_no_crops_and_one_more_than_the_largest_batch(case):
    embedder = case[0]
    assert embedder.embed([]).shape == (0, 64)
    vectors = embedder.embed([IMAGES[0]] * embedder.backend.max_batch + [IMAGES[1]])
    assert vectors[-1] @ embedder.embed(IMAGES[1])[0] > 0.999 > vectors[0] @ vectors[-1]


def test_threads_share_one(case):
    expected = [case[0].embed(image) for image in IMAGES]
    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(case[0].embed, IMAGES * 4)), expected * 4, atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_device_is_an_error(checkpoint):
    for model, device in ((None, "cuda"), (None, "npu"), (checkpoint, "cuda")):
        with pytest.raises(ModelError, match=device.upper()):
            Embedder(model, device=device)
    with pytest.raises(InputError, match="no device 'cuda'"):
        Embedder(backend="openvino", device="cuda")


def test_values_that_are_not_finite_are_an_error_and_nothing_is_enrolled(reid, monkeypatch):
    monkeypatch.setattr(
        reid.embedder.backend, "_run", lambda crops, outputs: [np.full((len(crops), 512), np.nan)] * outputs
    )
    with pytest.raises(ModelError, match="not finite"):
        reid.enroll("Nan", IMAGES)
    assert "Nan" not in reid.gallery
