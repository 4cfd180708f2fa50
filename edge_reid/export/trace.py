"""From a PyTorch network to an ONNX graph: the one step of export that needs PyTorch."""

import copy
import logging
import warnings

import torch
from onnx import ModelProto

from edge_reid.core.errors import ExportError
from edge_reid.core.graph_io import EMBEDDINGS, INPUT, MAPS
from edge_reid.export.graph import OPSET, simplify, without_traces
from edge_reid.models.network import Network
from edge_reid.models.timm_model import TimmModel


class _LinearOnRows(torch.nn.Module):
    """On a matrix, a ViT's linear layer becomes a Gemm that keeps the name of its weight, as the projection does."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        outputs, inputs = self.weight.shape
        bias = torch.zeros(outputs) if self.bias is None else self.bias
        rows = torch.nn.functional.linear(tokens.reshape(-1, inputs), self.weight, bias)
        return rows.view(-1, *tokens.shape[1:-1], outputs)


def trace(network: Network) -> ModelProto:
    """The graph with nothing folded, so its constants are the network's tensors under their own names."""
    return without_traces(_trace(copy.deepcopy(network), [EMBEDDINGS]))


def trace_timm(model: TimmModel) -> ModelProto:
    """The folded graph of someone else's model. It has both outputs, since only the model knows where its map is."""
    traced = copy.deepcopy(model)
    traced.forward = traced.embeddings_and_maps  # type: ignore[assignment, method-assign]
    try:
        graph = _trace(traced, [EMBEDDINGS, MAPS])
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise ExportError(f"PyTorch cannot turn {model.config.architecture} into an ONNX graph ({cause})") from None
    # With the exporter's shapes still there, its sequences of tensors fold away, which OpenVINO cannot read.
    return simplify(graph)


def _trace(traced: Network | TimmModel, outputs: list[str]) -> ModelProto:
    """It changes the network that it is given."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # With one crop the exporter would fix the batch size.
    crops = torch.zeros((2, *traced.config.size, 3), dtype=torch.uint8)
    traced.cpu().eval()
    for name, layer in list(traced.backbone.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            traced.backbone.set_submodule(name, _LinearOnRows(layer).eval())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            traced,
            (crops,),
            input_names=[INPUT],
            output_names=outputs,
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model_proto
