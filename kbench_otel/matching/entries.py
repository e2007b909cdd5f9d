"""The entries of a text: what it says about one party at a time.

They nest. A text has objects and lists, those have strings, and a string has rows, blocks of `key: value` lines, items
and paragraphs. This works on decoded text and tolerates anything, so JSON inside JSON, a repr, JSON Lines and a
structure that was cut short all come out alike.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal

from kbench_otel.matching.lexicon import is_common

Shape = Literal["text", "object", "list", "string", "row", "block", "item", "paragraph"]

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
_ROW = re.compile(r"\||\S *\t|[^\W\d][,;]\S|\S[,;][^\W\d]|\S {2,}\S.*\S {2,}\S")
_CELL = re.compile(r""" *("[^"\n]*"(?= *[|\t;,])|[^|\t;,]*)[|\t;,]?""")
_SENTENCES = re.compile(r"[a-z]{2} [a-z]+ [a-z]+ [a-z]+ [a-z]+[.!?]")
_BULLET = re.compile(r"""["'\s]*(?:[-~+]|\d{1,4}[.)]) """)
_FIRST_KEY = re.compile(r"""[^:=]{0,40}""")


class Entry:
    __slots__ = ("_brackets", "_children", "_text", "end", "key", "parent", "place", "shape", "start")

    def __init__(self, text: str, shape: Shape, start: int, end: int, parent: Entry | None = None) -> None:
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

    def _open(self, shape: Shape, start: int) -> Entry:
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


def _shape_of(line: str) -> tuple[Shape | None, str]:
    """What a line begins, and its key if it has one."""
    if not line.strip(" \t\r\"'"):
        return None, ""
    pair = _PAIR.match(line)
    if pair and (not pair["cell"] or is_common(pair["cell"].split()[0].lower())):
        return "block", (pair["key"] or pair["tag"] or pair["cell"]).lower()
    if _ROW.search(line, 0, 400) and (line.lstrip().startswith("|") or not _SENTENCES.search(line)):
        return "row", ""
    return "item" if _BULLET.match(line) else "paragraph", ""


def _goes_on(entry: Shape, line: Shape | None, *, is_repeat: bool) -> bool:
    """A block takes the line above it as its heading, so a line of prose after a block begins the next one."""
    if line == "block":
        return entry != "row" and not is_repeat
    return line == "paragraph" and entry in ("paragraph", "item")
