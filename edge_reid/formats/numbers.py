"""Numbers as people and programs in different countries write them."""

import math
import re
from collections.abc import Iterable

from edge_reid.core.errors import InputError

_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


class NumberReader:
    """Reads the numbers of some columns. Those that leave no doubt settle whether 1,234 has a decimal comma.

    No true value is above `largest`. Where the commas separate the cells, a point is a decimal point.
    """

    def __init__(self, texts: Iterable[str], largest: float, delimiter: str) -> None:
        self._largest, self._delimiter = largest, delimiter
        marks = {self._decimal_mark(_bare(text)) for text in texts} - {None}
        self._mark = marks.pop() if len(marks) == 1 else None

    def __call__(self, text: str) -> float:
        bare = _bare(text)
        mark = self._decimal_mark(bare) or self._mark
        if mark is None and _COULD_BE_THOUSANDS.fullmatch(bare):
            raise InputError(f"'{text}' could have a decimal mark or a thousands mark: write numbers like 1234.5")
        if mark and _GROUPED[mark].fullmatch(bare):
            bare = bare.replace("," if mark == "." else ".", "")
        try:
            value = float(bare.removesuffix("%").replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"'{text}' is not a number")
        return value / 100 if bare.endswith("%") else value

    def _decimal_mark(self, bare: str) -> str | None:
        marks: list[str] = re.findall("[.,]", bare)
        if not marks:
            return None
        if marks.count(marks[-1]) > 1:
            return "," if marks[-1] == "." else "."
        if _COULD_BE_THOUSANDS.fullmatch(bare) and abs(int(re.sub("[.,]", "", bare))) <= self._largest:
            return "." if marks == ["."] and self._delimiter == "," else None
        return marks[-1]


def _bare(text: str) -> str:
    """Without a unit, or the spaces and apostrophes that group digits."""
    ungrouped = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))", "", text.strip().replace("\u2212", "-"))
    return re.sub(r"\s*(px|m)$", "", ungrouped)
