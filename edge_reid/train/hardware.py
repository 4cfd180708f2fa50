"""Getting the most from the device that trains."""

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge_reid.core.arrays import Pixels
from edge_reid.core.parallel import batched

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_BATCH = 32


def keep_freed_memory() -> None:
    """Stop glibc from returning each activation to the kernel: faulting it in again halves a CPU's throughput."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. It needs no loss scaling."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu._is_avx512_bf16_supported())
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


@contextmanager
def fast_layers(module: nn.Module) -> Iterator[None]:
    """Run each convolution and its BatchNorm in the fastest equivalent way, without touching their tensors."""
    pairs = [pair for pair in pairwise(module.modules()) if _is_normalised_convolution(*pair)]
    for convolution, norm in pairs:
        vars(convolution)["forward"] = partial(_convolve, convolution, norm)
        if not norm.training:
            vars(norm)["forward"] = norm.act
    try:
        yield
    finally:
        for layer in chain.from_iterable(pairs):
            vars(layer).pop("forward", None)


def _is_normalised_convolution(layer: nn.Module, following: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d)


def _convolve(layer: Any, norm: Any, features: Tensor) -> Tensor:
    weight, bias = layer.weight, None
    if not norm.training:  # fixed statistics fold into the weights, which saves two passes over every map
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = weight * gain.view(-1, 1, 1, 1), norm.bias - norm.running_mean * gain
    convolve = partial(nn.functional.conv2d, stride=layer.stride, padding=layer.padding, groups=layer.groups)
    if features.requires_grad and features.is_cpu and layer.groups > 1 and layer.stride != (1, 1):
        # On a CPU this layer's gradient is 14 times slower in bfloat16 than in FP32.
        with torch.autocast("cpu", enabled=False):
            return convolve(features.float(), weight, bias).to(features.dtype)
    return convolve(features, weight, bias)


def to_batch(crops: Iterable[Pixels], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(list(crops))).to(device)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], crops: Iterable[Pixels], device: torch.device) -> Tensor:
    with mixed_precision(device):
        return torch.cat([function(to_batch(batch, device)) for batch in batched(crops, _BATCH)])
