"""A cheap test that nothing has changed, so that the detector need not look again."""

from typing import cast

import cv2
import numpy as np

from edge_reid.core.arrays import Pixels

# Frames are halved until the long side is at most this, which is about what the detector sees.
_LONGEST_SIDE_PX = 384
# Levels of 255. Above the flicker of compression in a still clip, and below an animal that an eye can find.
_LEAST_CHANGE = 8
# Of a frame's 170,000 values, Gaussian noise takes none past 8 times the median difference (5.4 standard deviations).
_NOISE_FACTOR = 8
# When most of the picture changes, the median is no longer noise. This much is always a change.
_SURE_CHANGE = 24


class Motion:
    """Compares each frame with the last one that had changed, so that slow movement adds up until it shows.

    One small patch is enough, in any colour. Light and leaves count as change too: they cost only a look.

    Example:
        motion = Motion()
        for frame in video.frames(gap_s=0.2):
            if motion.changed(frame.pixels):
                animals = detector.detect(frame.pixels)
    """

    def __init__(self) -> None:
        self._reference: Pixels | None = None

    def changed(self, pixels: Pixels) -> bool:
        """Whether to look at this frame. The first one has always changed.

        Args:
            pixels: A uint8 frame of (height, width, 3). The caller may reuse the array.
        """
        patches = _patch_means(pixels)
        if self._reference is not None and self._reference.shape == patches.shape:
            difference = cv2.absdiff(patches, self._reference)
            if difference.max() < _least_change(cast(Pixels, difference)):
                return False
        self._reference = patches
        return True


def _patch_means(pixels: Pixels) -> Pixels:
    """Averaging removes most noise. The patches overlap, so that a small animal is never split among four."""
    if pixels.strides[-1] < 0:  # a view from `from_bgr`, which OpenCV would copy slowly
        return cast(Pixels, cv2.cvtColor(_patch_means(pixels[..., ::-1]), cv2.COLOR_BGR2RGB))
    while max(pixels.shape[:2]) > _LONGEST_SIDE_PX:
        half = max(pixels.shape[1] // 2, 1), max(pixels.shape[0] // 2, 1)
        pixels = cast(Pixels, cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR))
    return cast(Pixels, cv2.blur(pixels, (3, 3)))


def _least_change(difference: Pixels) -> float:
    # The mean of the middle half stands in for the median, which moves only in whole levels.
    sample = np.sort(difference[::8, ::8], axis=None, kind="stable")
    noise = float(sample[len(sample) // 4 : len(sample) * 3 // 4 + 1].mean())
    return min(max(_NOISE_FACTOR * noise, _LEAST_CHANGE), _SURE_CHANGE)
