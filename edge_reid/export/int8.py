"""Post-training INT8, as QuantizeLinear and DequantizeLinear pairs that all three targets fuse.

Only the backbone's layers and the projection are quantised. The exposure, statistics, router, experts,
attention, FDSNorm and the final normalisation stay in FP32.
"""

import numpy as np
from onnx import ModelProto

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ExportError
from edge_reid.core.graph_io import INPUT, PIXEL_CENTRE, PIXEL_SCALE, RESTORED
from edge_reid.export.graph import Editor, Layer
from edge_reid.export.rounding import input_moments, round_weights

Ranges = dict[str, list[float]]
"""The lowest and highest value to represent, for each of `quantised_tensors`."""

# Without VNNI, x86 adds two uint8 x int8 products in 16 bits, and 2 * 255 * 64 is the most that fits.
# Depthwise kernels widen first, so they keep the full range.
X86_SAFE_WEIGHT = 64
_LARGEST_BIAS = 2**30
_GELU_DIP = 0.17


def quantised_tensors(layers: list[Layer]) -> dict[str, str]:
    """The activations to quantise: a name that lasts across exports, and the tensor's name in this graph."""
    keys = {layer.node.input[0]: f"{layer.name}:input" for layer in layers[1:]}
    rounded = [layer for layer in layers[:-1] if not _goes_on_in_floats(layer, is_stem=layer is layers[0])]
    keys |= {layer.output: f"{layer.name}:output" for layer in rounded}
    return {key: tensor for tensor, key in keys.items()}


def _is_of_timm(layer: Layer) -> bool:
    return layer.name.startswith("backbone.timm.")


def _goes_on_in_floats(layer: Layer, *, is_stem: bool) -> bool:
    """Rounding such an output, as of a transformer's layer, would gain nothing."""
    return layer.is_of_vit or (_is_of_timm(layer) and (is_stem or layer.node.op_type == "Gemm"))


def to_int8(model: ModelProto, ranges: Ranges, crops: Pixels, *, symmetric: bool = False) -> ModelProto:
    """Activations become uint8, or with `symmetric` the int8 with no zero point that TensorRT needs.

    The crops guide the rounding of the weights.
    """
    editor = Editor(model)
    if quantised_tensors(editor.layers).keys() - ranges.keys():
        raise ExportError("the model holds no activation ranges for INT8: pass --samples with some photos")
    # A one-dimensional convolution, as in channel attention, has a handful of weights.
    usual = [layer for layer in editor.layers if editor.read(layer.node.input[1]).ndim != 3]
    quantised = [layer for layer in usual if not _loses_gelu(layer, ranges, symmetric)]
    tensors = quantised_tensors(quantised)
    stem = editor.layers[0]
    scales = {stem.name: PIXEL_SCALE}  # of each layer's input
    # FDSNorm keeps the phases of a ViT's first output, which rounding upsets. A timm model's first layer reads pixels
    # that are normalised for each colour, which no one step holds exactly.
    if stem.is_of_vit or _is_of_timm(stem):
        quantised.remove(stem)
    moments = input_moments(model, crops, quantised)
    if stem in quantised and symmetric:
        quantise_activation(editor, stem.node.input[0], PIXEL_SCALE, np.int8(0))
    elif stem in quantised:
        feed_pixels_directly(editor, stem, PIXEL_SCALE, PIXEL_CENTRE, _whole_pixels(editor, stem))
    for key, tensor in tensors.items():
        scale, zero_point = step_and_zero(ranges[key], symmetric)
        scales |= {layer.name: scale for layer in editor.layers if layer.node.input[0] == tensor}
        quantise_activation(editor, tensor, scale, zero_point)
    for layer in quantised:
        if layer.activation and not symmetric:  # quantising to a range inside ReLU6's already clips
            editor.bypass(layer.activation)
        one_channel_a_group = layer.is_depthwise and editor.read(layer.node.input[1]).shape[1] == 1
        largest = 127 if symmetric or one_channel_a_group else X86_SAFE_WEIGHT
        weight_scales = quantise_weights(editor, layer, largest, scales[layer.name], moments[layer.name])
        if layer.node.op_type == "Gemm" and layer.has_bias and not symmetric:
            _quantise_bias(editor, layer, scales[layer.name] * weight_scales)
    return editor.finish()


