"""Dates. The year is the anchor, and what stands around it is parsed and looked up, so a date has few keys.

A date can also come out in fragments, which count once they are all there.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from kbench_otel.matching.keys import Hit, Index, Keys, Known, Read, known, named
from kbench_otel.matching.kinds import Kind
from kbench_otel.matching.kinds.calendar import (
    DAY,
    HAN_DIGITS,
    MONTH,
    ORDINAL,
    DateReading,
    day_number,
    is_whole_date,
    month_number,
    names_a_month,
    needs_no_century,
    year_first,
    year_last,
)
from kbench_otel.matching.kinds.midnights import day_after, stamps_on
from kbench_otel.matching.matches import Fragment
from kbench_otel.matching.page import Page, folded, words_of

_SHORT_MONTHS = words_of("jan feb mar apr may jun jul aug sep oct nov dec")
_GIVEN_AS_DATE = re.compile(r"""(?:date|dob|birth|born|time|_at|_on)\w*["':=>( ]{1,4}-?\Z""")
_GIVEN_AS_EPOCH = re.compile(r"""(?:["'_](?:seconds|millis)|epoch\w*|numberlong|["']\d+)["':= ]{1,4}-?\Z""")
"""Protobuf, Firestore, MongoDB and pandas put it a level below the date's key."""
_GIVEN_AS_A_TIME = re.compile(
    r"""(?:_at|(?:creat|updat|modifi|delet|schedul|expir|start)\w*|(?<![a-z])(?:at|due|ends?|sent|ts)|time(?:stamp)?)"""
    r"""["':=> ]{1,4}(?:\{ ?["'][$_]?\w+["': ]{1,4}){0,2}(?:[\w.]+\(["']?)?-?\Z"""
)
_LABEL = re.compile(r"(?:dob|born|birth|date)[-_]\Z")
_WITH_TIME = re.compile(r"(?<![^\W_])\d{8}(?=t\d{4}|0000(?:00)?(?!\d))")
_PLAIN_ISO = re.compile(r"(?<![\w./-])\d{4}-(?:0[1-9]|1[0-2])-\d\d(?![\dTt]|,? \d\d?:)")
_YEAR = re.compile(r" [12]\d{3}(?= )")
_NUMBER = re.compile(r"\d+")
_COMPACT = ((0, 4, 6), (4, 2, 0), (4, 0, 2))
"""Where the year, the month and the day begin in a date of eight digits."""


@named
@dataclass(frozen=True, slots=True, repr=False)
class Day:
    iso: Known


class Dates(Kind[date]):
    def parse(self, field: str, value: str) -> date | None:
        try:
            return date.fromisoformat(value) if len(value) == 10 and value[4] == value[7] == "-" else None
        except ValueError:
            return None

    def keys(self, field: str, value: str, parsed: date) -> Keys:
        yyyy, mm, dd = value.split("-")
        han = [HAN_DIGITS[int(digit)] for digit in yyyy]
        keys = Keys([(f"date {year}-{mm}-{dd}", Day(known(value))) for year in (yyyy, yyyy[2:], "".join(han))])
        keys.anchors += ((year, _read_year) for year in years_of(value))
        keys.phrases += ([yyyy[2:]], _read_short_year), (han, _read_han_year)
        for word in {yyyy + mm + dd, dd + mm + yyyy, mm + dd + yyyy, dd + _SHORT_MONTHS[parsed.month - 1] + yyyy[2:]}:
            keys.add_phrase("compact", [word], _read_compact)
        keys.sweeps.append(_sweep_timestamps)
        _add_fragments(keys, field, parsed)
        return keys


def years_of(day: str) -> tuple[str, ...]:
    """The years with which a day in ISO form can be written. East of Greenwich, a year begins in the one before."""
    return (day[:4], f"{int(day[:4]) - 1:04}") if day.endswith("-01-01") else (day[:4],)


def dates_between(page: Page, start: int, end: int) -> list[tuple[int, int, str]]:
    """The range and the ISO form of each date there that has its year in four digits, whoever's it is."""
    return [
        date
        for year in _YEAR.finditer(page.plain, max(start - 1, 0), end + 1)
        for date in dates_at(page, year.start() + 1)
    ]


