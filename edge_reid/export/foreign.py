"""A user's own detector, given the input and the record that our files have, so that every target can run it."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from edge_reid.core.graph_io import DETECTIONS, INPUT
from edge_reid.core.model_info import ModelInfo


def with_our_ends(model: ModelProto, info: ModelInfo) -> ModelProto:
    """It then takes one uint8 frame and gives only its first output, in FP32. The graph between is untouched."""
    graph = model.graph
    constants = {tensor.name for tensor in graph.initializer}
    (source,) = (each for each in graph.input if each.name not in constants)
    for node in graph.node:  # their names for these two may be ours
        for names in (node.input, node.output):
            names[:] = [_theirs(name) for name in names]
    graph.initializer.append(numpy_helper.from_array(np.array(1 / 255, np.float32), "edge_reid.level"))
    nodes = [
        helper.make_node("Cast", [INPUT], ["edge_reid.pixels"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["edge_reid.pixels"], ["edge_reid.planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Mul", ["edge_reid.planes", "edge_reid.level"], ["edge_reid.scaled"]),
        helper.make_node("Cast", ["edge_reid.scaled"], [_theirs(source.name)], to=source.type.tensor_type.elem_type),
        *graph.node,
        helper.make_node("Cast", [_theirs(graph.output[0].name)], [DETECTIONS], to=TensorProto.FLOAT),
    ]
    frame = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, [1, *info.input_size, 3])
    result = helper.make_tensor_value_info(DETECTIONS, TensorProto.FLOAT, None)
    wrapped = helper.make_graph(nodes, "edge_reid", [frame], [result], graph.initializer)
    return helper.make_model(wrapped, opset_imports=model.opset_import, ir_version=max(model.ir_version, 4))


def _theirs(name: str) -> str:
    return f"{name}.theirs" if name in (INPUT, DETECTIONS) else name
