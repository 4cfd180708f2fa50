"""The answer for one animal."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["match", "uncertain", "new"]


@dataclass(frozen=True)
class Candidate:
    identity: str
    similarity: float
    """The cosine to that individual's most similar photo."""


@dataclass(frozen=True)
class Result:
    status: Status
    confidence: float = 0.0
    """The probability that the first candidate is right."""
    candidates: list[Candidate] = field(default_factory=list)
    """Distinct individuals, best first."""
    reason: str | None = None
    """Why the status is `uncertain`."""

    def __post_init__(self) -> None:
        if not 0 <= self.confidence <= 1 or (self.status == "match" and not self.candidates):
            raise ValueError("a confidence is from 0 to 1, and a match has a candidate")

    @property
    def identity(self) -> str | None:
        """The name, or None unless the status is `match`."""
        return self.candidates[0].identity if self.status == "match" else None
