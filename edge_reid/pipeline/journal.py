"""The rows of a long run so far, so that the same command goes on after a kill."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame

log = logging.getLogger(__name__)


def fingerprint(frames: Sequence[Frame], *settings: object) -> str:
    digest = hashlib.sha256(ascii(settings).encode())
    for frame in frames:
        status = None
        with suppress(OSError):  # such a file gets its error row later
            status = frame.path.stat()
        digest.update(ascii((frame, status and (status.st_size, status.st_mtime_ns))).encode())
    return digest.hexdigest()


class Journal:
    """A line with the run's fingerprint, and then a line for each finished batch."""

    def __init__(self, results: Path, run: str) -> None:
        self.path = path = Path(f"{results}.partial")
        self.frames_done = 0
        header, whole = f"{run}\n".encode(), 0
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            if file.readline() == header:
                whole = len(header)
                for line in file:
                    try:  # a kill or a power cut can tear the last line
                        self.frames_done += json.loads(line[: line.index(b"\n")])["frames"]
                    except ValueError:
                        break
                    whole += len(line)
            file.truncate(whole)
            file.write(b"" if whole else header)
        if self.frames_done:
            log.info("Resuming after %d frames", self.frames_done)

    def add(self, frames: int, rows: Sequence[Sighting]) -> None:
        with self.path.open("a") as file:
            print(json.dumps({"frames": frames, "rows": [row.to_dict() for row in rows]}), file=file)

    def rows(self) -> Iterator[Sighting]:
        with self.path.open() as file:
            next(file)
            for line in file:
                yield from map(Sighting.from_dict, json.loads(line)["rows"])
