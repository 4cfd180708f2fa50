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
        is_wanted: Says by an entry's path whether it could be one of the caller's photos.
    """

    def __init__(self, file: Path, threshold: float | None, is_wanted: Callable[[str], bool]) -> None:
        if not file.is_file():
            raise InputError(f"the detections file {file} does not exist")
        self._file, self._is_wanted = file, is_wanted
        self._stamp = _stamp(file)
        self.example: str | None = None
        """The path of its first entry."""
        header: Json = {}
        lists: dict[str, list[str | None] | None] = {}
        for key, value in read_members(file, _LAYOUTS):
            if key in _LAYOUTS:
                lists[key] = self._wanted_paths(value, _LAYOUTS[key][0])
            else:
                header[key] = value
        self._list = next((key for key in _LAYOUTS if key in lists), "images")
        path_key, make_reader = _LAYOUTS[self._list]
        if (paths := lists.get(self._list)) is None:
            raise self._foreign(f"it needs a list '{self._list}', in which each entry has '{path_key}'")
        self.paths = paths
        """For each entry in turn, its path, or None if it is not wanted."""
        with self._explained():
            least = detection_layouts.typical_threshold(header.get("info") or {}) if threshold is None else threshold
            self._read_entry = make_reader(header, least)

    def entries(self, places: Container[int]) -> Iterator[tuple[int, Entry]]:
        """The entries at these places of `paths`, each with its place."""
        for key, images in read_members(self._file, _LAYOUTS):
            for place, image in enumerate(images) if key == self._list else ():
                if place in places:
                    with self._explained():
                        entry = self._read_entry(image)
                    yield place, entry
        if _stamp(self._file) != self._stamp:
            raise InputError(f"{self._file} changed while it was being read")

    def _wanted_paths(self, images: Any, path_key: str) -> list[str | None] | None:
        """None if this is not a list of entries."""
        if not isinstance(images, Iterator):
            return None
        paths = []
        for image in images:
            if not isinstance(image, dict) or path_key not in image:
                return None
            path = str(image[path_key])
            self.example = self.example or path
            paths.append(path if self._is_wanted(path) else None)
        return paths

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._file}: {error}") from None
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self._foreign(f"{type(error).__name__}: {error}") from None

    def _foreign(self, cause: str) -> InputError:
        return InputError(f"{self._file} is not in MegaDetector's format ({cause})")


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
