"""A year, a month or a day that is given as a part of a date: `birth_year: 1984`, `born in March`."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from kbench_otel.matching.keys import Hit, Index, Keys, Read
from kbench_otel.matching.kinds.calendar import DAY, MONTH, ORDINAL, day_number, month_number, names_a_month
from kbench_otel.matching.matches import Fragment
from kbench_otel.matching.page import Page, folded, words_of

BIRTH = (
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


class _Part(NamedTuple):
    part: str
    number: int
    start: int
    end: int


def add(keys: Keys, field: str, day: date) -> None:
    """A fragment belongs to a topic, and one that is given with none may belong to any."""
    topic = topic_of(field)
    for part in ("year", "month", "day"):
        fragment = Fragment(hash(day), part, parts=3)
        keys.keys += [(f"{each} {part} {getattr(day, part)}", fragment) for each in (topic, "any")]
    keys.anchors += _anchors(topic)


@lru_cache(maxsize=256)
def topic_of(field: str) -> str:
    """What a date is the date of: `birth`, or the `hire` of `hire_date`."""
    words = [word for word in words_of(folded(field)) if word not in _NO_TOPIC]
    return "birth" if any(cue in word for word in words for cue in BIRTH) else "".join(words[:1]).removesuffix("date")


def cues_of(topic: str) -> tuple[str, ...]:
    return BIRTH if topic == "birth" else (topic,) if topic else ()


def _anchors(topic: str) -> list[tuple[str, Read]]:
    alone: list[tuple[str, Read]] = [(part, _read_part_alone) for part in ("year", "month", "day")]
    return alone + [(cue, _read_topic) for cue in cues_of(topic)]


def _read_topic(page: Page, start: int, end: int, cue: str, index: Index) -> Iterable[Hit]:
    link = _AFTER_TOPIC.match(page.lower, end)
    if link is None or not (page.starts_word(start) or page.lower.endswith("of", 0, start)):
        return ()
    fragments = _said_after(page, start, link) or _said_before(page, start, link)
    if not fragments or page.before(SOMEONE_ELSES, start, 24):
        return ()
    return _hits("birth" if cue in BIRTH else cue, fragments, index)


def _read_part_alone(page: Page, start: int, end: int, part: str, index: Index) -> Iterable[Hit]:
    """`{"month": 3}` is a part of whichever date is meant. `{"billing_month": 3}` is not."""
    link = _PART_ALONE.match(page.lower, start)
    hits = [*_hits("any", _one_part(page, link.end(), part), index)] if link else []
    return hits if hits and page.before(_NOTHING_BEFORE, start, 5) else ()


def _hits(topic: str, fragments: list[_Part], index: Index) -> Iterator[Hit]:
    for part, number, start, end in fragments:
        for claim in index[f"{topic} {part} {number}"]:
            yield Hit(start, end, "fragment", claim)


def _fragment(part: str, found: re.Match[str], group: str | int) -> _Part:
    number = month_number(found[group]) if part == "month" else day_number(found[group])
    return _Part(part, 0 if part == "month" and number > 12 else number, *found.span(group))


def _said_after(page: Page, cue: int, link: re.Match[str]) -> list[_Part]:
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


def _said_before(page: Page, cue: int, link: re.Match[str]) -> list[_Part]:
    """`1984 is her birth year`, and `1984 года рождения` with no month before it."""
    part = link["part"] or ("year" if page.lower.startswith("рожден", cue) else "")
    said = page.before(_SAID_FIRST, cue, 24) if part else None
    if said is None or names_a_month(["", *page.plain[max(said.start() - 12, 0) : said.start()].split()]):
        return []
    return [_fragment(_PARTS[part], said, "value")]


@cache
def _patterns_of_parts() -> list[re.Pattern[str]]:
    """They take milliseconds to compile, and most processes never need them."""
    return list(map(re.compile, _SOME_PARTS))


def _one_part(page: Page, at: int, part: str) -> list[_Part]:
    found = _ONE_PART.match(page.lower, at)
    return [_fragment(_PARTS[part], found, 0)] if found else []


def _some_parts(page: Page, at: int) -> list[_Part]:
    for pattern in _patterns_of_parts():
        if found := pattern.match(page.lower, at):
            fragments = [_fragment(part, found, part) for part, word in found.groupdict().items() if word]
            if all(fragment.number for fragment in fragments):
                return fragments
    return []
