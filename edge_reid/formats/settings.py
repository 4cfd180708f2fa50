"""TOML settings, checked against a dataclass."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar

from edge_reid.core.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")


@contextmanager
def reading_toml(file: Path) -> Iterator[dict[str, Any]]:
    """Yield a file's tables. An error in using them names the file too."""
    try:
        yield tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror})") from None
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None


def build(settings: type[T], table: Any, **others: object) -> T:
    """Fill the plain fields of a dataclass. Numbers must be finite and not negative."""
    if not isinstance(table, dict):
        raise InputError(f"expected a table of settings, not {table!r}")
    plain = {each.name: each for each in fields(settings) if each.type in (str, int, float, bool)}  # type: ignore[arg-type]
    for name, value in table.items():
        if name not in plain:
            raise InputError(f"'{name}' is not a setting: choose from {', '.join(plain)}")
        kind: Any = plain[name].type
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"'{name}' must be of type {kind.__name__}, not {value!r}")
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise InputError(f"'{name}' must be 0 or more, not {value}")
    for name, each in plain.items():
        if each.default is MISSING and name not in table:
            raise InputError(f"'{name}' is missing")
    return settings(**table, **others)
