"""INT8 for the detector, whose weights and activations are rounded in separate steps.

Only its INT8 file is shipped. Taking the activations' rounding out of that gives the source of every other export.
"""

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto

from edge_reid.core.arrays import Pixels
from edge_reid.core.graph_io import INPUT, SILU_GATE, SILU_SUM
from edge_reid.export.calibration import measure
from edge_reid.export.graph import Editor, consumers
from edge_reid.export.int8 import (
    X86_SAFE_WEIGHT,
    Ranges,
    feed_pixels_directly,
    quantise_activation,
    quantise_weights,
    step_and_zero,
)
from edge_reid.export.rounding import input_moments

# These only move values about, so with one scale on both sides they run on the integers as they are.
_MOVES = ("Concat", "MaxPool", "Resize")
# Below this a SiLU gives under 0.015 in size, which is less than a step of its output.
_SILU_FLOOR = -6.0
# A SiLU has no ceiling, and a few huge values would coarsen the steps for all. Of 0, 1e-5, 1e-4 and 1e-3, this kept
# confidences nearest to FP32's on camera-trap frames.
_CLIPPED_SHARE = 1e-4
_GATE_RANGE = [0, 255 / 256]


def _activations(model: ModelProto) -> list[NodeProto]:
    """The nodes whose outputs' ranges are measured: all of the backbone's but the SiLUs' gates."""
    kinds = ("Conv", "Mul", "Add", *_MOVES)
    return [node for node in model.graph.node if node.op_type in kinds and node.output[0].startswith("backbone.")]


def measure_detector_ranges(model: ModelProto, frames: Pixels) -> Ranges:
    nodes = _activations(model)
    ranges = measure(model, {node.output[0]: node.output[0] for node in nodes}, frames, _CLIPPED_SHARE)
    for name in ranges:
        if name.endswith(SILU_SUM):
            ranges[name] = [max(ranges[name][0], _SILU_FLOOR), ranges[name][1]]
    for node in nodes:
        if node.op_type in _MOVES:
            _share_range(ranges, [name for name in (*node.input, *node.output) if name in ranges])
    return ranges


def _share_range(ranges: Ranges, tensors: list[str]) -> None:
    """Give these, and all that already share a range with one of them, the one range that covers them all."""
    joined = [ranges[name] for name in tensors]
    widest = [min(low for low, _ in joined), max(high for _, high in joined)]
    for name, bounds in ranges.items():
        if any(bounds is each for each in joined):
            ranges[name] = widest


def with_rounded_weights(model: ModelProto, ranges: Ranges, frames: Pixels) -> ModelProto:
    editor, moments = Editor(model), input_moments(model, frames)
    for layer in editor.layers:
        source = layer.node.input[0]
        input_step = step_and_zero(ranges[source], symmetric=False)[0] if source in ranges else 1.0
        quantise_weights(editor, layer, X86_SAFE_WEIGHT, input_step, moments[layer.name])
    return editor.finish()


def with_rounded_activations(model: ModelProto, ranges: Ranges, *, symmetric: bool = False) -> ModelProto:
    """They become uint8, or with `symmetric` the int8 that TensorRT needs. Its stem then stays in floats."""
    editor = Editor(model)
    if not symmetric:
        feed_pixels_directly(editor, editor.layers[0], scale=1.0, centre=0)
    for tensor, bounds in ranges.items():
        is_sum = tensor.endswith(SILU_SUM)
        # TensorRT fuses a SiLU with its convolution. ONNX Runtime keeps to integers only if each step is rounded.
        if is_sum and symmetric:
            continue
        quantise_activation(editor, tensor, *step_and_zero(bounds, symmetric))
        if is_sum:
            gate = tensor.removesuffix(SILU_SUM) + SILU_GATE
            quantise_activation(editor, gate, *step_and_zero(_GATE_RANGE, symmetric))
    return editor.finish()


def without_rounded_activations(model: ModelProto) -> ModelProto:
    editor, readers = Editor(model), consumers(model)
    for node in editor.model.graph.node:
        if node.op_type == "QuantizeLinear":
            (restore,) = readers[node.output[0]]
            editor.redirect(restore.output[0], node.input[0])
    floats = editor.add("Cast", [INPUT], "pixels", to=TensorProto.FLOAT)
    editor.layers[0].node.input[0] = editor.add("Transpose", [floats], "planes", perm=[0, 3, 1, 2])
    return editor.finish()


def with_float_weights(model: ModelProto) -> ModelProto:
    editor = Editor(model)
    for layer in editor.layers:
        name = f"{layer.name}.weight"
        levels, steps = editor.read(f"{name}.quantised"), editor.read(f"{name}.scale")
        layer.node.input[1] = editor.constant(name, (levels * steps[:, None, None, None]).astype(np.float32))
    return editor.finish()
