"""`auto` on processors of each kind, whatever this one is."""

import platform

import pytest

from edge_reid import Embedder, Identifier, builtin, enroll, identify, watch
from edge_reid.core.errors import InputError
from edge_reid.inference.backends import backend_for_job, backends_for, choosing
from edge_reid.inference.backends.base import Backend
from tests.helpers import save, scene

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


@pytest.fixture
def with_vnni(monkeypatch):
    pytest.importorskip("openvino")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(choosing, "instruction_sets", lambda: [*AVX2, "alder"])


def test_only_a_long_job_waits_for_openvino_to_wake(with_vnni, monkeypatch):
    def choices():
        return [backend_for_job("auto", None, None, pictures=each) for each in (3, 100, 1000, None)]

    assert choices() == ["onnxruntime", "onnxruntime", "openvino", "openvino"]
    monkeypatch.setattr(choosing, "instruction_sets", lambda: AVX2)
    assert choices() == ["auto"] * 4


def test_the_length_of_a_job_changes_no_other_choice(with_vnni, tmp_path):
    (tmp_path / "m.xml").touch()
    assert backend_for_job("auto", tmp_path / "m.xml", None, pictures=3) == "auto"
    assert backend_for_job("auto", builtin.MASTER, None, pictures=3) == "auto"
    assert backend_for_job("auto", None, "npu", pictures=3) == "auto"
    assert backend_for_job("openvino", None, None, pictures=3) == "openvino"


@pytest.mark.parametrize(
    ("use", "runtime"),
    [
        (lambda gallery, card: Identifier(gallery).identify_frame(card / "rani/1.jpg"), "onnxruntime"),
        (lambda gallery, card: enroll(gallery, card), "onnxruntime"),
        (lambda gallery, card: list(identify(gallery, card)), "onnxruntime"),
        (lambda gallery, card: list(watch(card, gallery, settle=0.02, once=True)), "onnxruntime"),
        (lambda gallery, card: next(watch(card, gallery, settle=0.02, burst_gap=0)), "openvino"),
    ],
    ids=["Identifier", "enroll", "identify", "watch once", "watch"],
)
def test_the_model_and_the_detector_of_a_job_share_one_runtime(use, runtime, gallery, with_vnni, tmp_path, monkeypatch):
    save(tmp_path / "card/rani/1.jpg", scene(20))
    ran, infer = set(), Backend.infer

    def noted(self, *arguments, **options):
        ran.add((self.path, self.name))
        return infer(self, *arguments, **options)

    monkeypatch.setattr(Backend, "infer", noted)
    use(gallery, tmp_path / "card")
    assert ran == {(builtin.INT8, runtime), (builtin.DETECTOR, runtime)}


def test_a_gallery_gives_the_same_names_on_either_runtime(gallery, tmp_path):
    pytest.importorskip("openvino")
    frame = save(tmp_path / "pair.jpg", scene(1, 2))
    for runtime in ("onnxruntime", "openvino"):
        assert sorted(row.identity for row in identify(gallery, frame, backend=runtime)) == ["drawn-1", "drawn-2"]


def test_the_variable_pins_auto_and_nothing_else(monkeypatch):
    for runtime in ("onnxruntime", "openvino"):
        monkeypatch.setenv(choosing.VARIABLE, runtime)
        assert {backends_for(path)[0].name for path in (builtin.INT8, builtin.MASTER)} == {runtime}
    assert backend_for_job("auto", None, None, pictures=3) == "auto"
    assert Embedder(backend="onnxruntime").backend.name == "onnxruntime"
    monkeypatch.setenv(choosing.VARIABLE, "fastest")
    with pytest.raises(InputError, match="EDGE_REID_BACKEND must be onnxruntime or openvino"):
        Embedder()
