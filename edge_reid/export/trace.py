"""From a PyTorch network to an ONNX graph: the one step of export that needs PyTorch."""

import copy
import logging
import warnings

import torch
from onnx import ModelProto

from edge_reid.export.graph import OPSET, without_traces
from edge_reid.models.network import Network
from edge_reid.runtime.graph_io import INPUT, OUTPUT


def trace(network: Network) -> ModelProto:
    """The graph with nothing folded, so its constants are the network's tensors under their own names."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # With one crop the exporter would fix the batch size.
    crops = torch.zeros((2, *network.config.size, 3), dtype=torch.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (crops,),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return without_traces(program.model_proto)
