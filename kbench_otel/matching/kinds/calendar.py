"""Read the month and the day that stand around a year, in digits or in the words of several languages."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbench_otel.forget_set.months import MONTHS
from kbench_otel.matching.page import Page, skeleton, words_of
from kbench_otel.matching.view import fold_text

HAN_DIGITS = "〇一二三四五六七八九"

_UNITS = words_of("first second third fourth fifth sixth seventh eighth ninth")
_TEENS = words_of("tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth")
_ORDINALS = [*_UNITS, *_TEENS, "twentieth", *("twenty" + unit for unit in _UNITS), "thirtieth", "thirtyfirst"]
_HAN = [tens + unit for tens in ("", "十", "二十", "三十") for unit in ("", *HAN_DIGITS[1:])]
_ROMAN = words_of("i ii iii iv v vi vii viii ix x xi xii")
_DAY_WORDS = {"premier": 1, "primero": 1} | {word: day for day, word in enumerate(_ORDINALS, 1)}
_DAYS = _DAY_WORDS | {word: day for day, word in enumerate(_HAN)}
_MONTHS = (
    {"maerz": 3, "mrz": 3}
    | {word: month for words in (_ROMAN, _HAN[1:13]) for month, word in enumerate(words, 1)}
    | {skeleton(name): month for name, month in MONTHS.items()}
)
_DIGITS = re.compile("[0-9]+")

MONTH = r"[^\W\d_]{3,12}"
"""What may be a month's name. `month_number` tells whether it is."""
ORDINAL = (
    r"\d\d?(?:st|nd|rd|th|er|o|-?го|-?о?е)"
    rf"|(?=[efnpst][ehiorw])(?:(?:twenty|thirty)[ -]?(?:{'|'.join(_UNITS)})|{'|'.join(_DAY_WORDS)})"
)
DAY = rf"(?:{ORDINAL}|\d\d?)"
_HAN_NUMBER = rf"\d\d?|[{HAN_DIGITS}十](?: +[{HAN_DIGITS}十]){{0,2}}"


def _either(characters: str) -> str:
    return "(?:{})".format("|".join(fold_text(character).strip() for character in characters))


_GAP = r"[\s_,./|-]{0,4}"
_SEPARATOR = r"[-/._]| [-/] |\. "
_AFTER_YEAR = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<gap>{_SEPARATOR})(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)(?!\d)",
        r"(?P<gap>[ :])(?P<month>\d\d)(?P=gap)(?P<day>\d\d)(?!\d)",
        rf"(?:,? on |{_GAP})(?P<month>{MONTH}){_GAP}(?P<day>{DAY})(?![^\W_t]|:\d)",
        rf" +{_either('年년')} +(?P<month>{_HAN_NUMBER}) *{_either('月월')} +(?P<day>{_HAN_NUMBER})"
        rf"(?: *{_either('日号號일')})?",
    )
]
_ARGUMENTS = re.compile(rf", ?(?:\w+\.)?(?P<month>\d\d?|{MONTH}), ?(?P<day>\d\d?)(?=\s*(?:[,)\]}}]|\Z))")
_CONSTRUCTOR = re.compile(
    r"""(?:(?P<javascript>new date|date\.utc)|date|time|stamp|\.of|\.new|ymd|dob|birth|born)\w*["':= ]{0,4}[(\[{]\Z"""
)
_NUMBERS_BEFORE_YEAR = re.compile(rf"(?<![^\W_])(?P<one>\d\d?)(?P<gap>{_SEPARATOR}| )(?P<two>\d\d?)(?P=gap)\Z")
_OF = r"(?:(?:day )?of |del? |d'|in )?(?:the (?:month of |year (?:of )?))?"
_CLOCK = r"(?:\d\d:\d\d:\d\d (?:[a-z]{3,4} |[+-]\d{4} )?)?"
_WORDS_BEFORE_YEAR = [
    re.compile(rf"(?<![^\W_]){pattern}'?\Z")
    for pattern in (
        rf"(?P<month>{MONTH}){_GAP}(?:the )?(?P<day>{DAY})(?!\d){_GAP}{_OF}{_CLOCK}",
        rf"(?P<day>{DAY}){_GAP}(?!in ){_OF}(?P<month>{MONTH}){_GAP}{_OF}",
        r"(?P<day>\d\d?)[./ -] ?(?P<month>[ivx]{1,4})[./ -] ?",
    )
]
_REACH = 64
_DAY_SOON = re.compile("[0-9年]")
# A time, a time zone, or "year" in Russian or Polish may touch a date. Any other letter or digit spoils it.
_ENDS_WELL = re.compile(r"t\d|[zr](?![^\W_])|г|(?![^\W_])")
_VERSION = re.compile(
    r"""(?:version|release|build|firmware|kernel|sdk|(?:grade|date)d? to|chapter|section|\bv|[=~^>]=)["': ]{0,4}\Z"""
)
_VERSION_NUMBER = re.compile(r"\d\.(?:1[3-9]|[23]\d)\.\d\d")
_COUNTS_SOMETHING = re.compile(r"%| (?!(?:a[nt]d?|but|by|for|in|on|to|or|when|with|года?|г)\b)[^\W\d]")


