"""From a PyTorch network to an ONNX graph: the one step of export that needs PyTorch."""

import copy
import logging
import warnings

import torch
from onnx import ModelProto

from edge_reid.core.graph_io import EMBEDDINGS, INPUT
from edge_reid.export.graph import OPSET, without_traces
from edge_reid.models.network import Network


class _LinearOnRows(torch.nn.Module):
    """On a matrix, a ViT's linear layer becomes a Gemm that keeps the name of its weight, as the projection does."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        outputs, inputs = self.weight.shape
        bias = torch.zeros(outputs) if self.bias is None else self.bias
        rows = torch.nn.functional.linear(tokens.reshape(-1, inputs), self.weight, bias)
        return rows.view(-1, tokens.shape[1], outputs)


def trace(network: Network) -> ModelProto:
    """The graph with nothing folded, so its constants are the network's tensors under their own names."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # With one crop the exporter would fix the batch size.
    crops = torch.zeros((2, *network.config.size, 3), dtype=torch.uint8)
    traced = copy.deepcopy(network).cpu().eval()
    for name, layer in list(traced.backbone.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            traced.backbone.set_submodule(name, _LinearOnRows(layer).eval())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            traced,
            (crops,),
            input_names=[INPUT],
            output_names=[EMBEDDINGS],
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return without_traces(program.model_proto)
