"""The PHOTOS argument of every command."""

import logging
import os
from pathlib import Path

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats.camtrap_read import read_package
from edge_reid.formats.camtrap_tables import DESCRIPTOR
from edge_reid.formats.folders import PHOTO_AND_CLIP_SUFFIXES, PHOTO_SUFFIXES, is_camera_card, read_folder
from edge_reid.formats.manifest import read_manifest
from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.published import ATRW_LISTS, read_atrw, with_published_names
from edge_reid.formats.table_read import TABLE_SUFFIXES

logger = logging.getLogger(__name__)


def package_descriptor(source: Path) -> Path | None:
    descriptor = source if source.name == DESCRIPTOR else source / DESCRIPTOR
    return descriptor if descriptor.is_file() else None


def read_photos(source: PathLike, *, named: bool = False, clips: bool = False) -> PhotoSet:
    """List a folder, a manifest, a Camtrap DP package or one photo.

    With `named`, at least one photo must have an identity. With `clips`, video files are listed among the photos.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"give the photos as the path of one folder, manifest or photo, not as a {type(source).__name__}"
        )
    path, suffixes = Path(source), PHOTO_AND_CLIP_SUFFIXES if clips else PHOTO_SUFFIXES
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if descriptor := package_descriptor(path):
            found = read_package(descriptor)
        elif path.is_dir():
            found = with_published_names(read_folder(path, suffixes))
        elif path.name in ATRW_LISTS:
            found = read_atrw(path)
        elif path.suffix.lower() in suffixes:
            found = PhotoSet(path.parent, [Detection(path, camera=str(path.parent))])
        elif path.suffix.lower() in TABLE_SUFFIXES:
            found = read_manifest(path)
        else:
            raise InputError(f"{path} is not a folder, a photo, a CSV or .xlsx manifest or a {DESCRIPTOR}")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read ({error.strerror})") from None
    for folder, cause in found.unreadable.items():
        logger.warning("%s: %s", folder, cause)
    if not found.photos:
        others = f", only {len(found.not_read)} videos or raw files, which are not read" if found.not_read else ""
        raise InputError(f"{path} holds no photos{others}")
    if named and not any(photo.identity for photo in found.photos):
        raise InputError(
            f"no photo in {path} has a name: give a folder that holds one folder for each individual, "
            "or a manifest with an 'identity' column"
        )
    if named and path.is_dir() and not descriptor and is_camera_card(found):
        raise InputError(
            f"{path} is laid out like a camera's card, whose folders are not names: "
            "give a folder that holds one folder for each individual, or a manifest"
        )
    return found
