"""Which subjects may this be about? The cheap question, which is asked of every text.

It may pass too much, and never too little. Each kind of value leaves clues here: words that have to be on a page if
reading is to find that name, id or distinctive secret on it. One word is seldom enough, so most have a partner.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from operator import itemgetter
from typing import Protocol

import ahocorasick

from kbench_otel.matching.columns import words_in_row
from kbench_otel.matching.decoding import readings_together, spoken
from kbench_otel.matching.keys import named
from kbench_otel.matching.lexicon import GENERATIONS
from kbench_otel.matching.matches import NOBODY
from kbench_otel.matching.page import LONGEST_PHRASE, Page
from kbench_otel.matching.separate_keys import words_of_siblings
from kbench_otel.matching.speech import CUES, may_be_spoken
from kbench_otel.matching.streams import STREAM_WORDS, begins_like_chunks, has_a_chunk
from kbench_otel.matching.texts import SLICE, Memo, parts_of, streams
from kbench_otel.matching.tokens import TOKEN_WORDS, may_be_spelt
from kbench_otel.matching.view import APART, View


class Partners(Protocol):
    def __contains__(self, partner: object, /) -> bool: ...

    def keys(self) -> Set[str]:
        """At least those that are on the page."""


Look = Callable[[Page, int, int, Partners], Iterable[str]]
"""Gives the partners that stand round a word, given its range and the partners that it has."""
Tokens = Callable[[Page], Iterable[str]]
"""Gives what a page holds of a kind that has a shape but no fixed words, such as its e-mail addresses."""

ALWAYS = ""
"""A sign that every page has."""
MOST_IN_AUTOMATON = 30_000
"""It is built in one call into C, which with more words would stall the agent. A dict then takes its place."""

_Owners = dict[str, str]
"""Subjects' ids, a line each. Strings take less room than containers, and the collector does not visit them."""
_Places = Callable[[Set[str]], list[tuple[int, str]]]
"""Gives each place on a page where one of these words stands."""
_MIDDLE_NAME = r"(?:[^\w,;|/\n\t]|_)+(?:[^\Wa-z_][^\W_]*|(?:[a-z]|d[aeo]s?)(?![^\W_]))"
_MIDDLE_NAMES = re.compile(f"{_MIDDLE_NAME}(?P<second>{_MIDDLE_NAME})?")
_BATCH = SLICE // 4
_OBJECT_END = re.compile(r"\}[,\]]")
_word = itemgetter(1)


@named
def beside(page: Page, start: int, end: int, partners: Partners) -> list[str]:
    """The word on either side, those after what could be middle names, and those of the same object or row."""
    plain, text = page.plain, page.text
    middle = _MIDDLE_NAMES.match(text, end)
    count = 1 if middle is None else 3 if middle["second"] else 2
    lead = plain[start - LONGEST_PHRASE if start > LONGEST_PHRASE else 0 : start]
    words = lead.rsplit(None, 1)[-1:]
    if words and words[0] in GENERATIONS:  # Reed Jr., Martin
        words = lead.split()[-2:]
    words += plain[end : end + LONGEST_PHRASE].split(None, count)[:count]
    # This runs for each listed word on a page, so what is rare is ruled out here, without a call.
    if page.has_parts is not False:
        words += words_of_siblings(page, start)
    if text[start - 1] != " " or not text[start - 2].isalpha():
        words += (row := words_in_row(page, start, partners.keys()))
        if plain[start:end] in row:  # One Thomas is no Thomas Thomas.
            words.remove(plain[start:end])
    return words


