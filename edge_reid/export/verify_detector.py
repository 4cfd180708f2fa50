"""Comparing a written detector with its source, candidate by candidate."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.export.samples import Samples
from edge_reid.export.source import Source
from edge_reid.export.verify import refuse_if_any
from edge_reid.inference.backends.base import Backend
from edge_reid.inference.references import best_candidates
from edge_reid.inference.suppression import iou, to_corners

# About as many as vote for one animal's box.
_CANDIDATES_A_FRAME = 10
LEAST_BOX_OVERLAP = {"fp32": 0.999, "fp16": 0.99, "int8": 0.8}
MOST_CONFIDENCE_ERROR = {"fp32": 0.001, "fp16": 0.01, "int8": 0.1}


@dataclass(frozen=True)
class DetectorVerification:
    """Both figures are over each frame's most confident candidates, and weigh each by its confidence."""

    backend: str
    crops: int
    generated: bool
    box_overlap: float
    confidence_error: float

    def check(self, precision: str) -> None:
        faults = []
        if self.box_overlap < LEAST_BOX_OVERLAP[precision]:
            faults.append(f"box overlap is {self.box_overlap:.4f}, below {LEAST_BOX_OVERLAP[precision]}")
        if self.confidence_error > MOST_CONFIDENCE_ERROR[precision]:
            faults.append(f"confidence error is {self.confidence_error:.4f}, above {MOST_CONFIDENCE_ERROR[precision]}")
        refuse_if_any(faults, self.backend, precision)

    def figures(self) -> dict[str, str]:
        return {"box overlap": f"{self.box_overlap:.4f}", "confidence error": f"{self.confidence_error:.4f}"}


def verify_detector(source: Source, exported: Iterable[Backend], samples: Samples) -> list[DetectorVerification]:
    frames = samples.crops

    def comparable(outputs: list[Floats]) -> Floats:
        return best_candidates(outputs[0], source.info) if source.info.is_users_detector else outputs[0]

    expected = comparable(source.run(frames))
    verifications = []
    for backend in exported:
        overlap, error = _compare(expected, comparable(backend.infer(frames)))
        verifications.append(DetectorVerification(backend.name, len(frames), samples.generated, overlap, error))
    return verifications


def _compare(expected: Floats, found: Floats) -> tuple[float, float]:
    # The higher of the two, so that a box that only the export sees counts as well.
    confidences = np.maximum(expected[..., 4], found[..., 4])
    best = confidences.argsort(axis=1)[:, -_CANDIDATES_A_FRAME:]
    chosen = np.arange(len(best))[:, None], best
    overlaps = iou(to_corners(expected[chosen]), to_corners(found[chosen]))
    errors = abs(expected[chosen] - found[chosen])[..., 4]
    weights = confidences[chosen] + 1e-9
    return float(np.average(overlaps, weights=weights)), float(np.average(errors, weights=weights))
