"""`auto` on processors of each kind, whatever this one is."""

import platform

import pytest

from edge_reid import Embedder, builtin
from edge_reid.core.errors import InputError
from edge_reid.inference.backends import backend_for_job, backends_for, choosing

AVX2 = ["serial", "haswell"]


@pytest.fixture(autouse=True)
def _nothing_pinned(monkeypatch):
    monkeypatch.delenv(choosing.VARIABLE, raising=False)


@pytest.mark.parametrize(
    ("machine", "instructions", "has_openvino", "for_int8", "for_floats"),
    [
        ("x86_64", AVX2, True, "onnxruntime", "openvino"),
        ("x86_64", [*AVX2, "skylake", "icelake"], True, "openvino", "openvino"),
        ("AMD64", [*AVX2, "alder"], True, "openvino", "openvino"),
        ("x86_64", [*AVX2, "alder"], False, "onnxruntime", "onnxruntime"),
        ("aarch64", ["serial", "neon"], True, "onnxruntime", "onnxruntime"),
    ],
)
def test_auto_goes_by_processor_and_precision(machine, instructions, has_openvino, for_int8, for_floats, monkeypatch):
    assert set(instructions) <= choosing.numkong.get_capabilities().keys()
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(choosing, "instruction_sets", lambda: instructions)
    monkeypatch.setattr(choosing, "find_spec", lambda name: has_openvino)
    firsts = [backends_for(path)[0].name for path in (builtin.INT8, builtin.DETECTOR, builtin.MASTER)]
    assert firsts == [for_int8, for_int8, for_floats]


def test_a_job_of_a_few_pictures_gets_the_runtime_that_wakes_soonest(tmp_path):
    assert [backend_for_job("auto", None, None, pictures=each) for each in (3, 1000, None)] == [
        "onnxruntime",
        "auto",
        "auto",
    ]
    (tmp_path / "m.xml").touch()
    assert backend_for_job("auto", tmp_path / "m.xml", None, pictures=3) == "auto"
    assert backend_for_job("auto", None, "npu", pictures=3) == "auto"
    assert backend_for_job("openvino", None, None, pictures=3) == "openvino"


def test_the_variable_pins_auto_and_nothing_else(monkeypatch):
    for runtime in ("onnxruntime", "openvino"):
        monkeypatch.setenv(choosing.VARIABLE, runtime)
        assert {backends_for(path)[0].name for path in (builtin.INT8, builtin.MASTER)} == {runtime}
    assert backend_for_job("auto", None, None, pictures=3) == "auto"
    assert Embedder(backend="onnxruntime").backend.name == "onnxruntime"
    monkeypatch.setenv(choosing.VARIABLE, "fastest")
    with pytest.raises(InputError, match="EDGE_REID_BACKEND must be onnxruntime or openvino"):
        Embedder()
