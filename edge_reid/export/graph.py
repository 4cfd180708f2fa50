"""Reading and editing the ONNX graph of an embedder or of the detector."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, helper, numpy_helper

from edge_reid.core.arrays import Pixels
from edge_reid.core.graph_io import INPUT, RESTORED
from edge_reid.inference.backends.onnxruntime import open_session

OPSET = 19
# A probe holds every tensor of a batch at once, so a batch is this many pixels: eight crops, or two frames.
_BATCH_PIXELS = 250_000


@dataclass(frozen=True)
class Layer:
    """A convolution, a linear layer of a ViT, or the projection: what runs in reduced precision."""

    name: str
    """That of its PyTorch module, so it is the same in every export."""
    node: NodeProto
    activation: NodeProto | None

    @property
    def output(self) -> str:
        return str((self.activation or self.node).output[0])

    @property
    def has_bias(self) -> bool:
        """Simplifying removes one that is all zeros."""
        return len(self.node.input) > 2

    @property
    def is_of_vit(self) -> bool:
        return self.name.startswith("backbone.vit.")

    @property
    def is_depthwise(self) -> bool:
        return any(attribute.name == "group" and attribute.i > 1 for attribute in self.node.attribute)


def simplify(model: ModelProto) -> ModelProto:
    """Fold constants and BatchNorms."""
    folded: ModelProto = onnxscript.optimizer.optimize(model, input_size_limit=1 << 24, output_size_limit=1 << 24)
    return without_traces(folded)


def without_traces(model: ModelProto) -> ModelProto:
    """Drop the exporter's notes, which hold the paths of the machine that made the file."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    return model


def consumers(model: ModelProto) -> dict[str, list[NodeProto]]:
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


def layers(model: ModelProto) -> list[Layer]:
    readers = consumers(model)
    found = []
    for node in model.graph.node:
        if node.op_type in ("Conv", "Gemm") and node.input[1].startswith(("backbone.", "projection.")):
            after = readers[node.output[0]]
            activation = after[0] if [reader.op_type for reader in after] == ["Clip"] else None
            found.append(Layer(node.input[1].removesuffix(RESTORED).removesuffix(".weight"), node, activation))
    return found


def probe(model: ModelProto, tensors: Sequence[str], crops: Pixels) -> Iterator[list[NDArray[Any]]]:
    """The values of inner tensors, a batch at a time."""
    opened = ModelProto()
    opened.CopyFrom(model)
    for name in set(tensors) - {output.name for output in model.graph.output}:
        opened.graph.output.add(name=name)
    session = open_session(opened.SerializeToString(), "the graph", integer_kernels=False)
    fixed_batch = model.graph.input[0].type.tensor_type.shape.dim[0].dim_value
    batch = fixed_batch or max(_BATCH_PIXELS // (crops.shape[1] * crops.shape[2]), 1)
    for start in range(0, len(crops), batch):
        yield session.run(list(tensors), {INPUT: crops[start : start + batch]})


def run_graph(model: ModelProto, crops: Pixels) -> list[NDArray[Any]]:
    """All of a graph's outputs."""
    batches = probe(model, [output.name for output in model.graph.output], crops)
    return [np.concatenate(each) for each in zip(*batches, strict=True)]


class Editor:
    """Adds nodes and constants in any order. `finish` sorts them, and drops what is no longer used."""

    def __init__(self, source: ModelProto) -> None:
        self.model = ModelProto()
        self.model.CopyFrom(source)
        self.layers = layers(self.model)
        self._constants = {tensor.name: tensor for tensor in self.model.graph.initializer}
        self._added: list[NodeProto] = []

    def read(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._constants[name])

    def take(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._constants.pop(name))

    def is_constant(self, name: str) -> bool:
        return name in self._constants

    def constant(self, name: str, values: NDArray[Any]) -> str:
        self._constants[name] = numpy_helper.from_array(values, name)
        return name

    def add(self, op_type: str, inputs: Iterable[str], output: str, **attributes: Any) -> str:
        self._added.append(helper.make_node(op_type, list(inputs), [output], name=output, **attributes))
        return output

    def redirect(self, old: str, new: str, where: Callable[[NodeProto], bool] = lambda node: True) -> None:
        """Make the original nodes that read `old` read `new`."""
        for node in self.model.graph.node:
            if old in node.input and where(node):
                node.input[:] = [new if name == old else name for name in node.input]

    def bypass(self, node: NodeProto) -> None:
        """Make the added nodes that read a node's output read its input."""
        for added in self._added:
            added.input[:] = [node.input[0] if name == node.output[0] else name for name in added.input]

    def finish(self) -> ModelProto:
        graph = self.model.graph
        producers = {name: node for node in (*graph.node, *self._added) for name in node.output}
        ordered: dict[str, NodeProto] = {}
        pending = [producers[output.name] for output in graph.output]
        while pending:
            sources = (producers[name] for name in pending[-1].input if name in producers)
            waiting = next((node for node in sources if node.output[0] not in ordered), None)
            if waiting is None:
                node = pending.pop()
                ordered[node.output[0]] = node
            else:
                pending.append(waiting)
        used = {name for node in ordered.values() for name in node.input}
        constants = [tensor for name, tensor in self._constants.items() if name in used]
        result = helper.make_model(
            helper.make_graph(list(ordered.values()), "edge_reid", graph.input, graph.output, constants),
            producer_name="edge-reid",
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=9,
        )
        onnx.checker.check_model(result, full_check=True)
        return result
