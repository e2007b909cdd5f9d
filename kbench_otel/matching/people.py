"""The people that an entry names, whether or not they are on the list."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from kbench_otel.matching.entries import Entry
from kbench_otel.matching.kinds.name_parts import TITLES
from kbench_otel.matching.kinds.street_words import STREET_TYPES
from kbench_otel.matching.kinds.text import LEGAL_FORMS
from kbench_otel.matching.lexicon import is_common, is_given_name, may_be_a_given_name, regions_called
from kbench_otel.matching.page import words_of

Part = Literal["owner", "described", "leading", "speaker", "passing"]
"""What a person is to an entry. A record has an owner. In prose, a sentence may describe someone or merely begin with
them, someone may say who they are, and any other name is in passing."""

Ranges = Sequence[tuple[int, int]]


class Person(NamedTuple):
    start: int
    end: int
    part: Part


_CAPITALISED = r"[A-ZА-Я][^\W\d_]*(?:['-][A-ZА-Я][^\W\d_]+)*"
_LINKS = r"(?:(?:van|von|de[lr]?|al|bin|la|[A-Z]\.) ){0,2}"
_NAME = rf"(?:(?:Mrs?|Ms|Dr|Prof|[A-Z])\. )?{_CAPITALISED}(?: {_LINKS}{_CAPITALISED}){{0,3}}"
_NAMES = re.compile(rf"(?=[A-ZА-Я])(?<![\w'-]){_NAME}")
_A_CAPITAL = re.compile(r"[A-ZА-Я][^\W\d]")
_WHOLE_NAME = re.compile(rf"""["'\s]*(?P<name>{_NAME}(?:, {_NAME})?)(?:,? [JS]r\.?)?\s*(?:["'|<(,;\n}}]|\Z)""")
_CELLS = re.compile(rf"""(?:\A|(?<=[|\t,;"'(\[])|(?<=  ))\ *(?=(?P<name>{_NAME}(?:["' ]*[|\t,;]["' ]*{_NAME})?))""")
_WHO = (
    "account.?holder|applicant|candidate|card.?holder|client|contact|customer|employee|guest|holder|member|passenger"
    "|patient|person|recipient|resident|student|subscriber|tenant"
)
_OWNERS_KEY = re.compile(rf"(?:(?:{_WHO}|full|display|legal|ship.?to|billing|shipping).?)?name|{_WHO}|profile|fn")
_SURELY_A_NAME = re.compile(rf"(?:(?:{_WHO}).?)?(?:(?:first|given|last|family).?names?|(?:sur|fore)name|given|family)")
_KEY = re.compile(r"""\b(?P<key>(?i:(?:first|last|full|given|family|customer) )?\w+) ?[:=>|] *""")
_AFTER_A_KEY = re.compile(r"[:=>|] *[\"']?[A-ZА-Я]")
_IN_A_CHAT = re.compile(r"""["']role["']: ?["'](?:user|assistant|system|tool)["']""")
_OPENS_SENTENCE = re.compile(
    r"""(?:\A|[.!?:]["')]* |\n)[\s"'\[#~-]*(?:\d+[.)] )?"""
    r"""(?:[A-Z][a-z]*(?: [^,.\n]{1,60}(?:, \d{4}[^,.\n]{0,40})?)?, )?\Z"""
)
_REPORTED = re.compile(r"(?:According|Per|Hi|Hello|Dear|Thanks)\b")
_DESCRIBED = re.compile(
    r" (?:is|was|works|worked|lives|lived|grew up|studied|became|has (?:\w+ )?(?:been|worked|lived))\b"
    r"| ?\((?:born|b\.|\d|[A-Z][a-z]+ \d)|, (?:an?|born|aged?|who|\d)\b|:| - |'s\b|\s*(?:\n|\Z)"
)
_SPEAKS = re.compile(r"\b(?:I am|I'm|[Tt]his is|name is|name's|Hi,?|Hello,?|Dear) \Z")
_NO_SURNAMES = LEGAL_FORMS | frozenset(
    words_of("academy airlines airport avenue bank beach boulevard center centre city clinic college company county")
    + words_of("drive group hospital hotel institute island library museum office prize river road school sons station")
    + words_of("store street university")
)
_NO_GIVEN_NAMES = frozenset(words_of("fort hong lake las los new north port saint san santa south st west"))


def people_in(text: str, entry: Entry, listed: Ranges) -> list[Person]:
    """`listed` are the ranges there of subjects' names, which are people's whatever they look like."""
    if entry.shape == "object":
        return [] if _IN_A_CHAT.search(text, entry.start, entry.start + 200) else [*_of_object(text, entry, listed)]
    if not listed and not _A_CAPITAL.search(text, entry.start, entry.end):
        return []
    if entry.shape in ("row", "list"):
        return [Person(*name, "owner") for name in sorted({*listed, *_in_cells(text, entry)})]
    names = dict((*_in_prose(text, entry), *listed))
    prose = [Person(start, end, _part_in_prose(text, entry, start, end)) for start, end in sorted(names.items())]
    return [*_under_keys(text, entry, listed), *prose]


def is_a_name(written: str) -> bool:
    """In doubt it is not, since what stands in another person's entry is not reported."""
    surname, comma, given = written.partition(",")
    words = words_of(f"{given} {surname}" if comma and given.strip() else written)
    has_title = words[0] in TITLES and len(words) > 1
    words = words[has_title:]
    if len(words) < 2 - has_title or words[0] in _NO_GIVEN_NAMES or not _NO_SURNAMES.isdisjoint(words[1:]):
        return False
    if len(words) > 2 and words[-1] in STREET_TYPES and words[-1] not in ("hill", "green", "park"):
        return False
    if regions_called(" ".join(words)) or (comma and regions_called(given)):
        return False
    may_be_one = has_title or len(words[0]) == 1 or not words[0].isascii() or may_be_a_given_name(words[0])
    return is_given_name(words[0]) or (may_be_one and not is_common(words[-1]))


@lru_cache(maxsize=1024)
def _naming_key(key: str) -> Literal["sure", "likely"] | None:
    """Whatever stands under `first_name` is a person's. What stands under `name` has to look it."""
    return "sure" if _SURELY_A_NAME.fullmatch(key) else "likely" if _OWNERS_KEY.fullmatch(key) else None


def _of_object(text: str, entry: Entry, listed: Ranges) -> Iterator[Person]:
    for member in entry.children:
        if (naming := _naming_key(member.key)) and member.shape == "string":
            yield from _as_owner(text, member.start, member.end, listed, is_sure=naming == "sure")
        elif naming:
            inner = member.children[0] if member.shape == "list" and len(member.children) == 1 else member
            yield from _of_object(text, inner, listed) if inner.shape == "object" else ()


def _under_keys(text: str, entry: Entry, listed: Ranges) -> Iterator[Person]:
    for key in _KEY.finditer(text, entry.start, entry.end) if _AFTER_A_KEY.search(text, entry.start, entry.end) else ():
        if naming := _naming_key(key["key"].lower()):
            yield from _as_owner(text, key.end(), entry.end, listed, is_sure=naming == "sure")


def _as_owner(text: str, start: int, end: int, listed: Ranges, *, is_sure: bool) -> Iterator[Person]:
    if (found := _WHOLE_NAME.match(text, start, end)) and (
        is_sure or found.span("name") in listed or is_a_name(found["name"])
    ):
        yield Person(*found.span("name"), "owner")


def _in_cells(text: str, entry: Entry) -> Iterator[tuple[int, int]]:
    """A name in one cell, or in two that are side by side."""
    row = text[entry.start : entry.end]
    for cell in _CELLS.finditer(row):
        first, *second = re.split(r"""["' ]*[|\t,;]["' ]*""", cell["name"])
        start = entry.start + cell.start("name")
        if " " in first or not second:
            yield from [(start, start + len(first))] if is_a_name(first) else ()
        elif " " not in second[0] and not (is_common(second[0].lower()) and is_common(first.lower())):
            in_order = is_a_name(f"{first} {second[0]}") and not regions_called(second[0])
            if in_order or (not is_common(first.lower()) and is_a_name(f"{first}, {second[0]}")):
                yield start, entry.start + cell.end("name")


def _in_prose(text: str, entry: Entry) -> Iterator[tuple[int, int]]:
    """A run of capitals may begin with a word that is no part of the name: `Yesterday Ada Quill`."""
    for run in _NAMES.finditer(text, entry.start, entry.end):
        start = run.start()
        while (space := text.find(" ", start, run.end())) > 0:
            if is_a_name(text[start : run.end()]) or _is_said_to_be_born(text, start, run.end()):
                yield start, run.end()
                break
            start = space + 1


def _is_said_to_be_born(text: str, start: int, end: int) -> bool:
    return text.startswith((" (born", " was born", ", born"), end) and not is_common(words_of(text[start:end])[0])


def _part_in_prose(text: str, entry: Entry, start: int, end: int) -> Part:
    before = text[max(entry.start, start - 120) : start]
    if _SPEAKS.search(before[-12:]):
        return "speaker"
    opening = _OPENS_SENTENCE.search(before if start - 120 <= entry.start else f"x{before}")
    if opening is None or _REPORTED.search(opening[0]):
        return "passing"
    heads_an_item = entry.shape == "item" and start - entry.start < 9 and text.startswith((",", " ("), end)
    return "described" if heads_an_item or _DESCRIBED.match(text, end, entry.end) or text[end] in "\"'" else "leading"
