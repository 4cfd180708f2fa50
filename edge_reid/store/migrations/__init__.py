"""Numbered steps, each from one format to the next. A new gallery takes all of them, from format 0."""

from collections.abc import Callable
from pathlib import Path

from edge_reid.store.database import Database, new_id
from edge_reid.store.migrations import format_2

APPLICATION_ID = 0x45524944  # "ERID"


def _to_format_1(db: Database) -> None:
    db.run_script(Path(__file__).with_name("format_1.sql"))
    db.run(f"PRAGMA application_id = {APPLICATION_ID}")
    db.set_meta(id=new_id(), revision=0)


STEPS: dict[int, Callable[[Database], None]] = {1: _to_format_1, 2: format_2.upgrade}
FORMAT_VERSION = max(STEPS)


def migrate(db: Database) -> None:
    """Take every step that the file lacks in one transaction, so that a kill leaves the format that it had."""
    with db.reshaping():
        # The version is read under the lock, because another process may have come first.
        for version in range(db.value("PRAGMA user_version") + 1, FORMAT_VERSION + 1):
            STEPS[version](db)
            db.run(f"PRAGMA user_version = {version}")
