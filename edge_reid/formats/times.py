"""Dates and times as people, cameras and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from edge_reid.core.errors import InputError

_YEAR_LAST = re.compile(r"(?<![\d:/.-])(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_SPREADSHEET_DAY = re.compile(r"[2-6]\d{4}([.,]\d+)?")  # 1954 to 2091
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
_UNIX_SECONDS = re.compile(r"1\d{9}(\.\d+)?")


class TimeReader:
    """Reads the times of some columns. A date such as 25/01/2024 among them settles what 01/02/2024 means."""

    def __init__(self, texts: Iterable[str]) -> None:
        dates = [found for text in texts if (found := _YEAR_LAST.search(text))]
        # Nobody writes the month first with points.
        self._day_first = any(int(found[1]) > 12 or found[2] == "." for found in dates)
        self._month_first = any(int(found[3]) > 12 for found in dates)

    def __call__(self, text: str) -> date:
        """A `datetime`, or a plain `date` where the text gives no time of day."""
        try:
            if _SPREADSHEET_DAY.fullmatch(text):
                days = float(text.replace(",", "."))
                moment = _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(days * 86_400))
                return moment if days % 1 else moment.date()
            if _UNIX_SECONDS.fullmatch(text):
                return datetime.fromtimestamp(float(text), timezone.utc)
            year_first = _YEAR_LAST.sub(self._year_first, text)
            return _parse(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", year_first))  # EXIF's colons
        except InputError:
            raise
        except (ValueError, OverflowError):
            raise InputError(f"'{text}' is not a date or a time like 2024-05-14 06:30:00+02:00") from None

    def _year_first(self, found: re.Match[str]) -> str:
        first, _, second, year = found.groups()
        if self._day_first == self._month_first and int(first) != int(second):
            raise InputError(f"the date '{found[0]}' could start with the day or the month: write it like 2024-05-14")
        day, month = (first, second) if self._day_first else (second, first)
        full_year = datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year
        return date(full_year, int(month), int(day)).isoformat()


def _parse(text: str) -> date:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text.replace("Z", "+00:00"))
    from dateutil import parser  # here, because most tables need only the lines above

    # What the text leaves out is taken from the default, so two defaults show what it has left out.
    text = re.sub(r"(UTC|GMT)(?=[+-])", "", text)
    one, other = (parser.parse(text, default=datetime(2000 + n, n, n, n), tzinfos=_known_zone) for n in (1, 2))
    if one.date() != other.date():
        raise ValueError(text)
    moment: date = one if one.hour == other.hour else one.date()
    return moment


def _known_zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    """An abbreviation such as IST means different things in different countries, so it is read as no zone."""
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))


def joined(day: str, time_of_day: str) -> str:
    """A date column and a time column as one text. A workbook gives its dates a time of midnight."""
    bare_day = day.removesuffix(" 00:00:00")
    has_own_time = re.search(r"[T ]\d{1,2}:\d\d", bare_day)
    return f"{bare_day} {time_of_day}" if day and time_of_day and not has_own_time else day


def parse_zone(text: str) -> tzinfo:
    try:
        if text[:1] in "+-Z":
            return datetime.strptime(text, "%z").tzinfo or timezone.utc
        return ZoneInfo(text)
    except (ValueError, KeyError, OSError):
        raise InputError(f"'{text}' is not a time zone, such as Africa/Nairobi or +03:00") from None


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    """A time that states its own zone keeps it."""
    return time if time.tzinfo else time.replace(tzinfo=zone)
