"""The crops that an export is calibrated and verified on."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Pixels
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.evaluation.corruptions import corrupt_at_random
from edge_reid.formats import read_photos
from edge_reid.media import load_crop
from edge_reid.media.drawn import varied_crops

log = logging.getLogger(__name__)

MAX_SAMPLES = 256
FEWEST_FOR_RANGES = 8
"""For a model with no ranges of its own. Fewer would leave next to nothing to check it on."""
# With fewer photos that have another of their individual, mAP moves by more than its tolerance by chance.
_FEWEST_FOR_MAP = 30
_GENERATED_CROPS = 48
_FEW = 4  # for a user's detector, which can take seconds for each


@dataclass(frozen=True)
class Samples:
    clean: Pixels
    degraded: Pixels
    names: list[str] | None
    generated: bool

    @property
    def crops(self) -> Pixels:
        return np.concatenate([self.clean, self.degraded])

    def for_first_ranges(self) -> Pixels:
        """Every other photo, so that a model that has never run in INT8 is also checked on some that it has not met."""
        if len(self.clean) < FEWEST_FOR_RANGES:
            raise InputError(f"INT8 of a timm model needs {FEWEST_FOR_RANGES} or more photos, not {len(self.clean)}")
        return np.concatenate([self.clean[::2], self.degraded[::2]])


def load_samples(source: PathLike | None, size: tuple[int, int], *, few: bool = False) -> Samples:
    """Up to `MAX_SAMPLES` photos, or generated crops where there is no source, and a degraded copy of each."""
    rng = np.random.default_rng(0)
    crops, names = (varied_crops(size, _GENERATED_CROPS), None) if source is None else _read(source, size)
    if few:
        crops, names = crops[:_FEW], None
    degraded = [corrupt_at_random(crop, rng) for crop in crops]
    return Samples(np.stack(crops), np.stack(degraded), names, generated=source is None)


def rounding_crops(size: tuple[int, int]) -> Pixels:
    """None of them is among the crops that an export is verified on."""
    rng = np.random.default_rng(1)
    crops = varied_crops(size, _GENERATED_CROPS, seed=1)
    return np.stack([corrupt_at_random(crop, rng) if index % 2 else crop for index, crop in enumerate(crops)])


def _read(source: PathLike, size: tuple[int, int]) -> tuple[list[Pixels], list[str] | None]:
    photos = sorted(read_photos(source).photos, key=lambda photo: photo.identity or "")
    # Runs of four neighbours, spread over the set, so that individuals recur and mAP can be measured.
    runs = [photos[start : start + 4] for start in range(0, len(photos), 4)]
    crops, names = [], []
    for index in np.unique(np.linspace(0, len(runs) - 1, MAX_SAMPLES // 4).round().astype(int)):
        for photo in runs[index]:
            try:
                crops.append(load_crop(photo.path, size, photo.region))
                names.append(photo.identity or "")
            except ImageError as error:
                log.warning("%s is left out: %s", photo.path, error)
    if not crops:
        raise InputError(f"no photo in {source} can be read")
    with_a_partner = sum(count for count in Counter(names).values() if count > 1)
    return crops, names if all(names) and len(set(names)) > 1 and with_a_partner >= _FEWEST_FOR_MAP else None
