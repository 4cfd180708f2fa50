"""timm's ViT, with SCL's FDSNorm, taking pixels as they are."""

from typing import cast

import torch
from torch import Tensor, nn

from edge_reid.core.errors import InputError
from edge_reid.models.backbone import create, fold_normalisation, to_planes
from edge_reid.models.config import NetworkConfig
from edge_reid.models.fdsnorm import FDSNorm

FDSNORM_DEPTHS = (0, 4, 8)
"""How many blocks come before each."""


class Transformer(nn.Module):
    def __init__(self, config: NetworkConfig, *, pretrained: bool) -> None:
        super().__init__()
        vit = create(
            config.backbone, pretrained, img_size=config.size, dynamic_img_size=False, drop_path_rate=config.drop_path
        )
        stem = getattr(vit.patch_embed, "proj", None)
        if type(vit).__name__ != "VisionTransformer" or vit.cls_token is None or getattr(stem, "bias", None) is None:
            raise InputError(f"{config.backbone} is not a plain ViT with a class token, such as vit_small_patch16_224")
        if any(side % patch for side, patch in zip(config.size, vit.patch_embed.patch_size, strict=True)):
            raise InputError(f"height and width must be multiples of the patch, {vit.patch_embed.patch_size[0]}")
        if pretrained:
            with torch.no_grad():
                vit.patch_embed.proj.bias += fold_normalisation(vit.patch_embed.proj, vit.pretrained_cfg)
        vit.fc_norm = nn.Identity()
        self.vit = vit
        self.pooled_widths: list[int] = [vit.num_features]
        shape = vit.num_features, vit.patch_embed.grid_size, vit.num_prefix_tokens
        depths = FDSNORM_DEPTHS if config.fdsnorm else ()
        self.fdsnorms = nn.ModuleDict({str(depth): FDSNorm(*shape) for depth in depths if depth < len(vit.blocks)})

    def forward(self, crops: Tensor) -> Tensor:
        """The last tokens, of which the first is the class token."""
        tokens: Tensor = self.vit.norm_pre(self._first_tokens(crops))
        for depth, block in enumerate(self.vit.blocks):
            tokens = block(self.fdsnorms[str(depth)](tokens) if str(depth) in self.fdsnorms else tokens)
        return cast(Tensor, self.vit.norm(tokens))

    def _first_tokens(self, crops: Tensor) -> Tensor:
        """The class token, any register tokens and the patches, with their positions added."""
        vit = self.vit
        patches = vit.patch_embed(to_planes(crops))
        learned = (token for token in (vit.cls_token, vit.reg_token) if token is not None)
        prefix = [token.expand(crops.shape[0], -1, -1) for token in learned]
        positions = 0 if vit.pos_embed is None else vit.pos_embed
        if vit.no_embed_class:
            return torch.cat([*prefix, patches + positions], 1)
        return torch.cat([*prefix, patches], 1) + positions
