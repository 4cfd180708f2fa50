"""FP16 for the backbone's layers. All else, such as the statistics, FDSNorm and the projection, stays in FP32."""

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto

from edge_reid.export.graph import Editor

_BETWEEN_LAYERS = ("Add", "Concat", "MaxPool", "Mul", "Resize", "Sigmoid")


def to_fp16(model: ModelProto) -> ModelProto:
    editor = Editor(model)
    backbone = [layer for layer in editor.layers if layer.name.startswith("backbone.")]
    halves = {node.output[0] for layer in backbone for node in (layer.node, layer.activation) if node}
    for node in editor.model.graph.node:
        data = node.input[:1] if node.op_type == "Resize" else node.input  # its other inputs are settings
        if node.op_type in _BETWEEN_LAYERS and halves.issuperset(data):
            halves.add(node.output[0])

    def is_half(node: NodeProto) -> bool:
        return node.output[0] in halves

    nodes = editor.model.graph.node
    read_as_half = {name for node in nodes if is_half(node) and node.op_type != "Resize" for name in node.input}
    read_as_full = {name for node in nodes if not is_half(node) for name in node.input}
    for name in sorted(read_as_half - halves):
        if editor.is_constant(name):
            half = editor.constant(f"{name}.half", editor.read(name).astype(np.float16))
        else:
            half = editor.add("Cast", [name], f"{name}.half", to=TensorProto.FLOAT16)
        editor.redirect(name, half, is_half)
    for name in sorted(read_as_full & halves):
        full = editor.add("Cast", [name], f"{name}.full", to=TensorProto.FLOAT)
        editor.redirect(name, full, lambda node: not is_half(node))
    return editor.finish()
