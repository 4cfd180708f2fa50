"""What the speed benchmarks work on: real frames, frames with animals pasted in, and clustered vectors."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.JpegImagePlugin

from benchmarks.made_card import FIRST_TIME
from edge_reid import Box, Identifier, Sighting
from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.formats import read_photos
from edge_reid.formats.frame import to_frames
from edge_reid.formats.megadetector import apply_detections
from edge_reid.gallery import space
from edge_reid.matching.markings import Markings
from edge_reid.matching.metric import unit
from edge_reid.media import Picture, resize
from edge_reid.media.crop import to_jpeg
from edge_reid.media.jpeg_rows import Scan
from edge_reid.store import derived
from edge_reid.store.records import Cutout, picture_key

Boxed = tuple[Path, Box]
PHOTOS_EACH = 10
_SHIFT_A_LAP = 0.01
STATIONS = [f"S{number:02}" for number in range(20)]


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "edge_reid", *map(str, arguments)]


def run_command(*arguments: object, cores: int | None = None) -> None:
    pinned = [] if cores is None else ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))]
    subprocess.run([*pinned, *command(*arguments)], check=True, capture_output=True)


def real_frames(data: Path) -> list[Boxed]:
    """The camera-trap frames that have an animal, with MegaDetector's first box."""
    found = read_photos(data / "camera-trap/frames")
    frames = apply_detections(to_frames(found.photos), found.root, data / "camera-trap/megadetector.json")
    return [(frame.path, frame.animals[0].region) for frame in frames if frame.animals]  # type: ignore[misc]


def pasted_frames(
    data: Path, animals: Sequence[Detection], folder: Path, size: tuple[int, int] | None = None, seed: int = 0
) -> list[Boxed]:
    """Each animal at a random place in a real frame, 15 to 50% of its height, and saved as that camera saves.

    `size` is a width and a height to stretch the frames to.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng, made = np.random.default_rng(seed), []
    cameras = [_camera(photo.path, size) for photo in read_photos(data / "camera-trap/frames").photos]
    for number, (animal, (scene, options)) in enumerate(zip(animals, cycle(cameras))):
        frame, crop = scene.copy(), PIL.Image.fromarray(Picture(animal.path).crop())
        height = round(rng.uniform(0.15, 0.5) * frame.height)
        width = min(round(height * crop.width / crop.height), frame.width)
        left, top = (int(rng.integers(spare + 1)) for spare in (frame.width - width, frame.height - height))
        frame.paste(crop.resize((width, height), PIL.Image.Resampling.BICUBIC), (left, top))
        frame.save(path := folder / f"{number:05}.jpg", **options)
        made.append((path, Box(left / frame.width, top / frame.height, width / frame.width, height / frame.height)))
    return made


def _camera(path: Path, size: tuple[int, int] | None) -> tuple[PIL.Image.Image, dict[str, object]]:
    with PIL.Image.open(path) as image:
        scan = Scan.of(path.read_bytes())
        options = {
            "qtables": image.quantization,  # type: ignore[attr-defined]
            "subsampling": PIL.JpegImagePlugin.get_sampling(image),
            "restart_marker_blocks": scan.units_a_segment if scan and len(scan.bounds) > 2 else 0,
            "exif": image.info.get("exif", b""),
        }
        return image.resize(size or image.size), options


def write_manifest(photos: Sequence[Detection], count: int, path: Path, *, dated: bool = False) -> Path:
    """`count` rows. Each time that the photos come round again, they have another box and other names.

    With `dated`, the rows are ten minutes apart, at each of `STATIONS` in turn.
    """
    lines = ["path,identity,x,y,w,h" + (",camera,datetime" if dated else "")]
    for number, photo in enumerate(islice(cycle(photos), count)):
        lap = number // len(photos)
        lines.append(f"{photo.path},{photo.identity}-{lap},{_SHIFT_A_LAP * lap},0,0.9,1")
        if dated:
            lines[-1] += f",{STATIONS[number % len(STATIONS)]},{FIRST_TIME + timedelta(minutes=10 * number)}"
    path.write_text("\n".join(lines) + "\n")
    return path


def name_in_manifest(sighting: Sighting) -> str:
    """The name that `write_manifest` gave to its photo and box."""
    assert sighting.box
    return f"{Path(sighting.path).parent.name}-{round(sighting.box.x / _SHIFT_A_LAP)}"


def write_stations(path: Path) -> Path:
    """`STATIONS`, about a kilometre apart, for a year from `FIRST_TIME`."""
    period = f"{FIRST_TIME:%Y-%m-%d},{FIRST_TIME + timedelta(days=365):%Y-%m-%d}"
    rows = (f"{name},{-1.4 + number / 100:.2f},35.0,{period}\n" for number, name in enumerate(STATIONS))
    path.write_text("station,latitude,longitude,start,end\n" + "".join(rows))
    return path


class Clusters:
    """Vectors with the mean, and the covariances between and within individuals, of some real ones."""

    def __init__(self, vectors: Floats, names: Sequence[str | None]) -> None:
        labels = np.unique(np.array(names, str), return_inverse=True)[1]
        means = np.stack([vectors[labels == label].mean(0) for label in range(labels.max() + 1)])
        self._mean, self._between = means.mean(0), (means - means.mean(0)) / len(means) ** 0.5
        _, spreads, axes = np.linalg.svd(vectors - means[labels], full_matrices=False)
        self._within = spreads[:, None] * axes / len(vectors) ** 0.5

    def centres(self, photos: int) -> Floats:
        draws = np.random.default_rng(0).standard_normal((photos // PHOTOS_EACH, len(self._between)), np.float32)
        return self._mean + draws @ self._between

    def shots(self, centres: Floats, rng: np.random.Generator) -> Floats:
        return unit(centres + rng.standard_normal((len(centres), len(self._within)), np.float32) @ self._within)

    def gallery(self, photos: int) -> Iterator[Floats]:
        rng, centres = np.random.default_rng(1), self.centres(photos)
        for start in range(0, len(centres), 1000):
            yield self.shots(centres[start : start + 1000].repeat(PHOTOS_EACH, 0), rng)

    def queries(self, photos: int, count: int) -> Floats:
        rng = np.random.default_rng(2)
        return self.shots(rng.choice(self.centres(photos), count), rng)

    def write_gallery(self, photos: int, path: Path, crops: Sequence[Pixels]) -> Path:
        """The crops and their markings come round again and again, since only the vectors need to differ."""
        stored = [(to_jpeg(resize(crop, (48, 48))), Markings.of(crop).to_bytes()) for crop in crops]
        with Identifier(path) as reid:
            with reid.gallery.writing():
                space.claim(reid.gallery, reid.embedder)
                vectors = (row for block in self.gallery(photos) for row in block)
                for place, (vector, (jpeg, markings)) in enumerate(zip(vectors, cycle(stored))):
                    cutout = Cutout(picture_key(f"{place:064}", WHOLE), jpeg)
                    number = reid.gallery.add(Detection(identity=f"{place // PHOTOS_EACH}"), cutout, vector)
                    derived.store_markings(reid.gallery.db, number, markings)
            reid.recogniser.store_calibration()
        return path
