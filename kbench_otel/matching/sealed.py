"""Matching with a sealed set. Each table of the plain set has a stand-in here, which digests what it is asked.

The readers are the same, so the findings are. `sealing.py` writes what is read here: each entry's text begins with the
`Part` that it belongs to, and its number is mostly that of a shape, which says what to do with it.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache, partial
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

from kbench_otel.forget_set.digest_tables import DigestTable, SealedFile
from kbench_otel.matching.keys import NAME_MAY_FOLLOW, NAMED, Claim, Index, Keys, Phrases, Read, Skip
from kbench_otel.matching.kinds.contacts import Digests
from kbench_otel.matching.kinds.names import hint_look
from kbench_otel.matching.labels import Labels, Slugs, pieces_of_word
from kbench_otel.matching.matches import Fragment
from kbench_otel.matching.page import Page
from kbench_otel.matching.screen import ALWAYS
from kbench_otel.matching.texts import Memo

Part = Literal["about", "key", "phrase", "anchor", "word"]
"""Those whose numbers are shapes."""

ANCHOR_LENGTH = 4
"""An anchor is known by so many characters: four digits, or a space and three letters."""
_FOUR_DIGITS = re.compile(r"(?<!\d)\d{4}")
_LONGEST_INSIDE_A_WORD = 24

_Found = TypeVar("_Found")


class About(NamedTuple):
    """The shape of a subject. Readers are given by name."""

    fields: Sequence[str]
    readers: Sequence[str]
    """Those of its phrases."""
    middle_names: Sequence[str]
    """Those of them that take one."""
    cues: Sequence[tuple[str, str]]
    sweeps: Sequence[str]
    is_latin: bool


def code_by_name(digests: Digests, fields: Iterable[str]) -> dict[str, Any]:
    """All that a sealed set can refer to. Nothing else of ours is run on its say."""
    looks = {f"hint at {field}": hint_look(field) for field in fields}
    return {**NAMED, **looks, "Fragment": Fragment, "digest sweep": digests.sweep, "digest tokens": digests.tokens}


class Sealed:
    """One sealed file, ready for matching. Nothing here is in a cycle, so that a reload frees the file at once."""

    def __init__(self, file: SealedFile, digests: Digests, never_alone: Set[str]) -> None:
        self.file, self.never_alone = file, never_alone
        self.code = code_by_name(digests, file.kinds)
        self.labels = _SealedLabels(file.table(), file.notes["labels"])
        self._shape = lru_cache(None)(lambda part, number: json.loads(file.notes["shapes"][part][number]))
        self._everyones = file.table()
        self._words: Memo[Any] = Memo()

    def shapes(self, table: DigestTable, part: Part, text: str) -> list[Any]:
        numbers = table[f"{part} {text}"]
        return numbers and [self._shape(part, each) for each in numbers if each < len(self.file.notes["shapes"][part])]

    def passed(self, page: Page) -> Iterator[str]:
        """The screen. A word's shape has the looks that are taken round it, and those for which it is the sign."""
        words: dict[str, set[str]] = {}
        signs: dict[str, set[str]] = {}
        listed = _sifted({*page.plain.split(), ALWAYS}, partial(self.shapes, self._everyones, "word"), self._words)
        for word, shapes in listed.items():
            for is_alone, looks, sign_for in shapes:
                yield from self.owners(f"alone {word}") if is_alone else ()
                for table, names in ((words, looks), (signs, sign_for)):
                    for name in names:
                        table.setdefault(name, set()).add(word)
        for look in words.keys() & signs:
            for start, word in page.places(words[look]):
                partners = _Partners(self, f"pair {look} {word} ", signs[look])
                around = {*self.code[look](page, start, start + len(word), partners)}
                for partner in around & signs[look] if look in self.file.notes["partners_are_signs"] else around:
                    yield from partners.owners(partner)
        for tokens in self.file.notes["tokens"]:
            for token in {*self.code[tokens](page)}:
                yield from self.owners(f"token {tokens} {token}")

    def owners(self, clue: str) -> list[str]:
        """Each has an entry of its own, so the file does not show that a clue is shared. An empty id is nobody."""
        ids, found = self.file.ids, list[str]()
        turn = 0
        while numbers := self._everyones[f"{clue} {turn}"]:
            found += (ids[each] if each < len(ids) else "" for each in numbers)
            turn += 1
        return found


def _sifted(
    texts: Iterable[str], look_up: Callable[[str], _Found], memo: Memo[Any], salt: int = 0
) -> dict[str, _Found]:
    """The texts for which something is found. Most words come again and again, and a digest costs ten recalls."""
    recall, sifted = memo.get, {}
    for text in texts:
        if (found := recall(name := hash(text) ^ salt)) is None:
            found = memo.keep(name, look_up(text) or ())
        if found:
            sifted[text] = found
    return sifted


class _Partners:
    def __init__(self, sealed: Sealed, lead: str, signs: Set[str]) -> None:
        self._sealed, self._lead, self._signs = sealed, lead, signs

    def owners(self, partner: str) -> list[str]:
        return self._sealed.owners(self._lead + partner)

    def __contains__(self, partner: object) -> bool:
        return bool(self.owners(str(partner)))

    def keys(self) -> Set[str]:
        return self._signs


