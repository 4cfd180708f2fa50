"""Adding the feature map to an embedder's outputs, whether its graph is newly traced or a file of format 1."""

import numpy as np
import onnx
from onnx import ModelProto, NodeProto

from edge_reid.core.graph_io import MAPS
from edge_reid.export.graph import Editor


def with_maps(model: ModelProto, input_size: tuple[int, int]) -> ModelProto:
    if any(output.name == MAPS for output in model.graph.output):
        return model
    editor = Editor(model)
    if stage5 := _first_reader(model, "backbone.stage5."):
        editor.add("Transpose", [stage5.input[0]], MAPS, perm=[0, 2, 3, 1])
    else:
        _add_patch_tokens(editor, input_size)
    sides = ["batch", "rows", "columns", "channels"]
    editor.model.graph.output.append(onnx.helper.make_tensor_value_info(MAPS, onnx.TensorProto.FLOAT, sides))
    return editor.finish()


def _first_reader(model: ModelProto, weights_prefix: str) -> NodeProto | None:
    layers = (node for node in model.graph.node if node.op_type in ("Conv", "LayerNormalization"))
    return next((node for node in layers if node.input[1].startswith(weights_prefix)), None)


def _add_patch_tokens(editor: Editor, input_size: tuple[int, int]) -> None:
    """A ViT's last tokens end with those of its patches, row by row."""
    last_norm = _first_reader(editor.model, "backbone.vit.norm.")
    assert last_norm is not None
    patch_size = editor.read(editor.layers[0].node.input[1]).shape[2:]
    rows, columns = (side // patch for side, patch in zip(input_size, patch_size, strict=True))
    bounds = {"starts": -rows * columns, "ends": np.iinfo(np.int32).max, "axes": 1}
    arguments = [editor.constant(f"{MAPS}.{name}", np.array([value], np.int64)) for name, value in bounds.items()]
    patches = editor.add("Slice", [last_norm.output[0], *arguments], f"{MAPS}.patches")
    channels = len(editor.read(last_norm.input[1]))
    grid = editor.constant(f"{MAPS}.shape", np.array([-1, rows, columns, channels], np.int64))
    editor.add("Reshape", [patches, grid], MAPS)
