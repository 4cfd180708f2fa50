"""SCL's cross-species neighbourhood modelling (CNM): a moving-average teacher, its memory, and two losses."""

import copy
from typing import NamedTuple

import torch
from accelerate.utils import gather
from torch import Tensor, nn
from torch.nn import functional

from edge_reid.models.network import Network
from edge_reid.train.recipe import CnmConfig

_EMPTY = -1


class Neighbours(NamedTuple):
    """Masks of (anchors, pool)."""

    intra: Tensor
    cross: Tensor


def _nearest(similarities: Tensor, allowed: Tensor, count: int) -> Tensor:
    top = similarities.masked_fill(~allowed, -torch.inf).topk(min(count, similarities.shape[1])).indices
    return torch.zeros_like(allowed).scatter_(1, top, True) & allowed


@torch.no_grad()
def find_neighbours(anchors: Tensor, pool: Tensor, species: Tensor, count: int, reciprocal: int) -> Neighbours:
    """The pool starts with the anchors' own teacher features, and `species` is that of each of its rows."""
    similarities = anchors @ pool.T
    same = species[: len(anchors), None] == species
    cross = _nearest(similarities, ~same, count)
    found = cross.any(0).nonzero()[:, 0]
    theirs = _nearest(pool[found] @ pool.T, species[found, None] != species, reciprocal)
    cross[:, found] &= theirs[:, : len(anchors)].T
    return Neighbours(_nearest(similarities, same, count), cross)


class Neighbourhoods(nn.Module):
    memory: Tensor
    memory_species: Tensor

    def __init__(self, network: Network, config: CnmConfig) -> None:
        super().__init__()
        self.config = config
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        device = network.projection.weight.device
        self.register_buffer("memory", torch.zeros(config.memory, network.config.embedding_dim, device=device))
        self.register_buffer("memory_species", torch.full((config.memory,), _EMPTY, device=device))
        self.shares: dict[str, float] = {}
        """Of the last batch's anchors. The hinge may never fire, and then the cross-species loss does nothing."""

    @torch.no_grad()
    def follow(self, student: Network) -> None:
        for mine, theirs in zip(self.teacher.state_dict().values(), student.state_dict().values(), strict=True):
            if mine.is_floating_point():
                mine.lerp_(theirs, 1 - self.config.momentum)

    def loss(self, anchors: Tensor, taught: Tensor, species: Tensor) -> Tensor:
        """`taught` holds the teacher's features of the anchors' photos."""
        config, filled = self.config, self.memory_species != _EMPTY
        pool = torch.cat([taught, self.memory[filled]])
        pool_species = torch.cat([species, self.memory_species[filled]])
        found = find_neighbours(anchors, pool, pool_species, config.neighbours, config.reciprocal)
        intra, cross = ((anchors * functional.normalize(mask.float() @ pool)).sum(1) for mask in found)
        hinge = (config.margin - cross).relu() * found.cross.any(1)
        self.shares = {
            "a cross-species neighbour": found.cross.any(1).float().mean().item(),
            "an active hinge": (hinge > 0).float().mean().item(),
        }
        return config.intra_weight * (1 - intra.mean()) + config.cross_weight * hinge.mean()

    def remember(self, taught: Tensor, species: Tensor) -> None:
        """Every process stores every process's batch, so that the one saved state holds the memory of all."""
        self.memory = torch.cat([gather(taught), self.memory])[: self.config.memory]
        self.memory_species = torch.cat([gather(species), self.memory_species])[: self.config.memory]
