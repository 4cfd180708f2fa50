"""A student or an SCL model: uint8 crops to unit embeddings."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from edge_reid.core.errors import InputError
from edge_reid.models.backbone import Backbone
from edge_reid.models.config import DaraConfig, NetworkConfig
from edge_reid.models.dara import ExpertBank, Router, Routing
from edge_reid.models.exposure import Exposure
from edge_reid.models.foreground import PARTS, ForegroundPooling
from edge_reid.models.statistics import DegradationStatistics
from edge_reid.models.transformer import Transformer


class Features(NamedTuple):
    maps: tuple[Tensor, ...]
    """The outputs of stage 4, stage 5 and the last convolution; or a ViT's last tokens, channels first."""
    pooled: Tensor
    routing: Routing | None
    foreground: Tensor | None = None
    """(crops, cells of stage 4): the log-odds that each shows the animal."""


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        self.config = replace(config, dara=None)
        backbone: Any = (Transformer if config.is_transformer else Backbone)(config, pretrained=pretrained)
        self.exposure = Exposure(config.width) if config.exposure else None
        self.backbone = backbone
        self.pooled_widths: list[int] = self.backbone.pooled_widths
        self.pooling: ForegroundPooling | None = None
        if config.foreground:
            stage3, stage4, stage5 = self.backbone.stage_channels
            self.pooling = ForegroundPooling(stage4, config.height // 16, config.width // 16)
            self.pooled_widths = [PARTS * stage3, stage4, stage5, self.pooled_widths[-1]]
        if config.embedding_dim > sum(self.pooled_widths):
            raise InputError(f"embedding_dim can be at most {sum(self.pooled_widths)} with {config.backbone}")
        self.projection = nn.Linear(sum(self.pooled_widths), config.embedding_dim)
        self.neck = nn.BatchNorm1d(config.embedding_dim)
        self.neck.bias.requires_grad_(False)
        nn.init.orthogonal_(self.projection.weight)
        self.statistics: DegradationStatistics | None = None
        self.router: Router | None = None
        self.experts = nn.ModuleDict()
        if config.dara:
            self.retrofit(config.dara)
        if not config.is_transformer:
            self.backbone.to(memory_format=torch.channels_last)

    def retrofit(self, dara: DaraConfig) -> None:
        """Add the experts and the router. Embeddings stay as they were until these are trained."""
        self.config = replace(self.config, dara=dara)
        stage3, stage4, stage5 = self.backbone.stage_channels
        if dara.routed:
            self.statistics = DegradationStatistics(*self.config.size)
            self.router = Router(stage3, dara.experts, dara.top_k)
        for name, channels, rank in (("stage4", stage4, dara.stage4_rank), ("stage5", stage5, dara.stage5_rank)):
            if rank:
                self.experts[name] = ExpertBank(channels, rank, dara.experts)
        self.to(self.projection.weight.device)

    def features(self, crops: Tensor) -> Features:
        if self.config.is_transformer:
            tokens = self.backbone(crops)
            return Features((tokens.mT,), tokens[:, 0].float(), None)
        stage3 = self.backbone.stage3(self.exposure(crops) if self.exposure else crops)
        routing = self._route(crops, stage3)
        stage4 = self._repair("stage4", self.backbone.stage4(stage3), routing)
        stage5 = self._repair("stage5", self.backbone.stage5(stage4), routing)
        expanded = self.backbone.expansion(stage5)
        maps = (stage4, stage5, expanded)
        if self.pooling:
            pooled, foreground = self.pooling(stage3, *maps)
            return Features(maps, pooled, routing, foreground)
        pooled = torch.cat([each.mean((2, 3)) for each in maps[-len(self.pooled_widths) :]], 1)
        return Features(maps, pooled.float(), routing)

    def _route(self, crops: Tensor, stage3: Tensor) -> Routing | None:
        if self.config.dara is None:
            return None
        if self.router is None or self.statistics is None:
            experts = self.config.dara.experts
            equal = torch.full((crops.shape[0], experts), 1 / experts, device=crops.device)
            return Routing(equal, equal)
        with torch.autocast(crops.device.type, enabled=False):
            routing: Routing = self.router(self.statistics(crops), stage3)
        return routing

    def _repair(self, stage: str, features: Tensor, routing: Routing | None) -> Tensor:
        return self.experts[stage](features, routing.weights) if routing and stage in self.experts else features

    def head(self, pooled: Tensor) -> Tensor:
        with torch.autocast(pooled.device.type, enabled=False):
            vectors: Tensor = self.neck(self.projection(pooled))
            # Scaled down first, so that the sum of squares stays inside FP16's range.
            vectors = vectors / vectors.abs().amax(1, keepdim=True).clamp(min=1e-4)
            return vectors / (vectors * vectors).sum(1, keepdim=True).sqrt().clamp(min=1e-4)

    def forward(self, crops: Tensor) -> Tensor:
        return self.head(self.features(crops).pooled)

    def embeddings_and_maps(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """What an exported graph gives. The maps are stage 4's or a ViT's patch tokens, with channels last."""
        features = self.features(crops)
        maps = features.maps[0]
        if self.config.is_transformer:
            rows, columns = self.backbone.vit.patch_embed.grid_size
            maps = maps[..., -rows * columns :].unflatten(2, (rows, columns))
        return self.head(features.pooled), maps.permute(0, 2, 3, 1).float().contiguous()
