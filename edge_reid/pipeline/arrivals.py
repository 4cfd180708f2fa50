"""Which files of a watched folder are new, whole and still."""

import errno
import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from edge_reid.core.errors import ImageError
from edge_reid.media import Picture
from edge_reid.media.inputs import UNREADABLE
from edge_reid.media.video import VIDEO_SUFFIXES, Video
from edge_reid.pipeline.folder_changes import FolderChanges

log = logging.getLogger(__name__)

# A file that does not decode may be one that a slow card is still writing. This many settling times later, it is not.
_PATIENCE = 15
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)

Stamp = tuple[int, int]
"""A file's size and modification time."""


@dataclass
class _Waiting:
    stamp: Stamp
    since: float


class Arrivals:
    """Finds the files to handle. It remembers only those that wait: the gallery knows which have been handled."""

    def __init__(
        self, folder: Path, handled_stamp: Callable[[str], Stamp | None], settle_s: float, *, events: bool = False
    ) -> None:
        self.waiting: dict[Path, _Waiting] = {}
        self._changes = FolderChanges(folder, events=events)
        self._handled_stamp, self._settle_s = handled_stamp, settle_s
        self._unreadable: dict[Path, Stamp] = {}
        self._failing_folders: set[Path] = set()

    def poll(self, now: float) -> dict[Path, Stamp]:
        """The files that are ready, in the order of their paths."""
        earlier, self.waiting = self.waiting, {}
        for path in chain(earlier, self._changes.poll(now)):
            if path not in self.waiting and (stamp := self._stamp(path)) and self._needs_handling(path, stamp):
                known = earlier.get(path)
                self.waiting[path] = known if known and known.stamp == stamp else _Waiting(stamp, now)
        # A camera that is still writing may be in the middle of a burst, so its other frames wait too.
        busy = {path.parent for path, file in self.waiting.items() if now - file.since < self._settle_s}
        ready = {}
        for path in sorted(self.waiting):
            is_overdue = now - self.waiting[path].since >= _PATIENCE * self._settle_s
            if is_overdue or (path.parent not in busy and _fault(path) is None):
                ready[path] = self.waiting[path].stamp
        return ready

    def postpone(self, path: Path) -> None:
        """The system refused a file that was ready. It is offered again once it can be read."""
        self._unreadable[path] = self.waiting[path].stamp

    def close(self) -> None:
        self._changes.close()

    def _needs_handling(self, path: Path, stamp: Stamp) -> bool:
        if self._unreadable.get(path) == stamp and is_unreadable(_fault(path)):
            return False
        self._unreadable.pop(path, None)
        return self._handled_stamp(str(path)) != stamp

    def _stamp(self, path: Path) -> Stamp | None:
        try:
            status = path.stat()
        except OSError as error:
            self._unreadable.pop(path, None)
            if error.errno not in _NOT_THERE and path.parent not in self._failing_folders:
                self._failing_folders.add(path.parent)
                log.warning("%s cannot be read, and will be tried again: %s", path, error.strerror)
            return None
        return status.st_size, status.st_mtime_ns


def is_unreadable(error: str | None) -> bool:
    """Whether an error is the system's refusal to read a file, which may pass, and not damage."""
    return error is not None and error.startswith(UNREADABLE)


def _fault(path: Path) -> str | None:
    try:
        if path.suffix.lower() in VIDEO_SUFFIXES:
            with Video(path, threads=1) as video:
                return "the clip is truncated" if video.is_cut else None
        Picture(path, quick=True).check()
    except ImageError as error:
        return str(error)
    return None
