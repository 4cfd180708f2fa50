"""Camtrap DP media records for photos that are in no package."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import sha256_of
from edge_reid.formats.camtrap_read import Media
from edge_reid.formats.camtrap_tables import columns
from edge_reid.formats.camtrap_write import stable_id
from edge_reid.formats.frame import Frame
from edge_reid.formats.table_read import parse_table
from edge_reid.formats.table_text import read_text
from edge_reid.formats.times import in_zone
from edge_reid.media import Picture
from edge_reid.media.video import Video


def describe_media(
    frames: Sequence[Frame], root: Path, deployments: Path, zone: tzinfo
) -> tuple[list[Media], dict[Path, str]]:
    """The records, and for each photo that can have none, the cause.

    A photo belongs to the deployment that its camera or one of its folders is named after, or to the only one.
    """
    known = parse_table(read_text(deployments), str(deployments), columns("deploymentID")).column("deploymentID")
    media, failures = [], {}
    for frame in frames:
        path = frame.path
        named = [name for name in (frame.camera, *reversed(path.absolute().parent.parts)) if name in known]
        if not named and len(known) != 1:
            raise InputError(f"no folder above {path} is named after a deploymentID in {deployments}")
        if not path.is_relative_to(root) or ".." in str(path.relative_to(root)):
            raise InputError(f"Camtrap DP cannot name {path}: a file must lie under {root}, with no '..' in its path")
        try:
            taken_at, content_hash = _time_and_hash(frame)
            time = frame.time or taken_at
            if time is None:
                lacking = "the clip states no time" if frame.is_clip else "the photo has no DateTimeOriginal"
                raise ImageError(f"{lacking}, and Camtrap DP needs a time")
            deployment = str((named or known)[0])
            # Every card starts again from IMG_0001, so the name alone does not tell photos apart.
            identifier = stable_id(deployment, path.relative_to(root).as_posix(), content_hash)
            media.append(Media(identifier, deployment, in_zone(time, zone), path))
        except ImageError as error:
            failures[path] = str(error)
    return media, failures


def _time_and_hash(frame: Frame) -> tuple[datetime | None, str]:
    if frame.is_clip:
        with Video(frame.path.absolute(), threads=1) as video:
            return video.started_at, sha256_of(frame.path)
    picture = Picture(frame.path)
    return picture.taken_at, picture.content_hash()
