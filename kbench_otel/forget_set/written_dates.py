"""Dates as people and spreadsheets write them. Day and month are never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

from kbench_otel.forget_set.months import MONTHS
from kbench_otel.forget_set.table import LIST, CellError, without_accents
from kbench_otel.forget_set.tuning import DATE_ORDERS, DateOrder

ISO = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
PARTIAL = re.compile(r"(?:19|20)\d\d(?:[-/](?:0[1-9]|1[0-2]))?|(?:\d\d?/|[^\W\d]+\.? )(?:19|20)\d\d")
"""A year, or a month and a year. Such a value is kept as it is."""
NO_YEARS = ("1604-", "0000-", "0001-", "0004-")
"""How Apple and others begin a date whose year they do not know."""

_STAND_IN = f"(?:{'|'.join(NO_YEARS).replace('-', '')})"
_MONTHS = {without_accents(name): month for name, month in MONTHS.items()}
_SERIAL = re.compile(r"(\d{4,5})(?:[.,](\d+))?")
_EPOCH = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
_MILLISECONDS = re.compile(r"-?[1-9]\d{7,12}", re.ASCII)
_DAY, _HOUR = 86_400, 3600
_FRACTIONAL = (-10.5, -9.5, -4.5, -3.75, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 7.5, 8.5, 8.75, 9.5, 10.5, 11.5, 12.75)
_OFFSETS = frozenset(int(hours * _HOUR) for hours in (*range(-11, 15), *_FRACTIONAL, 13.75))
"""Seconds by which time zones are ahead of UTC, or were for years in living memory."""
_IN_UTC = re.compile(r":00(?:[.,]0+)? ?(?:z|utc|gmt|\+00(?::?00)?)\Z", re.IGNORECASE)
_TIME = re.compile(
    r"(?:t|\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
_NO_YEAR = re.compile(rf"^{_STAND_IN}(?=\d{{4}}$)|\b{_STAND_IN}\b|[x?y]{{4}}")
_MAY_LACK_A_YEAR = re.compile(r"^(?!.*(?:19|20)\d\d)|^--")
_NOT_A_DATE = "is not a date. Write YYYY-MM-DD, or set the column's kind to text in the tuning file."

Readings = dict[DateOrder, date]


@dataclass(frozen=True, slots=True)
class DateReader:
    last_year: int
    """A year of two digits is the latest one up to this."""
    orders: frozenset[DateOrder] = frozenset(DATE_ORDERS)
    """Those that the column may be in."""

    def settled_by(self, values: Iterable[str]) -> "DateReader":
        """Keep the orders that fit every value. If none does, each value has to be plain by itself."""
        orders = set(self.orders)
        for readings in map(self.readings, values):
            orders &= readings.keys() or orders
        return DateReader(self.last_year, frozenset(orders) or self.orders)

    def day(self, text: str) -> date:
        readings = self.readings(text)
        days = {day for order, day in readings.items() if order in self.orders}
        if not days:
            raise CellError("is not in the stated date order. Write YYYY-MM-DD." if readings else _NOT_A_DATE)
        if len(days) > 1:
            doubt = (
                "day/month or month/day" if {"dmy", "mdy"} <= readings.keys() & self.orders else "year first or last"
            )
            raise CellError(f"could be {doubt}. Pass --date-order, or write YYYY-MM-DD.")
        return days.pop()

    def value(self, text: str) -> str:
        """Empty for a date without a year, unless it is a valid YYYY-MM-DD."""
        if ISO.fullmatch(text):
            with suppress(ValueError):
                return date.fromisoformat(text).isoformat()
        if PARTIAL.fullmatch(text):
            return text
        if self.lacks_a_year(text):
            return ""
        # A time in UTC that is midnight further east may stand for the next day. In doubt both are watched.
        meant = days_beginning_at(int(self.moment(text))) if _IN_UTC.search(text) else []
        return LIST.join(day.isoformat() for day in dict.fromkeys([self.day(text), *meant]))

    def lacks_a_year(self, text: str) -> bool:
        """`--07-24`, `24 July`, or a day in a year that stands for none, such as Apple's 1604."""
        if not _MAY_LACK_A_YEAR.search(text) or self.readings(text):
            return False
        rest = _NO_YEAR.sub(" ", _TIME.sub(" ", text[:100].lower()))
        if compact := re.fullmatch(r"\W+(\d\d)(\d\d)\W*", rest):
            rest = f"{compact[1]} {compact[2]}"
        return text.startswith("--") or bool(self.readings(f"{rest} 2000"))  # A leap year, for 29 February.

    def moment(self, text: str) -> float:
        """Seconds since the epoch. A time is in UTC unless it has an offset."""
        if epoch := _EPOCH.fullmatch(text):
            return float(epoch[1])
        if PARTIAL.fullmatch(text):
            raise CellError("has no day. Write YYYY-MM-DD.")
        day = self.day(text)
        return datetime(day.year, day.month, day.day, tzinfo=timezone.utc).timestamp() + _seconds_into_day(text)

    def readings(self, text: str) -> Readings:
        """The day that the text means in each order in which it is a date."""
        text = _TIME.sub(" ", unicodedata.normalize("NFKC", text[:100]).lower()).strip()
        if serial := _SERIAL.fullmatch(text):
            return dict.fromkeys(DATE_ORDERS, date(1899, 12, 30) + timedelta(int(serial[1])))
        if _MILLISECONDS.fullmatch(text) and text.endswith("000") and (begun := days_beginning_at(int(text[:-3]))):
            return dict.fromkeys(DATE_ORDERS, begun[0])  # As a data frame or MongoDB writes a day in JSON.
        numbers, words = re.findall(r"\d+", text), re.findall(r"[^\W\d]+", without_accents(text))
        months = sorted((word for word in words if word in _MONTHS), key=len)
        if len(words) > 4:
            return {}
        if months and len(numbers) == 2:
            first, last = numbers
            month = str(_MONTHS[months[-1]])
            day = self._date(last, month, first) or self._date(first, month, last)
            return dict.fromkeys(DATE_ORDERS, day) if day else {}
        days = {order: self._date(*parts) for order, parts in _arrangements(numbers).items()}
        return {order: day for order, day in days.items() if day}

    def _date(self, year: str, month: str, day: str) -> date | None:
        if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
            return None
        full_year = int(year) if len(year) == 4 else self.last_year - (self.last_year - int(year)) % 100
        with suppress(ValueError):
            return date(full_year, int(month), int(day)) if 1800 <= full_year < 2200 else None
        return None


