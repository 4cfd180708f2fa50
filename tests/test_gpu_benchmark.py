"""The GPU script with a CPU in the GPU's place, so that it still works on the day that there is one."""

import re

import pytest

from benchmarks import gpu


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    for name, value in {"DEVICE": "cpu", "RUNS": 1, "BATCHES": (2,), "GPU_EXPORTS": [("onnx", "fp32")]}.items():
        monkeypatch.setattr(gpu, name, value)


def test_each_runners_vectors_and_maps_are_compared(tmp_path, capsys):
    gpu.report_embedder(tmp_path)
    rows = re.findall(r"batch 2: (\w+).* least cosine (.*), of maps (.*)", capsys.readouterr().out)
    assert [runner for runner, *_ in rows] == ["PyTorch", "PyTorch", "onnx"]
    assert all(float(cosine) > 0.999 for _, *cosines in rows for cosine in cosines)


def test_the_detectors_boxes_are_compared(tmp_path, capsys):
    gpu.report_detector(tmp_path)
    (overlap,) = re.findall(r"detector: onnx, fp32: .* with the CPU's (.*)", capsys.readouterr().out)
    assert float(overlap) > 0.8
