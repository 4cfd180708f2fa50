"""Drawn coats of endlessly many species: stripes, spots, rosettes and patches, of every size and sharpness."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_reid.core.arrays import Floats

SIDE_PX = 256
_ROWS, _COLUMNS = np.indices((SIDE_PX, SIDE_PX), np.float32)
_WAVES = np.fft.rfftfreq(SIDE_PX) + 1j * np.fft.fftfreq(SIDE_PX)[:, None]
_STYLES = {"broken stripes": 0.3, "long stripes": 0.2, "patches": 0.2, "spots": 0.225, "rosettes": 0.075}


def field(cells: int, rng: Generator, side_px: int = SIDE_PX) -> Floats:
    """Smooth noise, with about this many bumps along a side."""
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ink(species: int, individual: int, individuality: float = 1.0) -> Floats:
    """From 0 on the bare coat to 1 on a mark. With less `individuality`, animals share more of their marks."""
    common, own = np.random.default_rng((species, 0)), np.random.default_rng((species, 1, individual))

    def mixed(shape: tuple[int, ...]) -> Floats:
        shared = np.sqrt(1 - individuality**2) * common.standard_normal(shape)
        return (shared + individuality * own.standard_normal(shape)).astype(np.float32)

    def bumps(cells: int) -> Floats:
        return cv2.resize(mixed((cells, cells)), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)

    def waves(period_px: float, fan: float) -> Floats:
        off_period = np.log(abs(_WAVES) * period_px + 1e-6) / common.uniform(0.15, 0.5)
        off_angle = np.sin(np.angle(_WAVES) - angle) / fan
        band = np.exp(-(off_period**2 + off_angle**2) / 2)
        found = np.fft.irfft2(band * np.fft.rfft2(mixed((SIDE_PX, SIDE_PX)))).astype(np.float32)
        return found / found.std()

    style = common.choice(list(_STYLES), p=list(_STYLES.values()))
    angle = common.normal(0, 0.4) if common.random() < 0.7 else common.uniform(0, np.pi)
    sharpness = log_uniform(1, 4, common)
    if style == "patches":
        sharpness *= 5
        marks = bumps(common.integers(4, 10))
        marks += common.uniform(0.1, 0.4) * bumps(16) + common.uniform(0, 0.15) * bumps(45)
    elif style == "long stripes":
        phase = 2 * np.pi / log_uniform(6, 22, common) * (_COLUMNS * np.cos(angle) + _ROWS * np.sin(angle))
        phase += common.uniform(0.5, 2) * bumps(8) + common.uniform(0.2, 0.8) * bumps(20)
        marks = 1.4 * np.sin(phase) + common.uniform(0.1, 0.6) * bumps(40)
    elif style == "broken stripes":
        marks = waves(log_uniform(6, 20, common), common.uniform(0.12, 0.45))
    else:
        marks = waves(log_uniform(7, 30, common), np.inf)
    if style == "rosettes":
        marks = 1 - 2 * abs(marks)
    bent = (place + common.uniform(2, 10) * field(5, common) for place in (_COLUMNS, _ROWS))
    marks = cv2.remap(marks.astype(np.float32), *bent, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    level = common.uniform(-0.3, 1) + common.uniform(0, 0.4) * field(6, common)
    return (0.5 + sharpness * (marks - level)).clip(0, 1)
