"""A text made from another, and the way back, which is worked out only when it is asked for.

Each decoder gives such a view. So does folding, which all text goes through, keys and the forget set's values too.
"""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kbench_otel.matching.lazy import on_first_use

Range = tuple[int, int]
Change = tuple[int, int, str]
"""A range, and what takes its place."""

BREAK = "\x1e"
"""Parts texts that have nothing to do with each other. No match crosses it."""
APART = f" {BREAK} "


class Stretch(NamedTuple):
    """`length` characters of a view, from `at` on, stand for `start:end` of its source."""

    at: int
    length: int
    start: int
    end: int
    copied: bool
    """Whether they do so one for one. If not, the stretch is an escape, and is never cut in two."""


class View:
    __slots__ = ("_source", "_stretches", "_trace", "streamed", "text")

    def __init__(
        self,
        text: str,
        source: View | None = None,
        trace: Callable[[], list[Stretch]] = list,
        *,
        streamed: bool = False,
    ) -> None:
        self.text = text
        self.streamed: bool = streamed or (source is not None and source.streamed)
        self._source = source
        self._trace = trace
        self._stretches: list[Stretch] | None = None

    def origin(self, start: int, end: int) -> list[Range]:
        """The ranges of the original text that `start:end` of this view came from."""
        if self._source is None:
            return [(start, end)]
        return [found for part in self.back(start, end) for found in self._source.origin(*part)]

    def back(self, start: int, end: int) -> list[Range]:
        """The same, one step back."""
        ranges: list[Range] = []
        for _, (at, length, low, high, copied) in self._touched(start, end):
            if copied:
                low, high = low + max(start - at, 0), low + min(end - at, length)
            if ranges and ranges[-1][0] <= low <= ranges[-1][1]:
                low = ranges.pop()[0]
            ranges.append((low, high))
        return ranges

    def _touched(self, start: int, end: int) -> Iterator[tuple[int, Stretch]]:
        if self._stretches is None:
            self._stretches = self._trace()
        stretches = self._stretches
        for index in range(max(bisect_right(stretches, start, key=lambda each: each.at) - 1, 0), len(stretches)):
            if (stretch := stretches[index]).at >= end:
                break
            if stretch.at + stretch.length > start:
                yield index, stretch

    def joined(self, parts: Sequence[Range | str]) -> View:
        """A view of these ranges, one after another. A string is put in as it is, and stands for nothing."""

        def trace() -> list[Stretch]:
            stretches, at = [], 0
            for part in parts:
                length = len(part) if isinstance(part, str) else part[1] - part[0]
                if length and not isinstance(part, str):
                    stretches.append(Stretch(at, length, *part, copied=True))
                at += length
            return stretches

        texts = [part if isinstance(part, str) else self.text[part[0] : part[1]] for part in parts]
        return View("".join(texts), self, trace)

    def rewritten(self, text: str, rule: Rewrite) -> View:
        """A view of `text`, which is what the rule makes of this one."""
        return self if text == self.text else View(text, self, lambda: rule.trace(self.text))

    def changed(self, changes: Iterable[Change]) -> View:
        """A view with these changes, which are in order and disjoint."""
        if not (changes := list(changes)):
            return self
        text, done = self.text, 0
        parts: list[str] = []
        for start, end, new in changes:
            parts += text[done:start], new
            done = end
        return View("".join(parts) + text[done:], self, lambda: _stretches(changes, len(text)))


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A decoder that replaces each match of a pattern."""

    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]

    def __call__(self, view: View) -> View:
        return view.rewritten(self.pattern.sub(self.replacement, view.text), self)

    def trace(self, text: str) -> list[Stretch]:
        changes = []
        for match in self.pattern.finditer(text):
            new = self.replacement if isinstance(self.replacement, str) else self.replacement(match)
            if new != match[0]:
                changes.append((*match.span(), new))
        return _stretches(changes, len(text))


def replacing(old: str, new: str) -> Callable[[View], View]:
    """A decoder that needs a pattern only for the way back."""
    rule = Rewrite(re.compile(re.escape(old)), new)
    return lambda view: view.rewritten(view.text.replace(old, new), rule)


def _stretches(changes: list[Change], length: int) -> list[Stretch]:
    stretches, at, done = [], 0, 0
    for start, end, new in changes:
        stretches.append(Stretch(at, start - done, done, start, copied=True))
        stretches.append(Stretch(at + start - done, len(new), start, end, copied=False))
        at, done = at + start - done + len(new), end
    return [*stretches, Stretch(at, length - done, done, length, copied=True)]


def byte_classes(classes: Mapping[str, str | range]) -> bytes:
    """A table for `bytes.translate` that gives each byte the name of its class, or a space.

    A regular expression that begins with a class is tried at each character. One that begins with a literal skips ahead
    five times as fast, and this turns a class into a literal at next to no cost.
    """
    table = bytearray(b" " * 256)
    for name, members in classes.items():
        for member in members.encode() if isinstance(members, str) else members:
            table[member] = ord(name)
    return bytes(table)


# Folding gives each character one spelling: no accents, compatibility forms or invisible characters, and ASCII
# punctuation. Case is kept, since it tells a name from a word, but `lower()` never changes the length of folded text.


_SPECIAL = {
    **dict(zip("øØłŁđĐðÐħĦıςΣ", "oOlLdDdDhHiσσ", strict=True)),
    **dict(zip("ßẞæÆœŒþÞ", ("ss", "SS", "ae", "Ae", "oe", "Oe", "th", "Th"), strict=True)),
    **dict.fromkeys("‘’‚‛ʼʻ´′", "'"),
    **dict.fromkeys("‐‑‒–−ー", "-"),
    **dict.fromkeys("⁄∕", "/"),
    **dict.fromkeys("•●", "~"),  # As in a masked card number.
    **dict.fromkeys("\u2028\u2029\x85", "\n"),
    **dict.fromkeys("\u115f\u1160\u3164\uffa0\u0640", ""),  # Fillers, which Unicode counts as letters.
    **dict(zip("—。、،№™〇", (" - ", ". ", ",", ",", "#", " ", " 〇 "), strict=True)),
}
# Scripts without spaces, and Korean, whose particles join the word. Each character becomes a word of its own.
_UNSPACED = on_first_use(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Accents, Hebrew and Arabic points, and variation selectors. Other scripts' marks are their vowels, and stay.
_ACCENT = on_first_use("[\u0300-\u036f\u0483-\u05c7\u064b-\u0670\u1ab0-\u1dff\u20d0-\u20ff\u3099\u309a\ufe00-\ufe2f]")
_FEW = 40
_REMEMBERED = 30_000


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < _REMEMBERED:
            self[code] = folded
        return folded


_FOLDS = _Folds()
_EACH = Rewrite(on_first_use(r"[^\x00-\x7f]"), lambda match: _FOLDS[ord(match[0])])
_ASCII = bytes(range(128))


def fold(view: View) -> View:
    return view if view.text.isascii() else view.rewritten(fold_text(view.text), _EACH)


def fold_text(text: str) -> str:
    if text.isascii():
        return text
    others = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if len(distinct := set(others)) > _FEW:
        return text.translate(_FOLDS)
    # Mostly there are only a few curly quotes, and `translate` would look up every character.
    for character in sorted(distinct, key=_folds_to_another):
        if (folded := _FOLDS[ord(character)]) != character:
            text = text.replace(character, folded)
    return text


def _fold_character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    parts = unicodedata.normalize("NFKD", character)
    if parts != character:
        return "".join(map(_fold_character, parts)) + (" " if "가" <= character <= "힣" else "")
    return character if character.isascii() else _fold_simple(character)


def _fold_simple(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or (category[0] == "M" and (_ACCENT.match(character) or character >= "\U000e0100")):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LM":
        return " "
    if "\u1100" <= character <= "\u1112":  # The first letter of a Korean syllable.
        return " " + character
    return f" {character} " if _UNSPACED.match(character) else character


def _folds_to_another(character: str) -> bool:
    """Those that only gain spaces go first, or what another character folds to would gain them twice."""
    return character not in _FOLDS[ord(character)]
