"""The shape of a network. It is stored in every checkpoint and model file."""

from dataclasses import dataclass

from edge_reid.core.errors import InputError


@dataclass(frozen=True)
class DaraConfig:
    stage4_rank: int = 8
    stage5_rank: int = 4
    """A rank of 0 leaves that stage unadapted."""
    experts: int = 3
    top_k: int = 2
    routed: bool = True
    """If false, the experts are averaged, and there are no statistics and no router."""

    def __post_init__(self) -> None:
        if min(self.stage4_rank, self.stage5_rank) < 0 or not self.stage4_rank + self.stage5_rank:
            raise InputError("no rank may be negative, and at least one must be above 0")
        if self.experts < 1 or (self.routed and not 2 <= self.top_k <= self.experts):
            raise InputError("there must be at least one expert, and a router's top_k must be from 2 to their number")


@dataclass(frozen=True)
class NetworkConfig:
    backbone: str = "mobilenetv2_100.ra_in1k"
    height: int = 256
    width: int = 128
    embedding_dim: int = 512
    pool_stages: bool = False
    """Whether the projection also reads the means of stages 4 and 5, which hold more of a coat's pattern."""
    dara: DaraConfig | None = None
    shallow: bool = False
    """Whether a MobileNetV2 ends inside its last block, without its two largest convolutions."""
    fdsnorm: bool = False
    drop_path: float = 0.0
    foreground: bool = False
    """Whether a learnt map of the animal weights the pooling, which then reads stages 3 to 5 whatever `pool_stages`."""
    exposure: bool = False
    """Whether a dark or faint crop is brightened first."""

    def __post_init__(self) -> None:
        if not self.backbone.startswith("mobilenetv2_") and not self.is_transformer:
            raise InputError(f"the backbone must be one of timm's mobilenetv2 or vit models, not '{self.backbone}'")
        if self.is_transformer and (self.pool_stages or self.shallow or self.foreground or self.exposure or self.dara):
            raise InputError(
                "pool_stages, shallow, foreground, exposure and DARA's experts need a mobilenetv2 backbone"
            )
        if self.foreground and (self.height % 32 or self.width % 32):
            raise InputError("with foreground, height and width must be multiples of 32")
        if (not self.is_transformer and (self.fdsnorm or self.drop_path)) or not 0 <= self.drop_path < 1:
            raise InputError("fdsnorm and drop_path need a vit backbone, and drop_path must be from 0 to under 1")
        if not all(32 <= side <= 1024 for side in self.size) or not 8 <= self.embedding_dim <= 1280:
            raise InputError("height and width must be from 32 to 1024, and embedding_dim from 8 to 1280")

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def is_transformer(self) -> bool:
        return self.backbone.startswith("vit_")
