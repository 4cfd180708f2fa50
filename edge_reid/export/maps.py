"""Adding the feature map to an embedder's outputs, whether its graph is newly traced or a file of format 1."""

import numpy as np
import onnx
from onnx import ModelProto

from edge_reid.core.graph_io import MAPS
from edge_reid.export.graph import Editor


def with_maps(model: ModelProto, input_size: tuple[int, int]) -> ModelProto:
    if any(output.name == MAPS for output in model.graph.output):
        return model
    editor = Editor(model)
    convolutions = (node for node in model.graph.node if node.op_type == "Conv")
    stage5 = [node for node in convolutions if node.input[1].startswith("backbone.stage5.")]
    if stage5:
        editor.add("Transpose", [stage5[0].input[0]], MAPS, perm=[0, 2, 3, 1])
    else:
        _add_patch_tokens(editor, input_size)
    sides = ["batch", "rows", "columns", "channels"]
    editor.model.graph.output.append(onnx.helper.make_tensor_value_info(MAPS, onnx.TensorProto.FLOAT, sides))
    return editor.finish()


def _add_patch_tokens(editor: Editor, input_size: tuple[int, int]) -> None:
    """A ViT's last tokens end with those of its patches, row by row."""
    last_norm = [node for node in editor.model.graph.node if node.op_type == "LayerNormalization"][-1]
    patch_size = editor.read(editor.layers[0].node.input[1]).shape[2:]
    rows, columns = (side // patch for side, patch in zip(input_size, patch_size, strict=True))
    bounds = {"starts": -rows * columns, "ends": np.iinfo(np.int32).max, "axes": 1}
    arguments = [editor.constant(f"{MAPS}.{name}", np.array([value], np.int64)) for name, value in bounds.items()]
    patches = editor.add("Slice", [last_norm.output[0], *arguments], f"{MAPS}.patches")
    channels = len(editor.read(last_norm.input[1]))
    grid = editor.constant(f"{MAPS}.shape", np.array([-1, rows, columns, channels], np.int64))
    editor.add("Reshape", [patches, grid], MAPS)
