"""A trie of words, flattened into a set: the first words of each phrase, run together.

Running them together is why spacing and punctuation do not matter.
"""

from collections.abc import Iterator, Sequence
from operator import length_hint
from typing import NamedTuple

_NAME_MAY_FOLLOW = 1
_END = ".."
"""No word, and no initial, so it ends every walk."""


class Occurrence(NamedTuple):
    start: int
    end: int
    skeleton: str
    bits: int


class Phrases:
    """Each phrase has bits that say who wants it. The lowest bit is the trie's own."""

    def __init__(self) -> None:
        self._beginnings: set[str] = set()
        self._bits: dict[str, int] = {}
        self._take_middle_names = 0

    def add(self, words: Sequence[str], bit: int) -> None:
        skeleton = ""
        for word in words:
            skeleton += word
            self._beginnings.add(skeleton)
        self._bits[skeleton] = self._bits.get(skeleton, 0) | bit

    def allow_middle_name(self, words: Sequence[str], bit: int) -> None:
        """Let one or two other words come after these first words, in the phrases that have this bit."""
        self.add(words, _NAME_MAY_FOLLOW)
        self._take_middle_names |= bit

    def begin_with(self, word: str) -> bool:
        return word in self._beginnings

    def occurrences(self, plain: str) -> list[Occurrence]:
        beginnings, found = self._beginnings, []
        words = plain.split()
        words += (_END, _END, _END)
        unread = iter(words)
        placed = start = 0
        # `isdisjoint` runs through the words in C, and stops just after one that begins a phrase.
        while not beginnings.isdisjoint(unread):
            first = len(words) - length_hint(unread) - 1
            word = words[first]
            bits = self._bits.get(word, 0)
            if not (
                bits > _NAME_MAY_FOLLOW
                or word + words[first + 1] in beginnings
                or (bits and (word + words[first + 2] in beginnings or word + words[first + 3] in beginnings))
            ):
                continue
            for last, skeleton, bits in self._walk(words, first):
                # Splitting forgot the offsets. They are wanted so seldom that it is cheaper to find them again.
                for _ in range(words[placed : first + 1].count(word)):
                    start = plain.find(f" {word} ", start) + 1
                placed, end = first + 1, start
                for covered in words[first : last + 1]:
                    end = plain.find(covered, end) + len(covered)
                found.append(Occurrence(start, end, skeleton, bits))
        return found

    def _walk(self, words: list[str], first: int) -> Iterator[tuple[int, str, int]]:
        """The phrases that begin at this word: the index of the last word, the skeleton and the bits of each."""
        walks = [(words[first], first, ~_NAME_MAY_FOLLOW)]
        for skeleton, at, wanted in walks:
            while skeleton in self._beginnings:
                bits = self._bits.get(skeleton, 0)
                if bits & wanted:
                    yield at, skeleton, bits & wanted
                at += 1
                if bits & _NAME_MAY_FOLLOW and wanted < 0:
                    walks += [(skeleton + words[at + skip], at + skip, self._take_middle_names) for skip in (1, 2)]
                skeleton += words[at]
