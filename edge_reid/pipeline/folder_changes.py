"""Which photos of a tree may have changed, at a cost that does not grow with the tree.

No one sign is enough, so there are three:

- File events come at once, but not from network mounts, nor from a card that was mounted after they were asked for.
- A folder's time shows new files nearly everywhere, but not a file rewritten in place, and cameras do not update it.
- A sweep goes through all the files, a few at each poll, and so finds whatever the other two miss.
"""

import logging
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from edge_reid.formats.folders import PHOTO_AND_CLIP_SUFFIXES, is_passed_over, leads_back

log = logging.getLogger(__name__)

# Each is about a millisecond of work.
FOLDERS_A_POLL = 100
FILES_A_POLL = 100
# FAT's times move in steps of 2 s, so a file that comes just after a listing may leave its folder's time as it was.
_TIME_STEP_S = 2.5


@dataclass
class _Folder:
    above: tuple[Path, ...]
    """Its ancestors, resolved."""
    identity: tuple[int, int] | None = None
    """Device and inode, which change when a card is swapped."""
    listed_times: tuple[int, int] | None = None
    list_again_at: float | None = None
    is_failing: bool = False


class FolderChanges:
    """Follows a tree of folders.

    Args:
        root: The top of the tree. It may go away and come back.
        events: Whether to ask the system for file events, which is not worth it for a single pass.
    """

    def __init__(self, root: Path, *, events: bool) -> None:
        self._root, self._wants_events = root, events
        self._folders = {root: _Folder(above=())}
        self._urgent = {root}
        self._folder_turns: Iterator[Path] = iter(())
        self._sweep: Iterator[Path | None] = iter(())
        self._events: Generator[set[tuple[Any, str]], None, None] | None = None

    def poll(self, now: float) -> Iterator[Path]:
        """Photos worth a look: all of them at first. Most have not changed, and some may be gone."""
        yield from self._from_events()
        turns = list(islice(self._folder_turns, FOLDERS_A_POLL))
        if not turns:
            self._folder_turns = iter(list(self._folders))
            turns = list(islice(self._folder_turns, FOLDERS_A_POLL))
        self._urgent.update(turns, [self._root])
        while self._urgent:
            yield from self._if_changed(self._urgent.pop(), now)
        swept = list(islice(self._sweep, FILES_A_POLL))
        if not swept:
            self._sweep = self._all_photos()
            swept = list(islice(self._sweep, FILES_A_POLL))
        yield from filter(None, swept)

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def _if_changed(self, path: Path, now: float) -> Iterator[Path]:
        """A folder's photos, if its times say that it has changed."""
        if (folder := self._folders.get(path)) is None:
            return
        try:
            status = path.stat()
            if folder.identity != (status.st_dev, status.st_ino):
                self._start_afresh(path, folder)
                folder.identity = status.st_dev, status.st_ino
            is_changed = folder.listed_times != _times(status)
            is_due = folder.list_again_at is not None and now >= folder.list_again_at
            if not (is_changed or is_due):
                return
            names = self._photo_names(path, folder)
        except OSError as error:
            self._note_failure(path, folder, error)
            return
        folder.listed_times, folder.is_failing = _times(status), False
        folder.list_again_at = now + _TIME_STEP_S if is_changed else None
        yield from (path / name for name in names)

    def _start_afresh(self, path: Path, folder: _Folder) -> None:
        """The folder is new, or is another one under the same name."""
        was_replaced = folder.identity is not None
        if was_replaced:
            self._forget_below(path)
        folder.listed_times = None
        if self._wants_events and (was_replaced or path == self._root):
            self._ask_for_events()

    def _note_failure(self, path: Path, folder: _Folder, error: OSError) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            self._forget_below(path)
            folder.identity = None
            if path != self._root:
                del self._folders[path]
                return
        if not folder.is_failing:
            log.warning("%s cannot be listed, and will be tried again: %s", path, error.strerror)
        folder.listed_times, folder.is_failing = None, True

    def _forget_below(self, path: Path) -> None:
        self._folders = {other: folder for other, folder in self._folders.items() if path not in other.parents}

    def _photo_names(self, path: Path, folder: _Folder) -> list[str]:
        """List a folder, and take note of new folders in it. It is not left open, or a card could not be unmounted."""
        names = []
        with os.scandir(path) as entries:
            for entry in entries:
                if is_passed_over(entry.name):
                    continue
                with suppress(OSError):  # a link that leads nowhere
                    if entry.is_dir():
                        self._add_folder(path / entry.name, above=(*folder.above, path.resolve()))
                    elif _is_photo_or_clip(entry.name):
                        names.append(entry.name)
        return names

    def _add_folder(self, path: Path, above: tuple[Path, ...]) -> None:
        if path not in self._folders and not leads_back(path, above):
            self._folders[path] = _Folder(above)
            self._urgent.add(path)

    def _all_photos(self) -> Iterator[Path | None]:
        for path in list(self._folders):
            yield None  # so that a folder with no photos counts as work too
            if folder := self._folders.get(path):
                with suppress(OSError):  # it is reported in the folder's own turn
                    yield from (path / name for name in self._photo_names(path, folder))

    def _ask_for_events(self) -> None:
        import watchfiles

        self.close()
        # With these times, each `next` gives what has come since the last, and does not wait.
        self._events = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=1,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        self._paths_with_events()  # the first call starts the listening

    def _paths_with_events(self) -> set[Path]:
        try:
            return {Path(path) for _, path in next(self._events, ())} if self._events else set()
        except (OSError, RuntimeError, ValueError) as error:
            log.debug("No file events from %s, so folder times and the sweep serve alone: %s", self._root, error)
            self._events = None
            return set()

    def _from_events(self) -> Iterator[Path]:
        for path in self._paths_with_events():
            parent = self._folders.get(path.parent)
            if parent is None or is_passed_over(path.name):
                continue
            if _is_photo_or_clip(path.name):
                yield path
            else:
                self._urgent.update((path.parent, path))


def _times(status: os.stat_result) -> tuple[int, int]:
    return status.st_mtime_ns, status.st_ctime_ns


def _is_photo_or_clip(name: str) -> bool:
    return name[name.rfind(".") :].lower() in PHOTO_AND_CLIP_SUFFIXES
