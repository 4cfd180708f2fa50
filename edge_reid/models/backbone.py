"""timm's MobileNetV2, cut into DARA's stages and taking pixels as they are."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from edge_reid.core.errors import ModelError
from edge_reid.core.graph_io import PIXEL_CENTRE, PIXEL_SCALE
from edge_reid.models.config import NetworkConfig

# Where stages 3, 4 and 5 end, in timm's groups of blocks. Their strides are 8, 16 and 32.
_STAGE_ENDS = (3, 5, 7)


def create(name: str, pretrained: bool, **options: object) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)  # type: ignore[arg-type]
    except Exception as error:  # timm passes on whatever its download client raises
        raise ModelError(
            f"timm cannot load {name} ({error}); with no network, start from the built-in model: --from builtin"
        ) from None


def to_planes(crops: Tensor) -> Tensor:
    return (crops.float().permute(0, 3, 1, 2) - PIXEL_CENTRE) * PIXEL_SCALE


@torch.no_grad()
def fold_normalisation(stem: Any, pretrained: dict[str, Any]) -> Tensor:
    """Fold the pretraining's per-channel constants into the stem, so that an INT8 graph takes uint8 pixels directly.

    Returns what the stem's output now lacks in each channel.
    """
    mean, deviation = (255 * torch.tensor(pretrained[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    per_level: Tensor = stem.weight / deviation
    stem.weight.copy_(per_level / PIXEL_SCALE)
    return (per_level * (PIXEL_CENTRE - mean)).sum((1, 2, 3))


class Backbone(nn.Module):
    def __init__(self, config: NetworkConfig, *, pretrained: bool) -> None:
        super().__init__()
        source = create(config.backbone, pretrained)
        if pretrained:
            source.bn1.running_mean -= fold_normalisation(source.conv_stem, source.pretrained_cfg)
        third, fourth, fifth = _STAGE_ENDS
        expansion: tuple[Any, ...] = source.conv_head, source.bn2
        if config.shallow:
            fifth, last = fifth - 1, source.blocks[-1][-1]
            expansion = last.conv_pw, last.bn1, last.conv_dw, last.bn2
        self.stages1to3 = nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:third])
        self.stage4 = nn.Sequential(*source.blocks[third:fourth])
        self.stage5 = nn.Sequential(*source.blocks[fourth:fifth])
        self.expansion = nn.Sequential(*expansion)
        self.stage_channels: list[int] = [
            source.blocks[end - 1][-1].conv_pwl.out_channels for end in (third, fourth, fifth)
        ]
        earlier = self.stage_channels[1:] if config.pool_stages else []
        self.pooled_widths: list[int] = [*earlier, expansion[-1].num_features]

    def stage3(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.stages1to3(to_planes(crops))
        return maps
