"""One connection to a gallery file, and transactions that survive a power cut."""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_reid.core.errors import GalleryError

Row = dict[str, Any]

_WAIT_FOR_WRITER_S = 120
# Crops are tens of kilobytes, and are read faster from large pages.
_PAGE_BYTES = 16384
_BLOB_COLUMNS = frozenset(("jpeg", "vector", "data", "centre", "axes", "gains"))


def new_id() -> str:
    return str(uuid.uuid4())


def derived_id(text: str) -> str:
    """An id that every device derives alike from the same text."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(text)))


def _storable(value: object) -> object:
    """Text as it is, or as bytes where it came from a file name that is not UTF-8."""
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="surrogateescape")
    return value


def _restored(column: str, value: object) -> object:
    if isinstance(value, bytes) and column not in _BLOB_COLUMNS:
        return value.decode(errors="surrogateescape")
    return value


class Database:
    """One connection that threads may share. Every statement runs inside `reading` or `writing`.

    `store.opening` makes one. Only the modules of `store` call `run`, `rows` and the like.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.read_only = False
        self.open_file: Callable[[bool], None] | None = None
        """Set while the file is yet to be made. It opens the file if it has appeared, or, given True, makes it."""
        self._lock = threading.RLock()
        self._mark: int | None = None
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)

    def connect(self, target: Path | None, page_bytes: int = _PAGE_BYTES) -> None:
        """Work on this file from now on or, given None, on an empty private one that goes when it is closed."""
        with self._lock:
            self._connection.close()
            self._connection = self._new_connection(target, page_bytes)

    def continue_on_copy(self) -> None:
        """Work on a private copy from now on, so that the file itself is not changed."""
        with self._lock, self._explained():
            copy = self._new_connection(None, self.value("PRAGMA page_size"))
            self._connection.backup(copy)
            self._connection.close()
            self._connection = copy

    def _new_connection(self, target: Path | None, page_bytes: int) -> sqlite3.Connection:
        with self._explained():
            name = target.absolute() if target else ""
            connection = sqlite3.connect(
                name, timeout=_WAIT_FOR_WRITER_S, isolation_level=None, check_same_thread=False
            )
            try:
                connection.execute(f"PRAGMA page_size = {page_bytes}")
                # A rollback journal keeps the gallery one file, safe to copy. EXTRA also syncs its removal.
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("PRAGMA fullfsync = ON")  # without it, macOS leaves the data in the drive's cache
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA secure_delete = ON")  # a dropped crop may show a person
            except sqlite3.Error:
                connection.close()
                raise
            return connection

    def close(self) -> None:
        with self._lock:
            self.open_file = None
            self._connection.close()

    def missing(self) -> GalleryError:
        return GalleryError(
            f"the gallery {self.path} does not exist: `edge-reid enroll` or `edge-reid gallery new` makes one"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            if "not a database" in str(error):
                raise GalleryError(f"{self.path} is not an edge-reid gallery") from None
            raise GalleryError(f"the gallery {self.path} cannot be used: {error}") from None

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """A block that makes sense of stored values, which a failing card may have damaged."""
        try:
            with self.reading():
                yield
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            raise GalleryError(f"the gallery {self.path} holds a damaged value ({error!r}): restore a backup") from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A block that sees one state of the file."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            if self.open_file:
                self.open_file(False)
            with self._transaction("BEGIN"):
                yield

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[None]:
        """A block whose changes are all on the disk when it ends, or none of them. Blocks may nest.

        With `create`, a file that is yet to be made is made first.
        """
        with self._lock, self._explained():
            nested = self._connection.in_transaction
            if self.open_file and not nested:
                self.open_file(create)
            if self.open_file:
                raise self.missing()
            if self.read_only:
                raise GalleryError(f"the gallery {self.path} is read-only")
            with self._savepoint() if nested else self._transaction("BEGIN IMMEDIATE"):
                yield

    @contextmanager
    def reshaping(self) -> Iterator[None]:
        """`writing`, for a block that replaces tables while others go on referring to them by name."""
        with self._lock, self._explained():
            self._connection.executescript("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON")
            try:
                with self._transaction("BEGIN IMMEDIATE"):
                    yield
            finally:
                self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self._mark = None
        self._connection.execute(begin)
        with self._connection:  # which commits, or rolls back
            yield

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        mark = self._mark
        self.run("SAVEPOINT inner")
        try:
            yield
        except BaseException:
            if self._connection.in_transaction:  # a full disk has already rolled everything back
                self.run("ROLLBACK TO inner")
                self.run("RELEASE inner")
            self._mark = mark
            raise
        self.run("RELEASE inner")

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, [_storable(each) for each in parameters])

    def run_script(self, file: Path) -> None:
        """Statement by statement, because `executescript` would commit, and a kill could then leave half of it."""
        for statement in file.read_text("utf-8").split(";"):
            self.run(statement)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self.reading():
            cursor = self.run(sql, *parameters)
            columns = [column[0] for column in cursor.description or ()]
            return [dict(zip(columns, map(_restored, columns, row), strict=True)) for row in cursor]

    def row(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def values(self, sql: str, *parameters: object) -> list[Any]:
        """The first column."""
        return [next(iter(row.values())) for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter(self.values(sql, *parameters)), None)

    def insert(self, table: str, row: Mapping[str, object], *, on_conflict: str = "ABORT") -> int:
        places = ", ".join("?" * len(row))
        cursor = self.run(f"INSERT OR {on_conflict} INTO {table} ({', '.join(row)}) VALUES ({places})", *row.values())
        return cursor.lastrowid or 0

    def update(self, table: str, number: int, values: Mapping[str, object]) -> None:
        settings = ", ".join(f"{column} = ?" for column in values)
        self.run(f"UPDATE {table} SET {settings} WHERE number = ?", *values.values(), number)

    def meta(self) -> dict[str, Any]:
        with self.reading():
            return dict(self.run("SELECT key, value FROM meta").fetchall())

    def set_meta(self, **values: object) -> None:
        for key, value in values.items():
            self.insert("meta", {"key": key, "value": value}, on_conflict="REPLACE")

    def mark_changed(self) -> None:
        """Tell readers to load the vectors again. Adding photos needs no mark: they read only the new ones."""
        self.run("UPDATE meta SET value = value + 1 WHERE key = 'revision'")

    def mark(self) -> int:
        """The number of the mark that this transaction's changes belong to."""
        if self._mark is None:
            self._mark = self.insert("marks", {"token": uuid.uuid4().hex[:16], "own": True})
        return self._mark

    def next_stamp(self) -> int:
        """Microseconds since 1970, but later than every stamp seen so far, even on a device whose clock was reset."""
        with self.parsing():
            stamp = max(time.time_ns() // 1000, int(self.value("SELECT value FROM meta WHERE key = 'clock'")) + 1)
            self.set_meta(clock=stamp)
        return stamp
