"""The tables of docs/visits.md: made clips of known animals, and memory over a long run.

python -m benchmarks.visits [clips|memory]
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import made_clips
from benchmarks.made_clips import Passage
from benchmarks.tables import write_table
from edge_reid import Identifier, enroll
from edge_reid.core.arrays import Pixels
from edge_reid.core.sighting import Sighting
from edge_reid.media import Picture, resize
from edge_reid.pipeline import follower

CLIPS = 24
LOOKS_A_SECOND = round(1 / follower.LOOK_GAP_S)
LIVE_FRAMES = 100_000
START = datetime(2024, 5, 1)


def two_passages(photos: Sequence[Path], number: int, rng: np.random.Generator) -> list[Passage]:
    """In two clips of three they cross. In the third, the second comes as the first goes, on either side."""
    first, second = rng.choice(len(photos), 2, replace=False)
    while photos[first].parent == photos[second].parent:
        second = rng.integers(len(photos))
    start_s = rng.uniform(0.5, 1.5) if number % 3 else rng.uniform(3.5, 6.5)
    return [
        Passage.of(photos[first], 0.5, rng, leftwards=False),
        Passage.of(photos[second], start_s, rng, leftwards=number % 6 > 0),
    ]


def shown_by(row: Sighting, passages: Sequence[Passage], time_s: float) -> str | None:
    """The animal that a row's box fits best."""
    overlaps = {each.name: row.box.iou(box) for each in passages if row.box and (box := each.box(time_s))}
    return max(overlaps, key=overlaps.__getitem__) if max(overlaps.values(), default=0) > 0.1 else None


def score_clip(reid: Identifier, passages: Sequence[Passage], frames: list[Pixels]) -> Counter[str]:
    counts = Counter[str]()
    together = follower.answer_together

    def note_mixing(recogniser: Any, crops: Any) -> Any:
        shown = {shown_by(crop.row, passages, crop.row.video_position_s) for crop in crops}
        counts["mixed"] += len(shown - {None}) > 1
        return together(recogniser, crops)

    with mock.patch.object(follower, "answer_together", note_mixing), reid.camera("made") as camera:
        times = (START + timedelta(seconds=number / LOOKS_A_SECOND) for number in range(len(frames)))
        visits = [visit for frame, time in zip(frames, times, strict=True) for visit in camera.feed(frame, time)]
        visits += camera.close()
    shown = [shown_by(visit, passages, visit.video_position_s or 0) for visit in visits]
    counts["scenery"] = sum(name is None and visit.status != "other" for visit, name in zip(visits, shown, strict=True))
    for passage in passages:
        own = [visit for visit, name in zip(visits, shown, strict=True) if name == passage.name]
        counts["passages"] += 1
        counts["one visit"] += len(own) == 1 and own[0].status != "other"
        counts["named"] += any(visit.identity == passage.name for visit in own)
        counts["wrong"] += any(visit.identity not in (None, passage.name) for visit in own)
        for progress in (0.3, 0.5, 0.7):
            rows = reid.identify_frame(
                frames[round((passage.start_s + progress * passage.duration_s) * LOOKS_A_SECOND)]
            )
            counts["frames"] += 1
            counts["frames named"] += any(row.identity == passage.name for row in rows)
    return counts


def score_clips(reid: Identifier, photos: Sequence[Path], sceneries: Sequence[Pixels]) -> Counter[str]:
    counts = Counter[str]()
    for number in range(CLIPS):
        rng = np.random.default_rng(number)
        passages = two_passages(photos, number, rng)
        frames = list(made_clips.frames(sceneries[number % len(sceneries)], passages, rng, LOOKS_A_SECOND))
        counts.update(score_clip(reid, passages, frames))
    return counts


def share(count: int, total: int) -> str:
    """With its standard error."""
    return f"{count / total:.0%} ± {100 * np.sqrt(count / total * (1 - count / total) / total):.0f}"


def clips(data: Path, folder: Path) -> None:
    rows = []
    for label, name in (("Tigers", "atrw"), ("Zebras", "zebras")):
        enroll(folder / f"{name}.db", data / name / "gallery")
        with Identifier(folder / f"{name}.db") as reid:
            found = score_clips(reid, sorted((data / name / "query").rglob("*.jpg")), made_clips.sceneries(data))
        total = found["passages"]
        named = share(found["named"], total), f"{found['frames named'] / found['frames']:.0%}"
        rows.append(
            (label, f"{found['one visit']} of {total}", found["mixed"], found["scenery"], *named, found["wrong"])
        )
    header = "Passages that are one visit", "Visits that mix two", "Scenery sent to review", "Passages named"
    write_table("visits.md", "clips", ("", *header, "Single frames named", "Wrong names"), rows)


def resident_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def memory(data: Path, folder: Path) -> None:
    """A camera at 25 frames a second, before which a tiger walks by every 40 seconds."""
    enroll(folder / "live.db", data / "atrw/gallery")
    photos, empty = sorted((data / "atrw/query").rglob("*.jpg")), resize(made_clips.sceneries(data)[0], (360, 640))
    readings, visits = {}, 0
    with Identifier(folder / "live.db") as reid, reid.camera("feeder") as camera:
        for number in range(LIVE_FRAMES):
            passage, step = divmod(number, 1000)
            frame = empty
            if step == 0:
                tiger = resize(Picture(photos[passage]).crop(), (130, 220))
            if step < 60:
                frame = empty.copy()
                frame[150:280, 7 * step : 7 * step + 220] = tiger
            visits += len(camera.feed(frame, START + timedelta(seconds=number / 25)))
            if (number + 1) % (LIVE_FRAMES // 5) == 0:
                readings[f"{number + 1:,}"] = visits, f"{resident_mb():.0f}"
    counts, megabytes = zip(*readings.values(), strict=True)
    write_table("visits.md", "memory", ("Frames", *readings), [("Visits", *counts), ("Resident MB", *megabytes)])


if __name__ == "__main__":
    for part in sys.argv[1:] or ("clips", "memory"):
        with tempfile.TemporaryDirectory() as scratch:
            {"clips": clips, "memory": memory}[part](Path(os.environ["EDGE_REID_DATA"]), Path(scratch))
