"""Parameters and operations for one crop, counted from the graph."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from math import prod

import onnx
from onnx import ModelProto, NodeProto

from edge_reid.export.graph import Editor

PARTS = ("backbone", "statistics", "router", "experts", "head")
_PREFIXES = {f"{part}.": part for part in PARTS[:-1]} | {
    "exposure.": "statistics",
    "pooling.": "head",
    "projection.": "head",
}
# Fixed matrices that only move values about.
_NOT_LEARNED = (".spread", ".to_coarse")
_REDUCTIONS = ("ReduceMean", "ReduceMin", "ReduceMax", "ReduceSum", "TopK")
_ELEMENTWISE = ("Add", "Sub", "Mul", "Div", "Abs", "Sqrt", "Log", "Relu", "Clip", "Less", "Where", "Softmax")


@dataclass
class Cost:
    """BatchNorm is folded into its layer. The statistics' parameters are fixed filters, which are not learned."""

    parameters: int = 0
    macs: int = 0
    flops: int = 0
    """Two for each multiply-accumulate, and one for each bias, element-wise or reduced value."""


def count_costs(model: ModelProto, *, all_backbone: bool = False) -> dict[str, dict[str, int]]:
    """`all_backbone` is for someone else's model, which has none of the other parts."""
    model = Editor(model).finish()
    for end in (*model.graph.input, *model.graph.output):
        end.type.tensor_type.shape.dim[0].dim_value = 1
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {each.name: list(each.dims) for each in graph.initializer}
    constants = set(shapes)
    for value in (*graph.input, *graph.value_info, *graph.output):
        shapes[value.name] = [dim.dim_value or 1 for dim in value.type.tensor_type.shape.dim]
    costs = {part: Cost() for part in (PARTS[:1] if all_backbone else PARTS)}
    for node, part in _parts(list(graph.node), constants):
        cost, outputs = costs["backbone" if all_backbone else part], prod(shapes[node.output[0]])
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            weights, *bias = (prod(shapes[name]) for name in node.input[1:])
            macs = outputs * (prod(shapes[node.input[1]][1:]) if node.op_type == "Conv" else shapes[node.input[0]][-1])
            if node.input[1] in constants and not node.input[1].endswith(_NOT_LEARNED):
                cost.parameters += weights + sum(bias)
            cost.macs += macs
            cost.flops += 2 * macs + outputs * len(bias)
        elif node.op_type in _REDUCTIONS:
            cost.flops += prod(shapes[node.input[0]])
        elif node.op_type in _ELEMENTWISE:
            cost.flops += outputs
    return {part: asdict(cost) for part, cost in costs.items()}


def _parts(nodes: list[NodeProto], constants: set[str]) -> Iterator[tuple[NodeProto, str]]:
    """A node belongs to the part that its weights are named after, or else to the latest part that feeds it."""
    owner: dict[str, str] = {}
    for node in nodes:
        named = [part for name in node.input for start, part in _PREFIXES.items() if name.startswith(start)]
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            continue
        fed = [owner[name] for name in node.input if name in owner]
        default = "statistics" if node.op_type in ("Reshape", "Gather") else "backbone"
        part = named[0] if named else max(fed, key=PARTS.index, default=default)
        owner |= dict.fromkeys(node.output, part)
        yield node, part
