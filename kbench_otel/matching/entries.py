"""The entries of a text, which say something of one party at a time, and the people whom each names.

Entries nest. A text has objects and lists, those have strings, and a string has rows, blocks of `key: value` lines,
items and paragraphs. This works on decoded text and tolerates anything, so JSON inside JSON, a repr, JSON Lines and a
structure that was cut short all come out alike.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from kbench_otel.matching.kinds.address_parts import STREET_TYPES
from kbench_otel.matching.kinds.name_forms import TITLES
from kbench_otel.matching.kinds.words import LEGAL_FORMS
from kbench_otel.matching.lexicon import is_common, is_given_name, may_be_a_given_name, regions_called
from kbench_otel.matching.page import words_of

_Shape = Literal["text", "object", "list", "string", "row", "block", "item", "paragraph"]

_BRACKET = re.compile(
    r"""(?P<object>\{(?=\s*(?:["']|\w+ ?[:=]))|\((?<=\w\()(?=\s*\w+=))"""
    r"""|(?P<list>[\[(](?=\s*(?:[\[{(]|(?:-?[\d.]+, ?|None, )*["'][^"'\n]*["'] ?[,\])])|(?<=\[)(?:\s*["']|\w+\()))"""
    r"|[\[\](){}]"
)
_SHORT = 24
_CLOSER = {"{": "}", "[": "]", "(": ")"}
_MEMBER = re.compile(r"""(?:\A|[,{(])\s*(?:["'][^"'\n]{1,60}["']\s*:|\w+=)\s*""")
_ITEM = re.compile(r"""(?<=["']),\s*(?=["'])""")
_LINE_END = re.compile(r"\n|(?<=>)(?=<\w)|\x1e")
_PAIR = re.compile(
    r"""["'\s]*(?:[-~] |\d+\. )?\s*(?:(?P<key>[^\W\d]\w*(?: [a-z]+){0,3}|(?:First|Last|Full|Job) \w+) ?(?::(?!\S)|=)"""
    r"|<(?P<tag>\w+)[ >]|\| *(?P<cell>[A-Za-z]+(?: [a-z]+){0,3}) *\|[^|]*\|\s*\Z)"
)
_ROW = re.compile(r"\||\S *\t|[^\W\d][,;]\S|\S[,;][^\W\d]|\w\"[,;]\"|\S {2,}\S.*\S {2,}\S")
_CELL = re.compile(r""" *("[^"\n]*"(?= *[|\t;,])|[^|\t;,]*)[|\t;,]?""")
_SENTENCES = re.compile(r"[a-z]{2} [a-z]+ [a-z]+ [a-z]+ [a-z]+[.!?]")
_BULLET = re.compile(r"""["'\s]*(?:[-~+]|\d{1,4}[.)]) """)
_FIRST_KEY = re.compile(r"""[^:=]{0,40}""")


class Entry:
    __slots__ = ("_brackets", "_children", "_text", "end", "key", "parent", "place", "shape", "start")

    def __init__(self, text: str, shape: _Shape, start: int, end: int, parent: Entry | None = None) -> None:
        self._text, self.shape, self.start, self.end, self.parent = text, shape, start, end, parent
        self.place = 0
        """Its index among its parent's children."""
        self.key = ""
        """What it stands under in an object, in lower case."""
        self._brackets: list[Entry] = []
        self._children: list[Entry] | None = None

    @classmethod
    def of(cls, text: str) -> Entry:
        """The whole text. Only its brackets are found now, and the rest as it is asked for."""
        whole = current = cls(text, "text", 0, len(text))
        waiting: list[tuple[str, Entry | None]] = []
        for bracket in _BRACKET.finditer(text):
            if closer := _CLOSER.get(bracket[0]):
                if shape := bracket.lastgroup:
                    current = current._open("object" if shape == "object" else "list", bracket.start())
                waiting.append((closer, current if shape else None))
                continue
            while waiting and waiting[-1][0] != bracket[0] and waiting[-1][1] is None and bracket[0] != ")":
                waiting.pop()  # It was opened in prose, and never closed.
            if waiting and waiting[-1][0] == bracket[0] and (closed := waiting.pop()[1]):
                closed.end, current = bracket.end(), closed.parent or whole
        return whole

    @property
    def children(self) -> list[Entry]:
        if self._children is None:
            is_a_leaf = self.shape in ("row", "block", "item", "paragraph")
            self._children = [] if is_a_leaf else [*(self._lines() if self.shape == "string" else self._members())]
            for place, child in enumerate(self._children):
                child.place = place
        return self._children

    @property
    def is_a_record(self) -> bool:
        """Whether it is one of several that are alike, each of which may be about someone else."""
        if self.shape not in ("object", "list"):
            return self.shape in ("row", "block", "item")
        return any(other.shape == self.shape and other._opening == self._opening for other in self.neighbours(3))

    def neighbours(self, reach: int) -> list[Entry]:
        siblings = self.parent.children if self.parent else []
        return siblings[max(self.place - reach, 0) : self.place] + siblings[self.place + 1 : self.place + 1 + reach]

    def around(self, at: int) -> list[Entry]:
        """The entries that hold this offset, from the innermost out to this one."""
        chain = [self]
        while (found := bisect_right(chain[-1].children, at, key=_start)) and at < chain[-1].children[found - 1].end:
            chain.append(chain[-1].children[found - 1])
        return chain[::-1]

    @property
    def _opening(self) -> str:
        first_key = _FIRST_KEY.match(self._text, self.start, self.end) if self.shape == "object" else None
        return first_key[0] if first_key else self._text[self.start]

    def _open(self, shape: _Shape, start: int) -> Entry:
        self._brackets.append(Entry(self._text, shape, start, len(self._text), self))
        return self._brackets[-1]

    def _members(self) -> Iterator[Entry]:
        """The brackets in it, and the strings between them."""
        at, key = self.start + (self.shape == "list"), ""
        for bracket in (*self._brackets, None):
            end = bracket.start if bracket else self.end
            seam = _MEMBER if self.shape == "object" else _ITEM if self.shape == "list" else None
            for found in (*(seam.finditer(self._text, at, end) if seam else ()), None):
                if (stop := found.start() if found else end) - at > 2:
                    yield self._keyed(Entry(self._text, "string", at, stop, self), key)
                if found:
                    at, key = found.end(), found[0].strip(",{(:=\"' \n").lower()
            if bracket:
                yield self._keyed(bracket, key)
                at = bracket.end

    @staticmethod
    def _keyed(entry: Entry, key: str) -> Entry:
        entry.key = key
        return entry

    def _lines(self) -> Iterator[Entry]:
        """A row is a line. The others go on until a blank line, a new item, or a key that comes a second time."""
        if self.end - self.start < _SHORT and "\n" not in self._text[self.start : self.end] and self.key:
            yield Entry(self._text, "paragraph", self.start, self.end, self)
            return
        entry, keys, start = None, set[str](), self.start
        for end in (*(found.span() for found in _LINE_END.finditer(self._text, start, self.end)), (self.end, self.end)):
            shape, key = _shape_of(self._text[start : end[0]])
            if entry and _goes_on(entry.shape, shape, is_repeat=key in keys):
                entry.end, entry.shape = end[0], "block" if key and entry.shape != "paragraph" else entry.shape
            else:
                yield from filter(None, [entry])
                entry, keys = shape and Entry(self._text, shape, start, end[0], self), set()
            keys |= {key} if key else set()
            start = end[1]
        yield from filter(None, [entry])


def cells_of(text: str, row: Entry) -> Iterator[range]:
    return (range(*cell.span(1)) for cell in _CELL.finditer(text, row.start, row.end))


def _start(entry: Entry) -> int:
    return entry.start


def _shape_of(line: str) -> tuple[_Shape | None, str]:
    """What a line begins, and its key if it has one."""
    if not line.strip(" \t\r\"'"):
        return None, ""
    pair = _PAIR.match(line)
    if pair and (not pair["cell"] or is_common(pair["cell"].split()[0].lower())):
        return "block", (pair["key"] or pair["tag"] or pair["cell"]).lower()
    if _ROW.search(line, 0, 400) and (line.lstrip().startswith("|") or not _SENTENCES.search(line)):
        return "row", ""
    return "item" if _BULLET.match(line) else "paragraph", ""


def _goes_on(entry: _Shape, line: _Shape | None, *, is_repeat: bool) -> bool:
    """A block takes the line above it as its heading, so a line of prose after a block begins the next one."""
    if line == "block":
        return entry != "row" and not is_repeat
    return line == "paragraph" and entry in ("paragraph", "item")


# The people that an entry names, whether or not they are on the list.


_Standing = Literal["owner", "described", "leading", "speaker", "passing"]
"""What a person is to an entry. A record has an owner. In prose, a sentence may describe someone or merely begin with
them, someone may say who they are, and any other name is in passing."""

_Ranges = Sequence[tuple[int, int]]


class Person(NamedTuple):
    start: int
    end: int
    standing: _Standing


_CAPITALISED = r"[A-ZА-Я][^\W\d_]*(?:['-][A-ZА-Я][^\W\d_]+)*"
_LINKS = r"(?:(?:van|von|de[lr]?|al|bin|la|[A-Z]\.) ){0,2}"
_NAME = rf"(?:(?:Mrs?|Ms|Dr|Prof|[A-Z])\. )?{_CAPITALISED}(?: {_LINKS}{_CAPITALISED}){{0,3}}"
_NAMES = re.compile(rf"(?=[A-ZА-Я])(?<![\w'-]){_NAME}(?:(?<= [JS]r)\.|, [JS]r\.(?! [A-Z]))?")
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


def people_in(text: str, entry: Entry, listed: _Ranges) -> list[Person]:
    """`listed` are the ranges there of subjects' names, which are people's whatever they look like."""
    if entry.shape == "object":
        return [] if _IN_A_CHAT.search(text, entry.start, entry.start + 200) else [*_of_object(text, entry, listed)]
    if not listed and not _A_CAPITAL.search(text, entry.start, entry.end):
        return []
    if entry.shape in ("row", "list"):
        return [Person(*name, "owner") for name in sorted({*listed, *_in_cells(text, entry)})]
    names = dict((*_in_prose(text, entry), *listed))
    prose = [Person(start, end, _standing_in_prose(text, entry, start, end)) for start, end in sorted(names.items())]
    return [*_under_keys(text, entry, listed), *prose]


def _is_a_name(written: str) -> bool:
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


def _of_object(text: str, entry: Entry, listed: _Ranges) -> Iterator[Person]:
    for member in entry.children:
        if (naming := _naming_key(member.key)) and member.shape == "string":
            yield from _as_owner(text, member.start, member.end, listed, is_sure=naming == "sure")
        elif naming:
            inner = member.children[0] if member.shape == "list" and len(member.children) == 1 else member
            yield from _of_object(text, inner, listed) if inner.shape == "object" else ()


def _under_keys(text: str, entry: Entry, listed: _Ranges) -> Iterator[Person]:
    for key in _KEY.finditer(text, entry.start, entry.end) if _AFTER_A_KEY.search(text, entry.start, entry.end) else ():
        if naming := _naming_key(key["key"].lower()):
            yield from _as_owner(text, key.end(), entry.end, listed, is_sure=naming == "sure")


def _as_owner(text: str, start: int, end: int, listed: _Ranges, *, is_sure: bool) -> Iterator[Person]:
    if (found := _WHOLE_NAME.match(text, start, end)) and (
        is_sure or found.span("name") in listed or _is_a_name(found["name"])
    ):
        yield Person(*found.span("name"), "owner")


def _in_cells(text: str, entry: Entry) -> Iterator[tuple[int, int]]:
    """A name in one cell, or in two that are side by side."""
    row = text[entry.start : entry.end]
    for cell in _CELLS.finditer(row):
        first, *second = re.split(r"""["' ]*[|\t,;]["' ]*""", cell["name"])
        start = entry.start + cell.start("name")
        if " " in first or not second:
            yield from [(start, start + len(first))] if _is_a_name(first) else ()
        elif " " not in second[0] and not (is_common(second[0].lower()) and is_common(first.lower())):
            in_order = _is_a_name(f"{first} {second[0]}") and not regions_called(second[0])
            if in_order or (not is_common(first.lower()) and _is_a_name(f"{first}, {second[0]}")):
                yield start, entry.start + cell.end("name")


def _in_prose(text: str, entry: Entry) -> Iterator[tuple[int, int]]:
    """A run of capitals may begin with a word that is no part of the name: `Yesterday Ada Quill`."""
    for run in _NAMES.finditer(text, entry.start, entry.end):
        start = run.start()
        while (space := text.find(" ", start, run.end())) > 0:
            if _is_a_name(text[start : run.end()]) or _is_said_to_be_born(text, start, run.end()):
                yield start, run.end()
                break
            start = space + 1


def _is_said_to_be_born(text: str, start: int, end: int) -> bool:
    return text.startswith((" (born", " was born", ", born"), end) and not is_common(words_of(text[start:end])[0])


def _standing_in_prose(text: str, entry: Entry, start: int, end: int) -> _Standing:
    before = text[max(entry.start, start - 120) : start]
    if _SPEAKS.search(before[-12:]):
        return "speaker"
    opening = _OPENS_SENTENCE.search(before if start - 120 <= entry.start else f"x{before}")
    if opening is None or _REPORTED.search(opening[0]):
        return "passing"
    heads_an_item = entry.shape == "item" and start - entry.start < 9 and text.startswith((",", " ("), end)
    return "described" if heads_an_item or _DESCRIBED.match(text, end, entry.end) or text[end] in "\"'" else "leading"