def dates_at(page: Page, start: int) -> list[tuple[int, int, str]]:
    """Those whose year begins here."""
    if plain := _PLAIN_ISO.match(page.text, start):  # As in nearly every table, at a tenth of the cost.
        return [(start, plain.end(), plain[0])]
    if (dates := page.dates.get(start)) is None:
        readings = [*year_first(page, start, start + 4), *year_last(page, start, start + 4)]
        year = page.plain[start : start + 4]
        dates = page.dates[start] = [(each.start, each.end, _iso(year, each)) for each in readings]
        for each in readings:
            for end, day in day_after(page, year, each):
                dates.append((each.start, end, str(day)))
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


@named
def _read_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    if page.text[start - 1].isdigit():
        return []
    if page.text[end].isdigit():
        if (stamp := _WITH_TIME.match(page.lower, start)) is None:  # 19840327T0815
            return []
        eve = DateReading(start, stamp.end(), int(stamp[0][4:6]), int(stamp[0][6:]))
        hits = [Hit(start, stamp.end(), "common", claim) for claim in index[f"compact {stamp[0]}"]]
        return hits + _midnight_hits(page, year, eve, index)
    hits = _date_hits(page, year, year_first(page, start, end), index)
    return hits or _date_hits(page, year, year_last(page, start, end), index)


@named
def _read_short_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    text = page.lower
    if ":" in text[start - 2 : start] or (text[end] == ":" and text[end + 1] != " "):  # JSON's number, or a time.
        return []
    readings = [*year_last(page, start, end)]
    if text[end] in "-/" or text[end + 1] == "年":
        readings += (found for found in year_first(page, start, end) if found.end - start >= len("84-03-27"))
    return _date_hits(page, year, [reading for reading in readings if needs_no_century(page, reading)], index)


@named
def _read_han_year(page: Page, start: int, end: int, year: str, index: Index) -> list[Hit]:
    return _date_hits(page, year, year_first(page, start, end), index)


@named
def _read_compact(page: Page, start: int, end: int, word: str, index: Index) -> list[Hit]:
    labelled = page.before(_LABEL, start, 8) and page.text[end] not in "-_"
    whole = page.stands_alone(start, end) and (labelled or not page.in_longer_id(start, end))
    return [Hit(start, end, "common", claim) for claim in index[f"compact {word}"] if whole]


