"""What a reviewer is asked, and how far the machine is with preparing it."""

from dataclasses import dataclass

from edge_reid.core.result import Candidate, Status
from edge_reid.core.sighting import Sighting


@dataclass(frozen=True)
class Question:
    """Who is this?"""

    sightings: list[Sighting]
    """Thought to be one animal. The most typical comes first, and the least sure last."""
    candidates: list[Candidate]
    """Named individuals that it may be, the likeliest first."""
    compared: dict[str, str]
    """For each candidate's name, the id of the sighting whose crop its `points` lie on."""
    status: Status
    """This and the next two are the machine's answer, as the gallery is now."""
    confidence: float
    reason: str | None


@dataclass(frozen=True)
class Progress:
    """How many of the waiting sightings have been grouped."""

    done: int
    total: int

    @property
    def finished(self) -> bool:
        return self.done >= self.total
