"""Pooling that sees the animal and not the ground."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Compared on held-out dogs and on the training splits of tigers and cattle. Places run from -1 to 1 across the crop.
_PART_PLACES = (-0.55, 0.0, 0.55)
_PART_TIGHTNESS, _MIDDLE_TIGHTNESS = 5.0, 0.5
PARTS = len(_PART_PLACES) ** 2


def _rows_of_cells(maps: Tensor) -> Tensor:
    """(crops, channels, rows, columns) as (crops, cells, channels)."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2).float()


class ForegroundPooling(nn.Module):
    """Weighted means of the feature maps: each cell counts by the chance that it shows the animal.

    The later maps give one mean for the whole animal. Stage 3 gives one for each of 3 x 3 parts, which keeps where on
    the body a colour or a texture lies.
    """

    nearness: Tensor
    to_coarse: Tensor

    def __init__(self, channels: int, rows: int, columns: int) -> None:
        """The arguments are the shape of the stage-4 map."""
        super().__init__()
        self.score = nn.Linear(channels, 1)
        nn.init.zeros_(self.score.weight)
        nn.init.zeros_(self.score.bias)
        down, across = ((torch.arange(cells) + 0.5) / cells * 2 - 1 for cells in (rows, columns))
        y, x = torch.cartesian_prod(down, across).T
        whole = -_MIDDLE_TIGHTNESS * (y**2 + x**2)
        parts = [
            whole - _PART_TIGHTNESS * ((y - part_y) ** 2 + (x - part_x) ** 2)
            for part_y in _PART_PLACES
            for part_x in _PART_PLACES
        ]
        self.register_buffer("nearness", torch.stack([whole, *parts]), persistent=False)
        each_cell = torch.eye(rows * columns).view(-1, 1, rows, columns)
        self.register_buffer("to_coarse", 4 * functional.avg_pool2d(each_cell, 2).flatten(1), persistent=False)

    def forward(self, stage3: Tensor, stage4: Tensor, *coarse_maps: Tensor) -> tuple[Tensor, Tensor]:
        """The pooled vectors, and for each cell of stage 4 the log-odds that it shows the animal."""
        with torch.autocast(stage4.device.type, enabled=False):
            cells = _rows_of_cells(stage4)
            log_odds = self.score(cells).flatten(1)
            # The floor keeps the logarithm finite, and a crop with no animal in it pooled evenly.
            log_chance = (log_odds.sigmoid() + 1e-3).log()
            whole, parts = (log_chance[:, None] + self.nearness).softmax(2).split([1, PARTS], dim=1)
            whole_coarse = whole @ self.to_coarse
            means = [
                parts @ _rows_of_cells(functional.avg_pool2d(stage3.float(), 2)),
                whole @ cells,
                *(whole_coarse @ _rows_of_cells(each) for each in coarse_maps),
            ]
            return torch.cat([each.flatten(1) for each in means], 1), log_odds