@named
def _sweep_timestamps(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, day, is_in_utc in stamps_on(page):
        for claim in index[f"date {day}"]:
            # Near 1970 it is short, and could as well be a time-out in whole days.
            is_a_level_below = end - start > 8 and page.before(_GIVEN_AS_EPOCH, start, 32)
            is_given = is_a_level_below or page.before(_GIVEN_AS_DATE, start, 32)
            if is_given and (is_in_utc or _means_a_day(page, start, claim.field)):
                yield Hit(start, end, "common", claim)


def _date_hits(page: Page, year: str, readings: Iterable[DateReading], index: Index) -> list[Hit]:
    hits: list[Hit] = []
    for reading in readings:
        if (claims := index[f"date {_iso(year, reading)}"]) and (page.lenient or is_whole_date(page, reading)):
            hits += (Hit(reading.start, reading.end, "common", claim) for claim in claims)
        hits += _midnight_hits(page, year, reading, index) if len(year) == 4 and year.isdigit() else ()
    return hits


def _midnight_hits(page: Page, year: str, eve: DateReading, index: Index) -> list[Hit]:
    return [
        Hit(eve.start, end, "common", claim)
        for end, day in day_after(page, year, eve)
        for claim in index[f"date {day}"]
        if _means_a_day(page, eve.start, claim.field)
    ]


def _means_a_day(page: Page, start: int, field: str) -> bool:
    """Whether a time on the hour stands for this field's day. Little else is on record from the eve of a birth."""
    topic, as_a_time = topic_of(field), page.before(_GIVEN_AS_A_TIME, start, 64)
    label = page.lower[max(as_a_time.start() - 12 if as_a_time else start - 48, 0) : start]
    return any(cue in label for cue in cues_of(topic)) or (topic == "birth" and not as_a_time)


def _iso(year: str, reading: DateReading) -> str:
    return f"{year}-{reading.month:02}-{reading.day:02}"


# A fragment is a year, a month or a day that is given as a part of a date: `birth_year: 1984`, `born in March`.


_BIRTH = (
    *("birth", "born", "dob", "bday", "yob", "родил", "рожден", "geboren", "geburts", "naissance", "anniversaire"),
    *("nee en", "nacio", "nacid", "nacimiento", "cumpleanos", "出  生", "生  日"),
)
_NO_TOPIC = frozenset(("date", "day", "of", "on", "at", "the"))
_PARTS = {
    word: words[0]
    for words in (("year", "год", "jahr"), ("month", "месяц", "monat"), ("day", "день", "tag"))
    for word in words
}

_PART = f"(?P<part>{'|'.join(_PARTS)})"
_WHOSE = r"(?: (?:of|for|on|in) (?:[^\W\d]+ ){1,4}?(?=is|was))?"
_FILLER = (
    "is|was|has|falls|on|in|the|year|month|day|of|back|sometime|probably|should|must|would|be|listed|recorded|as"
    "|в|am|im|ist|en|el|es|est|le|于|是|在"
)
_LINK = rf"""[\s"':=>(,-]{{0,6}}(?:(?:{_FILLER})[\s"':]{{1,3}}){{0,6}}"""
_BIRTHPLACE = re.compile(r"(?:[A-Z][a-z]+,? ){1,3}(?:in|on) (?:the )?")
_NEXT_PART = re.compile(r",? (?:on|in) (?:the )?")
SOMEONE_ELSES = re.compile(
    r"\b(?:baby|brother|cat|child|company|daughter|dog|father|firm|friend|husband|idea|mother|partner|sister|son|spouse"
    r"|wife)(?:'s| was|_|\.) ?(?:(?:date|year|month|day).of.)?\Z"
)
_SAID_FIRST = re.compile(r"\b(?P<value>\w{1,9}) (?:(?:is|was) (?:his|her|their|the) |года )\Z")
_AFTER_TOPIC = re.compile(rf"[^\W\d_]{{0,4}}?(?:[ _.-]?(?:date[ _.]?)?{_PART}| ?date)?(?![^\W_]){_WHOSE}{_LINK}")
_BEFORE_TOPIC = re.compile(rf"{_PART}[ _]?(?:of[ _]?)?(?:(?:his|her|their|s?he was|they were) )?\Z")
_PART_ALONE = re.compile(rf"""{_PART}(?: of the month)?(?:["']? ?[:=] ?["']?| (?:is|was) (?:the )?)""")
_NOTHING_BEFORE = re.compile(r"(?:[^\w ] ?|\bthe |\A ?)\Z")

_END = r"(?![^\W_]|[/.:,-]\d)"
_NO_YEAR = rf"{_END}(?![\s,.]{{0,3}}(?:of |in )?'?\d\d)"
_ONE_PART = re.compile(rf"(?:{DAY}|\d{{4}}|{MONTH}){_END}(?! (?!and\b|but\b|or\b)\w)")
# All three parts are no fragment: they are the date, or another date.
_WHOLE_DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d|(?:\w+ \d\d?|\d\d?\.? \w+),? \d{4}|\d+ 年 \d+ 月 \d|\d\d? de \w+ de"
)
_SOME_PARTS = (
    r"(?:(?P<year>\d{4}) 年 )?(?P<month>\d\d?) 月 (?!\d)",
    r"(?P<month>\d\d?) 月 (?P<day>\d\d?) [日号]",
    rf"(?P<year>\d{{4}})(?:-(?P<month>\d\d))?{_END}",
    rf"(?P<month>\d\d?)[-/](?P<day>\d\d?){_END}",
    rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?){_END}",
    rf"(?P<day>{DAY})\.? (?:day )?(?:of |de )?(?P<month>{MONTH}){_NO_YEAR}",
    rf"(?P<month>{MONTH})\.? (?:the )?(?P<day>{DAY}){_NO_YEAR}",
    rf"(?P<month>{MONTH})[ ,.]{{1,2}}(?:of )?(?P<year>\d{{4}}){_END}",
    rf"(?P<month>{MONTH}){_END}(?![\s,.]{{0,2}}(?:the )?{DAY}\b)",
    rf"(?P<day>{ORDINAL}){_END}(?! (?:day )?(?:of )?{MONTH}[ ,]{{1,2}}\d| floor| century)",
)


class _DatePart(NamedTuple):
    part: str
    number: int
    start: int
    end: int


def _add_fragments(keys: Keys, field: str, day: date) -> None:
    """A fragment belongs to a topic, and one that is given with none may belong to any."""
    topic = topic_of(field)
    for part in ("year", "month", "day"):
        fragment = Fragment(hash(day), part, parts=3)
        keys.keys += [(f"{each} {part} {getattr(day, part)}", fragment) for each in (topic, "any")]
    keys.cues += _fragment_cues(topic)


