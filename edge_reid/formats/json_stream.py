"""Reading a JSON object whose lists are too long to hold, an item at a time."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TextIO

from edge_reid.core.errors import InputError

_CHARACTERS_A_READ = 1 << 20
# Far above a photo's entry or a classifier's list of species. It bounds the memory that a damaged file can take.
_MOST_CHARACTERS_A_VALUE = 64 << 20
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_STILL_A_NUMBER = re.compile(r"[-+.eE\d]*\Z")


def read_members(file: Path, long_lists: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Each key of the file's object with its value, which for `long_lists` is an iterator over the items.

    The caller may leave such an iterator unread, but cannot come back to it. A file that holds no object gives nothing.
    """
    try:
        with file.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))
        with file.open(encoding=encoding, errors="surrogatepass", newline="") as text:
            yield from _Reader(text, file).members(long_lists)
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror})") from None


class _Reader:
    """Walks the outer object and its lists. Python's own decoder reads each value within them."""

    def __init__(self, text: TextIO, file: Path) -> None:
        self._text, self._file = text, file
        self._decoder = json.JSONDecoder()
        self._buffer, self._place = "", 0
        self._characters_dropped = 0

    def members(self, long_lists: Collection[str]) -> Iterator[tuple[str, Any]]:
        if self._peek() != "{":
            self._value()
            return
        for _ in self._parts("}"):
            if self._peek() != '"':
                raise self._invalid("expecting a name in double quotes")
            key = self._value()
            self._take(":")
            if key in long_lists and self._peek() == "[":
                items = (self._value() for _ in self._parts("]"))
                yield key, items
                for _ in items:
                    pass
            else:
                yield key, self._value()
        if self._peek():
            raise self._invalid("more follows its end")

    def _parts(self, closing: str) -> Iterator[None]:
        """Stop at the start of each part of the object or list that opens here."""
        self._place += 1
        if self._peek() == closing:
            self._place += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._buffer, self._place)
            except json.JSONDecodeError as error:
                if self._read_more():  # the value may only be unfinished
                    continue
                raise self._invalid(error.msg.lower().removesuffix(" at"), error.pos) from None
            except RecursionError:
                raise self._invalid("it is nested too deeply") from None
            except ValueError as error:
                raise self._invalid(str(error)) from None
            if not (_STILL_A_NUMBER.match(self._buffer, end) and self._read_more()):
                self._place = end
                return value

    def _take(self, expected: str) -> str:
        mark = self._peek()
        if not mark or mark not in expected:
            raise self._invalid(f"expecting {' or '.join(map(repr, expected))}")
        self._place += 1
        return mark

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the file's end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._place)):
            self._place = len(self._buffer)
            if not self._read_more():
                return ""
        self._place = found.start()
        return found.group()

    def _read_more(self) -> bool:
        kept = self._buffer[self._place :]
        if len(kept) >= _MOST_CHARACTERS_A_VALUE:
            return False
        try:
            more = self._text.read(max(_CHARACTERS_A_READ, len(kept)))
        except UnicodeError as error:
            raise self._invalid(str(error)) from None
        except OSError as error:
            raise InputError(f"{self._file} cannot be read ({error.strerror})") from None
        if more:
            self._characters_dropped += self._place
            self._buffer, self._place = kept + more, 0
        return bool(more)

    def _invalid(self, cause: str, place: int | None = None) -> InputError:
        character = self._characters_dropped + (self._place if place is None else place)
        return InputError(f"{self._file} is not valid JSON ({cause}, near character {character:,})")
