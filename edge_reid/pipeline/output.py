"""Where the rows of `identify` go, and in which form."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.core.sighting import Sighting
from edge_reid.formats import camtrap_write
from edge_reid.formats.camtrap_loose import describe_media
from edge_reid.formats.camtrap_read import Media, read_media
from edge_reid.formats.folders import PHOTO_AND_CLIP_SUFFIXES
from edge_reid.formats.frame import Frame
from edge_reid.formats.read import package_descriptor
from edge_reid.formats.rows import FORMAT_BY_SUFFIX, WRITERS, WRITERS_WITH_VISITS
from edge_reid.formats.seal import check_replaceable, seal_folder
from edge_reid.formats.table import open_for_text
from edge_reid.formats.times import parse_zone

CAMTRAP_DP = "camtrap-dp"
FORMATS = (*WRITERS, CAMTRAP_DP)


@dataclass
class Output:
    format: str
    file: Path | None = None
    media: list[Media] = field(default_factory=list)
    loose: tuple[Path, Path] | None = None
    """For Camtrap DP from photos that are in no package: their folder, and the table of deployments."""
    has_clips: bool = False

    @classmethod
    def choose(cls, form: str | None, out: Path | None) -> "Output":
        form = form or FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
        if form not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}, not '{form}'")
        if out and form == CAMTRAP_DP and out.suffix.lower() != ".csv":
            out /= "observations.csv"
        if out and out.suffix.lower() in PHOTO_AND_CLIP_SUFFIXES:
            raise InputError(f"{out} is named like a photo, so it will not be replaced: choose another --out")
        if out:
            check_replaceable(out)
        return cls(form, out)

    def describe(
        self, source: Path, root: Path, frames: list[Frame], deployments: PathLike | None, zone: str | None
    ) -> list[Frame]:
        """Find each frame's Camtrap DP media record. A frame that can have none is marked as failed."""
        self.has_clips = any(frame.is_clip for frame in frames)
        if self.format != CAMTRAP_DP:
            return frames
        if descriptor := package_descriptor(source):
            self.media = read_media(descriptor)
            return frames
        if deployments is None or zone is None or self.file is None:
            raise InputError("Camtrap DP output needs a package as PHOTOS, or else --deployments, --timezone and --out")
        self.loose = root, Path(deployments)
        self._check_files()
        self.media, failures = describe_media(frames, *self.loose, parse_zone(zone))
        return [replace(frame, failure=failures.get(frame.path, frame.failure)) for frame in frames]

    def write(self, rows: Iterable[Sighting], stream: TextIO) -> None:
        if self.format == CAMTRAP_DP:
            camtrap_write.write_observations(rows, stream, self.media)
        else:
            (WRITERS_WITH_VISITS if self.has_clips else WRITERS)[self.format](rows, stream)

    def write_file(self, rows: Iterable[Sighting]) -> None:
        assert self.file is not None
        with staged(self.file) as draft:
            with open_for_text(draft) as stream:
                self.write(rows, stream)
            if self.loose:
                camtrap_write.write_media(self.media, self.loose[0], draft.with_name("media.csv"))
                if self._copies_deployments:
                    shutil.copyfile(self.loose[1], draft.with_name("deployments.csv"))
            seal_folder(draft.parent)
            self._check_files()  # again, because a run can take hours

    @property
    def _copies_deployments(self) -> bool:
        """Not where the user's own table is already in its place."""
        assert self.file is not None and self.loose is not None
        return self.file.with_name("deployments.csv").resolve() != self.loose[1].resolve()

    def _check_files(self) -> None:
        assert self.file is not None
        check_replaceable(self.file)
        if self.loose:
            check_replaceable(self.file.with_name("media.csv"))
            if self._copies_deployments:
                check_replaceable(self.file.with_name("deployments.csv"))
