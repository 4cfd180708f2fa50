"""A camera's card: bursts of real frames, every other one with an animal walking through."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator
from PIL.ExifTags import IFD, Base

from benchmarks.made_clips import pasted
from edge_reid.core.arrays import Pixels
from edge_reid.media import Picture

BURST_FRAMES = 5
DISTINCT_BURSTS = 40
"""A longer card repeats their pixels at later times, which no cache of ours or of a baseline can profit by."""
FIRST_TIME = datetime(2026, 5, 1, 6)
_NOISE_LEVELS, _SWAY_PX = 2, 6
_STEP = 0.03  # of the frame's width


def as_a_camera_saves(frame: Pixels) -> bytes:
    """To about the size of the Caltech originals."""
    file = io.BytesIO()
    PIL.Image.fromarray(frame).save(file, "JPEG", quality=80, subsampling="4:2:2")
    return file.getvalue()


def write_card(folder: Path, frames: int, sceneries: Sequence[Pixels], animals: Sequence[Path]) -> None:
    """Each frame has its own noise. In half of the empty bursts a part of the scene sways, as in a wind."""
    folder.mkdir(parents=True)
    rng, jpegs = np.random.default_rng(0), []
    noise = rng.normal(0, _NOISE_LEVELS, (*np.max([each.shape[:2] for each in sceneries], 0), 1)).round()
    noise = noise.astype(np.int16).repeat(3, 2)
    for burst in range(min(DISTINCT_BURSTS, frames // BURST_FRAMES)):
        scenery = sceneries[burst // 2 % len(sceneries)]
        if burst % 2:
            made = _empty_burst(scenery, is_windy=burst % 4 == 1)
        else:
            made = _walk(Picture(animals[burst * len(animals) // DISTINCT_BURSTS]).crop(), scenery, rng)
        for frame in made:
            own_noise = np.roll(noise, rng.integers(len(noise)), 0)[: frame.shape[0], : frame.shape[1]]
            jpegs.append(as_a_camera_saves(cv2.add(frame, own_noise, dtype=cv2.CV_8U)))
    for number in range(frames):
        burst, place = divmod(number, BURST_FRAMES)
        time = FIRST_TIME + timedelta(minutes=10 * burst, seconds=place)
        (folder / f"IMG_{number:05}.JPG").write_bytes(_with_time(jpegs[number % len(jpegs)], time))


def sample_of(card: Path) -> list[Path]:
    """One frame of each distinct burst, which has the card's own mix of scenes, animals and empty frames."""
    paths = sorted(card.iterdir())
    return [paths[burst * BURST_FRAMES + burst % BURST_FRAMES] for burst in range(DISTINCT_BURSTS)]


def _walk(animal: Pixels, scenery: Pixels, rng: Generator) -> Iterator[Pixels]:
    step_px = round(_STEP * scenery.shape[1])
    start = scenery[:, : -step_px * BURST_FRAMES]
    first, box = pasted(animal, start, rng)
    rows, columns = box.window(*start.shape[:2])
    for walked_px in range(0, step_px * BURST_FRAMES, step_px):
        frame = scenery.copy()
        frame[rows, columns.start + walked_px : columns.stop + walked_px] = first[rows, columns]
        yield frame


def _empty_burst(scenery: Pixels, *, is_windy: bool) -> Iterator[Pixels]:
    middle = slice(scenery.shape[0] // 4, scenery.shape[0] * 3 // 4)
    for place in range(BURST_FRAMES):
        frame = scenery.copy()
        if is_windy:
            frame[middle] = np.roll(scenery[middle], place * _SWAY_PX, 1)
        yield frame


def _with_time(jpeg: bytes, time: datetime) -> bytes:
    exif = PIL.Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}"}
    content = exif.tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(content) + 2).to_bytes(2, "big") + content + jpeg[2:]
