"""Nine operators that no recipe may train on. Frost is left out because it needs photographs."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions.shared import Operator, streak, to_pixels, to_unit

_MUD, _WATER = np.array([63, 42, 20]) / 255, np.array([175, 238, 238]) / 255


def shot_noise(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    photons = (60, 25, 12, 5, 3)[level]
    return to_pixels(rng.poisson(pixels / 255 * photons) / photons)


def impulse_noise(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    hit = rng.random(pixels.shape) < (0.03, 0.06, 0.09, 0.17, 0.27)[level]
    return np.where(hit, rng.integers(2, size=pixels.shape) * 255, pixels).astype(np.uint8)


def speckle_noise(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    sigma = (0.15, 0.2, 0.35, 0.45, 0.6)[level]
    return to_pixels(to_unit(pixels) * (1 + rng.normal(0, sigma, pixels.shape)))


def gaussian_blur(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    return to_pixels(_smooth(to_unit(pixels), (1, 2, 3, 4, 6)[level]))


def zoom_blur(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    step, count = ((0.01, 12), (0.01, 16), (0.02, 11), (0.02, 13), (0.03, 11))[level]
    unit = to_unit(pixels)
    return to_pixels(np.mean([unit, *(_zoom(unit, 1 + step * index) for index in range(count))], axis=0))


def snow(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    mean, zoom, cut, radius, sigma, kept = (
        (0.1, 3, 0.5, 10, 4, 0.8),
        (0.2, 2, 0.5, 12, 4, 0.7),
        (0.55, 4, 0.9, 12, 8, 0.7),
        (0.55, 4.5, 0.85, 12, 8, 0.65),
        (0.55, 2.5, 0.85, 12, 12, 0.55),
    )[level]
    field = _zoom(rng.normal(mean, 0.3, pixels.shape[:2]).astype(np.float32), zoom)
    flakes = streak((field * (field >= cut)).clip(0, 1), radius, sigma, rng.uniform(-135, -45))[..., None]
    unit = to_unit(pixels)
    glare = np.maximum(unit, 1.5 * cv2.cvtColor(unit, cv2.COLOR_RGB2GRAY)[..., None] + 0.5)
    return to_pixels(kept * unit + (1 - kept) * glare + flakes + flakes[::-1, ::-1])


def spatter(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    mean, spread, blur, cut, strength = (
        (0.65, 0.3, 4, 0.69, 0.6),
        (0.65, 0.3, 3, 0.68, 0.6),
        (0.65, 0.3, 2, 0.68, 0.5),
        (0.65, 0.3, 1, 0.65, 1.5),
        (0.67, 0.4, 1, 0.65, 1.5),
    )[level]
    liquid = _smooth(rng.normal(mean, spread, pixels.shape[:2]), blur)
    liquid[liquid < cut] = 0
    if level < 3:
        return to_pixels(to_unit(pixels) + strength * _droplets(to_pixels(liquid))[..., None] * _WATER)
    cover = _smooth((liquid > cut).astype(np.float32), strength)[..., None]
    cover[cover < 0.8] = 0
    return to_pixels((1 - cover) * to_unit(pixels) + cover * _MUD)


def _droplets(liquid: Pixels) -> NDArray[Any]:
    distance = cv2.distanceTransform(255 - cv2.Canny(liquid, 50, 150), cv2.DIST_L2, 5)
    depth = cv2.equalizeHist(cv2.blur(np.minimum(distance, 20), (3, 3)).astype(np.uint8))
    relief = cv2.filter2D(depth, cv2.CV_8U, np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]))
    shine = liquid * cv2.blur(relief, (3, 3)).astype(np.float32)
    return np.asarray(shine / max(float(shine.max()), 1))


def saturate(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    gain, offset = ((0.3, 0), (0.1, 0), (2, 0), (5, 0.1), (20, 0.2))[level]
    hsv = cv2.cvtColor(to_unit(pixels), cv2.COLOR_RGB2HSV)
    hsv[..., 1] = np.minimum(hsv[..., 1] * gain + offset, 1)
    return to_pixels(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def elastic_transform(pixels: Pixels, level: int, rng: Generator) -> Pixels:
    gain = (12.5, 16.25, 21.25, 25, 30)[level]
    height, width = pixels.shape[:2]
    sigma_x, sigma_y = 0.01 * width, 0.01 * height
    window = (2 * round(3 * sigma_x) + 1, 2 * round(3 * sigma_y) + 1)
    across, down = (
        gain * cv2.GaussianBlur(field, window, sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_REFLECT)
        for field in rng.uniform(-0.005 * height, 0.005 * height, (2, height, width))
    )
    rows, columns = np.indices((height, width))
    return to_pixels(_sample(to_unit(pixels), rows + down, columns + across))


def _smooth(field: NDArray[Any], sigma: float) -> NDArray[Any]:
    side = 2 * round(4 * sigma) + 1
    return cv2.GaussianBlur(field, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def _zoom(field: NDArray[Any], factor: float) -> NDArray[Any]:
    """Enlarge the centre bilinearly, corner to corner, and keep the top left of the result."""
    axes = []
    for side in field.shape[:2]:
        kept = int(np.ceil(side / factor))
        axes.append((side - kept) // 2 + np.linspace(0, kept - 1, round(kept * factor))[:side])
    return _sample(field, *np.meshgrid(*axes, indexing="ij"))


def _sample(field: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    map_x, map_y = columns.astype(np.float32), rows.astype(np.float32)
    return cv2.remap(field, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


UNSEEN: dict[str, Operator] = {
    operator.__name__: operator
    for operator in (
        shot_noise,
        impulse_noise,
        speckle_noise,
        gaussian_blur,
        zoom_blur,
        snow,
        spatter,
        saturate,
        elastic_transform,
    )
}
