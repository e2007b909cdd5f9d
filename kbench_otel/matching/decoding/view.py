"""A text made from another, and the way back. The way back is worked out only when it is asked for."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Range = tuple[int, int]

BREAK = "\x1e"
"""Parts texts that have nothing to do with each other. No match crosses it."""


class Piece(NamedTuple):
    """`length` characters of a view, from `at` on, stand for `start:end` of its source."""

    at: int
    length: int
    start: int
    end: int
    copied: bool
    """Whether they do so one for one. If not, the piece is an escape, and is never cut in two."""


class View:
    __slots__ = ("_pieces", "_source", "_trace", "streamed", "text")

    def __init__(
        self, text: str, source: View | None = None, trace: Callable[[], list[Piece]] = list, *, streamed: bool = False
    ) -> None:
        self.text = text
        self.streamed: bool = streamed or (source is not None and source.streamed)
        self._source = source
        self._trace = trace
        self._pieces: list[Piece] | None = None

    def origin(self, start: int, end: int) -> list[Range]:
        """The ranges of the original text that `start:end` of this view came from."""
        if self._source is None:
            return [(start, end)]
        return [found for part in self.back(start, end) for found in self._source.origin(*part)]

    def back(self, start: int, end: int) -> list[Range]:
        """The same, one step back."""
        if self._pieces is None:
            self._pieces = self._trace()
        pieces = self._pieces
        ranges: list[Range] = []
        for index in range(max(bisect_right(pieces, start, key=lambda piece: piece.at) - 1, 0), len(pieces)):
            at, length, low, high, copied = pieces[index]
            if at >= end:
                break
            if at + length <= start:
                continue
            if copied:
                low, high = low + max(start - at, 0), low + min(end - at, length)
            if ranges and ranges[-1][0] <= low <= ranges[-1][1]:
                low = ranges.pop()[0]
            ranges.append((low, high))
        return ranges

    def joined(self, parts: Sequence[Range | str]) -> View:
        """A view of these ranges, one after another. A string is put in as it is, and stands for nothing."""

        def trace() -> list[Piece]:
            pieces, at = [], 0
            for part in parts:
                length = len(part) if isinstance(part, str) else part[1] - part[0]
                if length and not isinstance(part, str):
                    pieces.append(Piece(at, length, *part, copied=True))
                at += length
            return pieces

        texts = [part if isinstance(part, str) else self.text[part[0] : part[1]] for part in parts]
        return View("".join(texts), self, trace)

    def rewritten(self, text: str, rule: Rewrite) -> View:
        """A view of `text`, which is what the rule makes of this one."""
        return self if text == self.text else View(text, self, lambda: rule.trace(self.text))


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A decoder that replaces each match of a pattern."""

    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]

    def __call__(self, view: View) -> View:
        return view.rewritten(self.pattern.sub(self.replacement, view.text), self)

    def trace(self, text: str) -> list[Piece]:
        pieces, at, done = [], 0, 0
        for match in self.pattern.finditer(text):
            new = self.replacement if isinstance(self.replacement, str) else self.replacement(match)
            if new != match[0]:
                start, end = match.span()
                pieces.append(Piece(at, start - done, done, start, copied=True))
                pieces.append(Piece(at + start - done, len(new), start, end, copied=False))
                at, done = at + start - done + len(new), end
        return [*pieces, Piece(at, len(text) - done, done, len(text), copied=True)]
