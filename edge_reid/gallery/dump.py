"""A gallery's crops as files, with a manifest that `train` and `enroll` read."""

from collections.abc import Iterator
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.formats.table import write_table
from edge_reid.gallery.catalogue import Gallery

_COLUMNS = ("path", "identity", "species", "viewpoint", "camera", "date", "source")


def export_crops(gallery: PathLike, out: PathLike) -> Path:
    """Write `out/crops/<number>.jpg` and, last, the manifest, whose path is returned."""
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: choose another")
    with Gallery(gallery) as source, source.db.reading(), staged(folder / "manifest.csv") as draft:
        (folder / "crops").mkdir()
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            write_table(stream, _COLUMNS, _write_crops(source, folder))
    return folder / "manifest.csv"


def _write_crops(gallery: Gallery, folder: Path) -> Iterator[dict[str, object]]:
    for individual in gallery.individuals():
        for photo in gallery.photos(individual.name):
            # Named by number, because neither a name nor an id from another device's file is safe in a path.
            path = f"crops/{gallery.db.value('SELECT number FROM photos WHERE id = ?', photo.id):06d}.jpg"
            (folder / path).write_bytes(gallery.crop(photo.id))
            values = (
                path,
                individual.name,
                individual.species,
                photo.viewpoint,
                photo.camera,
                photo.taken_at,
                photo.source,
            )
            yield dict(zip(_COLUMNS, values, strict=True))
