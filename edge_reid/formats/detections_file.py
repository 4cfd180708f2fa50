"""A detections file, of which only the entries that are needed are ever held."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError
from edge_reid.formats import detection_layouts
from edge_reid.formats.detection_layouts import Entry, Json
from edge_reid.formats.json_stream import read_members

# By the name of a layout's list of photos: the key of an entry's path, and its reader. The first one present counts.
_LAYOUTS = {
    "predictions": ("filepath", detection_layouts.speciesnet),
    "images": ("file", detection_layouts.megadetector),
    "annotations": ("img_id", detection_layouts.pytorch_wildlife),
}


class DetectionsFile:
    """It is read twice, because MegaDetector says what its categories mean only after the last photo.

    Args:
        file: The JSON file.
        threshold: The least confidence of a box. None is the detector's typical one.
    """

    def __init__(self, file: Path, threshold: float | None) -> None:
        if not file.is_file():
            raise InputError(f"the detections file {file} does not exist")
        self.file, self._threshold = file, threshold
        self._stamp = _stamp(file)
        self.example: str | None = None
        """The path of its first entry."""

    def read_paths(self, is_wanted: Callable[[str], bool]) -> list[str | None]:
        """The first reading: for each entry in turn, its path, or None if it cannot be one of the caller's photos."""
        header: Json = {}
        lists: dict[str, list[str | None] | None] = {}
        for key, value in read_members(self.file, _LAYOUTS):
            if key in lists:
                raise self._foreign(f"it has '{key}' twice")
            if key in _LAYOUTS:
                lists[key] = self._wanted_paths(value, _LAYOUTS[key][0], is_wanted)
            else:
                header[key] = value
        self._list = next((key for key in _LAYOUTS if key in lists), "images")
        path_key, make_reader = _LAYOUTS[self._list]
        if (paths := lists.get(self._list)) is None:
            raise self._foreign(f"it needs a list '{self._list}', in which each entry has '{path_key}'")
        with self._explained():
            least = self._threshold
            if least is None:
                least = detection_layouts.typical_threshold(header.get("info") or {})
            self._read_entry = make_reader(header, least)
        return paths

    def entries(self, places: Container[int]) -> Iterator[tuple[int, Entry]]:
        """The second reading: the entries at these places, each with its place."""
        for key, images in read_members(self.file, _LAYOUTS):
            for place, image in enumerate(images) if key == self._list else ():
                if place in places:
                    with self._explained(isinstance(image, dict) and image.get(_LAYOUTS[key][0])):
                        entry = self._read_entry(image)
                    yield place, entry
        if _stamp(self.file) != self._stamp:
            raise InputError(f"{self.file} changed while it was being read")

    def _wanted_paths(self, images: Any, path_key: str, is_wanted: Callable[[str], bool]) -> list[str | None] | None:
        """None if this is not a list of entries."""
        if not isinstance(images, Iterator):
            return None
        paths = []
        for image in images:
            if not isinstance(image, dict) or path_key not in image:
                return None
            path = str(image[path_key])
            self.example = self.example or path
            paths.append(path if is_wanted(path) else None)
        return paths

    @contextmanager
    def _explained(self, photo: object = None) -> Iterator[None]:
        where = f", in the entry of {photo}" if photo else ""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.file}: {error}{where}") from None
        except KeyError as error:
            raise self._foreign(f"{error} is missing{where}") from None
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self._foreign(f"{type(error).__name__}: {error}{where}") from None

    def _foreign(self, cause: str) -> InputError:
        return InputError(f"{self.file} is not in MegaDetector's format ({cause})")


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
