"""DARA's nine degradation statistics, defined so that the exported graph needs few and small operations.

They are estimated from one 4 x 4 patch in every 16 x 16 pixels, placed across a corner of the JPEG
block grid. Every filter is a column of one matrix, and every statistic is a logarithm of a mean or the
difference of two. No value or sum passes FP16's range, and the graph has no FFT, which TensorRT lacks.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

NAMES = (
    "laplacian_energy",
    "saturated_ratio",
    "dark_ratio",
    "grey_mean",
    "rms_contrast",
    "high_frequency_ratio",
    "dark_channel",
    "mean_saturation",
    "block_jump",
)

PATCH, SPACING, OFFSET = 4, 16, 6
SATURATED_ABOVE, DARK_BELOW, RAMP_LEVELS = 240, 16, 8
ENERGY_UNIT_LEVELS = 16
ENERGY_FLOOR, SHARE_FLOOR = 1e-3, 2e-2

_LUMA = np.array([0.299, 0.587, 0.114])
_Filters = dict[str, NDArray[np.float64]]


def _on_grey(kernels: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(kernels[..., None] * _LUMA).reshape(-1, PATCH * PATCH * 3)


def _energy_filters() -> _Filters:
    """Filters whose squared responses are averaged."""
    pixel = np.eye(PATCH * PATCH).reshape(PATCH, PATCH, PATCH, PATCH)
    inner = pixel[1:3, 1:3]
    laplacians = (pixel[:2, 1:3] + pixel[2:, 1:3] + pixel[1:3, :2] + pixel[1:3, 2:]) / 4 - inner
    # Squared Hartley coefficients sum to the FFT's power over any symmetric band, and are real.
    fourier = np.fft.fft2(pixel) / PATCH**2
    hartley = fourier.real - fourier.imag
    high, low = np.zeros((2, PATCH, PATCH), bool)
    high[PATCH // 2] = high[:, PATCH // 2] = True
    low[~high], low[0, 0] = True, False
    steps = np.stack([np.diff(pixel.mean(axis), axis=0) for axis in (0, 1)])
    kernels = {
        "laplacian": laplacians / 2,
        "high": hartley[high],
        "low": hartley[low],
        "across_blocks": steps[:, 1] / np.sqrt(2),
        "inside_blocks": steps[:, ::2] / 2,
        "patch_mean": hartley[0, 0],
    }
    return {name: _on_grey(kernel) / ENERGY_UNIT_LEVELS for name, kernel in kernels.items()}


def _share_filters() -> tuple[_Filters, dict[str, float]]:
    """Filters, and their biases, whose responses are clipped to [0, 1] and averaged."""
    pixel = np.eye(PATCH * PATCH).reshape(PATCH, PATCH, PATCH, PATCH)
    # The positive parts of R - G, G - B and B - R add up to max - min.
    differences = np.tile(np.eye(3) - np.roll(np.eye(3), 1, axis=1), PATCH * PATCH) / PATCH**2
    filters = {
        "saturated": _on_grey(pixel[1, 1]) / RAMP_LEVELS,
        "dark": -_on_grey(pixel[1, 1]) / RAMP_LEVELS,
        "grey": _on_grey(pixel.mean((0, 1))) / 255,
        "chroma": differences / 255,
    }
    return filters, {"saturated": -SATURATED_ABOVE / RAMP_LEVELS, "dark": DARK_BELOW / RAMP_LEVELS}


def _patch_indices(height: int, width: int) -> Tensor:
    """Which of a crop's pixels are read, as (patches, pixels in a patch)."""
    positions = torch.arange(height * width).view(height, width)[OFFSET:, OFFSET:]
    return positions.unfold(0, PATCH, SPACING).unfold(1, PATCH, SPACING).reshape(-1, PATCH * PATCH)


class DegradationStatistics(nn.Module):
    """uint8 crops (N, H, W, 3) to z-scores (N, 9), in the order of `NAMES`."""

    indices: Tensor
    filters: Tensor
    biases: Tensor
    to_terms: Tensor
    floors: Tensor
    to_statistics: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        energies, (shares, biases) = _energy_filters(), _share_filters()
        filters = energies | shares
        owners = [name for name, rows in filters.items() for _ in rows]
        self.energy_count = sum(len(rows) for rows in energies.values())

        moments = np.array([*owners, "darkest", "grey_squared"])
        total = {name: (moments == name).astype(float) for name in moments}
        variation = total["low"] + total["high"]
        variance = variation + total["patch_mean"] - total["grey_squared"] * (255 / ENERGY_UNIT_LEVELS) ** 2
        terms = [
            (total["laplacian"], ENERGY_FLOOR),
            (total["saturated"], SHARE_FLOOR),
            (total["dark"], SHARE_FLOOR),
            (total["grey"], SHARE_FLOOR),
            (variance, SHARE_FLOOR),
            (total["high"], ENERGY_FLOOR),
            (total["darkest"] / 255, SHARE_FLOOR),
            (total["chroma"], SHARE_FLOOR),
            (total["across_blocks"], ENERGY_FLOOR),
            (variation, ENERGY_FLOOR),
            (total["inside_blocks"], ENERGY_FLOOR),
        ]
        to_statistics = np.eye(len(terms), len(NAMES))
        to_statistics[:, NAMES.index("rms_contrast")] /= 2
        to_statistics[-2, NAMES.index("high_frequency_ratio")] = -1
        to_statistics[-1, NAMES.index("block_jump")] = -1

        constants = {
            "filters": np.concatenate(list(filters.values())).T,
            "biases": np.array([biases.get(name, 0) for name in owners]),
            "to_terms": np.stack([weights for weights, _ in terms], axis=1),
            "floors": np.array([floor for _, floor in terms]),
            "to_statistics": to_statistics,
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32).contiguous(), persistent=False)
        self.register_buffer("indices", _patch_indices(height, width).int(), persistent=False)
        self.register_buffer("mean", torch.zeros(len(NAMES)))
        self.register_buffer("deviation", torch.ones(len(NAMES)))
        self.grey_column = owners.index("grey")

    def _log_terms(self, crops: Tensor) -> Tensor:
        pixels = crops.reshape(-1, crops.shape[1] * crops.shape[2], 3).index_select(1, self.indices.flatten())
        patches = pixels.view(-1, len(self.indices), len(self.filters)).float()
        responses = patches @ self.filters + self.biases
        energies, shares = responses.split([self.energy_count, len(self.biases) - self.energy_count], dim=2)
        means = torch.cat([energies * energies, shares.clamp(0, 1), patches.amin(2, keepdim=True)], 2).mean(1)
        grey = means[:, self.grey_column : self.grey_column + 1]
        # Rounding can take the variance just below zero.
        return ((torch.cat([means, grey * grey], 1) @ self.to_terms).relu() + self.floors).log()

    def fit(self, crops: Tensor) -> None:
        """Fix the z-score constants from clean and corrupted training crops."""
        values = self._log_terms(crops) @ self.to_statistics
        self.mean.copy_(values.mean(0))
        self.deviation.copy_(values.std(0).clamp(min=0.05))

    def forward(self, crops: Tensor) -> Tensor:
        return torch.addmm(-self.mean / self.deviation, self._log_terms(crops), self.to_statistics / self.deviation)
