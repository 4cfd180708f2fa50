"""Brightening a dark or faint crop before the backbone sees it."""

import torch
from torch import Tensor, nn

# In grey levels, but for the gain. Compared on held-out dogs and on the training splits of tigers and cattle.
_USUAL = {"least_spread": 24.0, "least_level": 70.0, "most_gain": 8.0}
_EVERY_NTH_ROW = 8


class Exposure(nn.Module):
    """uint8 crops (N, H, W, 3) to floats of the same shape and range. A crop with enough contrast stays as it is.

    A faint one is stretched around its mean colour, which undoes haze. If it is dark too, that colour rises with it,
    as a longer exposure would have made it. A backbone can learn neither well, and INT8 rounds such a crop away.
    """

    least_spread: Tensor
    least_level: Tensor
    most_gain: Tensor
    along_a_row: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        # They are stored with the weights, since they are a part of the embedding space.
        for name, value in _USUAL.items():
            self.register_buffer(name, torch.tensor([value]))
        self.register_buffer("along_a_row", torch.eye(3).repeat(1, width), persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        _, height, width, _ = crops.shape
        with torch.autocast(crops.device.type, enabled=False):
            # Whole rows, because the runtimes are slow on an axis of three.
            rows = crops.reshape(-1, height, width * 3).float()
            sample = rows[:, _EVERY_NTH_ROW // 2 :: _EVERY_NTH_ROW]
            colour = sample.mean(1, keepdim=True) @ (self.along_a_row.T / width)
            flat_row = colour @ self.along_a_row
            spread = (sample - flat_row).abs().mean((1, 2), keepdim=True)
            gain = torch.minimum(self.least_spread / (spread + 0.5), self.most_gain).clamp(min=1)
            lift = torch.minimum(self.least_level / (colour.mean(2, keepdim=True) + 1), gain).clamp(min=1)
            return (rows * gain + flat_row * (lift - gain)).view(-1, height, width, 3).clamp(0, 255)
