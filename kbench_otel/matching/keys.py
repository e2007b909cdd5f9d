"""A value is a set of keys, and reading turns text into keys of the same kinds. Where the two meet there is a hit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import ahocorasick

from kbench_otel.matching.page import Page
from kbench_otel.matching.phrases import Phrases

Role = Literal["name", "id", "hint", "reference", "distinctive", "common", "ordinary", "loose", "fragment"]
"""What a hit shows. The first four point to a subject, each less surely than the one before; a reference is a first
name alone. An ordinary word is a hit only where it is used as its field. A loose wording needs its subject near it."""
POINTERS = ("name", "id", "hint", "reference")

Read = Callable[[Page, int, int, str, "Index"], Iterable["Hit"]]
"""Reads round a phrase or an anchor, given its range and its skeleton, and looks up the keys that it finds there."""
Sweep = Callable[[Page, "Index"], Iterable["Hit"]]
"""Reads a whole page, for what has a shape but no fixed words."""


@dataclass(slots=True, repr=False)
class Keys:
    """One name, id or value, compiled: its keys, and where on a page they are worth looking for."""

    keys: list[tuple[str, Any]] = field(default_factory=list)
    """Each with whatever else its reader needs to know."""
    phrases: list[tuple[Sequence[str], Read]] = field(default_factory=list)
    given_names: list[tuple[Sequence[str], Read]] = field(default_factory=list)
    """The first words of those phrases, after which a middle name may come."""
    anchors: list[tuple[str, Read]] = field(default_factory=list)
    """Looked for inside words too."""
    sweeps: list[Sweep] = field(default_factory=list)

    def add(self, key: str, detail: object = None) -> None:
        self.keys.append((key, detail))

    def add_phrase(self, label: str, words: Sequence[str], read: Read, detail: object = None) -> None:
        """Its key is the label and the words run together."""
        self.phrases.append((words, read))
        self.add(f"{label} {''.join(words)}", detail)


@dataclass(slots=True, repr=False, eq=False)
class Claim:
    """Whose a key is."""

    subject: str
    field: str
    """Empty for a name or an id."""
    detail: Any
    alone: bool
    """Whether the value may count with no subject near it."""
    shareable: bool
    """Whether it is of a kind that people share, as they do a home or a switchboard."""


class Hit(NamedTuple):
    """A range of a page that holds something of a subject's."""

    start: int
    end: int
    role: Role
    claim: Claim
    near: bool = False


def gap(one: Hit, other: Hit) -> tuple[int, int]:
    """The range between two hits."""
    return min(one.end, other.end), max(one.start, other.start)


class Skip(NamedTuple):
    """Secrets, and subjects for their names, that need not be read. Those that a page may hold are noted in `met`."""

    owners: Set[str]
    met: set[str]


class Index:
    """The keys of a few subjects. It is filled, finished, and from then on safe from any thread."""

    def __init__(self) -> None:
        self._claims: dict[str, list[Claim]] = {}
        self._phrases = Phrases()
        self._bits: dict[Read, int] = {}
        self._reads: dict[int, Read] = {}
        self._anchors: dict[str, dict[Read, None]] = {}
        self._automaton = ahocorasick.Automaton()
        self._sweeps: dict[Sweep, None] = {}
        self._owners: dict[str | Sweep, set[str]] = {}
        """For whose sake each phrase, anchor and sweep is here."""

    def add(self, keys: Keys, subject: str, field: str = "", *, alone: bool = False, shareable: bool = False) -> None:
        for key, detail in keys.keys:
            self._claims.setdefault(key, []).append(Claim(subject, field, detail, alone, shareable))
        for words, read in keys.phrases:
            self._phrases.add(words, self._bit(read))
        for words, read in keys.given_names:
            self._phrases.allow_middle_name(words, self._bit(read))
        for anchor, read in keys.anchors:
            self._anchors.setdefault(anchor, {})[read] = None
        self._sweeps.update(dict.fromkeys(keys.sweeps))
        owner = f"{subject}/{field}" if field else subject
        triggers: list[str | Sweep] = ["".join(words) for words, _ in keys.phrases]
        triggers += [anchor for anchor, _ in keys.anchors]
        triggers += keys.sweeps
        for trigger in triggers:
            self._owners.setdefault(trigger, set()).add(owner)

    def finish(self) -> None:
        for anchor in self._anchors:
            self._automaton.add_word(anchor, anchor)
        self._automaton.make_automaton()

    def __getitem__(self, key: str) -> Sequence[Claim]:
        return self._claims.get(key, ())

    def begins_a_phrase(self, word: str) -> bool:
        return self._phrases.begin_with(word)

    def search(self, page: Page, touched: list[int], skip: Skip | None = None) -> list[Hit]:
        """`touched` gets the offset of each hit, and of each phrase and year that may be a part of one."""
        hits: list[Hit] = []
        for start, end, skeleton, bits in self._phrases.occurrences(page.plain):
            if self._is_wanted(skeleton, skip):
                touched.append(start)
                while bits:
                    hits += self._reads[bits & -bits](page, start, end, skeleton, self)
                    bits &= bits - 1
        for last, anchor in self._automaton.iter(page.plain) if self._anchors else ():
            if self._is_wanted(anchor, skip):
                touched += [last] if anchor.isdigit() else ()
                for read in self._anchors[anchor]:
                    hits += read(page, last + 1 - len(anchor), last + 1, anchor, self)
        for sweep in self._sweeps:
            hits += sweep(page, self) if self._is_wanted(sweep, skip) else ()
        touched += [hit.start for hit in hits]
        return hits

    def _is_wanted(self, trigger: str | Sweep, skip: Skip | None) -> bool:
        if skip is None or not self._owners[trigger] <= skip.owners:
            return True
        skip.met.update(self._owners[trigger])
        return False

    def _bit(self, read: Read) -> int:
        if (bit := self._bits.get(read)) is None:
            bit = self._bits[read] = 2 << len(self._bits)
            self._reads[bit] = read
        return bit
