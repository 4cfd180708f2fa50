"""The answer for one animal."""

from dataclasses import dataclass, field
from typing import Literal

from edge_reid.core.errors import InputError

Status = Literal["match", "uncertain", "new", "other"]
"""`other` is not the gallery's kind of animal: another species, a person, a vehicle or a stump."""

DEFAULT_FALSE_MATCH_RATE = 0.01
"""The share of strangers that may get a name."""
# Below the first, too few strangers were tried to know the bar. Above the second, most names would be wrong.
_LOWEST_RATE, _HIGHEST_RATE = 0.0001, 0.2


def checked_rate(false_match_rate: float) -> float:
    if not isinstance(false_match_rate, int | float) or not _LOWEST_RATE <= false_match_rate <= _HIGHEST_RATE:
        raise InputError(
            f"the false-match rate must be a share from {_LOWEST_RATE} to {_HIGHEST_RATE}, such as 0.01 for one "
            f"stranger in a hundred, not {false_match_rate!r}"
        )
    return float(false_match_rate)


@dataclass(frozen=True)
class Candidate:
    identity: str
    similarity: float
    """The cosine to that individual's most similar photo."""
    photo: str | None = field(default=None, compare=False, repr=False)
    """The id of its photo whose markings fit best. Rows of results and the log do not keep this or `points`."""
    points: list[list[float]] = field(default_factory=list, compare=False, repr=False)
    """The markings that matched: x and y in the query's crop, and then in that photo's, as fractions."""

    def to_dict(self) -> dict[str, str | float]:
        return {"identity": self.identity, "similarity": self.similarity}


@dataclass(frozen=True)
class Result:
    status: Status
    confidence: float = 0.0
    """The probability that the first candidate is right."""
    candidates: list[Candidate] = field(default_factory=list)
    """Distinct individuals, best first."""
    reason: str | None = None
    """Why the status is `uncertain` or `other`."""

    def __post_init__(self) -> None:
        if not 0 <= self.confidence <= 1 or (self.status == "match" and not self.candidates):
            raise ValueError("a confidence is from 0 to 1, and a match has a candidate")

    @property
    def identity(self) -> str | None:
        """The name, or None unless the status is `match`."""
        return self.candidates[0].identity if self.status == "match" else None
