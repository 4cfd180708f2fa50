"""The gallery file: opening it, and transactions that survive a power cut."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from edge_reid.core.errors import GalleryError

FORMAT_VERSION = 1
APPLICATION_ID = 0x45524944  # "ERID"
_WAIT_FOR_WRITER_S = 120
_PAGE_BYTES = 16384


def new_id() -> str:
    return str(uuid.uuid4())


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _storable(value: object) -> object:
    """Text as it is, or as bytes where it came from a file name that is not UTF-8."""
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="surrogateescape")
    return value


def _restored(cursor: sqlite3.Cursor, row: tuple[Any, ...]) -> dict[str, Any]:
    named = dict(zip((column[0] for column in cursor.description), row, strict=True))
    for column in named.keys() & {"name", "source", "camera", "path", "species", "viewpoint"}:
        if isinstance(named[column], bytes):
            named[column] = named[column].decode(errors="surrogateescape")
    return named


class Database:
    """One connection that threads may share. Every statement runs inside `reading` or `writing`."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        if path.is_dir():
            raise GalleryError(f"{path} is a folder, and a gallery is a file, such as reserve.db")
        if not create and not path.exists():
            raise GalleryError(f"the gallery {path} does not exist: `edge-reid enroll` makes one")
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path.absolute(), _WAIT_FOR_WRITER_S, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        with self._explained():
            # A rollback journal keeps the gallery one file, safe to copy. EXTRA also syncs its removal.
            self._connection.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON"
            )
        if create and self._is_empty():
            with self.writing():
                if self._is_empty():  # another process may have come first
                    self._create()
        with self.reading():
            application, version = self.value("PRAGMA application_id"), self.value("PRAGMA user_version")
        if application != APPLICATION_ID:
            raise GalleryError(f"{self.path} is not an edge-reid gallery")
        if version > FORMAT_VERSION:
            raise GalleryError(
                f"{self.path} has gallery format {version}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade edge-reid"
            )

    def _is_empty(self) -> bool:
        with self.reading():
            return not self.value("SELECT count(*) FROM sqlite_master") and self.path.stat().st_size != 1

    def _create(self) -> None:
        # One by one, because executescript would commit, and a kill could then leave half a schema.
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";"):
            self.run(statement)
        self.run(f"PRAGMA application_id = {APPLICATION_ID}")
        self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.set_meta(id=new_id(), revision=0)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if "not a database" in str(error):
                raise GalleryError(f"{self.path} is not an edge-reid gallery") from None
            raise GalleryError(f"the gallery {self.path} cannot be used: {error}") from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute(begin)
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise

    def reading(self) -> AbstractContextManager[None]:
        """A block that sees one state of the file."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """A block whose changes are all on the disk when it ends, or none of them."""
        return self._transaction("BEGIN IMMEDIATE")

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, [_storable(each) for each in parameters])

    def rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        with self.reading():
            cursor = self.run(sql, *parameters)
            return [_restored(cursor, row) for row in cursor]

    def row(self, sql: str, *parameters: object) -> dict[str, Any] | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter((self.row(sql, *parameters) or {}).values()), None)

    def insert(self, table: str, row: Mapping[str, object], *, on_conflict: str = "ABORT") -> int:
        marks = ", ".join("?" * len(row))
        cursor = self.run(f"INSERT OR {on_conflict} INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())
        return cursor.lastrowid or 0

    def meta(self) -> dict[str, Any]:
        with self.reading():
            return dict(self.run("SELECT key, value FROM meta").fetchall())

    def set_meta(self, **values: object) -> None:
        for key, value in values.items():
            self.insert("meta", {"key": key, "value": value}, on_conflict="REPLACE")

    def mark_changed(self) -> None:
        """Tell readers to load the vectors again. Adding photos needs no mark: they read only the new ones."""
        self.run("UPDATE meta SET value = value + 1 WHERE key = 'revision'")
