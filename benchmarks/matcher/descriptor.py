"""Training the network of `edge_reid.matching.descriptors`."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from benchmarks.matcher.views import Studio
from edge_reid.matching.descriptors import DIMENSIONS, GRID_PX, LAYERS, evenly_lit, spin
from edge_reid.matching.spots import SIDE_PX

TRIPLETS, STEPS = 30_000, 28_000
_TRIPLETS_A_STEP, _SPOTS_A_VIEW, _LEARNING_RATE, _TEMPERATURE = 8, 128, 6e-3, 0.07
# On the coat, two spots are the same within the first distance, and different beyond the second.
_SAME_PX, _DIFFERENT_PX = 4.5, 10
# An outline or a shadow is the same on a twin, and must not make two spots more alike than this.
_MOST_LIKE_A_TWIN, _TWIN_WEIGHT = 0.2, 9.0


class Descriptor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers, before = nn.Sequential(), 1
        for side, stride, channels in LAYERS:
            convolution = nn.Conv2d(before, channels, side, stride, (side - stride) // 2, bias=False)
            self.layers.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU()))
            before = channels
        self.head = nn.Sequential(nn.Linear(before * len(GRID_PX), DIMENSIONS), nn.BatchNorm1d(DIMENSIONS))
        self.head[1].requires_grad_(False)

    def forward(self, greys: np.ndarray, spots: Tensor) -> Tensor:
        """(views, spots, dimensions)."""
        lit = torch.from_numpy(np.array([evenly_lit(grey.astype(np.float32)) for grey in greys]))
        features = self.layers(lit[:, None].contiguous(memory_format=torch.channels_last))
        places = (spots[:, :, None] + torch.from_numpy(GRID_PX) + 0.5) * 2 / SIDE_PX - 1
        around = functional.grid_sample(features, places, padding_mode="border", align_corners=False)
        described = self.head(around.permute(0, 2, 3, 1).flatten(2).flatten(0, 1))
        return functional.normalize(described).unflatten(0, spots.shape[:2])

    def arrays(self) -> dict[str, np.ndarray]:
        """As `edge_reid.matching.descriptors` reads them."""
        self.eval()
        head = fuse_linear_bn_eval(*self.head)
        found = {"head": head.weight.T, "head_bias": head.bias}
        for number, (convolution, norm, _) in enumerate(self.layers):
            fused = fuse_conv_bn_eval(convolution, norm)
            found |= {f"kernel{number}": fused.weight.permute(2, 3, 1, 0).flatten(0, 2), f"bias{number}": fused.bias}
        return {f"descriptor.{name}": values.detach().contiguous().numpy() for name, values in found.items()}


def _loss(network: Descriptor, greys: np.ndarray, spots: Tensor, origins: Tensor, degrees: np.ndarray) -> Tensor:
    """Each spot, turned as the second view is, must pick its partner there from all the spots of the batch."""
    gaps = (origins[:, 0, :, None] - origins[:, 1, None]).norm(dim=-1).nan_to_num(np.inf)
    nearest, partner = gaps.min(2)
    chosen = ((nearest > _SAME_PX) + torch.rand(nearest.shape) / 2).argsort(1)[:, :_SPOTS_A_VIEW]
    each = torch.arange(len(greys))[:, None]
    has_partner = nearest[each, chosen] <= _SAME_PX
    partner = torch.where(has_partner, partner[each, chosen], torch.randint(spots.shape[2], chosen.shape))
    places = torch.stack([spots[each, 0, chosen], spots[each, 1, partner], spots[each, 0, chosen]], 1)
    described = network(greys.reshape(-1, SIDE_PX, SIDE_PX), places.flatten(0, 1))
    first, second, twin = (view.flatten(0, 1) for view in described.unflatten(0, (-1, 3)).unbind(1))
    spins = torch.from_numpy(spin(degrees.repeat(_SPOTS_A_VIEW)))
    turned = torch.view_as_real(torch.view_as_complex(first.unflatten(1, (-1, 2))) * spins).flatten(1)

    overlaps = torch.block_diag(*gaps[each[..., None], chosen[..., None], partner[:, None]] < _DIFFERENT_PX)
    merits = (turned @ second.T / _TEMPERATURE).masked_fill(overlaps.fill_diagonal_(False), -50)
    wrong_partner = (merits.logsumexp(0) + merits.logsumexp(1)) / 2 - merits.diagonal()
    like_twin = functional.softplus((first * twin).sum(1) - _MOST_LIKE_A_TWIN, beta=10)
    return (wrong_partner + _TWIN_WEIGHT * like_twin)[has_partner.flatten()].mean()


def train(data: Path, triplets: int = TRIPLETS, steps: int = STEPS) -> Descriptor:
    studio, rng = Studio(data), np.random.default_rng(0)
    made, turns = zip(*map(studio.triplet, range(triplets)), strict=True)
    turns = np.array(turns)
    torch.manual_seed(0)
    network = Descriptor()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        chosen = rng.choice(triplets, _TRIPLETS_A_STEP, replace=False)
        batch, degrees = [made[place] for place in chosen], turns[chosen]
        greys, spots, origins = (np.array([[view[part] for view in views] for views in batch]) for part in range(3))
        for coordinate in np.flatnonzero(rng.random(2) < 0.5):
            greys = np.flip(greys, -1 - coordinate)
            spots[..., coordinate] = SIDE_PX - 1 - spots[..., coordinate]
            degrees = -degrees
        optimiser.zero_grad()
        _loss(network, greys, torch.from_numpy(spots), torch.from_numpy(origins), degrees).backward()
        optimiser.step()
        schedule.step()
    return network
