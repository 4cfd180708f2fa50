"""The networks that `--from` and `--teacher` name."""

import numpy as np
import torch
from onnx import numpy_helper

from edge_reid import builtin
from edge_reid.core.errors import ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.model_info import ModelInfo
from edge_reid.core.timm_names import Size, is_timm_name
from edge_reid.export.source import HALF_SUFFIX, read_onnx
from edge_reid.inference.backends import model_path
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.models.timm_loading import load_timm
from edge_reid.models.timm_model import TimmModel

Teacher = Network | TimmModel
"""Either takes uint8 crops of its `config.size`, gives unit embeddings, and has `embeddings_and_maps`."""


def load_teacher(model: PathLike, size: Size | None = None) -> tuple[Teacher, str]:
    """A frozen teacher, and what a student's provenance records of it. `size` is for a timm model alone."""
    teacher, info = load_timm(model, size) if is_timm_name(model) else load_start(model)
    record = f"{info.provenance['timm']} {info.embedding_space}" if info.is_from_timm else info.embedding_space
    return teacher.requires_grad_(False), record


def load_start(model: PathLike) -> tuple[Network, ModelInfo]:
    if is_timm_name(model):
        raise ModelError(f"training cannot start from {model}: to learn from it, give it as --teacher")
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
