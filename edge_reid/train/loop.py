"""The one training loop."""

import json
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edge_reid.core.errors import ModelError
from edge_reid.core.progress import track
from edge_reid.models.checkpoint import read_tensors, write_tensors
from edge_reid.train.fast_layers import fast_layers
from edge_reid.train.objectives import Objective
from edge_reid.train.processes import team

log = logging.getLogger(__name__)

SAVE_EVERY_S = 30.0
_WARM_UP_SHARE = 0.05
_LARGEST_GRADIENT = 5.0
_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": torch.optim.AdamW,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


def rate_factor(step: int, steps: int) -> float:
    """A linear warm-up into a cosine."""
    warmth = min((step + 1) / (_WARM_UP_SHARE * steps), 1)
    return warmth * (1 + math.cos(math.pi * step / steps)) / 2


def optimise(objective: Objective, seed: tuple[int, ...], state_file: Path, *, progress: bool) -> None:
    """Run a stage, or go on from `state_file`. A batch depends only on the seed and its step, so both end alike."""
    stage, accelerator = objective.stage, team()
    processes = accelerator.num_processes
    photos = len(objective.data.named) if stage.needs_names else len(objective.data)
    photos_a_step = stage.batch_size * processes
    steps = math.ceil(stage.epochs * photos / photos_a_step)
    trained = {name: parameter for name, parameter in objective.named_parameters() if parameter.requires_grad}
    backbone = [parameter for name, parameter in trained.items() if "backbone" in name]
    head = [parameter for name, parameter in trained.items() if "backbone" not in name]
    groups = [
        {"params": backbone, "peak": stage.learning_rate},
        {"params": head, "peak": stage.learning_rate * stage.head_rate_factor},
    ]
    optimiser = _OPTIMISERS[stage.optimiser](groups, weight_decay=stage.weight_decay, fused=True)
    first = _restore(objective, optimiser, state_file) if state_file.exists() else 0
    objective.begin()
    parallel = accelerator.prepare_model(objective)
    saved_at = time.monotonic()
    with fast_layers(objective):
        for step in track(range(first, steps), stage.kind, steps, show=progress, done=first):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_factor(step, steps)
            rng = np.random.default_rng((*seed, step * processes + accelerator.process_index))
            torch.manual_seed(int(rng.spawn(1)[0].integers(2**31)))  # for drop_path
            epoch = step * photos_a_step // photos + 1
            loss = parallel(rng, epoch)
            if not loss.isfinite():
                raise ModelError(f"the {stage.kind} stage diverged at step {step}: lower its learning_rate")
            optimiser.zero_grad()
            accelerator.backward(loss)
            torch.nn.utils.clip_grad_norm_(trained.values(), _LARGEST_GRADIENT)
            optimiser.step()
            if accelerator.is_main_process and time.monotonic() - saved_at >= SAVE_EVERY_S:
                _save(objective, optimiser, step + 1, state_file)
                shares = objective.neighbourhoods.shares if objective.neighbourhoods else {}
                anchors = "".join(f"; {share:.0%} of anchors have {what}" for what, share in shares.items())
                log.info("%s: step %d of %d, loss %.3f%s", stage.kind, step + 1, steps, loss.item(), anchors)
                saved_at = time.monotonic()
    objective.network.eval()


def _save(objective: Objective, optimiser: torch.optim.Optimizer, step: int, file: Path) -> None:
    moments = {
        f"{index}/{name}": value
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    write_tensors(objective.state_dict() | moments, json.dumps({"step": step}), file)


def _restore(objective: Objective, optimiser: torch.optim.Optimizer, file: Path) -> int:
    tensors, metadata = read_tensors(file)
    objective.load_state_dict({name: value for name, value in tensors.items() if "/" not in name})
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key in tensors.keys() - objective.state_dict().keys():
        index, name = key.split("/")
        # The fused optimiser needs its moments in the memory layout of their parameter.
        value = tensors[key] if name == "step" else torch.empty_like(parameters[int(index)]).copy_(tensors[key])
        moments[int(index)][name] = value
    optimiser.load_state_dict({"state": moments, "param_groups": optimiser.state_dict()["param_groups"]})
    step = int(json.loads(metadata)["step"])
    log.info("Resuming at step %d", step)
    return step
