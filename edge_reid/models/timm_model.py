"""Someone else's timm model, with the input and the outputs that our networks have."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ModelError

# That of the built-in model's map. At 32, a crop of 224 pixels has only seven cells a side to outline an animal with.
_MAP_STRIDE_PX = 16
_CROPS_AT_ONCE = 4


@dataclass(frozen=True)
class TimmConfig:
    architecture: str
    size: tuple[int, int]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    """For red, green and blue, of pixels from 0 to 1."""


class TimmModel(nn.Module):
    """uint8 crops to unit embeddings, which are what the model would give to its classifier."""

    pixel_mean: Tensor
    pixel_gain: Tensor

    def __init__(self, model: Any, config: TimmConfig) -> None:
        super().__init__()
        self.config = config
        # An export finds the layers that may take a lower precision by these two names.
        self.backbone: Any = nn.ModuleDict({"timm": model})
        self.register_buffer("pixel_mean", 255 * torch.tensor(config.mean).view(-1, 1, 1))
        self.register_buffer("pixel_gain", 1 / (255 * torch.tensor(config.deviation).view(-1, 1, 1)))
        self.eval()
        with torch.no_grad():
            crop = torch.zeros((1, *config.size, 3), dtype=torch.uint8)
            self._map_from_end = self._choose_map(crop)
            embedding, beside_map = self(crop), self.embeddings_and_maps(crop)[0]
        if not torch.allclose(embedding, beside_map, atol=1e-4):
            raise ModelError(f"timm gives another embedding for {config.architecture} when asked for its map too")
        self.embedding_dim: int = embedding.shape[1]

    def forward(self, crops: Tensor) -> Tensor:
        return self._embeddings(self.backbone.timm.forward_features(self._planes(crops)))

    def embeddings_and_maps(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """What an exported graph gives. The maps have their channels last."""
        features, maps = self._features_and_maps(crops, self._map_from_end)
        return self._embeddings(features), maps[0].permute(0, 2, 3, 1).float().contiguous()

    @torch.inference_mode()
    def run(self, crops: Pixels) -> list[Floats]:
        """Both outputs, for any number of crops."""
        batches = [self.embeddings_and_maps(batch) for batch in torch.tensor(crops).split(_CROPS_AT_ONCE)]
        return [np.concatenate(each) for each in zip(*batches, strict=True)]

    def _planes(self, crops: Tensor) -> Tensor:
        return (crops.float().permute(0, 3, 1, 2) - self.pixel_mean) * self.pixel_gain

    def _features_and_maps(self, crops: Tensor, last: int | None) -> tuple[Tensor, list[Tensor]]:
        """What the head reads, and the maps of the `last` stages or blocks, or of all, with their channels first."""
        model, planes = self.backbone.timm, self._planes(crops)
        if hasattr(model, "forward_intermediates"):
            features, maps = model.forward_intermediates(planes, indices=last, norm=True)
            return features, maps
        features = model.forward_features(planes)  # an older CNN, such as a DenseNet, shows only its last map
        return features, [features]

    def _choose_map(self, crop: Tensor) -> int:
        """The deepest map that is fine enough, or else the deepest of the finest, counted from the end."""
        _, maps = self._features_and_maps(crop, None)
        rows = [each.shape[2] for each in reversed(maps)]
        enough = min(self.config.size[0] // _MAP_STRIDE_PX, max(rows))
        return next(place for place, count in enumerate(rows, 1) if count >= enough)

    def _embeddings(self, features: Tensor) -> Tensor:
        vectors = self.backbone.timm.forward_head(features, pre_logits=True).flatten(1).float()
        # Scaled down first, so that the sum of squares stays inside FP16's range.
        largest = vectors.abs().amax(1, keepdim=True).clamp(min=1e-4)
        return functional.normalize(vectors / largest, eps=1e-4)
