"""One row of results, or of the log."""

from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any, Literal

from edge_reid.core.box import Box
from edge_reid.core.detection import Content
from edge_reid.core.result import Candidate


@dataclass(frozen=True)
class Sighting:
    """One animal in a file, or a file that has none or failed."""

    path: str
    status: Literal["match", "uncertain", "new", "empty", "error"]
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

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "candidates": None if self.status in ("empty", "error") else [asdict(each) for each in self.candidates],
            "box": self.box and list(astuple(self.box)),
        }

    @classmethod
    def from_dict(cls, row: dict[str, Any]) -> "Sighting":
        candidates = [Candidate(**each) for each in row["candidates"] or []]
        return replace(cls(**row), candidates=candidates, box=Box(*row["box"]) if row["box"] else None)
