"""Dates. The year is the anchor, and what stands around it is parsed and looked up, so a date has few keys."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds import date_fragments
from kbench_otel.matching.kinds.calendar import HAN_DIGITS
from kbench_otel.matching.kinds.date_readings import Reading, is_whole, needs_no_century, year_first, year_last
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.page import Page, words_of

_EPOCH = date(1970, 1, 1)
_SHORT_MONTHS = words_of("jan feb mar apr may jun jul aug sep oct nov dec")
_GIVEN_AS_DATE = re.compile(r"""(?:date|dob|birth|born|time|_at|_on)\w*["':=>( ]{1,4}-?\Z""")
_GIVEN_AS_EPOCH = re.compile(r"""(?:["'_](?:seconds|millis)|epoch\w*|numberlong|["']\d+)["':= ]{1,4}-?\Z""")
"""Protobuf, Firestore, MongoDB and pandas put it a level below the date's key."""
_LABEL = re.compile(r"(?:dob|born|birth|date)[-_]\Z")
_WITH_TIME = re.compile(r"(?<![^\W_])\d{8}(?=t\d{4}|0000(?:00)?(?!\d))")
_YEAR = re.compile(r" [12]\d{3}(?= )")
_NUMBER = re.compile(r"\d+")
_COMPACT = ((0, 4, 6), (4, 2, 0), (4, 0, 2))
"""Where the year, the month and the day begin in a date of eight digits."""


class Dates(Kind[date]):
    def parse(self, field: str, value: str) -> date | None:
        try:
            return date.fromisoformat(value) if len(value) == 10 and value[4] == value[7] == "-" else None
        except ValueError:
            return None

    def keys(self, field: str, value: str, parsed: date) -> Keys:
        yyyy, mm, dd = value.split("-")
        han = [HAN_DIGITS[int(digit)] for digit in yyyy]
        keys = Keys([(f"date {year}-{mm}-{dd}", value) for year in (yyyy, yyyy[2:], "".join(han))])
        keys.anchors.append((yyyy, _read_year))
        keys.phrases += ([yyyy[2:]], _read_short_year), (han, _read_han_year)
        for word in {yyyy + mm + dd, dd + mm + yyyy, mm + dd + yyyy, dd + _SHORT_MONTHS[parsed.month - 1] + yyyy[2:]}:
            keys.add_phrase("compact", [word], _read_compact)
        if seconds := abs((parsed - _EPOCH).days) * 86_400:
            for word in (str(seconds), f"{seconds}000"):
                keys.add_phrase("epoch-" if parsed < _EPOCH else "epoch", [word], _read_timestamp)
        date_fragments.add(keys, field, parsed)
        return keys


def dates_between(page: Page, start: int, end: int) -> list[tuple[int, int, str]]:
    """The range and the ISO form of each date there that has its year in four digits, whoever's it is."""
    return [
        date
        for year in _YEAR.finditer(page.plain, max(start - 1, 0), end + 1)
        for date in dates_at(page, year.start() + 1)
    ]


def dates_at(page: Page, start: int) -> list[tuple[int, int, str]]:
    """Those whose year begins here."""
    if (dates := page.dates.get(start)) is None:
        readings = [*year_first(page, start, start + 4), *year_last(page, start, start + 4)]
        year = page.plain[start : start + 4]
        dates = page.dates[start] = [(each.start, each.end, _iso(year, each)) for each in readings]
    return dates


def any_dates_on(page: Page) -> Iterator[str]:
    """Whatever could be a date on a short page, in ISO form."""
    for found in _NUMBER.finditer(page.plain):
        digits = found[0]
        if len(digits) >= 8:
            yield from (f"{digits[year:][:4]}-{digits[month:][:2]}-{digits[day:][:2]}" for year, month, day in _COMPACT)
        elif len(digits) in (2, 4):
            years = [digits] if len(digits) == 4 else [f"19{digits}", f"20{digits}"]
            for reading in (*year_first(page, *found.span()), *year_last(page, *found.span())):
                is_a_date = len(digits) == 4 or needs_no_century(page, reading)
                yield from (_iso(year, reading) for year in years if is_a_date)


def _read_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    if page.text[start - 1].isdigit():
        return []
    if page.text[end].isdigit():
        stamp = _WITH_TIME.match(page.lower, start)  # 19840327T0815
        return [Hit(start, stamp.end(), "common", claim) for claim in index[f"compact {stamp[0]}"]] if stamp else []
    return _hits(page, year, year_first(page, start, end), index) or _hits(
        page, year, year_last(page, start, end), index
    )


def _read_short_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    text = page.lower
    if ":" in text[start - 2 : start] or (text[end] == ":" and text[end + 1] != " "):  # JSON's number, or a time.
        return []
    readings = [*year_last(page, start, end)]
    if text[end] in "-/" or text[end + 1] == "年":
        readings += (found for found in year_first(page, start, end) if found.end - start >= len("84-03-27"))
    return _hits(page, year, [reading for reading in readings if needs_no_century(page, reading)], index)


def _read_han_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    return _hits(page, year, year_first(page, start, end), index)


def _read_compact(page: Page, start: int, end: int, word: str, index: Index) -> list[Hit]:
    labelled = page.before(_LABEL, start, 8) and page.text[end] not in "-_"
    whole = page.stands_alone(start, end) and (labelled or not page.in_longer_id(start, end))
    return [Hit(start, end, "common", claim) for claim in index[f"compact {word}"] if whole]


def _read_timestamp(page: Page, start: int, end: int, word: str, index: Index) -> list[Hit]:
    """Midnight UTC, in seconds or milliseconds since the epoch."""
    claims = index[f"{'epoch-' if page.text[start - 1] == '-' else 'epoch'} {word}"]
    # Near 1970 it is short, and could as well be a time-out in whole days.
    given = page.before(_GIVEN_AS_DATE, start, 32) or (len(word) > 8 and page.before(_GIVEN_AS_EPOCH, start, 32))
    return [Hit(start, end, "common", claim) for claim in claims if given]


def _hits(page: Page, year: str, readings: Iterable[Reading], index: Index) -> list[Hit]:
    return [
        Hit(reading.start, reading.end, "common", claim)
        for reading in readings
        for claim in index[f"date {_iso(year, reading)}"]
        if page.lenient or is_whole(page, reading)
    ]


def _iso(year: str, reading: Reading) -> str:
    return f"{year}-{reading.month:02}-{reading.day:02}"
