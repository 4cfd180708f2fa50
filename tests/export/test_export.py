import shutil
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import onnx
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from edge_reid import Embedder, builtin
from edge_reid.core.errors import ExportError, InputError, ModelError
from edge_reid.export import export, pipeline
from edge_reid.export.graph import Editor
from edge_reid.export.options import choose_options
from edge_reid.export.rounding import round_weights
from edge_reid.export.source import read_onnx, with_info
from edge_reid.models import checkpoint as checkpoints
from tests.helpers import save

needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")


def test_a_damaged_graph_is_refused_and_the_older_file_stays(other_model, tmp_path, monkeypatch):
    def damaged(graph, *settings):
        editor = Editor(graph)
        name = editor.layers[20].node.input[1]
        editor.constant(name, editor.read(name)[::-1])
        return editor.finish()

    (tmp_path / "m.onnx").write_text("older")
    monkeypatch.setattr(pipeline, "_convert", damaged)
    with pytest.raises(ExportError, match="mean cosine"):
        export(other_model, out=tmp_path / "m.onnx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["older"]


def test_bad_calibration_is_refused_and_samples_mend_it(other_model, known, tmp_path):
    graph, info = read_onnx(other_model)
    ranges = {name: [low / 8, high / 8] for name, (low, high) in info.activation_ranges.items()}
    onnx.save(with_info(graph, replace(info, activation_ranges=ranges)), tmp_path / "source.onnx")
    with pytest.raises(ExportError, match="--samples"):
        export(tmp_path / "source.onnx", "onnx", "int8")
    assert [each.name for each in tmp_path.iterdir()] == ["source.onnx"]
    check = export(tmp_path / "source.onnx", "onnx", "int8", samples=known).verifications[0]
    assert not check.generated and check.crops == 64 and check.exported_map > 50 and check.routing_agreement > 0.8


def test_what_cannot_be_exported(other_model, tmp_path):
    with pytest.raises(ExportError, match="is INT8"):
        export(builtin.INT8, out=tmp_path)
    with pytest.raises(ExportError, match="its own source"):
        export(other_model, out=other_model)
    with pytest.raises(ExportError, match=r"writes a \.xml"):
        export(other_model, "openvino", out=tmp_path / "m.onnx")
    with pytest.raises(InputError, match="precision"):
        export(other_model, "onnx", "int4")


@pytest.mark.parametrize("backend", ["onnxruntime", pytest.param("openvino", marks=needs_openvino)])
def test_truncated_foreign_and_newer_files_get_clear_errors(backend, other_model, tmp_path):
    graph, _ = read_onnx(other_model)
    whole = graph.SerializeToString()
    graph.ClearField("metadata_props")
    for content, cause in (
        (whole[: len(whole) // 2], "truncated"),
        (b"", "truncated"),
        (graph.SerializeToString(), "not an edge-reid model"),
        (whole.replace(b'"format_version": 2', b'"format_version": 9'), "upgrade edge-reid"),
    ):
        with pytest.raises(ModelError, match=cause):
            Embedder(save(tmp_path / "m.onnx", content), backend)


def test_a_truncated_checkpoint_gets_a_clear_error(checkpoint, tmp_path):
    with pytest.raises(ModelError, match="truncated"):
        export(save(tmp_path / "m.safetensors", checkpoint.read_bytes()[:100_000]))


@needs_openvino
def test_an_xml_notices_another_bin(other_model, tmp_path):
    xml = export(other_model, out=tmp_path / "ខ្លា" / "m.xml").path
    weights = bytearray(xml.with_suffix(".bin").read_bytes())
    weights[len(weights) // 2] ^= 1
    xml.with_suffix(".bin").write_bytes(weights)
    with pytest.raises(ModelError, match="another export"):
        Embedder(xml)


def test_model_files_name_no_path_of_the_machine_that_made_them(other_model, checkpoint, pytestconfig):
    for file in (other_model, checkpoint, builtin.MASTER, builtin.INT8):
        content = file.read_bytes()
        assert not any(text.encode() in content for text in (str(pytestconfig.rootpath), "site-packages", "/train/"))


def test_counted_operations_agree_with_pytorchs_counter(checkpoint):
    network, info = checkpoints.load(checkpoint)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros((1, *info.input_size, 3), dtype=torch.uint8))
    assert 2 * sum(part["macs"] for part in info.costs.values()) == pytest.approx(counter.get_total_flops(), rel=1e-4)
    for part in ("router", "experts"):
        assert info.costs[part]["parameters"] == sum(each.numel() for each in getattr(network, part).parameters())


def test_compensated_rounding_beats_plain_rounding():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2, 9, 1)) * rng.normal(size=(2, 1, 500)) + 0.2 * rng.normal(size=(2, 9, 500))
    steps = rng.uniform(-64, 64, (40, 9)).astype(np.float32)
    levels = round_weights(steps, inputs @ inputs.swapaxes(1, 2), 64)

    def error(rounded):
        return np.square((rounded - steps).reshape(2, 20, 9) @ inputs).mean()

    assert abs(levels).max() <= 64 and error(levels) < error(steps.round()) / 2


@needs_openvino
def test_every_convolution_runs_in_int8():
    import openvino

    model = openvino.Core().read_model(builtin.INT8)
    model.reshape([1, *Embedder().info.input_size, 3])
    compiled = openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    layers = [
        {key: value.astype(str) for key, value in op.rt_info.items()} for op in compiled.get_runtime_model().get_ops()
    ]
    precisions = [each["runtimePrecision"] for each in layers if each["layerType"] == "Convolution"]
    assert len(precisions) == 50 and set(precisions) <= {"u8", "i8"}


def test_profiles_read_and_arguments_override_them(pytestconfig, tmp_path):
    profiles = {file.stem: choose_options(file, None) for file in (pytestconfig.rootpath / "export").glob("*.toml")}
    assert {name: each.target for name, each in profiles.items()} == {
        "raspberry-pi": "onnx",
        "jetson-orin": "trt",
        "intel-mini-pc": "openvino",
    }
    file = shutil.copy(pytestconfig.rootpath / "export/jetson-orin.toml", tmp_path)
    assert choose_options(file, None, precision="int8", target=None) == replace(
        profiles["jetson-orin"], precision="int8"
    )
