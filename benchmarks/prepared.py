"""The files that the speed benchmarks work on. Each is made once, and kept for every later run."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import baselines, made_card, made_clips, workloads
from benchmarks.hotspotter import HotSpotter
from benchmarks.timings import RUNS
from benchmarks.workloads import Boxed, Clusters
from edge_reid import Box, Embedder, Gallery, builtin, enroll, identify
from edge_reid.core.arrays import Pixels
from edge_reid.core.detection import Detection
from edge_reid.core.files import staged
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.media import Picture
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.train.start import load_start

FRAME_SIZES = {"camera": None, "720p": (1280, 720), "16mp": (4608, 3456)}
SEARCH_SIZES = (1000, 10_000, 100_000)
CARD_FRAMES, RAW_FRAMES = 1000, 10


class Prepared:
    def __init__(self, data: Path) -> None:
        self.data = data.absolute()
        shipped = hashlib.sha256(builtin.INT8.read_bytes() + builtin.MATCHER.read_bytes()).hexdigest()
        self._any_model, self._this_model = RUNS / "workloads", RUNS / f"workloads-{shipped[:8]}"

    def photos(self, split: str) -> list[Detection]:
        return read_photos(self.data / split).photos

    def crops(self, split: str, every: int = 1) -> list[Pixels]:
        return [Picture(photo.path).crop() for photo in self.photos(split)[::every]]

    def gallery(self, split: str = "atrw/gallery") -> Path:
        return _kept(self._this_model / f"{split.replace('/', '-')}.db", lambda path: enroll(path, self.data / split))

    def large_gallery(self) -> Path:
        """The known tigers, and others up to 5,000 photos."""

        def make(path: Path) -> None:
            others = 5000 - len(self.photos("atrw/gallery"))
            manifest = workloads.write_manifest(self.photos("atrw/train"), others, path.with_suffix(".csv"))
            enroll(shutil.copy(self.gallery(), path), manifest)

        return _kept(self._this_model / "5000-tigers.db", make)

    def unreviewed(self, photos: int) -> Path:
        """A gallery that logged `manifest(photos)` while it was empty, and then had the same photos enrolled."""

        def make(path: Path) -> None:
            Gallery.new(path).close()
            identify(path, self.manifest(photos), log=True)
            assert enroll(path, self.manifest(photos)).added > 0.95 * photos

        return _kept(self._this_model / f"{photos}-unreviewed.db", make)

    def named(self, photos: int) -> Path:
        """A gallery whose log has a name, a time and one of `workloads.STATIONS` for each of those photos."""

        def make(path: Path) -> None:
            enroll(path, self.manifest(photos))
            identify(path, self.manifest(photos, dated=True), log=True)

        return _kept(self._this_model / f"{photos}-named.db", make)

    def manifest(self, photos: int, *, dated: bool = False) -> Path:
        """Of the training dogs."""
        return _kept(
            self._any_model / f"{photos}{'-dated' if dated else ''}.csv",
            lambda path: workloads.write_manifest(self.photos("mpdd/train"), photos, path, dated=dated),
        )

    @cached_property
    def clusters(self) -> Clusters:
        dogs = self.photos("mpdd/train")
        vectors = _kept(
            self._this_model / "dogs.npy", lambda path: np.save(path, Embedder().embed(dog.path for dog in dogs))
        )
        return Clusters(np.load(vectors), [dog.identity for dog in dogs])

    def search_gallery(self, photos: int) -> Path:
        def make(path: Path) -> None:
            self.clusters.write_gallery(photos, path, self.crops("mpdd/train", every=4))

        return _kept(self._this_model / f"{photos}-vectors.db", make)

    def pasted_frames(self, size: str = "camera") -> list[Boxed]:
        """Every eighth of the known tigers' queries, each in a real frame."""

        def make(path: Path) -> None:
            frames = workloads.pasted_frames(self.data, self.photos("atrw/query")[::8], path.parent, FRAME_SIZES[size])
            path.write_text(json.dumps({frame.name: dataclasses.astuple(box) for frame, box in frames}))

        boxes = _kept(self._any_model / size / "boxes.json", make)
        return [(boxes.with_name(name), Box(*box)) for name, box in json.loads(boxes.read_text()).items()]

    def raw_frames(self) -> list[Path]:
        """A known tiger in each of the empty Caltech frames."""

        def make(folder: Path) -> None:
            folder.mkdir()
            rng, tigers = np.random.default_rng(0), self.crops("atrw/query", every=20)
            for number, scenery in enumerate(made_clips.sceneries(self.data)[:RAW_FRAMES]):
                frame, _ = made_clips.pasted(tigers[number], scenery, rng)
                (folder / f"{number}.jpg").write_bytes(made_card.as_a_camera_saves(frame))

        return sorted(_kept_folder(self._any_model / "raw", make).iterdir())

    def card(self, frames: int = CARD_FRAMES) -> Path:
        def make(folder: Path) -> None:
            tigers = [photo.path for photo in self.photos("atrw/query")]
            made_card.write_card(folder, frames, made_clips.sceneries(self.data), tigers)

        return _kept_folder(self._any_model / f"card-{frames}", make)

    def clip(self) -> Path:
        """At 720p. A known tiger walks for four of its five and a half seconds."""

        def make(path: Path) -> None:
            rng = np.random.default_rng(0)
            passage = made_clips.Passage.of(self.photos("atrw/query")[0].path, 0.5, rng, leftwards=False)
            passages = [dataclasses.replace(passage, duration_s=4)]
            made_clips.write_clip(path, made_clips.frames(made_clips.sceneries(self.data)[0], passages, rng))

        return _kept(self._any_model / "clip.mp4", make)

    def plain_mobilenet(self) -> Path:
        return _kept(self._any_model / "plain.onnx", baselines.write_plain_mobilenet)

    def student(self) -> Path:
        """The built-in model as a checkpoint."""
        return _kept(
            self._this_model / "student.safetensors", lambda path: checkpoint.save(*load_start("builtin"), path)
        )

    def without_dara(self) -> Path:
        def make(path: Path) -> None:
            student, _ = load_start("builtin")
            plain = Network(dataclasses.replace(student.config, dara=None))
            plain.load_state_dict(student.state_dict(), strict=False)
            checkpoint.save(plain, checkpoint.describe(plain), source := path.with_suffix(".safetensors"))
            export(source, "onnx", "int8", samples=self.data / "mpdd/query", out=path)

        return _kept(self._this_model / "without-dara.onnx", make)

    def hotspotter(self) -> Path:
        """The index of 500 photos of the known tigers, for `HotSpotter.load`."""

        def make(path: Path) -> None:
            photos = self.photos("atrw/gallery")[:500]
            HotSpotter([Picture(each.path).crop() for each in photos], [each.identity for each in photos]).save(path)

        return _kept(self._any_model / "hotspotter.npz", make)


def _kept(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        with staged(path) as draft:
            make(draft)
    return path


def _kept_folder(folder: Path, make: Callable[[Path], object]) -> Path:
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.parent.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(folder)
    return folder
