"""Which subjects may this be about? The cheap question, which is asked of every text.

It may pass too much, and never too little. Each kind of value leaves clues here: words that have to be on a page if
reading is to find that name, id or distinctive secret on it. One word is seldom enough, so most have a partner.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

import ahocorasick

from kbench_otel.matching.decoding import readings
from kbench_otel.matching.decoding.view import View
from kbench_otel.matching.matches import NOBODY
from kbench_otel.matching.memo import Memo
from kbench_otel.matching.page import LONGEST_PHRASE, Page
from kbench_otel.matching.separate_keys import words_of_siblings
from kbench_otel.matching.slices import SLICE, slices
from kbench_otel.matching.texts import APART, pieces_of

Look = Callable[[Page, int, int], Iterable[str]]
"""Gives the partners that stand round a word, given its range."""
Tokens = Callable[[Page], Iterable[str]]
"""Gives what a page holds of a kind that has a shape but no fixed words, such as its e-mail addresses."""

ALWAYS = ""
"""A sign that every page has."""
MOST_IN_AUTOMATON = 30_000
"""It is built in one call into C, which with more words would stall the agent. A set then takes its place."""

_Owners = dict[str, str]
"""Subjects' ids, a line each. Strings take less room than containers, and the collector does not visit them."""
_NEIGHBOURS = 3
_BATCH = SLICE // 4
_word = itemgetter(1)


def beside(page: Page, start: int, end: int) -> list[str]:
    """The words on either side, with room for a middle name, and those under the keys next to this word's."""
    before = page.plain[max(start - LONGEST_PHRASE, 0) : start].rsplit(None, _NEIGHBOURS)[-_NEIGHBOURS:]
    after = page.plain[end : end + LONGEST_PHRASE].split(None, _NEIGHBOURS)[:_NEIGHBOURS]
    return [*before, *after, *words_of_siblings(page, start)]


class Screen:
    """It is filled, finished, and from then on safe from any thread."""

    def __init__(self) -> None:
        self._alone: _Owners = {}
        self._pairs: dict[Look, dict[str, _Owners]] = {}
        self._swept: dict[Tokens, _Owners] = {}
        self._words: set[str] = set()
        self._automaton: ahocorasick.Automaton | None = None
        self._memo: Memo[frozenset[str]] = Memo()

    def add_word(self, word: str, subject: str) -> None:
        self._words.add(word)
        _own(self._alone, word, subject)

    def add_pair(self, word: str, partner: str, subject: str, look: Look = beside, sign: str | None = None) -> None:
        """We look round the word only on a page that also has the sign, which is the partner unless it is given."""
        try:
            partners = self._pairs[look][word]
        except KeyError:
            partners = self._pairs.setdefault(look, {})[word] = {}
            self._words.add(word)
        if sign is None:
            self._words.add(partner)
        elif sign not in partners:
            self._words.add(sign)
            partners[sign] = ""
        _own(partners, partner, subject)

    def add_phrase(self, words: Sequence[str], subject: str) -> None:
        """Text may run any of the words together, so the last one either has a partner or is part of a longer word."""
        if len(words) == 1:
            self.add_word(words[0], subject)
        for first in range(len(words) - 1):
            lead = "".join(words[first:-1])
            self.add_pair(lead, words[-1], subject)
            self.add_word(lead + words[-1], subject)

    def add_token(self, token: str, subject: str, tokens: Tokens) -> None:
        _own(self._swept.setdefault(tokens, {}), token, subject)

    def finish(self) -> None:
        self._words.discard(ALWAYS)
        if 0 < len(self._words) <= MOST_IN_AUTOMATON:
            self._automaton = ahocorasick.Automaton()
            for word in self._words:
                self._automaton.add_word(f" {word} ", word)
            self._automaton.make_automaton()

    def subjects(self, texts: Sequence[str]) -> frozenset[str]:
        """Most of a trace is boilerplate and resent history, so only pieces that have not been seen are looked at."""
        recall = self._memo.get
        known = [recall(hash(text)) for text in texts]
        cuts = {text: pieces_of(text) for text, subjects in zip(texts, known, strict=True) if subjects is None}
        if cuts:
            named = self._named([piece for pieces in cuts.values() for piece in pieces])
            for text, pieces in cuts.items():
                known.append(subjects := _union([named.get(piece) for piece in pieces]) if named else NOBODY)
                self._memo[hash(text)] = subjects
            self._memo.make_room()
        return _union(known)

    def on(self, text: str, *, lenient: bool = False) -> frozenset[str]:
        """In one text, with no memory."""
        found: list[str] = []
        for part in slices(text):
            for reading in readings(View(text[part.start : part.end])):
                found += self._owners_on(Page(reading.text, lenient=lenient))
        return frozenset("\n".join(found).split("\n")) if found else NOBODY

    def _named(self, pieces: list[str]) -> dict[str, frozenset[str]]:
        """The pieces that pass. New ones are screened together, and again one by one only if that finds anyone."""
        named, fresh, recall = {}, [], self._memo.get
        for piece in pieces:
            if (subjects := recall(hash(piece))) is None:
                fresh.append(piece)
            elif subjects:
                named[piece] = subjects
        for batch in _batches(fresh):
            anyone = self.on(APART.join(batch))
            self._memo.make_room()
            for piece in batch:
                self._memo[hash(piece)] = subjects = self.on(piece) if anyone and len(batch) > 1 else anyone
                if subjects:
                    named[piece] = subjects
        return named

    def _owners_on(self, page: Page) -> list[str]:
        plain = page.plain
        seen = set(map(_word, self._automaton.iter(plain))) if self._automaton else self._words & {*plain.split()}
        found = [self._alone[word] for word in self._alone.keys() & seen]
        seen.add(ALWAYS)
        for look, pairs in self._pairs.items():
            for word in pairs.keys() & seen:
                if not (partners := pairs[word]).keys().isdisjoint(seen):
                    for start in _offsets(word, plain):
                        found += filter(None, map(partners.get, look(page, start, start + len(word))))
        for tokens, owners in self._swept.items():
            found += filter(None, map(owners.get, tokens(page)))
        return found


def _own(owners: _Owners, key: str, subject: str) -> None:
    if (others := owners.setdefault(key, subject)) is not subject:
        owners[key] = f"{others}\n{subject}" if others else subject


def _offsets(word: str, plain: str) -> Iterator[int]:
    spaced, start = f" {word} ", 0
    while start := plain.find(spaced, start) + 1:
        yield start


def _batches(pieces: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, piece in enumerate(pieces, 1):
        if (size := size + len(piece)) > _BATCH or end == len(pieces):
            yield pieces[start:end]
            start, size = end, 0


def _union(sets: list[frozenset[str] | None]) -> frozenset[str]:
    named = list(filter(None, sets))
    return named[0] if len(named) == 1 else NOBODY.union(*named)
