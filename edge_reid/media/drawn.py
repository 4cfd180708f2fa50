"""Drawn animals with individual coats, for the demo and for checking an export when there are no photos."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_reid.core.arrays import Pixels
from edge_reid.media import resize

HEIGHT, WIDTH = 192, 256
_LIGHT = ((232, 226, 212), (214, 160, 84), (196, 120, 58), (170, 166, 158), (222, 196, 146))
_DARK = ((28, 24, 22), (84, 48, 26), (52, 50, 58))
_GROUND = np.array([104, 116, 76])


def _field(cells: int, rng: Generator) -> NDArray[Any]:
    return cv2.resize(rng.standard_normal((cells, cells * 4 // 3)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True)
class Animal:
    coat: NDArray[Any]
    outline: NDArray[Any]

    @classmethod
    def drawn(cls, number: int) -> "Animal":
        """The same number always gives the same animal."""
        rng = np.random.default_rng((number, 1))
        rows, columns = np.indices((HEIGHT, WIDTH))
        if number % 3 == 0:
            slope, wave = rng.uniform(-0.8, 0.8), rng.uniform(0.2, 0.6)
            marks = np.sin(wave * (columns + slope * rows) + rng.uniform(1, 3) * _field(4, rng))
        else:
            marks = _field(int(rng.integers(4, 9) if number % 3 == 1 else rng.integers(14, 32)), rng)
        ink = ((marks - rng.uniform(-0.1, 0.7)) * 6).clip(0, 1)[..., None]
        coat = (1 - ink) * _LIGHT[rng.integers(len(_LIGHT))] + ink * _DARK[rng.integers(len(_DARK))]
        coat *= (1.05 - 0.25 * rows / HEIGHT + 0.04 * _field(90, rng))[..., None]

        outline = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.ellipse(outline, (112, 92), (96, int(rng.integers(50, 60))), 0, 0, 360, (255,), -1, cv2.LINE_AA)
        cv2.ellipse(outline, (220, 48), (32, 21), 25, 0, 360, (255,), -1, cv2.LINE_AA)
        legs = [((x, 110), (x + lean, 180), 18) for x, lean in ((42, -8), (70, 4), (152, -3), (178, 7))]
        for start, end, width in (
            *legs,
            ((180, 80), (208, 46), 38),
            ((204, 32), (198, 12), 9),
            ((20, 76), (6, 128), 6),
        ):
            cv2.line(outline, start, end, (255,), width, cv2.LINE_AA)
        cv2.circle(coat, (226, 42), 3, (10, 10, 10), -1)
        return cls(coat, outline / 255)

    def shot(self, rng: Generator) -> Pixels:
        """A picture with its own pose, light and ground."""
        coat, cover = self._posed(rng)
        texture = 1 + 0.1 * _field(5, rng) + 0.06 * _field(40, rng)
        ground = texture[..., None] * (_GROUND + rng.normal(0, 6, 3))
        picture = (cover * coat + (1 - cover) * ground) * rng.uniform(0.85, 1.1)
        return np.asarray(picture.clip(0, 255), np.uint8)

    def standing_in(self, frame: Pixels, left_px: int, top_px: int, rng: Generator) -> Pixels:
        """A copy of a frame with this animal in it."""
        coat, cover = self._posed(rng)
        frame = frame.copy()
        behind = frame[top_px : top_px + HEIGHT, left_px : left_px + WIDTH]
        behind[:] = (cover * coat + (1 - cover) * behind).clip(0, 255)
        return frame

    def _posed(self, rng: Generator) -> tuple[NDArray[Any], NDArray[Any]]:
        """The coat, and how much of each pixel it covers."""
        pose = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.uniform(-6, 6), rng.uniform(0.95, 1.1))
        pose[:, 2] = pose[:, 2] + rng.uniform(-7, 7, 2)
        coat = cv2.warpAffine(self.coat, pose, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        return coat, cv2.warpAffine(self.outline, pose, (WIDTH, HEIGHT))[..., None]


def landscape(rng: Generator) -> Pixels:
    """A camera trap's view of uneven ground, in a frame of 1024 x 768 pixels."""
    patches = cv2.resize(1 + 0.1 * _field(9, rng) + 0.06 * _field(120, rng), (4 * WIDTH, 4 * HEIGHT))
    return np.asarray((patches[..., None] * _GROUND).clip(0, 255), np.uint8)


def herd(individuals: int, shots_each: int, seed: int = 0) -> tuple[list[Pixels], list[str]]:
    """Pictures, and the name of the animal in each."""
    rng = np.random.default_rng((seed, 2))
    animals = [Animal.drawn(number) for number in range(individuals)]
    names = [f"drawn-{number}" for number in range(individuals) for _ in range(shots_each)]
    return [animal.shot(rng) for animal in animals for _ in range(shots_each)], names


def varied_crops(size: tuple[int, int], count: int, seed: int = 0) -> list[Pixels]:
    """Crops that differ as widely as photos do: drawn animals, on plain ground and seen through clutter."""
    rng = np.random.default_rng((seed, 3))
    crops: list[Pixels] = []
    for number in range(count):
        animal = resize(Animal.drawn(1000 * seed + number).shot(rng), size)
        weight = rng.uniform(0.1, 0.6) if number % 3 else 1
        crops.append(np.asarray(cv2.addWeighted(animal, weight, _clutter(size, rng), 1 - weight, 0)))
    return crops


def _clutter(size: tuple[int, int], rng: Generator) -> Pixels:
    """Overlapping shapes of every size, which have the edges and the spectrum of a photograph."""
    radii = 1 + max(size) / np.arange(1, 600)[:, None] ** 0.75
    centres = rng.integers(size[::-1], size=(len(radii), 2)).tolist()
    axes = np.ceil(radii * rng.uniform(0.1, 1.4, (len(radii), 2))).astype(int).tolist()
    colours = (rng.uniform(0, 255, radii.shape) + rng.normal(rng.normal(0, 15, 3), 18, (len(radii), 3))).tolist()
    canvas = np.zeros((*size, 3), np.uint8)
    for centre, sides, colour in zip(centres, axes, colours, strict=True):
        cv2.ellipse(canvas, centre, sides, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    return canvas
