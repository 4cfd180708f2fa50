"""Photos to names."""

import math
import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.core.errors import EdgeReidError, ImageError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.names import clean_tag, individual_name
from edge_reid.core.parallel import ordered_map
from edge_reid.core.result import Result
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.inference.embedder import Embedder, named_error, with_boxes
from edge_reid.matching import pattern
from edge_reid.matching.decision import Judge
from edge_reid.matching.index import Index, refresh
from edge_reid.matching.scene import LEAST_FRAME_PIXELS, share_scenery
from edge_reid.media import Image, Picture, Region, is_blank, load_crop
from edge_reid.pipeline.animal import Animal
from edge_reid.store.records import Shot, box_key

# Below this a picture cannot be an enrolled one, so it is not worth hashing.
_MAYBE_ENROLLED = 0.9
_PATTERNS_KEPT = 512


class Identifier:
    """A gallery and a model. `model=None` is the built-in model. Threads may share one."""

    def __init__(
        self,
        gallery: PathLike,
        model: PathLike | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: str | None = None,
        *,
        create: bool = True,
    ) -> None:
        self.embedder = Embedder(model, backend, threads, device)
        self.gallery = Gallery(gallery, create=create)
        self._index: Index | None = None
        self._judge: Judge | None = None
        # A photo's number is never used again, and its crop never changes.
        self._patches = lru_cache(_PATTERNS_KEPT)(self._read_patches)
        try:
            space.bind(self.gallery, self.embedder)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Identifier":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.gallery.close()

    def enroll(
        self,
        name: str,
        images: Image | Iterable[Image],
        boxes: Sequence[Region] | None = None,
        *,
        species: str | None = None,
        viewpoint: str | None = None,
    ) -> int:
        """Add photos of one individual, all or none, and return how many of them the gallery did not have."""
        name, size = individual_name(name), self.embedder.info.input_size

        def prepare(pair: tuple[Image, Region]) -> tuple[Shot, Floats]:
            image, region = pair
            path = Path(image) if isinstance(image, str | os.PathLike) else Path()
            try:
                animal = Animal.cut(
                    Picture(image), Detection(path, region=region, viewpoint=viewpoint), size, to_store=True
                )
                return animal.enrollable(), self.embedder.backend.run(animal.crop[None])[0]
            except ImageError as error:
                raise named_error(image, error) from None

        prepared = list(ordered_map(prepare, with_boxes(images, boxes), self.embedder.threads))
        with self.gallery.db.writing():
            space.check(self.gallery, self.embedder)
            return sum(bool(self.gallery.add(name, shot, vector, species)) for shot, vector in prepared)

    def add_animals(self, animals: Sequence[tuple[Animal, Floats]]) -> list[bool | EdgeReidError]:
        outcomes: list[bool | EdgeReidError] = []
        with self.gallery.writing():
            space.check(self.gallery, self.embedder)
            for animal, vector in animals:
                name, species = animal.detection.identity or "", animal.detection.species
                try:
                    outcomes.append(bool(self.gallery.add(name, animal.enrollable(), vector, species)))
                except (ImageError, RefusedError) as error:
                    outcomes.append(error)
        return outcomes

    def state(self) -> str:
        return ascii((self.gallery.db.meta(), self.judge().index.last_number, self.embedder.info.precision))

    def identify(
        self, image: Image, box: Region = None, *, species: str | None = None, viewpoint: str | None = None
    ) -> Result:
        """Name the animal in an image, or in one box of it. Nothing is added to the gallery."""
        detection = Detection(region=box, species=species, viewpoint=viewpoint)
        try:
            animal = Animal.cut(Picture(image, quick=True), detection, self.embedder.info.input_size)
        except ImageError as error:
            raise named_error(image, error) from None
        return self.decide(animal, self.embedder.backend.run(animal.crop[None]))

    def decide(self, animal: Animal, vectors: Floats) -> Result:
        """The answer for an animal, from its embeddings in one or more frames."""
        if is_blank(animal.crop):
            return Result("uncertain", reason="the picture is blank")
        judge = self.judge()
        species, viewpoint = clean_tag(animal.detection.species), clean_tag(animal.detection.viewpoint)
        result = judge.decide(vectors, species, viewpoint, self.markings(animal.crop))
        if result.identity and self._matched_on_scenery(animal, judge, result.identity, vectors[0]):
            reason = "the frame has the same scenery as an enrolled one, which says nothing of the animal: give boxes"
            result = Result("uncertain", 0.0, result.candidates, reason)
        if result.status != "match" and result.candidates and result.candidates[0].similarity > _MAYBE_ENROLLED:
            if self.gallery.owner(animal.picture.content_hash(), box_key(animal.box)) == result.candidates[0].identity:
                return Result("match", 1.0, result.candidates)
        return result

    def markings(self, crop: Pixels) -> pattern.Query:
        return pattern.Query(crop, self._patches)

    def _read_patches(self, number: int) -> pattern.Patches:
        size = self.embedder.info.input_size
        try:
            crop = load_crop(self.gallery.db.value("SELECT jpeg FROM crops WHERE photo = ?", number) or b"", size)
        except ImageError:  # another process has just removed the photo
            crop = np.zeros((*size, 3), np.uint8)
        return pattern.enrolled_patches(pattern.thumbnail(crop))

    def _matched_on_scenery(self, animal: Animal, judge: Judge, name: str, vector: Floats) -> bool:
        if animal.box != WHOLE or math.prod(animal.picture.size) < LEAST_FRAME_PIXELS:
            return False
        jpeg = self.gallery.db.value(
            "SELECT jpeg FROM crops WHERE photo = ?", judge.index.nearest_photos(name, vector)[0]
        )
        return jpeg is not None and share_scenery(animal.crop, Picture(jpeg).crop())

    def judge(self) -> Judge:
        """The decision rule for the gallery as it is now, whoever changed it last."""
        with self.gallery.db.reading():  # which also keeps other threads out
            meta = self.gallery.db.meta()
            space.check(self.gallery, self.embedder, meta)
            index = refresh(self._index, self.gallery.db, meta, self.embedder.threads)
            if self._judge is None or index is not self._index:
                self._index, self._judge = index, Judge(index, self.embedder.info.calibration, self._judge)
            return self._judge
