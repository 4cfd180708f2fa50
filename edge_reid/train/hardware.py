"""Getting the most from the device that trains."""

import ctypes
import platform
from collections.abc import Callable, Iterable

import numkong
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
        native = bool(numkong.get_capabilities().get("genoa"))  # its name for AVX-512 with bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def to_batch(crops: Iterable[Pixels], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(list(crops))).to(device)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], crops: Iterable[Pixels], device: torch.device) -> Tensor:
    with mixed_precision(device):
        return torch.cat([function(to_batch(batch, device)) for batch in batched(crops, _BATCH)])
