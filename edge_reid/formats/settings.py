"""TOML settings, which msgspec checks against a dataclass."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from edge_reid.core.errors import InputError

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]
"""Finite, and not negative."""


@contextmanager
def reading_toml(file: Path) -> Iterator[dict[str, Any]]:
    """Yield a file's tables. An error in using them names the file too."""
    try:
        yield msgspec.toml.decode(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror})") from None
    except (InputError, msgspec.DecodeError) as error:
        cause, _, place = str(error).partition(" - at `$.")
        where = f"{file}, {place.rstrip('`')}" if place else file
        raise InputError(f"{where}: {cause}") from None


def build(kind: type[T], table: dict[str, Any]) -> T:
    settings = msgspec.convert(table, kind)
    _refuse_unknown(table, settings)
    return settings


def _refuse_unknown(given: Any, settings: Any) -> None:
    """msgspec passes over what a dataclass lacks, and so would pass over a misspelt setting."""
    if isinstance(settings, tuple):
        for table, part in zip(given, settings, strict=True):
            _refuse_unknown(table, part)
    elif is_dataclass(settings):
        known = [each.name for each in fields(settings)]
        for name, value in given.items():
            if name not in known:
                raise InputError(f"'{name}' is not a setting: choose from {', '.join(known)}")
            _refuse_unknown(value, getattr(settings, name))
