"""A value is a set of keys, and reading turns text into keys of the same kinds. Where the two meet there is a hit.

An index holds the keys of a few subjects, and finds the places on a page that are worth reading for them.

A reader never gets a value. It can only ask whether some text of the page is a key, or is among the words that a key's
detail has. So a sealed set, which has digests in place of both, is read by the same code.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from operator import length_hint
from typing import Any, Literal, NamedTuple, TypeVar

import ahocorasick

from kbench_otel.matching.columns import Columns, NameApart
from kbench_otel.matching.page import Page

Role = Literal["name", "id", "hint", "reference", "distinctive", "common", "ordinary", "loose", "fragment"]
"""What a hit shows. The first four point to a subject, each less surely than the one before; a reference is a first
name alone. An ordinary word is a hit only where it is used as its field. A loose wording needs its subject near it."""
POINTERS = ("name", "id", "hint", "reference")

Read = Callable[[Page, int, int, str, "Index"], Iterable["Hit"]]
"""Reads round a phrase or an anchor, given its range and its skeleton, and looks up the keys that it finds there."""
_Sweep = Callable[[Page, "Index"], Iterable["Hit"]]
"""Reads a whole page, for what has a shape but no fixed words."""
Known = Container[str]
"""Words of a value, in a detail. They can be asked for one by one, and never listed. False if there are none."""

_Named = TypeVar("_Named", bound=Callable[..., object])
NAMED: dict[str, Any] = {}


def named(code: _Named) -> _Named:
    """For a reader, or the class of a detail. Sealed sets refer to it by its name, which therefore has to stay."""
    NAMED[code.__name__] = code
    return code


def known(*words: str) -> frozenset[str]:
    return frozenset(filter(None, words))


def any_of(words: Known, asked: Iterable[str]) -> bool:
    return any(map(words.__contains__, asked))


@dataclass(slots=True, repr=False)
class Keys:
    """One name, id or value, compiled: its keys, and where on a page they are worth looking for."""

    keys: list[tuple[str, Any]] = field(default_factory=list)
    """Each with its detail: whatever else its reader needs to know."""
    phrases: list[tuple[Sequence[str], Read]] = field(default_factory=list)
    given_names: list[tuple[Sequence[str], Read]] = field(default_factory=list)
    """The first words of those phrases, after which a middle name or a suffix may come."""
    anchors: list[tuple[str, Read]] = field(default_factory=list)
    """Four digits, or a space and the beginning of a word."""
    cues: list[tuple[str, Read]] = field(default_factory=list)
    """Words of our own that may lead up to the value. They are looked for inside other words too."""
    sweeps: list[_Sweep] = field(default_factory=list)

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
        self._sweeps: dict[_Sweep, None] = {}
        self._owners: dict[str | _Sweep, set[str]] = {}
        """For whose sake each phrase, anchor and sweep is here."""

    def add(self, keys: Keys, subject: str, field: str = "", *, alone: bool = False, shareable: bool = False) -> None:
        for key, detail in keys.keys:
            self._claims.setdefault(key, []).append(Claim(subject, field, detail, alone, shareable))
        for words, read in keys.phrases:
            self._phrases.add(words, self._bit(read))
        for words, read in keys.given_names:
            self._phrases.allow_middle_name(words, self._bit(read))
        for anchor, read in (*keys.anchors, *keys.cues):
            self._anchors.setdefault(anchor, {})[read] = None
        self._sweeps.update(dict.fromkeys(keys.sweeps))
        owner = f"{subject}/{field}" if field else subject
        triggers: list[str | _Sweep] = ["".join(words) for words, _ in keys.phrases]
        triggers += [anchor for anchor, _ in (*keys.anchors, *keys.cues)]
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
        hits, starts = self._read_phrases(page, skip)
        touched += starts
        if apart := dict.fromkeys(Columns(page.text).names_at(dict.fromkeys(starts))):
            hits = self._with_names_apart(page, hits, apart, skip)
        for last, anchor, reads in self._anchors_on(page):
            if self._is_wanted(anchor, skip):
                touched += [last] if anchor.isdigit() else ()
                for read in reads:
                    hits += read(page, last + 1 - len(anchor), last + 1, anchor, self)
        for sweep in self._sweeps:
            hits += sweep(page, self) if self._is_wanted(sweep, skip) else ()
        touched += [hit.start for hit in hits]
        return hits

    def _anchors_on(self, page: Page) -> Iterable[tuple[int, str, Iterable[Read]]]:
        """Each with the offset of its last character."""
        ends = self._automaton.iter(page.plain) if self._anchors else ()
        return [(last, anchor, self._anchors[anchor]) for last, anchor in ends]

    def _read_phrases(self, page: Page, skip: Skip | None) -> tuple[list[Hit], list[int]]:
        """The hits, and where each phrase begins."""
        hits, starts = list[Hit](), []
        for start, end, skeleton, bits in self._phrases.occurrences(page.plain):
            if self._is_wanted(skeleton, skip):
                starts.append(start)
                while bits:
                    hits += self._reads[bits & -bits](page, start, end, skeleton, self)
                    bits &= bits - 1
        return hits, starts

    def _with_names_apart(
        self, page: Page, hits: list[Hit], apart: Iterable[NameApart], skip: Skip | None
    ) -> list[Hit]:
        """Each is read as if it were written in one piece. Under a header it also decides whom its cells hint at."""
        named = {(hit.claim.subject, hit.start) for hit in hits if hit.role == "name"}
        hinted: dict[int, set[str]] = {}
        for cells, is_labelled in apart:
            texts = [page.text[start:end] for start, end in cells]
            joined, _ = self._read_phrases(Page(" ".join(texts)), skip)
            for hit in joined:
                is_whole = hit.role == "name" and hit.start == 1 and hit.end > len(texts[0]) + 2
                if is_whole and (hit.claim.subject, min(cells[:2])[0]) not in named:
                    named.add((hit.claim.subject, min(cells[:2])[0]))
                    hits += (hit._replace(start=start, end=end) for start, end in cells[:2])
            if is_labelled:
                hinted.update(
                    (start, {hit.claim.subject for hit in joined if hit.role == "hint"}) for start, _ in cells
                )
        return [
            hit for hit in hits if hit.role != "hint" or hit.claim.subject in hinted.get(hit.start, [hit.claim.subject])
        ]

    def _is_wanted(self, trigger: str | _Sweep, skip: Skip | None) -> bool:
        if skip is None or not self._owners[trigger] <= skip.owners:
            return True
        skip.met.update(self._owners[trigger])
        return False

    def _bit(self, read: Read) -> int:
        if (bit := self._bits.get(read)) is None:
            bit = self._bits[read] = 2 << len(self._bits)
            self._reads[bit] = read
        return bit


NAME_MAY_FOLLOW = 1
_END = ".."
"""No word, and no initial, so it ends every walk."""


class _PhraseFound(NamedTuple):
    start: int
    end: int
    skeleton: str
    bits: int


class Phrases:
    """A trie of words, flattened into a set: the first words of each phrase, run together.

    Running them together is why spacing and punctuation do not matter. Each phrase has bits that say who wants it. The
    lowest bit is the trie's own.
    """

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
        self.add(words, NAME_MAY_FOLLOW)
        self._take_middle_names |= bit

    def begin_with(self, word: str) -> bool:
        return word in self._beginnings

    def occurrences(self, plain: str) -> list[_PhraseFound]:
        words = plain.split()
        firsts, beginnings, found = self._firsts_among(words), self._beginnings, []
        words += (_END, _END, _END)
        unread = iter(words)
        placed = start = 0
        # `isdisjoint` runs through the words in C, and stops just after one that begins a phrase.
        while not firsts.isdisjoint(unread):
            first = len(words) - length_hint(unread) - 1
            word = words[first]
            bits = self._bits.get(word, 0)
            if not (
                bits > NAME_MAY_FOLLOW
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
                found.append(_PhraseFound(start, end, skeleton, bits))
        return found

    def _firsts_among(self, words: list[str]) -> Set[str]:
        """It holds each of these words that begins a phrase."""
        return self._beginnings

    def _walk(self, words: list[str], first: int) -> Iterator[tuple[int, str, int]]:
        """The phrases that begin at this word: the index of the last word, the skeleton and the bits of each."""
        walks = [(words[first], first, ~NAME_MAY_FOLLOW)]
        for skeleton, at, wanted in walks:
            while skeleton in self._beginnings:
                bits = self._bits.get(skeleton, 0)
                if bits & wanted:
                    yield at, skeleton, bits & wanted
                at += 1
                if bits & NAME_MAY_FOLLOW and wanted < 0:
                    walks += [(skeleton + words[at + skip], at + skip, self._take_middle_names) for skip in (1, 2)]
                skeleton += words[at]