class DateReading(NamedTuple):
    start: int
    end: int
    month: int
    day: int


def year_first(page: Page, start: int, end: int) -> Iterator[DateReading]:
    text = page.lower
    if page.plain[start - 1] != " " or not _DAY_SOON.search(text, end, end + 20):
        return
    for pattern in _AFTER_YEAR:
        if (found := pattern.match(text, end)) and (month := month_number(found["month"])):
            day = day_number(found["day"])
            # Year, day, month is rare, so it is read only where nothing else can be meant.
            yield DateReading(start, found.end(), *((day, month) if month > 12 else (month, day)))
            return
    if (found := _ARGUMENTS.match(text, end)) and (call := page.before(_CONSTRUCTOR, start, 32)):
        month, day = month_number(found["month"]), int(found["day"])
        yield DateReading(start, found.end(), month, day)
        if call["javascript"]:  # It counts months from 0, which its writer may have forgotten.
            yield DateReading(start, found.end(), month + 1, day)


def year_last(page: Page, start: int, end: int) -> Iterator[DateReading]:
    words = page.plain[max(start - _REACH, 0) : start].split()
    if not words or not _ENDS_WELL.match(page.lower, end):
        return
    found = words[-1].isdigit() and page.before(_NUMBERS_BEFORE_YEAR, start, 10)
    if found and (found["gap"] != " " or len(found[0]) == len("03 27 ")):
        one, two = int(found["one"]), int(found["two"])
        yield from (DateReading(found.start(), end, one, two), DateReading(found.start(), end, two, one))
    elif worded := names_a_month(words) and (_commonest(page, start, words) or _in_words(page, start)):
        yield DateReading(worded[0], end, *worded[1:])


def needs_no_century(page: Page, reading: DateReading) -> bool:
    """With a year of two digits, much else looks like a date: `3.27.84`, `27 03 84`, `on March 27, 84 people`."""
    written = page.lower[reading.start : reading.end]
    if written.replace(" ", "").isdigit() or "_" in written or _VERSION_NUMBER.fullmatch(written):
        return False
    if written[-3] == " " and written[-2:].isdigit() and _COUNTS_SOMETHING.match(page.lower, reading.end):
        return False
    return not page.before(_VERSION, reading.start, 16)


def is_whole_date(page: Page, reading: DateReading) -> bool:
    """A date in digits can be a stretch of a serial number or of an IP address."""
    start, end = reading.start, reading.end
    written = page.lower[start:end]
    if page.in_email_address(start, end):
        return False
    if any(map(str.isalpha, written)):
        return True
    gap = written.lstrip("0123456789")[0]
    goes_on = gap not in " ," and any(map(str.isdigit, page.joined_to(start, end, gap)))
    return bool(_ENDS_WELL.match(page.lower, end)) and (not goes_on or _is_in_range(page.lower, start, end))


def month_number(word: str) -> int:
    """From a name, a number or a numeral; 0 if it is no month."""
    return int(word) if word.isdigit() else _MONTHS.get(word.replace(" ", ""), 0)


def day_number(word: str) -> int:
    digits = _DIGITS.match(word)
    return int(digits[0]) if digits else _DAYS.get(word.replace("-", "").replace(" ", ""), 0)


def names_a_month(words: list[str]) -> bool:
    """Whether a month may end a date's first half here. This quick test saves parsing what stands before most years."""
    # A clock and its zone can come between, as in "Mar 27 08:15:00 UTC".
    near = words[-7:] if "".join(words[-4:-2]).isdigit() or "year" in words[-2:] else words[-4:]
    return words[-1].strip("0123456789") in _MONTHS or not _MONTHS.keys().isdisjoint(near)


def _commonest(page: Page, start: int, words: list[str]) -> tuple[int, int, int] | None:
    """`March 27, ` and `27 March `, read without the patterns, which take ten times as long."""
    one, two = words[-2:] if len(words) > 1 else ("", "")
    month, day = (two, one) if one.isdigit() else (one, two)
    written = f"{one} {two} " if one.isdigit() else f"{one} {two}, "
    if (
        day.isdigit()
        and len(day) <= 2
        and len(month) > 2
        and month.isalpha()
        and page.lower.endswith(written, 0, start)
    ):
        return (start - len(written), number, int(day)) if (number := month_number(month)) else None
    return None


def _in_words(page: Page, start: int) -> tuple[int, int, int] | None:
    for pattern in _WORDS_BEFORE_YEAR:
        if (found := page.before(pattern, start, _REACH)) and (month := month_number(found["month"])):
            return found.start(), month, day_number(found["day"])
    return None


def _is_in_range(text: str, start: int, end: int) -> bool:
    """`1984-03-27-2020-01-01` is two dates."""
    size = end - start
    neighbours = text[end + 1 : end + 1 + size], text[max(start - 1 - size, 0) : start - 1]
    return any([*map(str.isdigit, other)] == [*map(str.isdigit, text[start:end])] for other in neighbours)
