"""Screen a value, and read it for the few subjects that it may be about. What was read once is remembered."""

from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

from kbench_otel.forget_set import ForgetSet, Tuning
from kbench_otel.matching.keys import Hit, Index, Skip
from kbench_otel.matching.labels import Label, is_a_word
from kbench_otel.matching.matches import FEW, NOBODY, NOTHING, Matches, Place, union
from kbench_otel.matching.scene import Scene
from kbench_otel.matching.search import Found, places_in, search
from kbench_otel.matching.texts import Memo, Stream, as_text, parts_of, pieces_of, streams_in, texts_in
from kbench_otel.matching.vocabulary import Vocabulary
from kbench_otel.matching.whose import attributed
from kbench_otel.record import Value


class _Piece(NamedTuple):
    matches: Matches
    skipped: Set[str]
    """What it was not read for, though it may hold it."""


class Reader:
    def __init__(self, forget_set: ForgetSet, tuning: Tuning, earlier: "Reader | None") -> None:
        self._vocabulary: Vocabulary = Vocabulary(forget_set, tuning, earlier._vocabulary if earlier else None)
        self._screen, self.slugs_of = self._vocabulary.screen, self._vocabulary.slugs_of
        self._identified: Memo[frozenset[str]] = Memo()
        self._found: Memo[_Piece] = Memo()
        self._read: Memo[Matches] = Memo()

    def who(self, value: Value, known: frozenset[str]) -> frozenset[str]:
        texts = texts_in(value)
        if self._screen.subjects(texts) <= known:
            return NOBODY
        return NOBODY.union(*[self._others_in(piece, known) for piece in _pieces_in(texts)])

    def find(self, value: Value, subjects: frozenset[str], skip: Set[str]) -> Matches:
        texts = texts_in(value)
        has_others = not self._screen.subjects(texts) <= subjects
        if not (has_others or subjects):
            return NOTHING
        pieces = [(each, self._others_in(each, subjects) if has_others else NOBODY) for each in _pieces_in(texts)]
        if len(others := NOBODY.union(*[named for _, named in pieces])) <= FEW:
            subjects |= others
        return union([self._in_piece(piece, named, subjects, skip) for piece, named in pieces])

    def read(self, value: Value, subjects: frozenset[str], certain: frozenset[str], *, screened: bool) -> Matches:
        text = as_text(value)
        in_full, name = hash((text, subjects, NOBODY, screened)), hash((text, subjects, certain, screened))
        if (matches := self._read.get(name, self._read.get(in_full))) is None:
            found = [
                attributed(Scene(each, self._vocabulary.fields_of), certain)
                for whole in (text, *streams_in(value))
                for _, each in self._search(whole, self._screen.narrowed(whole) if screened else NOBODY, subjects)
            ]
            matches = self._read.keep(name, union(found))
        return matches

    def locate(self, text: str, subjects: frozenset[str], *, names: bool, check: Callable[[], None]) -> list[Place]:
        def in_piece(piece: str) -> Iterator[tuple[int, Found]]:
            check()
            named = self._others_in(piece, subjects)
            matches = self._in_piece(piece, named, subjects)
            for each in self._search(piece, named, subjects) if matches.values or (names and matches.subjects) else ():
                yield each
                check()

        return places_in(text, in_piece, subjects, names=names)

    def reveals(self, text: str, subjects: Set[str]) -> bool:
        for label in map(Label, parts_of(text)):
            if self._vocabulary.is_shown_in(label) or any(map(self._is_found_in, label.spellings)):
                return True
        if not subjects:
            return False
        label = Label(text, set_random_ids_apart=True)
        return any(slugs.shown_in(label) for each in subjects for slugs in self.slugs_of(each))

    def _is_found_in(self, label: str) -> bool:
        indexes = self._indexes(self._screen.on(label, lenient=True), NOBODY)
        return any(
            hit.role in ("distinctive", "common")
            or (hit.role == "name" and not _is_just_a_word(found.page.plain[hit.start : hit.end], hit))
            for _, found in search(label, indexes, lenient=True)
            for hit in found.hits
        )

    def _others_in(self, piece: str, known: frozenset[str]) -> frozenset[str]:
        """Of those whom the screen passes, the ones whom the piece does identify or hint at. A crowd is not checked."""
        named = self._screen.narrowed(piece)
        if not 0 < len(others := named - known) <= FEW:
            return others
        if (subjects := self._identified.get(name := hash((piece, type(piece) is Stream)))) is None:
            indexes = self._vocabulary.indexes(named, whole=False)
            found = union([each.matches() for _, each in search(piece, indexes, near=self._vocabulary.near_matches)])
            hinted = (shown.subject for shown in found.values if shown.whose == "hinted")
            subjects = self._identified.keep(name, found.subjects.union(hinted))
        return subjects - known

    def _in_piece(
        self, piece: str, named: frozenset[str], subjects: frozenset[str], skip: Set[str] = NOBODY
    ) -> Matches:
        if not (named or subjects):
            return NOTHING
        name = hash((piece, type(piece) is Stream, subjects if named <= subjects else subjects | named))
        if (known := self._found.get(name)) is None or not known.skipped <= skip:
            skipping = Skip(skip, set())
            matches = union([found.matches() for _, found in self._search(piece, named, subjects, skipping)])
            known = self._found.keep(name, _Piece(matches, skipping.met or NOBODY))
        return known.matches

    def _search(
        self, text: str, named: frozenset[str], subjects: frozenset[str], skip: Skip | None = None
    ) -> Iterator[tuple[int, Found]]:
        return search(text, self._indexes(named, subjects), skip, near=self._vocabulary.near_matches)

    def _indexes(self, named: frozenset[str], subjects: frozenset[str]) -> Sequence[Index]:
        """Two lots, so that one more name in a text does not have all the others indexed again."""
        return [
            index for each in (subjects, named and named - subjects) if each for index in self._vocabulary.indexes(each)
        ]


def _is_just_a_word(written: str, hit: Hit) -> bool:
    """A name that is one everyday word, such as Page, does not make every label with that word someone's."""
    return hit.claim.detail.is_one_word and is_a_word(written)


def _pieces_in(texts: list[str]) -> list[str]:
    return [piece for text in texts if text for piece in pieces_of(text)]
