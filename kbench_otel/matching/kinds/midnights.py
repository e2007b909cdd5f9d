"""A day stored as the moment when it began: 7 March in Berlin is `1984-03-06T23:00:00Z`, or 447462000.

The moment has to be midnight, to the last digit, in a real time zone. Even so it may be just a time on the hour.
"""

import re
from collections.abc import Iterator
from datetime import date

from kbench_otel.forget_set.written_dates import days_beginning_at
from kbench_otel.matching.kinds.calendar import DateReading
from kbench_otel.matching.page import Page

_EPOCH = date(1970, 1, 1)
_DAY = 86_400
_ZONE = r"(?: ?(?:(?P<utc>z|utc|gmt)|(?P<sign>[-+])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)){0,2}"
_NOTHING_MORE = r"(?![^\W_]|(?:[.:]| ?[-+])\d| (?:[ap]\.?m|[a-z]{1,2}[des]t)\b)"
"""No more digits, and no half of the day or other zone, such as CET."""
_CLOCKS = [
    re.compile(pattern + _NOTHING_MORE)
    for pattern in (
        rf"(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:00(?:\.0+)?)?(?P<pm> pm)?{_ZONE}",
        rf"t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>00){_ZONE}",
        r", ?(?P<hour>\d\d), ?(?P<minute>\d\d?)(?P<second>(?:, ?0){0,2})(?=\)|, ?tzinfo)",  # Python's `datetime`.
    )
]
_MAY_BE_A_CLOCK = re.compile(r"(?:t|, ?| )\d")
_STAMP_END = re.compile(r"00(?<=\d{5})(?!\d)")
_STAMP = re.compile(r"(?<![^\W_])(?<!\d\.)[1-9]\d{4,12}\Z")


def day_after(page: Page, year: str, reading: DateReading) -> list[tuple[int, date]]:
    """If the time of this date is when the next day begins: where that time ends, and the day."""
    text = page.lower
    inside = text.find(":00 ", reading.start, reading.end)  # Tue Mar 06 23:00:00 UTC 1984
    at = reading.end if inside < 0 else inside - len(" 23:00")
    for pattern in _CLOCKS if _MAY_BE_A_CLOCK.match(text, at) else ():
        if (clock := pattern.match(text, at)) and (seconds := _seconds_in_utc(clock.groupdict(""))):
            try:
                eve = date(int(year), reading.month, reading.day)
            except ValueError:
                break
            days = days_beginning_at((eve - _EPOCH).days * _DAY + seconds)
            return [(max(clock.end(), reading.end), day) for day in days if day > eve]
    return []


def _seconds_in_utc(clock: dict[str, str]) -> int:
    """Zero for a time as people write it, and for one in another zone unless it is midnight in UTC."""
    hour, minute, hours, minutes = (int(clock.get(part) or 0) for part in ("hour", "minute", "hours", "minutes"))
    offset = (hours * 60 + minutes) * (-60 if clock.get("sign") == "-" else 60)
    seconds = ((hour % 12 + 12 if clock.get("pm") else hour) * 60 + minute) * 60 - offset
    is_stored = clock["second"] or clock.get("utc") or clock.get("sign") or "sign" not in clock
    return seconds if is_stored and (not offset or seconds == _DAY) else 0


def stamps_on(page: Page) -> Iterator[tuple[int, int, date, bool]]:
    """Each number of seconds or milliseconds since the epoch at which a day begins, and whether it does so in UTC."""
    for last in _STAMP_END.finditer(page.lower):
        if stamp := page.before(_STAMP, last.end(), 14):
            number = -int(stamp[0]) if page.text[stamp.start() - 1] == "-" else int(stamp[0])
            for seconds in (number, *[number // 1000] * (number % 1000 == 0)):
                days = days_beginning_at(seconds) if abs(seconds) < 10**10 else []
                yield from ((*stamp.span(), day, seconds % _DAY == 0) for day in days)
