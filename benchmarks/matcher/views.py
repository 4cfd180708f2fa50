"""What the descriptor learns from: a drawn coat or a training dog, seen twice, and its twin."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from benchmarks.matcher import coats
from benchmarks.matcher.coats import field
from benchmarks.matcher.spoiling import Scenery, corrupted
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.matching.markings import POINTS
from edge_reid.matching.poses import rotation
from edge_reid.matching.spots import SIDE_PX, blur, grey_square, spot_contrast, strongest_spots
from edge_reid.media import Picture, resize

_SHARE_OF_DOGS, _SHARE_CORRUPTED, _SHARE_TURNED = 0.25, 0.4, 0.35
_FROM_MIDDLE = np.dstack(np.indices((SIDE_PX, SIDE_PX), np.float32)[::-1]) - SIDE_PX / 2


class View(NamedTuple):
    grey: Pixels
    spots: Floats
    """x and y in the view."""
    origins: Floats
    """Where each spot lies on the coat. NaN for one on the ground."""


class Studio:
    def __init__(self, data: Path) -> None:
        paths, size = sorted((data / "mpdd/train").glob("*/*")), (coats.SIDE_PX, coats.SIDE_PX)
        self._dogs = [cv2.cvtColor(resize(Picture(path).crop(), size), cv2.COLOR_RGB2GRAY) for path in paths]
        self._frames = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in Scenery(data / "caltech").frames]

    def triplet(self, seed: int) -> tuple[list[View], float]:
        """Two views of one animal, and the first again with another's coat: the same posture, light and ground.

        The second is turned against the first by about the degrees that come with them.
        """
        rng = default_rng((seed, 2))
        if rng.random() < _SHARE_OF_DOGS:
            own, other = (self._dogs[place].astype(np.float32) for place in rng.integers(len(self._dogs), size=2))
            body = np.ones_like(own)
        else:
            own, other, body = self._coat(seed, 0), self._coat(seed, 1), _body(rng)
        freedom = rng.choice([5, 10, 20]), rng.uniform(0.4, 1.3)
        degrees = rng.uniform(0, 360) if rng.random() < _SHARE_TURNED else 0.0
        first, second = posture(*freedom, rng), posture(*freedom, rng, degrees)
        views = [
            self._view(own, body, first, default_rng((seed, 3))),
            self._view(own, body, second, default_rng((seed, 4)), is_corrupted=rng.random() < _SHARE_CORRUPTED),
            self._view(other, body, first, default_rng((seed, 3))),
        ]
        return views, degrees

    def _coat(self, species: int, individual: int) -> Floats:
        """A dog's photo gives it folds and shadows."""
        common, own = default_rng((species, 5)), default_rng((species, 6, individual))
        light = common.uniform(110, 240)
        dark = light * common.uniform(0.05, 0.75)
        bare, mark = (light, dark) if common.random() < 0.8 else (dark, light)
        fur = 1 + common.uniform(0, 0.06) * field(110, own) + common.uniform(0, 0.08) * field(30, own)
        folds = (self._dogs[common.integers(len(self._dogs))] / 170 + 0.25) ** common.random()
        return ((bare + (mark - bare) * coats.ink(species, individual)) * fur * folds).astype(np.float32)

    def _ground(self, rng: Generator) -> Pixels:
        frame, side = self._frames[rng.integers(len(self._frames))], rng.integers(120, 500)
        top, left = rng.integers(np.subtract(frame.shape, side))
        return cv2.resize(frame[top : top + side, left : left + side], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)

    def _view(self, coat: Floats, body: Floats, origins: Floats, rng: Generator, is_corrupted: bool = False) -> View:
        cover = cv2.remap(body, origins, None, cv2.INTER_LINEAR)
        posed = cv2.remap(coat, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        grey = _photographed(cover * posed + (1 - cover) * self._ground(rng), rng)
        if is_corrupted:
            grey = grey_square(corrupted(np.dstack([grey] * 3), rng)).astype(np.uint8)
        found = strongest_spots(spot_contrast(grey.astype(np.float32)), POINTS)
        spots, on_coat = np.zeros((POINTS, 2), np.float32), np.full((POINTS, 2), np.nan, np.float32)
        x, y = found.T
        spots[: len(found)], on_coat[: len(found)] = found, np.where(cover[y, x, None] > 0.5, origins[y, x], np.nan)
        return View(grey, spots, on_coat)


def _body(rng: Generator) -> Floats:
    down, across = np.indices((coats.SIDE_PX, coats.SIDE_PX)) - coats.SIDE_PX / 2
    inside = 1 - np.hypot(across / rng.uniform(75, 130), down / rng.uniform(40, 110)) + 0.15 * field(8, rng)
    body = (60 * inside).clip(0, 1).astype(np.float32)
    for _ in range(rng.integers(7)):  # legs, a neck or a tail
        root, tip = rng.normal(coats.SIDE_PX / 2, (35, 15)), rng.uniform(0, coats.SIDE_PX, 2)
        cv2.line(body, root.astype(int).tolist(), tip.astype(int).tolist(), 1.0, int(rng.integers(6, 25)))
    return body


def posture(tilt_degrees: float, bend: float, rng: Generator, degrees: float = 0.0) -> Floats:
    """For each pixel of a view, the place on the coat that it shows. It is turned by `degrees`, and tilts at random."""
    turned = cv2.getRotationMatrix2D((0, 0), rng.normal(0, tilt_degrees), rng.lognormal(0.2, 0.07 * bend))
    stretched = turned[:, :2] @ (np.eye(2) + rng.normal(0, 0.1 * bend, (2, 2)))
    bent = np.dstack([bend * (4 * field(4, rng, SIDE_PX) + 0.8 * field(10, rng, SIDE_PX)) for _ in "xy"])
    placed = np.column_stack([stretched @ rotation(-degrees), rng.normal(coats.SIDE_PX / 2, 6, 2)])
    return cv2.transform(_FROM_MIDDLE, placed) + bent.astype(np.float32)


def _photographed(scene: Floats, rng: Generator) -> Pixels:
    """With uneven light, shadows of leaves, twigs in the way, and a camera's exposure, blur and noise."""
    scene = scene * np.exp(rng.uniform(0, 0.25) * field(6, rng, SIDE_PX))
    if rng.random() < 0.25:
        leaves = field(rng.integers(4, 12), rng, SIDE_PX) + 0.3 * field(25, rng, SIDE_PX)
        scene *= 1 - rng.uniform(0.2, 0.75) * (leaves * rng.uniform(1, 4)).clip(0, 1)
    for _ in range(rng.integers(3, 25) if rng.random() < 0.2 else 0):
        twig = rng.uniform(0, SIDE_PX, 2) + rng.normal(rng.normal(0, 10, 2), 5, (4, 2)).cumsum(0)
        cv2.polylines(scene, [twig.astype(np.int32)], False, rng.uniform(20, 220), int(rng.choice([1, 1, 2, 3])))
    exposed = 255 * (scene.clip(0) / 255 * rng.lognormal(0, 0.3)) ** rng.lognormal(0, 0.25)
    focus_px = rng.uniform(0.3, 0.8) if rng.random() < 0.7 else rng.uniform(0.8, 1.6)
    noise = rng.uniform(0, 4) * rng.standard_normal(scene.shape, np.float32)
    return (blur(exposed.clip(0, 255), focus_px) + noise).clip(0, 255).astype(np.uint8)