class SealedSubject:
    def __init__(self, sealed: Sealed, subject_id: str) -> None:
        self.id, self._sealed, self._table = subject_id, sealed, sealed.file.table(subject_id)
        self.name = sealed.file.seal.salt, subject_id
        self.about = About(*self.shapes("about", "")[0])
        self.slugs = _SealedSlugs(self._table, is_latin=self.about.is_latin)

    def shapes(self, part: Part, text: str) -> list[Any]:
        return self._sealed.shapes(self._table, part, text)

    def code(self, names: Iterable[str]) -> Iterator[Any]:
        return map(self._sealed.code.__getitem__, names)

    def claims(self, key: str) -> Iterator[Claim]:
        for field, alone, shareable, detail in chain.from_iterable(self.shapes("key", key)):
            counts_alone = alone and field not in self._sealed.never_alone
            yield Claim(self.id, field, self._detail(field, detail), counts_alone, shareable)

    def _detail(self, field: str, shape: Any) -> object:
        """An object is given as its class, its number in the field, and its members, with a list for each `Known`."""
        if not isinstance(shape, list):
            return shape
        name, number, *members = shape
        if name == "Fragment":
            return Fragment(hash((self._sealed.file.seal.salt, number)), *members)
        return self._sealed.code[name](
            *(
                _Hidden(self._table, f"known {field} {number} {at} ") if each == ["known"] else each
                for at, each in enumerate(members)
            )
        )


class _Hidden:
    """Stands in for a detail's set of words, or its mapping of them to numbers."""

    def __init__(self, table: DigestTable, lead: str) -> None:
        self._table, self._lead = table, lead

    def __contains__(self, word: str) -> bool:
        return bool(self._table[self._lead + word])

    def __getitem__(self, word: str) -> int:
        return self._table[self._lead + word][0]

    def get(self, word: str, default: int | None = None) -> int | None:
        return next(iter(self._table[self._lead + word]), default)


class SealedIndex(Index):
    """Each word of a page is digested once for each subject, which is the price of binding digests to them."""

    def __init__(self, subjects: list[SealedSubject], memo: Memo[Any]) -> None:
        """Many indexes share the memo, so that it has one bound."""
        super().__init__()
        self._subjects, self._memo, self._salt = subjects, memo, hash(tuple(each.name for each in subjects))
        for each in subjects:
            cues = [(cue, read) for cue, name in each.about.cues for read in each.code([name])]
            self.add(Keys(cues=cues, sweeps=[*each.code(each.about.sweeps)]), each.id)
        bits = {read: self._bit(read) for each in subjects for read in each.code(each.about.readers)}
        middle = {bits[read] for each in subjects for read in each.code(each.about.middle_names)}
        self._phrases = _SealedPhrases(_Trie(subjects, bits), sum(middle), memo, ~self._salt)
        self.finish()

    def __getitem__(self, key: str) -> list[Claim]:
        return [claim for each in self._subjects for claim in each.claims(key)]

    def _anchors_on(self, page: Page) -> Iterator[tuple[int, str, Iterable[Read]]]:
        yield from super()._anchors_on(page)
        numbers = (f"#{digits}" for digits in _FOUR_DIGITS.findall(page.plain))
        anchored = _sifted({*numbers, *page.plain.split()}, self._anchor_of, self._memo, self._salt)
        for anchor, reads in sorted(dict(anchored.values()).items()):
            yield from ((found.end() - 1, anchor, reads) for found in re.finditer(re.escape(anchor), page.plain))

    def _anchor_of(self, word: str) -> Any:
        anchor = word[1:] if word[0] == "#" else f" {word}"[:ANCHOR_LENGTH]
        reads = (each.code(names) for each in self._subjects for names in each.shapes("anchor", anchor))
        return (anchor, found) if (found := [*dict.fromkeys(chain.from_iterable(reads))]) else None

    def _is_wanted(self, trigger: object, skip: Skip | None) -> bool:
        return True  # Which secret a phrase is here for is not sealed.


class _Trie:
    """Stands in for both the beginnings of phrases and their bits."""

    def __init__(self, subjects: list[SealedSubject], bits: Mapping[Read, int]) -> None:
        self._subjects, self._bits = subjects, bits

    def __contains__(self, skeleton: str) -> bool:
        return any(each.shapes("phrase", skeleton) for each in self._subjects)

    def get(self, skeleton: str, bits: int) -> int:
        for each in self._subjects:
            for name_may_follow, names in each.shapes("phrase", skeleton):
                bits |= sum(self._bits.get(read, 0) for read in each.code(names)) | NAME_MAY_FOLLOW * name_may_follow
        return bits


class _SealedPhrases(Phrases):
    def __init__(self, trie: Any, take_middle_names: int, memo: Memo[Any], salt: int) -> None:
        self._beginnings = self._bits = trie
        self._take_middle_names, self._memo, self._salt = take_middle_names, memo, salt

    def _firsts_among(self, words: list[str]) -> Set[str]:
        return {*_sifted({*words}, self._beginnings.__contains__, self._memo, self._salt)}


class _SealedLabels(Labels):
    def __init__(self, table: DigestTable, sizes: Mapping[str, int]) -> None:
        self._table, self._sizes = table, sizes

    def _size(self, store: str) -> int:
        return self._sizes[store]

    def _holds(self, store: str, texts: Iterable[str]) -> bool:
        return bool(self._sizes[store]) and any(self._table[f"label {store} {text}"] for text in texts)


class _SealedSlugs(Slugs):
    """A slug's number is 1 if it is only a romanised one."""

    def __init__(self, table: DigestTable, *, is_latin: bool) -> None:
        self._table, self.is_latin = table, is_latin

    def _any_in(self, wholes: Set[str], words: Iterable[str], shortest: int, *, romanised: bool = False) -> bool:
        pieces = {piece for word in words for piece in pieces_of_word(word, shortest, _LONGEST_INSIDE_A_WORD)}
        return any(number <= romanised for each in (*wholes, *pieces) for number in self._table[f"slug {each}"])
