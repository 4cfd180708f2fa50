"""Photos of animals pasted into real frames, standing or walking, with the truth about each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
from numpy.random import Generator

from edge_reid import Box
from edge_reid.core.arrays import Pixels
from edge_reid.media import Picture, resize

SIZE, FPS = (720, 1280), 25


def sceneries(data: Path) -> list[Pixels]:
    return [Picture(path).crop() for path in sorted((data / "caltech/empty").glob("*.jpg"))]


def pasted(animal: Pixels, scenery: Pixels, rng: Generator) -> tuple[Pixels, Box]:
    """At 15 to 50% of the frame's height."""
    frame, (frame_height, frame_width) = scenery.copy(), scenery.shape[:2]
    height = round(frame_height * rng.uniform(0.15, 0.5))
    width = min(round(height * animal.shape[1] / animal.shape[0]), frame_width - 1)
    top, left = int(rng.integers(frame_height - height)), int(rng.integers(frame_width - width))
    frame[top : top + height, left : left + width] = resize(animal, (height, width))
    return frame, Box(left / frame_width, top / frame_height, width / frame_width, height / frame_height)


@dataclass(frozen=True)
class Passage:
    """One animal that enters on one side and leaves on the other."""

    name: str
    photo: Pixels
    start_s: float
    duration_s: float
    top_px: int
    leftwards: bool

    @classmethod
    def of(cls, path: Path, start_s: float, rng: Generator, *, leftwards: bool) -> "Passage":
        photo = Picture(path).crop()
        height = round(SIZE[0] * rng.uniform(0.25, 0.4))
        photo = resize(photo, (height, min(round(height * photo.shape[1] / photo.shape[0]), SIZE[1] // 3)))
        return cls(path.parent.name, photo, start_s, rng.uniform(4, 6), int(rng.integers(220, 340)), leftwards)

    def left_px(self, time_s: float) -> int:
        progress = (time_s - self.start_s) / self.duration_s
        width = self.photo.shape[1]
        return round((1 - progress if self.leftwards else progress) * (SIZE[1] + width) - width)

    def box(self, time_s: float) -> Box | None:
        """The part of it that is in the frame."""
        height, width = self.photo.shape[:2]
        left, right = max(self.left_px(time_s), 0), min(self.left_px(time_s) + width, SIZE[1])
        if right - left < 16:
            return None
        return Box(left / SIZE[1], self.top_px / SIZE[0], (right - left) / SIZE[1], height / SIZE[0])


def frames(scenery: Pixels, passages: Sequence[Passage], rng: Generator, fps: int = FPS) -> Iterator[Pixels]:
    """In each frame, each animal has its own lean and its own blur, of up to 4% of its height."""
    ground = resize(scenery, SIZE)
    for number in range(round(fps * (max(each.start_s + each.duration_s for each in passages) + 1))):
        frame = ground.copy()
        for passage in passages:
            if box := passage.box(number / fps):
                height, width = passage.photo.shape[:2]
                lean = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-4, 4), 1.05)
                photo = cv2.warpAffine(passage.photo, lean, (width, height), borderMode=cv2.BORDER_REFLECT)
                photo = cv2.blur(photo, (1 + int(rng.uniform(0, 0.04) * height), 1))
                rows, columns = box.window(*SIZE)
                hidden = columns.start - passage.left_px(number / fps)
                frame[rows, columns] = photo[:, hidden : hidden + columns.stop - columns.start]
        yield frame


def write_clip(path: Path, pictures: Iterator[Pixels], fps: int = FPS) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, SIZE[::-1])
    for picture in pictures:
        writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    writer.release()
    return path
