"""What every checkpoint and model file says about itself."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from edge_reid.core.errors import ModelError

FORMAT_VERSION = 2
"""Format 2 added the feature map, and detectors."""
METADATA_KEY = "edge_reid"


@dataclass(frozen=True)
class ModelInfo:
    embedding_space: str
    """The same for a checkpoint and all of its exports. Vectors compare only within one space."""
    input_size: tuple[int, int]
    """Height and width."""
    embedding_dim: int
    precision: str = "fp32"
    network: dict[str, Any] = field(default_factory=dict)
    activation_ranges: dict[str, list[float]] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    costs: dict[str, dict[str, int]] = field(default_factory=dict)
    """Parameters and operations of each part, counted at export, since an engine's graph cannot be read."""
    engine: dict[str, Any] = field(default_factory=dict)
    """For TensorRT: what built the engine, and the reference outputs that it checks itself against."""
    payload_sha256: str | None = None
    """Of the weights or the engine, where they are a file apart from this record."""
    detector: dict[str, Any] = field(default_factory=dict)
    """For a detector, which has no embedding: how to read its output, and its usual threshold."""

    @property
    def is_detector(self) -> bool:
        return bool(self.detector)

    @property
    def is_users_detector(self) -> bool:
        return bool(self.detector.get("foreign"))

    @property
    def is_from_timm(self) -> bool:
        """Whether it is someone else's model, and not one that edge-reid trained."""
        return "timm" in self.provenance

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | None, source: Path) -> "ModelInfo":
        if not text:
            raise ModelError(f"{source} is not an edge-reid model: it has no edge-reid metadata")
        try:
            stored = json.loads(text)
            if stored["format_version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{source} has model format {stored['format_version']}, "
                    f"and this release reads up to {FORMAT_VERSION}: upgrade edge-reid"
                )
            known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
            return replace(cls(**known), input_size=tuple(stored["input_size"]))
        except (ValueError, KeyError, TypeError):
            raise ModelError(f"the metadata in {source} is damaged") from None
