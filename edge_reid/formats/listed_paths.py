"""Matching the paths that another program listed, perhaps on another machine, to the photos here."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

Parts = list[str]

_EXACT = sys.maxsize


def parts_of(path: object) -> Parts:
    """Whichever system wrote it, and however that composes accents."""
    text = unicodedata.normalize("NFC", str(path)).replace("\\", "/")
    return [part for part in text.split("/") if part not in ("", ".")]


def file_name(path: object) -> str:
    return "".join(parts_of(path)[-1:])


def match_paths(photos: Sequence[Path], root: Path, listed: Sequence[str | None]) -> list[tuple[int, ...]]:
    """For each photo, the places in `listed` of the paths that fit it best.

    Best is its own path below `root`. Next comes a longer path that ends with that, the more of it the better, and then
    a shorter one with which no other photo's path ends. A path that is exactly another photo's is never taken.
    """
    matching = _Matching(photos, root)
    for place, path in enumerate(listed):
        if path is not None:
            matching.offer_as_whole(place, parts_of(path))
    if not all(matching.fits):
        matching.offer_as_endings(listed)
    return matching.places


class _Matching:
    """The photos are indexed, and the listed paths pass by, since those may be far more."""

    def __init__(self, photos: Sequence[Path], root: Path) -> None:
        self._photos, self._working_folder = photos, parts_of(Path.cwd())
        self._below_root = _below(photos, root)
        self._number_of: dict[str, int] = {}
        self._twins: dict[int, list[int]] = {}
        """Photos whose paths differ from an earlier one's only in how they are written."""
        for number, relative in enumerate(self._below_root):
            if (first := self._number_of.setdefault(relative, number)) != number:
                self._twins.setdefault(first, []).append(number)
        self.fits = [0] * len(photos)
        """How well each photo's best path fits, in parts. 0 is not at all."""
        self.places: list[tuple[int, ...]] = [()] * len(photos)

    def offer_as_whole(self, place: int, parts: Parts) -> None:
        is_someones = "/".join(parts) in self._number_of
        for start, ending in enumerate(_endings(parts)):
            if (first := self._number_of.get(ending)) is None:
                continue
            for number in (first, *self._twins.get(first, ())):
                if start == 0:
                    self._offer(number, _EXACT, (place,))
                else:
                    fit = max(self._shared_parts(self._photos[number], parts), 1)
                    self._offer(number, fit, () if is_someones else (place,))

    def offer_as_endings(self, listed: Sequence[str | None]) -> None:
        unmatched = (number for number, fit in enumerate(self.fits) if not fit)
        owner = {ending: number for number in unmatched for ending in _endings(self._below_root[number].split("/"))}
        endings = (ending for relative in self._below_root for ending in _endings(relative.split("/")))
        photos_ending_so = Counter(ending for ending in endings if ending in owner)
        for place, path in enumerate(listed):
            parts = [] if path is None else parts_of(path)
            if photos_ending_so[ending := "/".join(parts)] == 1:
                self._offer(owner[ending], len(parts), (place,))

    def _offer(self, number: int, fit: int, places: tuple[int, ...]) -> None:
        if fit > self.fits[number]:
            self.fits[number], self.places[number] = fit, places
        elif fit == self.fits[number]:
            self.places[number] += places

    def _shared_parts(self, photo: Path, listed: Parts) -> int:
        whole = parts_of(photo) if photo.is_absolute() else self._working_folder + parts_of(photo)
        pairs = zip(reversed(whole), reversed(listed), strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _below(photos: Sequence[Path], root: Path) -> list[str]:
    """Each path from `root` on, or whole if it lies elsewhere. As text, which is several times quicker than `Path`."""
    prefix = "" if root == Path() else str(root).rstrip(os.sep) + os.sep
    return ["/".join(parts_of(str(photo).removeprefix(prefix))) for photo in photos]


def _endings(parts: Parts) -> Iterator[str]:
    """The longest first."""
    return ("/".join(parts[start:]) for start in range(len(parts)))
