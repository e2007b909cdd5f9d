"""Screen a value, and read it for the few subjects that it may be about. What was read once is remembered."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kbench_otel.forget_set import ForgetSet, Tuning
from kbench_otel.matching.keys import Index
from kbench_otel.matching.labels import spellings_of_label
from kbench_otel.matching.matches import FEW, NOBODY, NOTHING, Matches, Place, union
from kbench_otel.matching.memo import Memo
from kbench_otel.matching.places import places_in
from kbench_otel.matching.search import Found, search
from kbench_otel.matching.slices import slices
from kbench_otel.matching.texts import Stream, as_text, pieces_of, texts_in
from kbench_otel.matching.vocabulary import Vocabulary
from kbench_otel.matching.whose import Attribution
from kbench_otel.record import Value


class Reader:
    def __init__(self, forget_set: ForgetSet, tuning: Tuning) -> None:
        self._vocabulary = Vocabulary(forget_set, tuning)
        self._screen = self._vocabulary.screen
        self._found: Memo[Matches] = Memo()
        self._read: Memo[Matches] = Memo()

    def find(self, value: Value, subjects: frozenset[str]) -> Matches:
        texts = texts_in(value)
        if not (self._screen.subjects(texts) or subjects):
            return NOTHING
        pieces = [piece for text in texts if text for piece in pieces_of(text)]
        passed = [(piece, self._screen.subjects([piece])) for piece in pieces]
        found = union([self._in_piece(piece, named, subjects) for piece, named in passed if named or subjects])
        if found.subjects <= subjects or len(found.subjects) > FEW:
            return found
        subjects |= found.subjects
        return union([self._in_piece(piece, named, subjects) for piece, named in passed])

    def read(self, value: Value, subjects: frozenset[str]) -> Matches:
        text = as_text(value)
        if (matches := self._read.get(name := hash((text, subjects)))) is None:
            streams = [piece for each in texts_in(value) for piece in pieces_of(each) if type(piece) is Stream]
            matches = self._read.keep(
                name, union([each for whole in (text, *streams) for each in self._entries(whole, subjects)])
            )
        return matches

    def locate(self, text: str, subjects: frozenset[str], *, names: bool, check: Callable[[], None]) -> list[Place]:
        def in_piece(piece: str) -> Iterator[tuple[int, Found]]:
            check()
            named = self._screen.subjects([piece])
            if (named or subjects) and self._in_piece(piece, named, subjects):
                for each in self._search(piece, named, subjects):
                    yield each
                    check()

        return places_in(text, in_piece, subjects, names=names)

    def reveals(self, text: str) -> bool:
        for spelling in (each for part in slices(text) for each in spellings_of_label(text[part.start : part.end])):
            if self._vocabulary.labels.shows(spelling):
                return True
            indexes = self._indexes(self._screen.on(spelling, lenient=True), NOBODY)
            hits = (hit for _, found in search(spelling, indexes, lenient=True) for hit in found.hits)
            if indexes and any(hit.role in ("name", "distinctive", "common") for hit in hits):
                return True
        return False

    def _in_piece(self, piece: str, named: frozenset[str], subjects: frozenset[str]) -> Matches:
        name = hash((piece, type(piece), subjects if named <= subjects else subjects | named))
        if (matches := self._found.get(name)) is None:
            matches = self._found.keep(
                name, union([found.matches() for _, found in self._search(piece, named, subjects)])
            )
        return matches

    def _entries(self, text: str, subjects: frozenset[str]) -> Iterator[Matches]:
        if (named := self._screen.subjects([text])) or subjects:
            for _, found in self._search(text, named, subjects):
                yield Attribution(found, self._vocabulary.fields_of).matches()

    def _search(self, text: str, named: frozenset[str], subjects: frozenset[str]) -> Iterable[tuple[int, Found]]:
        return search(text, self._indexes(named, subjects), near=self._vocabulary.near_matches)

    def _indexes(self, named: frozenset[str], subjects: frozenset[str]) -> Sequence[Index]:
        """Two, so that one more name in a text does not have all the others compiled again."""
        return [self._vocabulary.index(each) for each in (subjects, named - subjects) if each]
