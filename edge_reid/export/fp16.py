"""FP16 for the backbone's layers. All else, such as the statistics, FDSNorm and the projection, stays in FP32."""

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto

from edge_reid.export.graph import Editor


def to_fp16(model: ModelProto) -> ModelProto:
    editor = Editor(model)
    halves = {node.output[0] for layer in editor.layers[:-1] for node in (layer.node, layer.activation) if node}
    for node in editor.model.graph.node:
        if node.op_type == "Add" and halves.issuperset(node.input):
            halves.add(node.output[0])

    def is_half(node: NodeProto) -> bool:
        return node.output[0] in halves

    nodes = editor.model.graph.node
    for name in sorted({name for node in nodes if is_half(node) for name in node.input} - halves):
        if editor.is_constant(name):
            half = editor.constant(f"{name}.half", editor.read(name).astype(np.float16))
        else:
            half = editor.add("Cast", [name], f"{name}.half", to=TensorProto.FLOAT16)
        editor.redirect(name, half, is_half)
    for name in sorted({name for node in nodes if not is_half(node) for name in node.input} & halves):
        full = editor.add("Cast", [name], f"{name}.full", to=TensorProto.FLOAT)
        editor.redirect(name, full, lambda node: not is_half(node))
    return editor.finish()
