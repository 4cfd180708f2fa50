"""This process's place among those that `torchrun` started. Accelerate does all of the communication."""

import torch
from accelerate import Accelerator

from edge_reid.models.inference import choose_device


def join(device: str | None, threads: int | None) -> torch.device:
    """Join the other processes, if there are any, and return the device that this one trains on."""
    chosen = choose_device(device, threads)
    if not torch.distributed.is_available() or not torch.distributed.is_torchelastic_launched():
        return chosen
    joined: torch.device = Accelerator(cpu=chosen.type == "cpu").device
    return joined if joined.type == "cuda" else chosen


def team() -> Accelerator:
    """Accelerators share their state. This one moves nothing, and leaves precision to `mixed_precision`."""
    return Accelerator(device_placement=False, mixed_precision="no")
