"""The network that `--from` names."""

import numpy as np
import torch
from onnx import numpy_helper

from edge_reid import builtin
from edge_reid.core.errors import ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.model_info import ModelInfo
from edge_reid.export.source import HALF_SUFFIX, read_onnx
from edge_reid.inference.backends import model_path
from edge_reid.models import checkpoint
from edge_reid.models.network import Network


def load_start(model: PathLike) -> tuple[Network, ModelInfo]:
    path = model_path(model, builtin.MASTER)
    if path.suffix.lower() == ".safetensors":
        return checkpoint.load(path)
    if path.suffix.lower() == ".onnx":
        graph, info = read_onnx(path)
        arrays = {each.name.removesuffix(HALF_SUFFIX): numpy_helper.to_array(each) for each in graph.graph.initializer}
        if "neck.running_var" in arrays:
            tensors = {name: torch.from_numpy(array.astype(np.float32)) for name, array in arrays.items()}
            return checkpoint.assemble(info, tensors, path), info
    raise ModelError(f"training cannot start from the export {path}: give its .safetensors checkpoint, or 'builtin'")
