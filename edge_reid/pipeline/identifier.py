"""Photos to names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_reid.core.detection import Detection
from edge_reid.core.errors import EdgeReidError, ImageError, InputError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.names import clean_fields, individual_name
from edge_reid.core.parallel import ordered_map
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, Result, checked_rate
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import space
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.recognition import Recogniser
from edge_reid.gallery.rulings import with_verdict
from edge_reid.inference.backends import backend_for_job
from edge_reid.inference.detector import Detector
from edge_reid.inference.embedder import Embedder, named_error, with_boxes
from edge_reid.matching.appearance import Appearance
from edge_reid.media import Image, Picture, Region
from edge_reid.pipeline.animal import Animal
from edge_reid.pipeline.budget import DiskBudget
from edge_reid.pipeline.finder import AUTO, Finder
from edge_reid.store import derived, rulings
from edge_reid.store.records import Cutout

if TYPE_CHECKING:
    from edge_reid.pipeline.camera import Camera


class Identifier:
    """A gallery and a model. Threads may share one, and it sees other processes' changes.

    Args:
        gallery: The gallery file.
        model: A model file, a training run's folder, or an `Embedder` that exists. None is the built-in model.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        threads: CPU threads. None is every core.
        device: cpu, cuda, gpu or npu. None lets the back end choose.
        create: Whether a gallery that is missing is made at the first enrolment. False refuses it at once.
        false_match_rate: The share of strangers that may get a name. A lower one names fewer known animals too.
        detector: For `identify_frame` and `camera`: auto, builtin, none, a detector's file, or a `Detector`.

    Example:
        with Identifier("reserve.db") as reid:
            reid.enroll("Raja", ["raja/1.jpg", "raja/2.jpg"])
            print(reid.identify("IMG_0412.JPG").identity)
    """

    def __init__(
        self,
        gallery: PathLike,
        model: PathLike | Embedder | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: str | None = None,
        *,
        create: bool = True,
        false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
        detector: PathLike | Detector = AUTO,
    ) -> None:
        checked_rate(false_match_rate)
        if not isinstance(model, Embedder):
            backend = backend_for_job(backend, model, device, pictures=1)  # the program may wake for one frame
        self._finder = Finder(detector, None, backend, device, threads)
        self.embedder = model if isinstance(model, Embedder) else Embedder(model, backend, threads, device)
        self.gallery = Gallery(gallery, create="later" if create else False)
        self.recogniser = Recogniser(self.gallery, self.embedder, false_match_rate)
        self._photos_added = 0
        try:
            space.bind(self.gallery, self.embedder)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Identifier":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *error: object) -> None:
        if error_type:  # Ctrl+C must not wait for a calibration
            self._photos_added = 0
        self.close()

    def close(self) -> None:
        """After enrolments, this first stores the gallery's calibration, so that the next program need not measure it.

        One photo alone never waits for that.
        """
        added, self._photos_added = self._photos_added, 0
        try:
            if added:
                self.recogniser.store_calibration(only_if_measured=added == 1)
        finally:
            self.gallery.close()

    def enroll(
        self,
        name: str,
        images: Image | Iterable[Image],
        boxes: Sequence[Region] | None = None,
        *,
        species: str | None = None,
        viewpoint: str | None = None,
        fields: Mapping[str, str] | None = None,
    ) -> int:
        """Add photos of one individual, all or none, and return how many of them the gallery did not have.

        Args:
            name: The individual, known or new.
            images: Paths, encoded bytes, RGB uint8 arrays or Pillow images; or one of these.
            boxes: One `Box`, or None, for each image. Without one, the animal fills the picture.
            species: The individual's species.
            viewpoint: The side that the photos show, such as "left".
            fields: Your own, such as `{"ear_tag": "0412"}`. They are kept with each photo.
        """
        name, own_fields = individual_name(name), clean_fields(fields or {})

        def prepare(pair: tuple[Image, Region]) -> tuple[Detection, Cutout, Appearance]:
            image, region = pair
            path = Path(image) if isinstance(image, str | os.PathLike) else Path()
            detection = Detection(path, name, region, species=species, viewpoint=viewpoint, fields=own_fields)
            try:
                animal = Animal.cut(Picture(image), detection, self.embedder.info.input_size, to_store=True)
                return animal.detection, animal.enrollable(), animal.appearance(self.embedder)
            except ImageError as error:
                raise named_error(image, error) from None

        prepared = list(ordered_map(prepare, with_boxes(images, boxes), self.embedder.threads))
        if not prepared:
            return 0
        with self.gallery.writing():
            space.claim(self.gallery, self.embedder)
            return sum(self._add(*photo) for photo in prepared)

    def _add(self, detection: Detection, cutout: Cutout, appearance: Appearance) -> bool:
        number = self.gallery.add(detection, cutout, appearance.vector)
        if number is not None:
            derived.store_markings(self.gallery.db, number, appearance.markings.to_bytes())
            self._photos_added += 1
        return number is not None

    def add_animals(self, animals: Sequence[tuple[Animal, Appearance]]) -> list[bool | EdgeReidError]:
        """Enrol animals that were cut `to_store`, with their appearances, in one transaction.

        For each, the result is True if it was added, False if it was there already, or why it was refused.
        """
        outcomes: dict[int, bool | EdgeReidError] = {}
        for place, (animal, _) in enumerate(animals):
            try:
                animal.enrollable()
                individual_name(animal.detection.identity or "")
            except InputError as error:
                outcomes[place] = error
        usable = [place for place in range(len(animals)) if place not in outcomes]
        if usable:  # otherwise no file is made
            with self.gallery.writing():
                space.claim(self.gallery, self.embedder)
                outcomes |= {place: self._try_to_add(*animals[place]) for place in usable}
        return [outcomes[place] for place in range(len(animals))]

    def _try_to_add(self, animal: Animal, appearance: Appearance) -> bool | EdgeReidError:
        try:
            return self._add(animal.detection, animal.enrollable(), appearance)
        except (InputError, RefusedError) as error:
            return error

    def identify(
        self, image: Image, box: Region = None, *, species: str | None = None, viewpoint: str | None = None
    ) -> Result:
        """Name one animal. The gallery is not changed.

        Args:
            image: A path, encoded bytes, an RGB uint8 array or a Pillow image.
            box: Where the animal is. Without one, it fills the picture.
            species: Leaves out the individuals of any other stated species.
            viewpoint: Leaves out the photos from any other stated side.
        """
        detection = Detection(region=box, species=species, viewpoint=viewpoint)
        try:
            animal = Animal.cut(Picture(image, quick=True), detection, self.embedder.info.input_size)
            result = self.recogniser.recognise(animal.query([animal.appearance(self.embedder)]))
            if result.status != "match":  # damage makes a known animal look like a stranger
                animal.picture.verify()
            return with_verdict(self.gallery, result, animal.key, animal.box)
        except ImageError as error:
            raise named_error(image, error) from None

    def identify_many(
        self,
        images: Iterable[Image],
        boxes: Sequence[Region] | None = None,
        *,
        species: str | None = None,
        viewpoint: str | None = None,
    ) -> list[Result]:
        """What `identify` gives for each image, worked out on every core. The first image that fails raises its error.

        Args:
            images: Paths, encoded bytes, RGB uint8 arrays or Pillow images.
            boxes: One `Box`, or None, for each image.
            species: As for `identify`, for all of them.
            viewpoint: The same.

        Example:
            names = [result.identity for result in reid.identify_many(["a.jpg", "b.jpg"])]
        """

        def identify_one(pair: tuple[Image, Region]) -> Result:
            return self.identify(*pair, species=species, viewpoint=viewpoint)

        pairs = with_boxes(images, boxes)
        self.recogniser.matcher()  # loaded once here, and not by each thread
        return list(ordered_map(identify_one, pairs, self.embedder.threads))

    def identify_frame(self, frame: Image, *, log: bool = False, camera: str | None = None) -> list[Sighting]:
        """Find the animals in a whole frame, and name each. An empty frame gives an empty list.

        Args:
            frame: A path, encoded bytes, an RGB uint8 array or a Pillow image.
            log: Whether to keep the sightings in the gallery too, for review.
            camera: The camera's name, for the log.

        Example:
            for result in reid.identify_frame("IMG_0412.JPG"):
                print(result.status, result.identity, result.box)
        """
        from edge_reid.pipeline.one_frame import identify_frame  # here, so that naming a crop wakes sooner

        try:
            return identify_frame(self.recogniser, self._finder, frame, camera, log=log)
        except ImageError as error:
            raise named_error(frame, error) from None

    def camera(self, name: str, *, disk_budget: float | None = None) -> "Camera":
        """A live source, which follows each animal through the frames that you feed it, and logs each visit.

        Args:
            name: The camera's name, for the log.
            disk_budget: Megabytes that the crops of the log may take. None is no limit.

        Example:
            with reid.camera("feeder") as camera:
                for frame in frames:
                    for visit in camera.feed(frame):
                        print(visit.identity or visit.status, visit.start, visit.end)
        """
        from edge_reid.pipeline.camera import Camera  # here, as above

        return Camera(self.recogniser, self._finder, name, DiskBudget(disk_budget))

    def state(self) -> str:
        """A text that changes whenever the gallery or the model could give another answer."""
        db, info = self.gallery.db, self.embedder.info
        basis = self.recogniser.basis()
        return f"{db.meta().get('id')} {basis} {rulings.count(db)} {info.embedding_space} {info.precision}"
