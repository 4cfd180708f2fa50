"""Running one stage of a recipe on a network."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions import corrupt_at_random
from edge_reid.media import resize
from edge_reid.models.network import Network
from edge_reid.train.data import TrainingSet
from edge_reid.train.hardware import device_of, in_batches, to_batch
from edge_reid.train.head import fit_head
from edge_reid.train.loop import optimise
from edge_reid.train.masks import Masks, start_foreground
from edge_reid.train.objectives import OBJECTIVES, Guides
from edge_reid.train.recipe import Recipe

_REFERENCE_CROPS = 256


def reference_crops(data: TrainingSet, size: tuple[int, int], rng: Generator) -> Pixels:
    """Training crops, every second one corrupted, from which constants are measured."""
    crops = [resize(data[index], size) for index in data.draw(min(_REFERENCE_CROPS, 2 * len(data)), rng)]
    return np.stack([corrupt_at_random(crop, rng) if index % 2 else crop for index, crop in enumerate(crops)])


def new_network(
    recipe: Recipe, data: TrainingSet, seed: int, device: torch.device, masks: Masks | None = None
) -> Network:
    """ImageNet weights, with a random rotation as the projection. If it is to be trained, the neck centres it."""
    torch.manual_seed(seed)
    network = Network(recipe.network, pretrained=True).to(device).eval()
    if masks:
        start_foreground(network, masks, data.draw(_REFERENCE_CROPS, np.random.default_rng(seed)).tolist())
    if not recipe.stages:
        torch.nn.init.zeros_(network.projection.bias)
        return network
    crops = reference_crops(data, network.config.size, np.random.default_rng(seed))[::2]
    with torch.no_grad():
        projected = network.projection(in_batches(lambda batch: network.features(batch).pooled, crops, device))
    network.neck.running_mean, network.neck.running_var = projected.mean(0), projected.var(0)
    return network


def run_stage(
    network: Network,
    recipe: Recipe,
    number: int,
    data: TrainingSet,
    seed: int,
    state_file: Path,
    *,
    progress: bool,
    guides: Guides,
) -> None:
    stage = recipe.stages[number]
    rng = np.random.default_rng((seed, number))
    torch.manual_seed(int(rng.integers(2**31)))
    if stage.needs_experts and network.config.dara is None:
        network.retrofit(recipe.dara)
        if network.statistics:
            network.statistics.fit(to_batch(reference_crops(data, network.config.size, rng), device_of(network)))
    if stage.kind == "fit-head":
        fit_head(network, data, stage, guides.masks, rng, progress=progress)
    else:
        objective = OBJECTIVES[stage.kind](network, data, stage, guides)
        optimise(objective, (seed, number, 1), state_file, progress=progress)
