"""A baseline: HotSpotter's method (Crall and others, WACV 2013), on OpenCV's SIFT and FLANN's forest of k-d trees.

Upright RootSIFT descriptors vote for photos by how much nearer they are than the next neighbour (LNBNN). The best
photos keep only the votes that fit one affine map, and an individual takes each query point's best vote.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_reid.core.arrays import Pixels

# HotSpotter's defaults: chips of 450 x 450 pixels' area, 4 neighbours and a normaliser, and 50 photos verified.
_CHIP_AREA_PX = 450**2
_NEIGHBOURS, _VERIFIED = 4, 50
_TREES, _CHECKS = 4, 128
_TOLERANCE = 0.1  # of the chip's diagonal


class HotSpotter:
    def __init__(self, crops: Sequence[Pixels], names: Sequence[str]) -> None:
        self._sift, self._names = cv2.SIFT_create(), list(names)
        points, descriptors = zip(*map(self._describe, crops), strict=True)
        self._photo = np.repeat(np.arange(len(crops)), [len(each) for each in points])
        self._points, self._descriptors = np.concatenate(points), np.concatenate(descriptors)
        self._forest = cv2.flann_Index(self._descriptors, {"algorithm": 1, "trees": _TREES})

    def save(self, path: Path) -> None:
        """To an .npz file, and the forest beside it."""
        np.savez(path, names=self._names, photo=self._photo, points=self._points, descriptors=self._descriptors)
        self._forest.save(str(path.with_suffix(".forest")))

    @classmethod
    def load(cls, path: Path) -> "HotSpotter":
        loaded, arrays = cls.__new__(cls), np.load(path)
        loaded._sift, loaded._names = cv2.SIFT_create(), arrays["names"].tolist()
        loaded._photo, loaded._points, loaded._descriptors = arrays["photo"], arrays["points"], arrays["descriptors"]
        loaded._forest = cv2.flann_Index()
        if not loaded._forest.load(loaded._descriptors, str(path.with_suffix(".forest"))):
            raise ValueError(f"the forest beside {path} cannot be read")
        return loaded

    def _describe(self, crop: Pixels) -> tuple[np.ndarray, np.ndarray]:
        scale = np.sqrt(_CHIP_AREA_PX / (crop.shape[0] * crop.shape[1]))
        grey = cv2.cvtColor(np.ascontiguousarray(crop), cv2.COLOR_RGB2GRAY)
        chip = cv2.resize(
            grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        upright = {(*each.pt, each.size): each for each in self._sift.detect(chip)}
        for each in upright.values():
            each.angle = 0
        if not upright:
            return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
        found, descriptors = self._sift.compute(chip, list(upright.values()))
        roots = np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1e-6))
        return np.array([each.pt for each in found], np.float32), roots

    def name(self, crop: Pixels) -> str | None:
        points, descriptors = self._describe(crop)
        if not len(points):
            return None
        nearest, squared = self._forest.knnSearch(descriptors, _NEIGHBOURS + 1, params={"checks": _CHECKS})
        votes, partners = (squared[:, -1:] - squared[:, :-1]).ravel(), nearest[:, :-1].ravel()
        askers, photos = np.repeat(np.arange(len(points)), _NEIGHBOURS), self._photo[partners]
        totals = np.bincount(photos, votes)
        best_votes: dict[str, np.ndarray] = {}
        for photo in np.argsort(-totals)[:_VERIFIED]:
            own = np.flatnonzero(photos == photo)
            if len(own) < 4:
                continue
            tolerance_px = _TOLERANCE * np.sqrt(2 * _CHIP_AREA_PX)
            _, fits = cv2.estimateAffine2D(
                points[askers[own]], self._points[partners[own]], ransacReprojThreshold=tolerance_px, maxIters=200
            )
            kept = own[fits.ravel() > 0]
            np.maximum.at(best_votes.setdefault(self._names[photo], np.zeros(len(points))), askers[kept], votes[kept])
        return max(best_votes, key=lambda name: best_votes[name].sum(), default=self._names[totals.argmax()])
