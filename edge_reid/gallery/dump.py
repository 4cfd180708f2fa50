"""A gallery's crops as files, with a manifest that `train` and `enroll` read."""

from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.formats.table import write_table
from edge_reid.gallery.catalogue import Gallery

_COLUMNS = ("path", "identity", "species", "viewpoint", "camera", "date", "source")


def export_crops(gallery: PathLike, out: PathLike) -> Path:
    """Write `out/crops/<number>.jpg` and, last, the manifest, whose path is returned.

    The user's own fields are further columns of the manifest.
    """
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: choose another")
    with Gallery(gallery) as source, source.reading(), staged(folder / "manifest.csv") as draft:
        (folder / "crops").mkdir()
        rows = _write_crops(source, folder)
        own_columns = sorted({column for row in rows for column in row} - set(_COLUMNS))
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            write_table(stream, [*_COLUMNS, *own_columns], rows)
    return folder / "manifest.csv"


def _write_crops(gallery: Gallery, folder: Path) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for individual in gallery.individuals():
        for photo in gallery.photos(individual.name):
            # Named by number, because neither a name nor an id from another device's file is safe in a path.
            path = f"crops/{len(rows) + 1:06d}.jpg"
            (folder / path).write_bytes(gallery.crop(photo.id))
            fields = individual.fields | photo.fields
            stated = {
                "path": path,
                "identity": individual.name,
                "species": individual.species,
                "viewpoint": photo.viewpoint,
                "camera": photo.camera,
                "date": photo.taken_at,
                "source": fields.pop("source", photo.source),  # an earlier export's is the true one
            }
            rows.append({**fields, **stated})
    return rows