def days_beginning_at(seconds: int) -> list[date]:
    """The days that begin in some time zone so many seconds after the epoch, first in the zone nearest to UTC."""
    days, past = divmod(seconds, _DAY)
    begun = sorted([(past, days)] * (-past in _OFFSETS) + [(_DAY - past, days + 1)] * (_DAY - past in _OFFSETS))
    return [date(1970, 1, 1) + timedelta(day) for _, day in begun]


def _arrangements(numbers: list[str]) -> dict[DateOrder, tuple[str, str, str]]:
    """Year, month and day in each order."""
    match numbers:
        case [year, month, day] if len(year) == 4:
            return dict.fromkeys(DATE_ORDERS, (year, month, day))
        case [a, b, c]:
            return {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
        case [n] if len(n) == 8 and int(n[4:6]) <= 12:
            return _arrangements([n[:4], n[4:6], n[6:]])
        case [n] if len(n) == 8:
            return _arrangements([n[:2], n[2:4], n[4:]])
    return {}


def _seconds_into_day(text: str) -> int:
    if serial := _SERIAL.fullmatch(text):
        return round(float(f"0.{serial[2] or 0}") * 86_400)
    time = _TIME.search(text.lower())
    if not time:
        return 0
    hour, minute, second, hours, minutes = (
        int(time[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    offset = (hours * 3600 + minutes * 60) * (-1 if time["sign"] == "-" else 1)
    return hour * 3600 + minute * 60 + second - offset
