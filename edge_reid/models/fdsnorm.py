"""SCL's foreground and background decoupled spectral normalisation (Chen, Li and Ye, arXiv 2609.09705)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

MASK_TEMPERATURE, MIX_TEMPERATURE = 0.15, 0.1
LEAST_RATIO, FIRST_RATIO, MOST_RATIO = 0.05, 0.4, 0.95
WARM_UP_EPOCHS = 3
_EPSILON = 1e-6


def dft_matrices(rows: int, columns: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The orthonormal 2-D DFT of a flattened real map, real parts and then imaginary ones, and its inverse.

    They are matrices because TensorRT has no DFT. Half of the spectrum mirrors the rest, and is left out.
    """
    spectra = np.fft.rfft2(np.eye(rows * columns).reshape(-1, rows, columns), norm="ortho")
    bins = np.eye(spectra[0].size).reshape(-1, *spectra.shape[1:])
    maps = np.fft.irfft2(np.concatenate([bins, 1j * bins]), (rows, columns), norm="ortho")
    forward = spectra.reshape(len(spectra), -1).T
    return np.concatenate([forward.real, forward.imag]), maps.reshape(len(maps), -1).T


class FDSNorm(nn.Module):
    """Tokens (N, prefix + rows x columns, C) to tokens. The prefix, whose first is the class token, passes through."""

    dft: Tensor
    inverse_dft: Tensor
    ranks: Tensor
    strength: Tensor

    def __init__(self, channels: int, grid: tuple[int, int], prefix: int = 1) -> None:
        super().__init__()
        self.prefix = prefix
        self.gain, self.shift = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))
        self.ratio_logit = nn.Parameter(torch.tensor((FIRST_RATIO - LEAST_RATIO) / (MOST_RATIO - LEAST_RATIO)).logit())
        self.mix_logits = nn.Parameter(torch.zeros(2, 2))
        for name, matrix in zip(("dft", "inverse_dft"), dft_matrices(*grid), strict=True):
            self.register_buffer(name, torch.tensor(matrix, dtype=torch.float32).contiguous(), persistent=False)
        self.register_buffer("ranks", torch.arange(grid[0] * grid[1] - 1.0), persistent=False)
        # Stored, so that a run that ends inside the warm-up gives the network that it trained.
        self.register_buffer("strength", torch.zeros(()))

    def warm_up(self, epoch: int) -> None:
        """Epochs count from 1. A network that is already warm stays so."""
        self.strength.clamp_(min=min(1.0, epoch / WARM_UP_EPOCHS))

    @property
    def ratio(self) -> Tensor:
        return LEAST_RATIO + (MOST_RATIO - LEAST_RATIO) * self.ratio_logit.sigmoid()

    def foreground(self, patches: Tensor, class_token: Tensor) -> Tensor:
        """A soft mask (N, patches, 1) over the `ratio` of the patches that are most like the class token."""
        # The class token's length cancels in the scaling below, but not against its epsilon.
        lengths = ((patches * patches).sum(2) * (class_token * class_token).sum(2) + _EPSILON**2).sqrt()
        cosines = (patches * class_token).sum(2) / lengths
        lowest, highest = cosines.amin(1, keepdim=True), cosines.amax(1, keepdim=True)
        scores = (cosines - lowest) / (highest - lowest + _EPSILON)
        # The quantile as a sum of steps between sorted scores, through which the ratio gets a gradient.
        ordered = scores.detach().topk(len(self.ranks) + 1, dim=1, largest=False).values
        passed = ((1 - self.ratio) * len(self.ranks) - self.ranks).clamp(0, 1)
        threshold = ordered[:, :1] + ((ordered[:, 1:] - ordered[:, :-1]) * passed).sum(1, keepdim=True)
        return ((scores - threshold) / MASK_TEMPERATURE).sigmoid()[..., None]

    def mixed(self, patches: Tensor, mask: Tensor) -> Tensor:
        """Each branch keeps its phase, and moves its amplitude towards that of the instance-normalised map."""
        centred = patches - patches.mean(1, keepdim=True)
        normalised = centred / ((centred * centred).mean(1, keepdim=True) + 1e-5).sqrt() * self.gain + self.shift
        alphas = ((self.mix_logits[:, 0] - self.mix_logits[:, 1]) / MIX_TEMPERATURE).sigmoid()
        spectra = []
        for branch, weights in enumerate((mask, 1 - mask)):
            original = self.dft @ (weights * patches)
            ratio = self._amplitude(self.dft @ (weights * normalised)) / self._amplitude(original)
            scale = 1 - alphas[branch] + alphas[branch] * ratio
            spectra.append(original * torch.cat([scale, scale], 1))
        return self.inverse_dft @ (spectra[0] + spectra[1])

    @staticmethod
    def _amplitude(spectrum: Tensor) -> Tensor:
        real, imaginary = (spectrum * spectrum).chunk(2, 1)
        return (real + imaginary + _EPSILON).sqrt()  # a flat image has zeros, where a bare root has no gradient

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, enabled=False):
            prefix, patches = tokens[:, : self.prefix].float(), tokens[:, self.prefix :].float()
            mixed = self.mixed(patches, self.foreground(patches, prefix[:, :1]))
            return torch.cat([prefix, patches + self.strength * (mixed - patches)], 1)
