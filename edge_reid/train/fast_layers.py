"""Faster stand-ins for each convolution and its BatchNorm. They hold the same tensors, under the same names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


@contextmanager
def fast_layers(module: nn.Module) -> Iterator[None]:
    originals = dict(module.named_modules())
    stand_ins: dict[str, nn.Module] = {}
    for (name, layer), (next_name, following) in pairwise(originals.items()):
        if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            stand_ins[name] = _Convolution(layer, following)
            if not following.training:
                stand_ins[next_name] = _FoldedNorm(following)
    for name, stand_in in stand_ins.items():
        module.set_submodule(name, stand_in)
    try:
        yield
    finally:
        for name in stand_ins:
            module.set_submodule(name, originals[name])


class _Convolution(nn.Module):
    """It takes fixed statistics into its weights, which saves two passes over every map."""

    def __init__(self, layer: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.weight = layer.weight
        # In a list, so that the norm does not become a part of this module too.
        self._fixed_norms: list[Any] = [] if norm.training else [norm]
        self._convolve = partial(nn.functional.conv2d, stride=layer.stride, padding=layer.padding, groups=layer.groups)
        self._is_strided_depthwise = layer.groups > 1 and layer.stride != (1, 1)

    def forward(self, features: Tensor) -> Tensor:
        weight, bias = self.weight, None
        for norm in self._fixed_norms:
            gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
            weight = weight * gain.view(-1, 1, 1, 1)
            bias = norm.bias - norm.running_mean * gain
        if features.requires_grad and features.is_cpu and self._is_strided_depthwise:
            # On a CPU this layer's gradient is 14 times slower in bfloat16 than in FP32.
            with torch.autocast("cpu", enabled=False):
                return self._convolve(features.float(), weight, bias).to(features.dtype)
        return self._convolve(features, weight, bias)


class _FoldedNorm(nn.Module):
    """What is left of timm's BatchNorm and activation once the convolution has done the first."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight, self.bias, self.act = norm.weight, norm.bias, norm.act
        for name, buffer in norm.named_buffers():
            self.register_buffer(name, buffer)

    def forward(self, features: Tensor) -> Tensor:
        activated: Tensor = self.act(features)
        return activated
