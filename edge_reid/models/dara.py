"""DARA's router and low-rank experts (Xie and Xu, arXiv 2607.16644)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge_reid.models.statistics import NAMES

CUE_DIM, HIDDEN_DIM = 16, 32
# Softmax turns this into exactly zero, and FP16 can hold it.
_MASKED = -1e4


class Routing(NamedTuple):
    """Each is (crops, experts)."""

    weights: Tensor
    scores: Tensor
    """Before the lowest are dropped."""


class Router(nn.Module):
    """The statistics and the stage-3 map to one weight for each expert, of which `top_k` are not zero."""

    def __init__(self, channels: int, experts: int, top_k: int) -> None:
        super().__init__()
        self.top_k = top_k
        self.cue = nn.Linear(channels, CUE_DIM)
        self.scores = nn.Sequential(
            nn.Linear(len(NAMES) + CUE_DIM, HIDDEN_DIM), nn.ReLU(), nn.Linear(HIDDEN_DIM, experts)
        )

    def forward(self, statistics: Tensor, stage3: Tensor) -> Routing:
        scores = self.scores(torch.cat([statistics, self.cue(stage3.mean((2, 3)).float())], 1))
        lowest_kept = scores.topk(self.top_k, dim=1).values.amin(1, keepdim=True)
        return Routing(torch.where(scores < lowest_kept, _MASKED, scores).softmax(1), scores)


class ExpertBank(nn.Module):
    """Adds the weighted sum of the experts' channel corrections to a feature map, with no branching."""

    spread: Tensor

    def __init__(self, channels: int, rank: int, experts: int) -> None:
        super().__init__()
        self.down = nn.Linear(channels, experts * rank, bias=False)
        self.up = nn.Linear(experts * rank, channels, bias=False)
        self.offsets = nn.Parameter(torch.zeros(experts, channels))
        # At zero the student starts as its teacher.
        nn.init.zeros_(self.up.weight)
        self.register_buffer("spread", torch.eye(experts).repeat_interleave(rank, dim=1), persistent=False)

    def forward(self, features: Tensor, weights: Tensor) -> Tensor:
        codes = self.down(features.mean((2, 3)).float()) * (weights @ self.spread)
        correction = torch.cat([codes, weights], 1) @ torch.cat([self.up.weight.T, self.offsets])
        return features + correction.view(-1, features.shape[1], 1, 1).to(features.dtype)