class Screen:
    """It is filled, finished, and from then on safe from any thread.

    It can take over the clues of an `earlier` screen, which stays in use meanwhile and so may pass more than it did.
    """

    def __init__(self, listed: Container[str], earlier: "Screen | None" = None, sealed: Sequence[Tokens] = ()) -> None:
        self._listed = listed
        self._sealed = sealed
        """Each gives the subjects of a sealed file who pass."""
        self.alone: _Owners = earlier.alone if earlier else {}
        self.pairs: dict[Look, dict[str, _Owners]] = dict(earlier.pairs) if earlier else {}
        self.swept: dict[Tokens, _Owners] = dict(earlier.swept) if earlier else {}
        self.words: dict[str, None] = earlier.words if earlier else dict.fromkeys((*CUES, *STREAM_WORDS, *TOKEN_WORDS))
        """No set, which the collector would walk at each full collection, while the agent stands still."""
        self._automaton: ahocorasick.Automaton | None = None
        self._memo: Memo[frozenset[str]] = Memo()
        """Of whole texts that pass nobody, and of pieces, each with whoever passed in its batch."""
        self._exact: Memo[frozenset[str]] = Memo()
        """Of texts that were narrowed."""

    def add_word(self, word: str, subject: str) -> None:
        self.words[word] = None
        _own(self.alone, word, subject)

    def add_pair(self, word: str, partner: str, subject: str, look: Look = beside, sign: str | None = None) -> None:
        """We look round the word only on a page that also has the sign, which is the partner unless it is given."""
        try:
            partners = self.pairs[look][word]
        except KeyError:
            self.words[word] = None
            partners = self.pairs.setdefault(look, {})[word] = {}
        if sign is None:
            self.words[partner] = None
        elif sign not in partners:
            self.words[sign] = None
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
        _own(self.swept.setdefault(tokens, {}), token, subject)

    def finish(self) -> None:
        self.words.pop(ALWAYS, None)
        if 0 < len(self.words) <= MOST_IN_AUTOMATON:
            self._automaton = ahocorasick.Automaton()
            # A node tries its letters in the order of their coming, and after a blank the likeliest is another blank.
            self._automaton.add_word("  !", ALWAYS)
            for word in self.words:
                self._automaton.add_word(f" {word} ", word)
            self._automaton.make_automaton()

    def subjects(self, texts: Sequence[str]) -> frozenset[str]:
        """Most of a trace is boilerplate and resent history, which come back as the same text or as the same object
        in a longer one. So only the pieces that have not been seen are looked at, and those together."""
        recall = self._memo.get
        if not (fresh := [text for text in texts if recall(hash(text)) is not NOBODY]):
            return NOBODY
        found: list[frozenset[str]] = []
        new: dict[str, None] = {}
        for text in fresh:
            for piece in _pieces(text):
                if (passed := recall(hash(piece))) is None:
                    new[piece] = None
                elif passed:
                    found.append(passed)
        has_chunks = False
        for batch in _batches(new):
            subjects, words = self._look(APART.join(batch))
            has_chunks |= self._remember(batch, subjects, words)
            found.append(subjects)
        for text in fresh if has_chunks else filter(begins_like_chunks, fresh):
            found += [self.on(stream.text) for stream in streams(text)]
        if not (subjects := _union(found)) and not has_chunks:
            self._memo.update(dict.fromkeys(map(hash, fresh), NOBODY))
        self._memo.make_room()
        return subjects

    def narrowed(self, text: str) -> frozenset[str]:
        """Without those who passed only because it was screened together with other texts."""
        if (subjects := self._exact.get(hash(text))) is None:
            if (subjects := self.subjects([text])) and len(text) <= _BATCH:
                subjects, words = self._look(text)
                self._remember(_pieces(text), subjects, words)
            self._exact.keep(hash(text), subjects)
        return subjects

    def on(self, text: str, *, lenient: bool = False) -> frozenset[str]:
        """In one text, with no memory."""
        return self._look(text, lenient)[0]

    def _look(self, text: str, lenient: bool = False) -> tuple[frozenset[str], set[str]]:
        """Who passes, and the words that were seen. Some are there only to spare a search for a decoder's mark."""
        found: list[str] = []
        words: set[str] = set()
        for part in parts_of(text):
            page = Page(reading := readings_together(part), lenient=lenient)
            seen, places = self._words_on(page)
            found += self._owners_on(page, seen, places)
            words |= seen
            if (cues := places(CUES & seen)) and may_be_spoken(page.plain, page.text, cues):
                for said in (Page(each.text, lenient=lenient) for each in spoken(View(reading), page.plain, cues)):
                    found += self._owners_on(said, *self._words_on(said))
        return frozenset(filter(self._listed.__contains__, "\n".join(found).split("\n"))) if found else NOBODY, words

    def _remember(self, pieces: list[str], subjects: frozenset[str], words: set[str]) -> bool:
        """A chunk of a stream means nothing alone, so it is never remembered. Returns whether there was one."""
        if has_chunks := _has_a_part(APART.join(["", *pieces, ""]), words):
            pieces = [piece for piece in pieces if not _has_a_part(APART + piece + APART, words)]
        self._memo.update(dict.fromkeys(map(hash, pieces), subjects))
        return has_chunks

    def _words_on(self, page: Page) -> tuple[set[str], _Places]:
        if self._automaton is None:
            return self.words.keys() & page.plain.split(), page.places
        ends = [*self._automaton.iter(page.plain)]
        return {*map(_word, ends)}, lambda words: [(end - len(word), word) for end, word in ends if word in words]

    def _owners_on(self, page: Page, seen: set[str], places: _Places) -> list[str]:
        found = [*filter(None, map(self.alone.get, seen))]
        seen.add(ALWAYS)
        for look, pairs in self.pairs.items():
            if (words := pairs.keys() & seen) and (words := {w for w in words if not pairs[w].keys().isdisjoint(seen)}):
                for start, word in places(words):
                    found += filter(None, map(pairs[word].get, look(page, start, start + len(word), pairs[word])))
        for tokens, owners in self.swept.items():
            found += filter(None, map(owners.get, tokens(page)))
        for passed in self._sealed:
            found += passed(page)
        return found


def _has_a_part(pieces: str, words: set[str]) -> bool:
    return has_a_chunk(pieces, words) or may_be_spelt(pieces, words)


def _own(owners: _Owners, key: str, subject: str) -> None:
    if (others := owners.setdefault(key, subject)) is not subject:
        owners[key] = f"{others}\n{subject}" if others else subject


def _pieces(text: str) -> list[str]:
    """An object is the same piece wherever it stands in its list.

    A very long text is split a part at a time, so that no call into C keeps the other threads waiting.
    """
    if len(text) > 16 * SLICE:
        return [piece for part in parts_of(text) for piece in _pieces(part)]
    return _OBJECT_END.split(" " + text[1:] if text.startswith("[{") else text) if "}" in text else [text]


def _batches(pieces: Iterable[str]) -> Iterator[list[str]]:
    """A long piece goes alone, so that it need not be screened again to be narrowed."""
    batch: list[str] = []
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > _BATCH and batch:
            yield batch
            batch, size = [], len(piece)
        batch.append(piece)
    if batch:
        yield batch


def _union(sets: list[frozenset[str]]) -> frozenset[str]:
    named = list(filter(None, sets))
    return NOBODY if not named else named[0] if len(named) == 1 else NOBODY.union(*named)
