"""MegadetectorLite's weights, a one-class YOLOX-tiny, as an ONNX graph."""

import numpy as np
import onnx
from onnx import ModelProto, TensorProto

from edge_reid.core.arrays import Floats
from edge_reid.core.graph_io import DETECTIONS, INPUT, SILU_GATE, SILU_SUM
from edge_reid.export.graph import Editor

STRIDES = (8, 16, 32)
_BATCHNORM_EPSILON = 1e-3


def _exported_name(module: str) -> str:
    """Export takes what is named as the backbone's to a lower precision."""
    return "backbone." + module.replace("backbone.", "")


class Yolox:
    """Each method adds nodes, and returns the name of their output. `name` is a module's name in the weights."""

    def __init__(self, weights: dict[str, Floats], size: tuple[int, int], *, published: bool) -> None:
        """As `published`, it takes float planes and scores by both branches. Ours takes uint8 and keeps one."""
        self.weights, self.size, self.published = weights, size, published
        describe = onnx.helper.make_tensor_value_info
        if published:
            source = describe(INPUT, TensorProto.FLOAT, ["batch", 3, *size])
        else:
            source = describe(INPUT, TensorProto.UINT8, ["batch", *size, 3])
        candidates = sum(size[0] * size[1] // stride**2 for stride in STRIDES)
        result = describe(DETECTIONS, TensorProto.FLOAT, ["batch", candidates, 5])
        self.editor = Editor(onnx.helper.make_model(onnx.helper.make_graph([], "detector", [source], [result])))

    def build(self) -> ModelProto:
        planes = INPUT
        if not self.published:
            floats = self.editor.add("Cast", [INPUT], "pixels", to=TensorProto.FLOAT)
            planes = self.editor.add("Transpose", [floats], "planes", perm=[0, 3, 1, 2])
        levels = self.pyramid(*self.darknet(planes))
        found = [self.head(level, features) for level, features in enumerate(levels)]
        columns = self.editor.add("Concat", found, "candidates", axis=2)
        self.editor.add("Transpose", [columns], DETECTIONS, perm=[0, 2, 1])
        return self.editor.finish()

    def darknet(self, planes: str) -> list[str]:
        features, stages = self.stem(planes), []
        for number, depth in ((2, 1), (3, 3), (4, 3)):
            name = f"backbone.backbone.dark{number}"
            features = self.csp(f"{name}.1", self.conv(f"{name}.0", features, stride=2), depth, shortcut=True)
            stages.append(features)
        name = "backbone.backbone.dark5"
        pooled = self.pooling(f"{name}.1", self.conv(f"{name}.0", features, stride=2))
        return [*stages[1:], self.csp(f"{name}.2", pooled)]

    def pyramid(self, fine: str, middle: str, coarse: str) -> list[str]:
        coarse = self.conv("backbone.lateral_conv0", coarse)
        middle = self.conv("backbone.reduce_conv1", self.csp("backbone.C3_p4", self.join(self.double(coarse), middle)))
        fine = self.csp("backbone.C3_p3", self.join(self.double(middle), fine))
        middle = self.csp("backbone.C3_n3", self.join(self.conv("backbone.bu_conv2", fine, stride=2), middle))
        coarse = self.csp("backbone.C3_n4", self.join(self.conv("backbone.bu_conv1", middle, stride=2), coarse))
        return [fine, middle, coarse]

    def head(self, level: int, features: str) -> str:
        """The candidates of one stride, (batch, 5, cells)."""
        add, stride = self.editor.add, STRIDES[level]
        features = self.conv(f"head.stems.{level}", features)
        tower = self.tower(f"head.reg_convs.{level}", features)
        raw = self.predict(tower, f"head.reg_preds.{level}", f"head.obj_preds.{level}")
        parts = [f"{raw}.{part}" for part in ("offsets", "sizes", "objectness")]
        offsets, sizes, objectness = (
            add("Gather", [raw, self.constant(f"{part}.rows", rows, np.int64)], part, axis=1)
            for part, rows in zip(parts, ([0, 1], [2, 3], [4]), strict=True)
        )
        cells = np.indices((self.size[0] // stride, self.size[1] // stride))[::-1].reshape(2, -1)
        centres = add("Add", [offsets, self.constant(f"{raw}.cells", cells)], f"{raw}.centres")
        box = add("Concat", [centres, add("Exp", [sizes], f"{raw}.sides")], f"{raw}.box", axis=1)
        box_px = add("Mul", [box, self.constant(f"{raw}.stride", stride)], f"{raw}.box_px")
        confidence = add("Sigmoid", [objectness], f"{raw}.confidence")
        if self.published:
            logits = self.predict(self.tower(f"head.cls_convs.{level}", features), f"head.cls_preds.{level}")
            confidence = add("Mul", [confidence, add("Sigmoid", [logits], f"{raw}.class")], f"{raw}.product")
        return add("Concat", [box_px, confidence], f"{raw}.candidates", axis=1)

    def tower(self, name: str, features: str) -> str:
        return self.conv(f"{name}.1", self.conv(f"{name}.0", features))

    def predict(self, features: str, *names: str) -> str:
        """Several 1 x 1 convolutions as one, which export leaves in floats, flattened to (batch, values, cells)."""
        name = names[0]
        kernel, bias = (
            np.concatenate([self.weights[f"{each}.{kind}"] for each in names]) for kind in ("weight", "bias")
        )
        inputs = [features, self.constant(f"{name}.weight", kernel), self.constant(f"{name}.bias", bias)]
        grid = self.editor.add("Conv", inputs, f"{name}.grid")
        return self.editor.add("Reshape", [grid, self.constant(f"{name}.shape", [0, len(bias), -1], np.int64)], name)

    def stem(self, planes: str) -> str:
        """Focus stacks each 2 x 2 block of BGR pixels for a 3 x 3 kernel. A 6 x 6 kernel on RGB gives the same."""
        name = "backbone.backbone.stem.conv"
        kernel, bias = self.folded(name)
        by_block = kernel.reshape(-1, 2, 2, 3, 3, 3)  # outputs, column in block, row in block, colour, rows, columns
        unstacked = by_block.transpose(0, 3, 4, 2, 5, 1).reshape(-1, 3, 6, 6)
        return self.conv_and_silu(name, planes, unstacked[:, ::-1], bias, stride=2)

    def csp(self, name: str, features: str, depth: int = 1, *, shortcut: bool = False) -> str:
        deep = self.conv(f"{name}.conv1", features)
        for block in (f"{name}.m.{index}" for index in range(depth)):
            change = self.conv(f"{block}.conv2", self.conv(f"{block}.conv1", deep))
            deep = self.editor.add("Add", [deep, change], _exported_name(block)) if shortcut else change
        return self.conv(f"{name}.conv3", self.join(deep, self.conv(f"{name}.conv2", features)))

    def pooling(self, name: str, features: str) -> str:
        """Maxima over 5, 9 and 13 cells, each from the one before."""
        pools = [self.conv(f"{name}.conv1", features)]
        for side in (5, 9, 13):
            pools.append(self.editor.add("MaxPool", pools[-1:], f"{name}.{side}", kernel_shape=[5, 5], pads=[2] * 4))
        return self.conv(f"{name}.conv2", self.join(*pools))

    def join(self, *parts: str) -> str:
        return self.editor.add("Concat", parts, f"{parts[0]}.joined", axis=1)

    def double(self, features: str) -> str:
        inputs = [features, "", self.constant("twice", [1, 1, 2, 2])]
        nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.editor.add("Resize", inputs, f"{features}.doubled", **nearest)

    def conv(self, name: str, features: str, stride: int = 1) -> str:
        return self.conv_and_silu(name, features, *self.folded(name), stride)

    def folded(self, name: str) -> tuple[Floats, Floats]:
        """A convolution's kernel and bias, with its BatchNorm in them."""
        gain, shift, mean, variance = (
            self.weights[f"{name}.bn.{each}"] for each in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _BATCHNORM_EPSILON)
        return self.weights[f"{name}.conv.weight"] * scale[:, None, None, None], shift - mean * scale

    def conv_and_silu(self, name: str, features: str, kernel: Floats, bias: Floats, stride: int) -> str:
        name, side = _exported_name(name), kernel.shape[-1]
        inputs = [features, self.constant(f"{name}.weight", kernel), self.constant(f"{name}.bias", bias)]
        shape = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [(side - 1) // 2] * 4}
        summed = self.editor.add("Conv", inputs, name + SILU_SUM, **shape)
        return self.editor.add("Mul", [summed, self.editor.add("Sigmoid", [summed], name + SILU_GATE)], name)

    def constant(self, name: str, values: object, dtype: type = np.float32) -> str:
        return self.editor.constant(name, np.array(values, dtype))
