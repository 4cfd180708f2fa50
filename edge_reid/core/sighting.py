"""One row of results, or of the log."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Literal

from edge_reid.core.box import Box
from edge_reid.core.detection import Content
from edge_reid.core.result import Candidate

RowStatus = Literal["match", "uncertain", "new", "other", "empty", "error"]
Decider = Literal["human", "machine"]
Verdict = Literal["named", "rejected", "other", "undone", "released", "excluded"]
"""`other` is rejected as another kind. `undone` waits for a person again; `released` goes back to the machine.
So does `excluded`, which was taken out of a group, but the machine may not give it the name that the group got."""

ROW_FIELDS = (
    "path",
    "status",
    "identity",
    "confidence",
    "candidates",
    "box",
    "time",
    "camera",
    "burst",
    "error",
    "reason",
    "content",
)
"""What `identify` and `watch` write of a sighting, in order."""
VISIT_FIELDS = ("visit", "start", "end", "video_position_s")
"""What they add for a visit in a video."""


@dataclass(frozen=True)
class Sighting:
    """One animal in a file, or a file that has none or failed."""

    path: str
    status: RowStatus
    identity: str | None = None
    confidence: float | None = None
    candidates: list[Candidate] = field(default_factory=list)
    box: Box | None = None
    time: str | None = None
    camera: str | None = None
    burst: str | None = None
    error: str | None = None
    reason: str | None = None
    content: Content | None = None

    species: str | None = None
    viewpoint: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """The user's own columns."""
    visit: str | None = None
    """Shared by the sightings of one animal's passage, which lasted from `start` to `end`."""
    start: str | None = None
    end: str | None = None
    video_position_s: float | None = None

    id: str | None = None
    """This and the rest are set only on a sighting that was read from the log."""
    decided_by: Decider | None = None
    decided_at: str | None = None
    verdict: Verdict | None = None
    """A person's last word on it. Where that is `named`, the status is `match`."""
    version: int = 0
    """How many verdicts people have given on it. A verdict on an earlier version is refused."""
    has_crop: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The fields of a row of results, as JSON holds them."""
        row = {name: getattr(self, name) for name in ROW_FIELDS}
        if self.video_position_s is not None:
            row |= {name: getattr(self, name) for name in VISIT_FIELDS}
        row["candidates"] = None if self.status in ("empty", "error") else [each.to_dict() for each in self.candidates]
        row["box"] = self.box and list(astuple(self.box))
        return row

    @classmethod
    def from_dict(cls, row: dict[str, Any]) -> "Sighting":
        candidates = [Candidate(**each) for each in row["candidates"] or []]
        return replace(cls(**row), candidates=candidates, box=Box(*row["box"]) if row["box"] else None)