def step_and_zero(bounds: list[float], symmetric: bool) -> tuple[float, np.int8 | np.uint8]:
    """The size of one level, and the level that stands for zero."""
    low, high = min(bounds[0], 0), max(bounds[1], 1e-3)
    if symmetric:
        return max(-low, high) / 127, np.int8(0)
    step = (high - low) / 255
    return step, np.uint8(round(-low / step))


def _loses_gelu(layer: Layer, ranges: Ranges, symmetric: bool) -> bool:
    """Most of what a GELU gives lies in its dip below zero, which a few huge values beside it would round away."""
    if not layer.name.endswith(".mlp.fc2"):
        return False
    step, _ = step_and_zero(ranges[f"{layer.name}:input"], symmetric)
    return step > _GELU_DIP / 4


def _parameters(editor: Editor, name: str, scale: object, zero_point: object) -> list[str]:
    return [
        editor.constant(f"{name}.scale", np.asarray(scale, np.float32)),
        editor.constant(f"{name}.zero_point", np.asarray(zero_point)),
    ]


def _whole_pixels(editor: Editor, stem: Layer) -> str:
    """The uint8 tensor of what the stem sees: the crops themselves or, after an exposure, its result rounded."""
    producers = {name: node for node in editor.model.graph.node for name in node.output}
    source = producers[stem.node.input[0]]
    while source.op_type not in ("Cast", "Clip"):  # a cast of the crops, or the exposure's last step
        source = producers[source.input[0]]
    if source.op_type == "Cast":
        return INPUT
    parameters = _parameters(editor, "exposed", 1, np.uint8(0))
    return editor.add("QuantizeLinear", [source.input[0], *parameters], "exposed.quantised")


def feed_pixels_directly(editor: Editor, stem: Layer, scale: float, centre: int, pixels: str = INPUT) -> None:
    """Whole pixels are already the stem's quantised input, so they need no conversion."""
    parameters = _parameters(editor, "pixels", scale, np.uint8(centre))
    # In the other order, OpenVINO transposes for real and then runs the stem in FP32.
    restored = editor.add("DequantizeLinear", [pixels, *parameters], "pixels.restored")
    stem.node.input[0] = editor.add("Transpose", [restored], "pixels.planes", perm=[0, 3, 1, 2])


def quantise_activation(editor: Editor, tensor: str, scale: float, zero_point: np.int8 | np.uint8) -> None:
    parameters = _parameters(editor, tensor, scale, zero_point)
    quantised = editor.add("QuantizeLinear", [tensor, *parameters], f"{tensor}.quantised")
    editor.redirect(tensor, editor.add("DequantizeLinear", [quantised, *parameters], tensor + RESTORED))


def quantise_weights(editor: Editor, layer: Layer, largest: int, input_scale: float, moments: Floats) -> Floats:
    name = layer.node.input[1]
    weights = editor.read(name)
    bias = editor.read(layer.node.input[2]) if layer.has_bias else np.zeros(1, np.float32)
    rows = weights.reshape(len(weights), -1)
    # A dead channel has a tiny scale, at which its bias would overflow the 32-bit accumulator.
    least_scales = abs(bias) / (input_scale * _LARGEST_BIAS) + 1e-10
    scales = np.maximum(abs(rows).max(axis=1) / largest, least_scales)
    levels = round_weights(rows / scales[:, None], moments, largest).reshape(weights.shape)
    parameters = _parameters(editor, name, scales, np.zeros(len(scales), np.int8))
    stored = editor.constant(f"{name}.quantised", levels)
    layer.node.input[1] = editor.add("DequantizeLinear", [stored, *parameters], name + RESTORED, axis=0)
    return np.asarray(scales, np.float32)


def _quantise_bias(editor: Editor, layer: Layer, scales: Floats) -> None:
    """ONNX Runtime does this itself for a convolution, but runs a Gemm with a float bias in floats."""
    name = layer.node.input[2]
    stored = editor.constant(f"{name}.quantised", np.round(editor.read(name) / scales).astype(np.int32))
    parameters = _parameters(editor, name, scales, np.zeros(len(scales), np.int32))
    layer.node.input[2] = editor.add("DequantizeLinear", [stored, *parameters], name + RESTORED, axis=0)
