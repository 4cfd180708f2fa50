"""What is known of one animal in one picture before it is identified."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from edge_reid.core.box import Region

Content = Literal["animal", "human", "vehicle", "blank"]


@dataclass(frozen=True, slots=True)
class Detection:
    """A box in a picture, with all that a manifest, a package, a detector or the caller has said of it."""

    path: Path = Path()
    """The empty path stands for a picture that is only in memory."""
    identity: str | None = None
    """None where nobody has named the animal."""
    region: Region = None
    """None is the whole picture."""
    camera: str | None = None
    species: str | None = None
    viewpoint: str | None = None
    time: datetime | None = None
    content: Content | None = None
    """None where nothing has said what is there."""
    confidence: float | None = None
    """The detector's, in the box."""
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The user's own columns, such as an ear tag."""
    classified_as: str | None = None
    """A classifier's word for the species. Unlike `species`, nobody vouches for it or for its spelling."""

    @property
    def source(self) -> str | None:
        return None if self.path == Path() else str(self.path)

    @property
    def may_be_animal(self) -> bool:
        return self.content in (None, "animal")
