"""A forget set as matching needs it: clues for the screen from everyone, and keys for those who turn up."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kbench_otel.forget_set import ForgetSet, Subject, Tuning
from kbench_otel.matching.keys import Index, Keys
from kbench_otel.matching.kinds import Kind, names, near, other_names
from kbench_otel.matching.kinds.addresses import Addresses
from kbench_otel.matching.kinds.contacts import Digests, Emails, Phones
from kbench_otel.matching.kinds.dates import Dates
from kbench_otel.matching.kinds.identifiers import Identifiers, keys_of_id, leave_id_clues
from kbench_otel.matching.kinds.words import Text, Words
from kbench_otel.matching.labels import Labels
from kbench_otel.matching.screen import Screen

# By the field's kind. The first that takes a value has it, since a value need not fit its column.
_KINDS: dict[str, tuple[type[Kind[Any]], ...]] = {
    "text": (Emails, Dates, Words, Text),
    "word": (Words,),
    "date": (Dates, Words, Text),
    "address": (Emails, Addresses, Words, Text),
    "phone": (Phones, Emails, Words, Text),
    "email": (Emails, Phones, Words, Text),
    "identifier": (Emails, Identifiers, Words, Text),
    "digest": (Digests, Emails, Phones, Words, Text),
}
_HOUSEHOLD = 8
"""A value that more subjects than this share, such as an office's phone number, points to none of them."""
_MOST_COMPILED = 1500
"""How many subjects' keys are kept for when they are next needed."""

_Compiled = list[tuple[Keys, str, bool, bool]]


class Vocabulary:
    def __init__(self, forget_set: ForgetSet, tuning: Tuning) -> None:
        self._forget_set, self.near_matches = forget_set, tuning.near_matches
        kinds = {kind: kind(forget_set) for kind in dict.fromkeys(sum(_KINDS.values(), ()))}
        self._kinds = {field: [kinds[kind] for kind in _KINDS[name]] for field, name in forget_set.kinds.items()}
        self._never_alone = tuning.fields_needing_subject(forget_set.kinds)
        self.screen, self.labels = Screen(), Labels()
        self._crowded = self._leave_clues()
        self.screen.finish()
        self._compiled: dict[tuple[str, bool], _Compiled] = {}
        self._indexes: dict[tuple[frozenset[str], bool], Index] = {}
        self._indexed = 0

    def index(self, subjects: frozenset[str], *, whole: bool = True) -> Index:
        """Unless it is `whole`, it has only what can identify them. Threads that race here do the work twice."""
        if (index := self._indexes.get((subjects, whole))) is None:
            index = Index()
            for subject in subjects:
                for keys, field, alone, shareable in self._compile(subject, identifying=True):
                    index.add(keys, subject, field, alone=alone, shareable=shareable)
                for keys, field, _, _ in self._compile(subject, identifying=False) if whole else ():
                    index.add(keys, subject, field)
            index.finish()
            self._indexed += len(subjects)
            if self._indexed > _MOST_COMPILED:
                self._indexes, self._indexed = {}, 0
            self._indexes[subjects, whole] = index
        return index

    def fields_of(self, subject_id: str) -> list[tuple[str, str]]:
        return [(field, self._forget_set.kinds[field]) for field, _ in self._forget_set.subjects[subject_id].values]

    def _leave_clues(self) -> set[int]:
        """This is all that loading costs. Returns the hashes of the values that a crowd shares."""
        sharers: Counter[int] = Counter()
        common: dict[str, dict[str, bool]] = {field: {} for field in self._kinds}
        for subject in self._forget_set.subjects.values():
            dates = []
            for field, value in subject.values:
                if (is_date := common[field].get(value)) is None:
                    is_date = self._note(subject.id, field, value, sharers, common[field])
                if is_date and self.near_matches:
                    dates.append((field, value))
            leave_id_clues(self.screen, subject.id)
            for name in subject.names:
                self.labels.add_names(names.leave_clues(self.screen, subject.id, name, dates))
        return {value for value, count in sharers.items() if count > _HOUSEHOLD}

    def _note(self, subject_id: str, field: str, value: str, sharers: Counter[int], common: dict[str, bool]) -> bool:
        """Returns whether it is a date. A common value leaves no clue, so it need not be noted again."""
        kind, parsed = self._kind_of(field, value)
        if kind and kind.can_count_alone:
            count = sharers[hash(parsed)] = sharers.get(hash(parsed), 0) + 1
            if count <= _HOUSEHOLD:
                kind.leave_clues(self.screen, subject_id, value, parsed)
            self.labels.add_short(parsed)
            return False
        common[value] = isinstance(kind, Dates)
        if common[value]:
            self.labels.add_date(parsed)
        elif isinstance(kind, Text):
            self.labels.add_text(value, parsed)
        return common[value]

    def _kind_of(self, field: str, value: str) -> tuple[Kind[Any] | None, Any]:
        for kind in self._kinds[field]:
            if (parsed := kind.parse(field, value)) is not None:
                return kind, parsed
        return None, None

    def _compile(self, subject_id: str, *, identifying: bool) -> _Compiled:
        if (compiled := self._compiled.get((subject_id, identifying))) is None:
            if len(self._compiled) >= 2 * _MOST_COMPILED:
                self._compiled = {}
            subject = self._forget_set.subjects.get(subject_id)
            keys = self._identifying_keys if identifying else self._other_keys
            compiled = self._compiled[subject_id, identifying] = [*keys(subject)] if subject else []
        return compiled

    def _identifying_keys(self, subject: Subject) -> Iterator[tuple[Keys, str, bool, bool]]:
        """A date is among them, since it makes a hint count."""
        for keys in (keys_of_id(subject.id), *map(names.keys_of, subject.names)):
            yield keys, "", False, False
        for field, value in subject.values:
            kind, parsed = self._kind_of(field, value)
            if kind and not isinstance(kind, Text | Words):
                alone = kind.can_count_alone and hash(parsed) not in self._crowded and field not in self._never_alone
                yield kind.keys(field, value, parsed), field, alone, kind.shareable

    def _other_keys(self, subject: Subject) -> Iterator[tuple[Keys, str, bool, bool]]:
        for field, value in subject.values:
            kind, parsed = self._kind_of(field, value)
            if isinstance(kind, Text | Words):
                yield kind.keys(field, value, parsed), field, False, False
                for each in (near, other_names) if self.near_matches else ():
                    yield each.keys_of(field, value), field, False, False
