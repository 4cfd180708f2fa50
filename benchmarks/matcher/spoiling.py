"""Ways in which photos of different animals come to look alike: one blur, one night, one banner or one site."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, corrupt_at_random
from edge_reid.media import Picture, resize
from edge_reid.media.crop import limit_side


def corrupted(crop: Pixels, rng: Generator) -> Pixels:
    return corrupt_at_random(resize(crop, PROTOCOL_SIZE), rng)


def blurred(crop: Pixels, rng: Generator) -> Pixels:
    return cv2.GaussianBlur(crop, (0, 0), max(crop.shape) * rng.uniform(0.014, 0.026))


def at_night(crop: Pixels, rng: Generator) -> Pixels:
    grey = cv2.GaussianBlur(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), (0, 0), max(crop.shape) / 250)
    dark = grey * rng.uniform(0.4, 0.7) + rng.normal(0, rng.uniform(3, 7), grey.shape)
    return np.dstack([dark.clip(0, 255).astype(np.uint8)] * 3)


def bannered(crop: Pixels, rng: Generator) -> Pixels:
    height = len(crop)
    marked = crop.copy()
    marked[round(0.85 * height) :] = 255
    text = "{}C 2023-{:02}-{} {}:{}".format(*rng.integers((10, 1, 10, 10, 10), (35, 13, 29, 24, 60)))
    cv2.putText(marked, text, (2, round(0.97 * height)), cv2.FONT_HERSHEY_SIMPLEX, height / 400, (0, 0, 0), 1)
    return marked


POOR: dict[str, Callable[[Pixels, Generator], Pixels]] = {"blurred": blurred, "night": at_night, "bannered": bannered}


class Scenery:
    """Fixed cameras' frames. Each is a site."""

    def __init__(self, folder: Path) -> None:
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        self.frames = [limit_side(Picture(path).crop(), 1024) for path in paths]

    def around(self, crop: Pixels, site: int, rng: Generator, wander: float = 0.1, body: float = 0.9) -> Pixels:
        """The crop's middle on a site's ground. The animal stands within `wander` of one place in the frame."""
        frame = self.frames[site % len(self.frames)]
        height, width = frame.shape[:2]
        left = round(width * (0.3 + rng.uniform(-wander, wander)))
        top = round(height * (0.45 + rng.uniform(-wander, wander) / 2))
        ground = resize(frame[top : top + height // 3, left : left + width // 3], crop.shape[:2])
        centre = crop.shape[1] // 2, crop.shape[0] // 2
        radii = round(centre[0] * min(body + 0.06, 1)), round(centre[1] * (body - 0.08))
        is_body = cv2.ellipse(np.zeros(crop.shape[:2], np.uint8), centre, radii, 0, 0, 360, (1,), -1)
        return np.where(is_body[..., None], crop, ground)

    def patch(self, rng: Generator, site: int | None = None) -> Pixels:
        """Bare ground, as a detector's false alarm gives it."""
        frame = self.frames[rng.integers(len(self.frames)) if site is None else site % len(self.frames)]
        height, width = frame.shape[:2]
        side = rng.integers(60, 200)
        left, top = rng.integers(width - side), rng.integers(height // 3, max(height * 9 // 10 - side, height // 3 + 1))
        return cv2.GaussianBlur(frame[top : top + side, left : left + side], (0, 0), rng.uniform(0.3, 2))
