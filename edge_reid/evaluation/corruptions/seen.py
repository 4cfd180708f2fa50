"""The eight operators that DARA trains and tests on."""

import io

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.evaluation.corruptions.shared import Operator, streak, to_pixels, to_unit


def gaussian_noise(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    sigma = (0.08, 0.12, 0.18, 0.26, 0.38)[level]
    return to_pixels(to_unit(pixels) + sigma * rng.standard_normal(pixels.shape, np.float32))


def motion_blur(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    radius, sigma = ((10, 3), (15, 5), (15, 8), (15, 12), (20, 15))[level]
    return to_pixels(streak(to_unit(pixels), radius, sigma, rng.uniform(-45, 45)))


def defocus_blur(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    radius, sigma = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))[level]
    reach, smoothing = (8, 3) if radius <= 8 else (radius, 5)
    offsets = np.arange(-reach, reach + 1)
    disc = (offsets[:, None] ** 2 + offsets**2 <= radius**2).astype(np.float32)
    kernel = cv2.GaussianBlur(disc / disc.sum(), (smoothing, smoothing), sigma)
    return to_pixels(cv2.filter2D(to_unit(pixels), -1, kernel))


def fog(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    density, decay = ((1.5, 2), (2, 2), (2.5, 1.7), (2.5, 1.5), (3, 1.4))[level]
    height, width = pixels.shape[:2]
    cloud = _diamond_square(1 << (max(height, width) - 1).bit_length(), decay, rng)[:height, :width, None]
    unit = to_unit(pixels)
    return to_pixels((unit + density * cloud) * (unit.max() / (unit.max() + density)))


def _diamond_square(side: int, decay: float, rng: Generator) -> Floats:
    """A fractal that wraps round, from 0 to 1. Each pass doubles the grid."""
    grid = np.zeros((1, 1))
    roughness = 100.0**2
    while len(grid) < side:
        noise = rng.uniform(-roughness, roughness, (3, *grid.shape))
        down, across = grid + np.roll(grid, -1, 0), grid + np.roll(grid, -1, 1)
        centres = (down + np.roll(down, -1, 1)) / 4 + noise[0]
        finer = np.empty((2 * len(grid), 2 * len(grid)))
        finer[::2, ::2], finer[1::2, 1::2] = grid, centres
        finer[::2, 1::2] = (across + centres + np.roll(centres, 1, 0)) / 4 + noise[1]
        finer[1::2, ::2] = (down + centres + np.roll(centres, 1, 1)) / 4 + noise[2]
        grid = finer
        roughness /= decay**2
    return np.asarray((grid - grid.min()) / np.ptp(grid), np.float32)


def brightness(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    hsv = cv2.cvtColor(to_unit(pixels), cv2.COLOR_RGB2HSV)
    hsv[..., 2] = np.minimum(hsv[..., 2] + (0.1, 0.2, 0.3, 0.4, 0.5)[level], 1)
    return to_pixels(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def contrast(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    kept = (0.4, 0.3, 0.2, 0.1, 0.05)[level]
    unit = to_unit(pixels)
    return to_pixels(kept * unit + (1 - kept) * np.array(cv2.mean(unit)[:3], np.float32))


def jpeg_compression(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    encoded = io.BytesIO()
    PIL.Image.fromarray(pixels).save(encoded, "JPEG", quality=(25, 18, 15, 10, 7)[level])
    return np.asarray(PIL.Image.open(encoded))


def pixelate(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    scale = (0.6, 0.5, 0.4, 0.3, 0.25)[level]
    image = PIL.Image.fromarray(pixels)
    coarse = image.resize((int(image.width * scale), int(image.height * scale)), PIL.Image.Resampling.BOX)
    return np.asarray(coarse.resize(image.size, PIL.Image.Resampling.NEAREST))


SEEN: dict[str, Operator] = {
    operator.__name__: operator
    for operator in (gaussian_noise, motion_blur, defocus_blur, fog, brightness, contrast, jpeg_compression, pixelate)
}
