"""Comparing a written file with its source."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ExportError
from edge_reid.export.graph import probe
from edge_reid.export.samples import Samples
from edge_reid.export.source import Source
from edge_reid.inference.backends.base import Backend
from edge_reid.metrics.ranking import score

_SINGLY = 8
# Swapping two neighbours that the source itself can hardly tell apart is no disagreement.
_TIE = 0.02
# Among hundreds of degraded crops, one or two are all but flat, and rounding is most of what is left of them.
_SHARE_EXCUSED = 0.005


@dataclass(frozen=True)
class Tolerance:
    mean_cosine: float
    least_cosine: float
    neighbour_agreement: float
    routing_agreement: float
    map_loss: float
    feature_cosine: float


TOLERANCES = {
    "fp32": Tolerance(0.9999, 0.99, 0.99, 0.98, 0.2, 0.9999),
    "fp16": Tolerance(0.999, 0.97, 0.98, 0.95, 1.0, 0.999),
    "int8": Tolerance(0.96, 0.75, 0.90, 0.80, 3.0, 0.90),
}


@dataclass(frozen=True)
class Verification:
    backend: str
    crops: int
    generated: bool
    """Whether the crops were drawn, for want of photos."""
    mean_cosine: float
    least_cosine: float
    neighbour_agreement: float
    routing_agreement: float | None
    source_map: float | None
    exported_map: float | None
    feature_cosine: float
    """The mean over the cells of the feature maps."""

    def check(self, precision: str) -> None:
        allowed = TOLERANCES[precision]
        faults = [
            f"{name.replace('_', ' ')} is {value:.4f}, below {getattr(allowed, name)}"
            for name in ("mean_cosine", "least_cosine", "neighbour_agreement", "routing_agreement", "feature_cosine")
            if (value := getattr(self, name)) is not None and value < getattr(allowed, name)
        ]
        if self.source_map is not None and self.exported_map is not None:
            if self.source_map - self.exported_map > allowed.map_loss:
                faults.append(f"mAP fell from {self.source_map:.1f} to {self.exported_map:.1f}")
        refuse_if_any(faults, self.backend, precision, had_photos=not self.generated)

    def figures(self) -> dict[str, str]:
        """For people to read."""
        return {
            "mean cosine": f"{self.mean_cosine:.5f}",
            "least cosine": f"{self.least_cosine:.5f}",
            "feature maps": f"{self.feature_cosine:.5f}",
            "same neighbour": f"{self.neighbour_agreement:.1%}",
            "same experts": "-" if self.routing_agreement is None else f"{self.routing_agreement:.1%}",
            "mAP before, after": "-" if self.source_map is None else f"{self.source_map:.1f}, {self.exported_map:.1f}",
        }


def refuse_if_any(faults: list[str], backend: str, precision: str, *, had_photos: bool = False) -> None:
    if faults:
        for_int8 = ". Use fp16, or more varied --samples" if had_photos else ". Recalibrate with --samples, or use fp16"
        advice = for_int8 if precision == "int8" else ""
        raise ExportError(
            f"on {backend}, the {precision.upper()} export does not agree with its source, "
            f"so no file was written: {'; '.join(faults)}{advice}"
        )


def verify(source: Source, exported: Iterable[Backend], converted: ModelProto, samples: Samples) -> list[Verification]:
    """Routing is not an output of the file, so it is read from `converted`, the graph that the file was made from."""
    expected = source.run(samples.crops)
    routing = _routing_agreement(source.graph, converted, samples.crops)
    return [_compare(backend, expected, routing, samples) for backend in exported]


def _compare(exported: Backend, source_outputs: list[Floats], routing: float | None, samples: Samples) -> Verification:
    crops = samples.crops
    expected, expected_maps = source_outputs
    found, found_maps = exported.infer(crops, outputs=2)
    singly = np.linspace(0, len(crops) - 1, _SINGLY).astype(int)
    one_by_one = [exported.infer(crops[index, None], outputs=2) for index in singly]
    alone, maps_alone = (np.concatenate(each) for each in zip(*one_by_one, strict=True))
    cosines = np.concatenate([(expected * found).sum(1), (expected[singly] * alone).sum(1)])
    if abs(np.linalg.norm(found, axis=1) - 1).max() > 0.01:
        raise ExportError("the export's embeddings are not of unit length, so no file was written")
    return Verification(
        exported.name,
        len(crops),
        samples.generated,
        float(cosines.mean()),
        float(np.quantile(cosines, _SHARE_EXCUSED, method="lower")),
        _neighbour_agreement(expected, found),
        routing,
        _map(expected, samples.names),
        _map(found, samples.names),
        min(_feature_cosine(expected_maps, found_maps), _feature_cosine(expected_maps[singly], maps_alone)),
    )


def _feature_cosine(expected: Floats, found: Floats) -> float:
    if expected.shape != found.shape:
        raise ExportError(f"the export's feature maps are {found.shape}, not {expected.shape}, so no file was written")
    lengths = np.linalg.norm(expected, axis=-1) * np.linalg.norm(found, axis=-1)
    return float(((expected * found).sum(-1) / lengths.clip(1e-12)).mean())


def _neighbour_agreement(expected: Floats, found: Floats) -> float:
    """The share of crops whose nearest other clean crop is the same in both."""
    clean = len(expected) // 2
    itself = np.tile(np.eye(clean, dtype=bool), (2, 1))
    before, after = (np.where(itself, -2, vectors @ vectors[:clean].T) for vectors in (expected, found))
    return float((before[np.arange(len(before)), after.argmax(1)] >= before.max(1) - _TIE).mean())


def _routing_agreement(source: ModelProto, converted: ModelProto, crops: Pixels) -> float | None:
    """The share of crops that are sent to the same experts in both."""
    if not any(tensor.name.startswith("router.") for tensor in source.graph.initializer):
        return None
    # Any later one is the pooling's, which reads a map that the experts have already changed.
    routing = [next(node.output[0] for node in source.graph.node if node.op_type == "Softmax")]
    before, after = (
        np.concatenate([each[0] for each in probe(graph, routing, crops)]) for graph in (source, converted)
    )
    return float(((before > 0.01) == (after > 0.01)).all(1).mean())


def _map(vectors: Floats, names: list[str] | None) -> float | None:
    """The mean over clean and degraded queries, each against the other clean crops."""
    if names is None:
        return None
    clean, degraded = np.split(vectors, 2)
    return float(np.mean([score(each, names, clean, names, same_photos=True).mAP for each in (clean, degraded)]))
