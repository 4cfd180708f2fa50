"""timm's MobileNetV2, cut into DARA's stages and taking pixels as they are."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from edge_reid.errors import ModelError
from edge_reid.runtime.graph_io import PIXEL_CENTRE, PIXEL_SCALE

# Where stages 3, 4 and 5 end, in timm's groups of blocks. Their strides are 8, 16 and 32.
_STAGE_ENDS = (3, 5, 7)


class Backbone(nn.Module):
    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__()
        try:
            source: Any = timm.create_model(name, pretrained=pretrained, num_classes=0)
        except Exception as error:  # timm passes on whatever its download client raises
            raise ModelError(
                f"timm cannot load {name} ({error}); with no network, start from the built-in model: --from builtin"
            ) from None
        if pretrained:
            _absorb_normalisation(source)
        third, fourth, fifth = _STAGE_ENDS
        self.stages1to3 = nn.Sequential(source.conv_stem, source.bn1, *source.blocks[:third])
        self.stage4 = nn.Sequential(*source.blocks[third:fourth])
        self.stage5 = nn.Sequential(*source.blocks[fourth:fifth])
        self.expansion = nn.Sequential(source.conv_head, source.bn2)
        self.stage_channels: list[int] = [source.blocks[end - 1][-1].conv_pwl.out_channels for end in _STAGE_ENDS]
        self.feature_dim: int = source.num_features

    def stage3(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.stages1to3((crops.float().permute(0, 3, 1, 2) - PIXEL_CENTRE) * PIXEL_SCALE)
        return maps


@torch.no_grad()
def _absorb_normalisation(source: Any) -> None:
    """Fold ImageNet's per-channel constants into the stem, so that an INT8 graph can take uint8 pixels directly."""
    mean, deviation = (255 * torch.tensor(source.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    per_level = source.conv_stem.weight / deviation
    source.bn1.running_mean -= (per_level * (PIXEL_CENTRE - mean)).sum((1, 2, 3))
    source.conv_stem.weight.copy_(per_level / PIXEL_SCALE)
