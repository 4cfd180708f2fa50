"""Writing only what has changed since a mark, for `merge_from` on another device over a slow link."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import simplejpeg

from edge_reid.core.errors import GalleryError, ImageError, InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.gallery.catalogue import Gallery
from edge_reid.media import Picture
from edge_reid.media.crop import limit_side
from edge_reid.store import catalogue, derived, exchange, log
from edge_reid.store.database import Database
from edge_reid.store.opening import new_change_file, open_gallery

# Ten crops of this size, with their rows, vectors and the file's tables, stay under 200 kB.
_CROP_BYTES = 13_000
# Long sides in pixels and JPEG qualities, from the best down. The first that fits is taken.
_CROP_STEPS = ((384, 80), (320, 75), (256, 75), (224, 65), (192, 55), (128, 50))


@dataclass(frozen=True)
class Changes:
    mark: str
    """Give this as `since` next time."""
    photos: int
    sightings: int
    size_bytes: int


def write_changes(gallery: PathLike, out: PathLike, *, since: str | None = None) -> Changes:
    """Write a file for `merge_from` with what a gallery has learnt since a mark. The gallery is not changed.

    Args:
        gallery: The gallery.
        out: The file to write. Only an earlier file of changes is replaced.
        since: The `mark` of an earlier call, or of `current_mark`. None writes everything.

    Example:
        monday = write_changes("station.db", "monday.changes")
        tuesday = write_changes("station.db", "tuesday.changes", since=monday.mark)
    """
    target = Path(out)
    if target.exists() and not _is_change_file(target):
        raise InputError(f"{target} is not a file of earlier changes, so it will not be replaced")
    with Gallery(gallery, read_only=True) as source, source.reading():
        after_mark = 0 if since is None else exchange.own_mark_number(source.db, since)
        if after_mark is None:
            raise InputError(f"'{since}' is not a mark of {source.path}")
        with staged(target) as draft, new_change_file(draft) as file:
            copied = exchange.copy_history(source.db, file, after_mark)
            photos = sum(_copy_photo(source.db, file, key) for key in dict.fromkeys(copied.enrolled))
            for number, key in copied.sightings:
                _copy_sighting(source.db, file, number, key, after_mark)
            file.set_meta(**derived.space(source.db))
            exchange.finish_change_file(file, since)
        return Changes(exchange.latest_mark(source.db), photos, len(copied.sightings), target.stat().st_size)


def current_mark(gallery: PathLike) -> str:
    """The gallery's mark now. A copy of the file that is made now has it too."""
    with Gallery(gallery, read_only=True) as opened:
        return exchange.latest_mark(opened.db)


def _is_change_file(path: Path) -> bool:
    try:
        with closing(open_gallery(path, read_only=True, changes=True)) as db:
            return "since" in db.meta()
    except GalleryError:
        return False


def _copy_photo(source: Database, file: Database, key: str) -> bool:
    """Enrolled photos travel whole, because every later answer rests on them."""
    photo = catalogue.photo_with_key(source, key)
    if photo is None:  # it has been removed again
        return False
    number = exchange.store_loose_photo(file, key, catalogue.crop(source, photo["number"]) or b"")
    if (vector := derived.vector(source, photo["number"])) is not None:
        derived.store_vector(file, number, vector)
    return True


def _copy_sighting(source: Database, file: Database, number: int, key: str, after_mark: int) -> None:
    copy = log.with_key(file, key)
    if copy is None or not exchange.has_crop_news(source, number, after_mark):
        return
    if jpeg := _shrunk(log.crop(source, number)):
        log.store_crop(file, copy["number"], jpeg)
    if (vector := log.vector(source, number)) is not None:
        log.store_vector(file, copy["number"], vector)


def _shrunk(jpeg: bytes | None) -> bytes | None:
    if jpeg is None or len(jpeg) <= _CROP_BYTES:
        return jpeg
    try:
        pixels = Picture(jpeg).crop()
    except ImageError:  # damaged: the row goes without it
        return None
    for side_px, quality in _CROP_STEPS:
        smaller = limit_side(pixels, side_px).copy()
        jpeg = bytes(simplejpeg.encode_jpeg(smaller, quality=quality, colorsubsampling="420"))
        if len(jpeg) <= _CROP_BYTES:
            break
    return jpeg
