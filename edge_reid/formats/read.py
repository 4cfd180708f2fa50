"""The PHOTOS argument of every command."""

from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats.camtrap_read import DESCRIPTOR, read_package
from edge_reid.formats.folders import PHOTO_SUFFIXES, read_folder
from edge_reid.formats.manifest import read_manifest
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.published import ATRW_LISTS, read_atrw, with_published_names


def package_descriptor(source: Path) -> Path | None:
    descriptor = source if source.name == DESCRIPTOR else source / DESCRIPTOR
    return descriptor if descriptor.is_file() else None


def read_photos(source: PathLike, *, named: bool = False) -> PhotoSet:
    """List a folder, a CSV manifest, a Camtrap DP package or one photo.

    With `named`, at least one photo must have an identity.
    """
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        if descriptor := package_descriptor(path):
            found = read_package(descriptor)
        elif path.is_dir():
            found = with_published_names(read_folder(path))
        elif path.name in ATRW_LISTS:
            found = read_atrw(path)
        elif path.suffix.lower() in PHOTO_SUFFIXES:
            found = PhotoSet(path.parent, [Detection(path, camera=str(path.parent))])
        elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
            found = read_manifest(path)
        else:
            raise InputError(f"{path} is not a folder, a photo, a CSV manifest or a {DESCRIPTOR}")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read ({error.strerror})") from None
    if not found.photos:
        others = f", only {len(found.not_read)} videos or raw files, which are not read" if found.not_read else ""
        raise InputError(f"{path} holds no photos{others}")
    if named and not any(photo.identity for photo in found.photos):
        raise InputError(
            f"no photo in {path} has a name: give a folder that holds one folder for each individual, "
            "or a manifest with an 'identity' column"
        )
    return found
