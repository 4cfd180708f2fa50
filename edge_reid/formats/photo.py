"""What the readers return."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_reid.core.detection import Detection


@dataclass(frozen=True)
class PhotoSet:
    root: Path
    """The folder that the photos' paths start from."""
    photos: list[Detection]
    not_read: list[Path] = field(default_factory=list)
    """Videos, raw files, other pictures that edge-reid does not decode, and media that are only links."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Folders that could not be listed, each with the cause."""
