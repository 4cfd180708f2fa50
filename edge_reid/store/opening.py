"""Opening a gallery file: making it, bringing it to today's format, or leaving it exactly as it is."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from edge_reid.core.errors import GalleryError
from edge_reid.store.database import Database
from edge_reid.store.migrations import APPLICATION_ID, FORMAT_VERSION, migrate

Create = bool | Literal["later"]

# The least that SQLite allows. Each of some forty tables and indexes takes a page, however little it holds.
_CHANGE_FILE_PAGE_BYTES = 512


def open_gallery(path: Path, *, create: Create = False, read_only: bool = False, changes: bool = False) -> Database:
    """With `create="later"`, a missing file reads as empty until it is written. `changes` allows a change file."""
    db = Database(path)
    try:
        if create == "later" and not os.path.lexists(path):
            db.connect(None)
            migrate(db)
            db.open_file = partial(_open_once_there, db)
        else:
            _open(db, bool(create), read_only)
        if not changes and "since" in db.meta():
            raise GalleryError(f"{path} holds only changes: `edge-reid gallery merge-from` adds them to a gallery")
    except BaseException:
        db.close()
        raise
    return db


def _open_once_there(db: Database, create: bool) -> None:
    # A file that another process is only just making is still empty.
    if create or (db.path.is_file() and db.path.stat().st_size):
        waiting, db.open_file = db.open_file, None
        try:
            _open(db, create, read_only=False)
        except BaseException:
            db.connect(None)
            migrate(db)
            db.open_file = waiting
            raise


def _open(db: Database, create: bool, read_only: bool) -> None:
    path = db.path
    try:
        if path.is_dir():
            raise GalleryError(f"{path} is a folder, and a gallery is a file, such as reserve.db")
        if path.exists():
            read_only = read_only or not _is_writable(path)
        elif create:
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            raise db.missing()
    except OSError as error:
        raise GalleryError(f"the gallery {path} cannot be used: {error}") from None
    db.connect(path)
    if _format_of(db, may_be_empty=create) < FORMAT_VERSION:
        if read_only:
            db.continue_on_copy()
        migrate(db)
    db.read_only = read_only


def _is_writable(path: Path) -> bool:
    """The journal needs the folder. A file that is marked read-only is so for root too."""
    marked_writable = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return bool(marked_writable) and os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def _format_of(db: Database, *, may_be_empty: bool) -> int:
    with db.reading():
        tables = db.value("SELECT count(*) FROM sqlite_master")
        application, version = db.value("PRAGMA application_id"), int(db.value("PRAGMA user_version"))
        # SQLite takes a file of one byte for an empty one.
        if may_be_empty and not tables and not version and db.path.stat().st_size != 1:
            return 0
    if application != APPLICATION_ID:
        raise GalleryError(f"{db.path} is not an edge-reid gallery")
    if version > FORMAT_VERSION:
        raise GalleryError(
            f"{db.path} has gallery format {version}, and this release reads up to {FORMAT_VERSION}: upgrade edge-reid"
        )
    return version


@contextmanager
def private_copy(db: Database) -> Iterator[None]:
    """Let a block change a read-only gallery, on a copy that this connection alone sees from then on."""
    db.continue_on_copy()
    db.read_only = False
    try:
        yield
    finally:
        db.read_only = True


@contextmanager
def new_change_file(path: Path) -> Iterator[Database]:
    """An empty gallery with small pages, which is packed tight when the block ends."""
    with closing(Database(path)) as db:
        db.connect(path, _CHANGE_FILE_PAGE_BYTES)
        migrate(db)
        with db.writing():
            db.run("DELETE FROM marks")
            yield db
        db.run("VACUUM")
