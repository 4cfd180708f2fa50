"""The detector card's figures.

python -m benchmarks.detector_accuracy
"""

import os
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import numpy as np

from edge_reid import Box, Embedder
from edge_reid.core.arrays import Pixels
from edge_reid.inference.detector import Detector
from edge_reid.inference.suppression import iou
from edge_reid.media import Picture, resize

QUERIES = 100


def pasted(animal: Pixels, scenery: Pixels, rng: np.random.Generator) -> tuple[Pixels, Box]:
    frame, (frame_height, frame_width) = scenery.copy(), scenery.shape[:2]
    height = round(frame_height * rng.uniform(0.15, 0.5))
    width = min(round(height * animal.shape[1] / animal.shape[0]), frame_width - 1)
    top, left = int(rng.integers(frame_height - height)), int(rng.integers(frame_width - width))
    frame[top : top + height, left : left + width] = resize(animal, (height, width))
    return frame, Box(left / frame_width, top / frame_height, width / frame_width, height / frame_height)


def overlap(first: Box, second: Box) -> float:
    corners = np.array([astuple(first), astuple(second)])
    corners[:, 2:] += corners[:, :2]
    return float(iou(*corners))


def report_pasted(folder: Path, sceneries: list[Pixels], detector: Detector, embedder: Embedder) -> None:
    rng = np.random.default_rng(0)
    known, queries = (sorted((folder / split).rglob("*.jpg")) for split in ("gallery", "query"))
    vectors = embedder.embed(known)
    overlaps, rights = [], []
    for number, index in enumerate(rng.permutation(len(queries))[:QUERIES]):
        frame, true_box = pasted(Picture(queries[index]).crop(), sceneries[number % len(sceneries)], rng)
        found = max((each.region for each in detector.detect(frame)), key=lambda b: overlap(b, true_box), default=None)
        overlaps.append(overlap(found, true_box) if found else 0)
        nearest = (embedder.embed([frame, frame], [true_box, found]) @ vectors.T).argmax(1)
        right_by_true, right_by_found = (known[each].parent.name == queries[index].parent.name for each in nearest)
        rights.append((right_by_true, right_by_found and overlaps[-1] > 0))
    by_true, by_found = 100 * np.mean(rights, axis=0)
    spread = 100 * np.diff(np.array(rights, float)).std() / np.sqrt(len(rights))
    print(
        f"{folder.name}: {np.mean(np.array(overlaps) > 0.1):.0%} get a box, overlap quartiles "
        f"{np.percentile(overlaps, (25, 50, 75)).round(2)}; the embedding's Rank-1 is {by_true:.0f} with true boxes "
        f"and {by_found:.0f} with found ones (standard error of the gap {spread:.0f})"
    )


def main(data: Path) -> None:
    detector, frames = Detector(), sorted((data / "caltech").glob("*/*.jpg"))
    kinds = [path.parent.name if path.parent.name in ("empty", "car") else "animal" for path in frames]
    boxed = Counter(kind for kind, path in zip(kinds, frames, strict=True) if detector.detect(path))
    print("; ".join(f"{kind}: {boxed[kind]} of {count} get a box" for kind, count in Counter(kinds).items()))
    sceneries = [Picture(path).crop() for path in frames if path.parent.name == "empty"]
    for name in ("atrw", "zebras"):
        report_pasted(data / name, sceneries, detector, Embedder())


if __name__ == "__main__":
    main(Path(os.environ["EDGE_REID_DATA"]))
