"""What an export starts from: a float graph, and a way to get the answers that it must reproduce."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, TensorProto

from edge_reid import builtin
from edge_reid.core import extras
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ExportError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.core.timm_names import Size
from edge_reid.export.detector_int8 import without_rounded_activations
from edge_reid.export.foreign import with_our_ends
from edge_reid.export.graph import Editor, run_graph, simplify
from edge_reid.export.maps import with_maps
from edge_reid.inference.backends import load_backend
from edge_reid.inference.layouts import describe_detector

HALF_SUFFIX = ".fp16"
# An ONNX file holds at most 2 GiB, and the FP32 graph is made first at every precision.
_MOST_PARAMETERS = 500_000_000

# It warns of each constant that it leaves unfolded, which changes no result.
logging.getLogger("onnxscript.optimizer").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Source:
    graph: ModelProto
    info: ModelInfo
    run: Callable[[Pixels], list[Floats]]
    """Gives all of the graph's outputs."""


def _parse(path: Path) -> tuple[ModelProto, str | None]:
    """The graph, and our record if it has one."""
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except Exception:  # protobuf's errors differ between its implementations
        raise ModelError(f"{path} is truncated or is not an ONNX model") from None
    return model, {entry.key: entry.value for entry in model.metadata_props}.get(METADATA_KEY)


def read_onnx(path: Path) -> tuple[ModelProto, ModelInfo]:
    model, record = _parse(path)
    return model, ModelInfo.from_json(record, path)


def with_info(model: ModelProto, info: ModelInfo) -> ModelProto:
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json()})
    return model


def load_source(path: Path, threads: int | None = None) -> Source:
    if path.suffix.lower() == ".safetensors":
        extras.require("train", "Exporting a checkpoint")
        from edge_reid.export.trace import trace
        from edge_reid.models import checkpoint

        network, info = checkpoint.load(path)
        graph = with_maps(simplify(trace(network)), info.input_size)
        return Source(graph, info, partial(load_backend(path, "torch", "cpu", threads).infer, outputs=2))
    if path.suffix.lower() != ".onnx":
        raise ExportError(f"{path} cannot be exported: give a .safetensors checkpoint or an FP32 .onnx file")
    model, record = _parse(path)
    if record is None:
        return _users_detector(model, path, threads)
    info = ModelInfo.from_json(record, path)
    if info.is_detector:
        if info.is_users_detector or not any(node.op_type == "QuantizeLinear" for node in model.graph.node):
            raise ExportError(f"{path} is itself an export of a detector: give its source, or {builtin.DETECTOR_NAME}")
        graph = without_rounded_activations(model)
        return Source(graph, info, partial(run_graph, graph))
    if info.precision != "fp32":
        raise ExportError(f"{path} is {info.precision.upper()}: export from its checkpoint, or from an FP32 .onnx file")
    model = with_maps(model, info.input_size)
    return Source(simplify(model), info, partial(run_graph, model))


def load_timm_source(name: PathLike, size: Size | None, threads: int | None) -> Source:
    extras.require("train", "Exporting a timm model")
    from edge_reid.export.trace import trace_timm
    from edge_reid.models.inference import choose_device
    from edge_reid.models.timm_loading import load_timm

    choose_device("cpu", threads)
    model, info = load_timm(name, size)
    parameters = sum(each.numel() for each in model.parameters())
    if parameters > _MOST_PARAMETERS:
        raise ExportError(f"{name} has {parameters:,} parameters, and a model file holds {_MOST_PARAMETERS:,} at most")
    return Source(trace_timm(model), info, model.run)


def _users_detector(model: ModelProto, path: Path, threads: int | None) -> Source:
    try:
        info = load_backend(path, "onnxruntime", "cpu", threads, describe_detector).info
    except ModelError as error:
        raise ModelError(f"{path} is not an edge-reid model, nor a detector that can be used ({error})") from None
    graph = with_our_ends(model, info)
    return Source(graph, info, partial(run_graph, graph))


def to_master(traced: ModelProto) -> ModelProto:
    """Halve an unfolded graph by storing its weights as FP16. It still computes in FP32."""
    editor = Editor(traced)
    for layer in editor.layers:
        name = layer.node.input[1]
        stored = editor.constant(name + HALF_SUFFIX, editor.take(name).astype(np.float16))
        editor.add("Cast", [stored], name, to=TensorProto.FLOAT)
    return editor.finish()