@lru_cache(maxsize=256)
def topic_of(field: str) -> str:
    """What a date is the date of: `birth`, or the `hire` of `hire_date`."""
    words = [word for word in words_of(folded(field)) if word not in _NO_TOPIC]
    return "birth" if any(cue in word for word in words for cue in _BIRTH) else "".join(words[:1]).removesuffix("date")


def cues_of(topic: str) -> tuple[str, ...]:
    return _BIRTH if topic == "birth" else (topic,) if topic else ()


def _fragment_cues(topic: str) -> list[tuple[str, Read]]:
    alone: list[tuple[str, Read]] = [(part, _read_part_alone) for part in ("year", "month", "day")]
    return alone + [(cue, _read_topic) for cue in cues_of(topic)]


@named
def _read_topic(page: Page, start: int, end: int, cue: str, index: Index) -> Iterable[Hit]:
    link = _AFTER_TOPIC.match(page.lower, end)
    if link is None or not (page.starts_word(start) or page.lower.endswith("of", 0, start)):
        return ()
    fragments = _said_after(page, start, link) or _said_before(page, start, link)
    if not fragments or page.before(SOMEONE_ELSES, start, 24):
        return ()
    return _fragment_hits("birth" if cue in _BIRTH else cue, fragments, index)


@named
def _read_part_alone(page: Page, start: int, end: int, part: str, index: Index) -> Iterable[Hit]:
    """`{"month": 3}` is a part of whichever date is meant. `{"billing_month": 3}` is not."""
    link = _PART_ALONE.match(page.lower, start)
    hits = [*_fragment_hits("any", _one_part(page, link.end(), part), index)] if link else []
    return hits if hits and page.before(_NOTHING_BEFORE, start, 5) else ()


def _fragment_hits(topic: str, fragments: list[_DatePart], index: Index) -> Iterator[Hit]:
    for part, number, start, end in fragments:
        for claim in index[f"{topic} {part} {number}"]:
            yield Hit(start, end, "fragment", claim)


def _date_part(part: str, found: re.Match[str], group: str | int) -> _DatePart:
    number = month_number(found[group]) if part == "month" else day_number(found[group])
    return _DatePart(part, 0 if part == "month" and number > 12 else number, *found.span(group))


def _said_after(page: Page, cue: int, link: re.Match[str]) -> list[_DatePart]:
    at = link.end()
    if page.plain[at : at + 1] in " " or _WHOLE_DATE.match(page.lower, at):
        return []
    if fragments := _some_parts(page, at):
        more = _NEXT_PART.match(page.lower, max(fragment.end for fragment in fragments))  # in March, on the 27th
        return fragments + (_some_parts(page, more.end()) if more else [])
    if named := link if link["part"] else page.before(_BEFORE_TOPIC, cue, 20):
        return _one_part(page, at, named["part"])
    place = link[0].endswith(" in ") and _BIRTHPLACE.match(page.text, at)
    return _some_parts(page, place.end()) if place and not _WHOLE_DATE.match(page.lower, place.end()) else []


def _said_before(page: Page, cue: int, link: re.Match[str]) -> list[_DatePart]:
    """`1984 is her birth year`, and `1984 года рождения` with no month before it."""
    part = link["part"] or ("year" if page.lower.startswith("рожден", cue) else "")
    said = page.before(_SAID_FIRST, cue, 24) if part else None
    if said is None or names_a_month(["", *page.plain[max(said.start() - 12, 0) : said.start()].split()]):
        return []
    return [_date_part(_PARTS[part], said, "value")]


@cache
def _patterns_of_parts() -> list[re.Pattern[str]]:
    """They take milliseconds to compile, and most processes never need them."""
    return list(map(re.compile, _SOME_PARTS))


def _one_part(page: Page, at: int, part: str) -> list[_DatePart]:
    found = _ONE_PART.match(page.lower, at)
    return [_date_part(_PARTS[part], found, 0)] if found else []


def _some_parts(page: Page, at: int) -> list[_DatePart]:
    for pattern in _patterns_of_parts():
        if found := pattern.match(page.lower, at):
            fragments = [_date_part(part, found, part) for part, word in found.groupdict().items() if word]
            if all(fragment.number for fragment in fragments):
                return fragments
    return []
