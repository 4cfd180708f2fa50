"""Where the rows of `identify` go, and in which form."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.core.sighting import Sighting
from edge_reid.formats import camtrap_write
from edge_reid.formats.camtrap_read import Media, read_media
from edge_reid.formats.folders import PHOTO_SUFFIXES
from edge_reid.formats.frame import Frame
from edge_reid.formats.read import package_descriptor
from edge_reid.formats.rows import WRITERS

CAMTRAP_DP = "camtrap-dp"
FORMATS = (*WRITERS, CAMTRAP_DP)
_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
# Results are never written over a file that starts like a gallery, a detections file, or a table of the user's.
_OUR_STARTS = (b"status ", b'{"path": ', b"path,status,", b"\xef\xbb\xbfpath,status,")


@dataclass
class Output:
    format: str
    file: Path | None = None
    media: list[Media] = field(default_factory=list)
    loose: tuple[Path, Path] | None = None
    """For Camtrap DP from photos that are in no package: their folder, and the table of deployments."""

    @classmethod
    def choose(cls, form: str | None, out: Path | None) -> "Output":
        form = form or _BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
        if form not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}, not '{form}'")
        if out and form == CAMTRAP_DP and out.suffix.lower() != ".csv":
            out /= "observations.csv"
        if out and (out.is_dir() or out.suffix.lower() in PHOTO_SUFFIXES or (out.exists() and not _is_ours(out))):
            raise InputError(
                f"{out} is not a file of earlier results, so it will not be replaced: choose another --out"
            )
        return cls(form, out)

    def describe(
        self, source: Path, root: Path, frames: list[Frame], deployments: PathLike | None, zone: str | None
    ) -> list[Frame]:
        """Find each frame's Camtrap DP media record. A frame that can have none is marked as failed."""
        if self.format != CAMTRAP_DP:
            return frames
        if descriptor := package_descriptor(source):
            self.media = read_media(descriptor)
            return frames
        if deployments is None or zone is None or self.file is None:
            raise InputError("Camtrap DP output needs a package as PHOTOS, or else --deployments, --timezone and --out")
        media, copy = self.file.with_name("media.csv"), self.file.with_name("deployments.csv")
        if media.exists() and not _is_ours(media):
            raise InputError(f"{self.file.parent} already has another media.csv: choose another --out")
        # Beside our own media.csv, the deployments are our copy from an earlier run.
        if not media.exists() and copy.exists() and copy.resolve() != Path(deployments).resolve():
            raise InputError(f"{self.file.parent} already has another deployments.csv: choose another --out")
        self.loose = root, Path(deployments)
        cameras = {frame.path: frame.camera for frame in frames}
        self.media, failures = camtrap_write.describe_media(cameras, *self.loose, camtrap_write.parse_zone(zone))
        return [replace(frame, failure=failures.get(frame.path, frame.failure)) for frame in frames]

    def write(self, rows: Iterable[Sighting], stream: TextIO) -> None:
        if self.format == CAMTRAP_DP:
            camtrap_write.write_observations(rows, stream, self.media)
        else:
            WRITERS[self.format](rows, stream)

    def write_file(self, rows: Iterable[Sighting]) -> None:
        assert self.file is not None
        with staged(self.file) as draft:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                self.write(rows, stream)
            if self.loose:
                camtrap_write.write_media(self.media, *self.loose, draft.parent)


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        header = stream.readline(1000)
        if header.startswith((b"observationID,", b"mediaID,")):
            return all(f",{camtrap_write.WRITER} ".encode() in line for line in stream)
    return not header or header.startswith(_OUR_STARTS)
