"""A forget set as matching needs it: clues for the screen from everyone, and keys for those who turn up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from kbench_otel.forget_set import ForgetSet, Subject, Tuning
from kbench_otel.forget_set.subjects import Subjects
from kbench_otel.matching.keys import Index, Keys
from kbench_otel.matching.kinds import Kind, names, near
from kbench_otel.matching.kinds.addresses import Addresses
from kbench_otel.matching.kinds.contacts import Digests, Emails, Phones, mailbox_of
from kbench_otel.matching.kinds.dates import Dates
from kbench_otel.matching.kinds.identifiers import Identifiers, is_an_id, keys_of_id, leave_id_clues
from kbench_otel.matching.kinds.words import Text, Words
from kbench_otel.matching.labels import Label, Labels, Slugs
from kbench_otel.matching.screen import Screen
from kbench_otel.matching.sealed import Sealed, SealedIndex, SealedSubject
from kbench_otel.matching.texts import Memo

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
_MOST_GONE = 0.1
"""Once this share of the subjects has been removed or changed, a reload builds anew, and so drops their clues."""

_Sharers = dict[int, int]
"""How many subjects have each value, by its hash."""
_Compiled = list[tuple[Keys, str, bool, bool]]


class Vocabulary:
    """After a reload it builds on the `earlier` one, if few subjects have gone. That is quicker and, above all, leaves
    the clues in the pages that forked workers share."""

    def __init__(
        self, forget_set: ForgetSet, tuning: Tuning, earlier: "Vocabulary | None" = None, labels: Labels | None = None
    ) -> None:
        self._forget_set, self.near_matches = forget_set, tuning.near_matches
        self._never_alone = tuning.fields_needing_subject(forget_set.kinds)
        # The kinds outlast this set, and must not keep it.
        terms = replace(forget_set, subjects=Subjects({}), sealed=())
        self._terms = terms.kinds, terms.digest_key, terms.phone_region, self.near_matches, bool(forget_set.sealed)
        self._sealed = [Sealed(each, Digests(terms), self._never_alone) for each in forget_set.sealed]
        if not (earlier and self._build_on(earlier)):
            self._build_anew(terms, labels or Labels())
        self.screen.finish()
        self._compiled: dict[tuple[str, bool], _Compiled] = {}
        self._indexes: dict[tuple[frozenset[str], bool], list[Index]] = {}
        self._indexed = 0
        self._digested: Memo[Any] = Memo()

    def indexes(self, subjects: frozenset[str], *, whole: bool = True) -> list[Index]:
        """Unless `whole`, they need have only what can identify them. Threads that race here do the work twice."""
        if (indexes := self._indexes.get((subjects, whole))) is None:
            indexes = []
            if plain := [each for each in subjects if self._compile(each, identifying=True)]:
                indexes.append(self._index(plain, whole))
            if sealed := [each for subject in subjects for each in self._sealed_subjects(subject)]:
                indexes.append(SealedIndex(sealed, self._digested))
            self._indexed += len(subjects)
            if self._indexed > _MOST_COMPILED:
                self._indexes, self._indexed = {}, 0
            self._indexes[subjects, whole] = indexes
        return indexes

    def keys_of(self, subject: Subject) -> _Compiled:
        return [*self._identifying_keys(subject), *self._other_keys(subject)]

    def fields_of(self, subject_id: str) -> list[tuple[str, str]]:
        fields = [field for field, _ in self._forget_set.subjects[subject_id].values]
        fields += (field for each in self._sealed_subjects(subject_id) for field in each.about.fields)
        return [(field, self._forget_set.kinds[field]) for field in fields]

    def slugs_of(self, subject_id: str) -> list[Slugs]:
        own = Slugs(self._forget_set.subjects[subject_id], self._forget_set.kinds)
        return [own, *(each.slugs for each in self._sealed_subjects(subject_id))]

    def is_shown_in(self, label: Label) -> bool:
        """Whether a whole name or value is."""
        return self.labels.shown_in(label) or any(each.labels.shown_in(label) for each in self._sealed)

    def _index(self, subjects: list[str], whole: bool) -> Index:
        index = Index()
        for subject in subjects:
            for keys, field, alone, shareable in self._compile(subject, identifying=True):
                index.add(keys, subject, field, alone=alone, shareable=shareable)
            for keys, field, _, _ in self._compile(subject, identifying=False) if whole else ():
                index.add(keys, subject, field)
        index.finish()
        return index

    def _sealed_subjects(self, subject_id: str) -> list[SealedSubject]:
        return [SealedSubject(each, subject_id) for each in self._sealed if subject_id in each.file.places]

    def _is_plain(self, subject: Subject) -> bool:
        """As against one who is only in a sealed file, which has the keys and clues of the id too."""
        return bool(subject.names or subject.values) or not any(subject.id in each.file.places for each in self._sealed)

    def _screen(self, earlier: Screen | None = None) -> Screen:
        return Screen(self._forget_set.subjects, earlier, [each.passed for each in self._sealed])

    def _build_anew(self, terms: ForgetSet, labels: Labels) -> None:
        kinds = {kind: kind(terms) for kind in dict.fromkeys(sum(_KINDS.values(), ()))}
        self._kinds = {field: [kinds[kind] for kind in _KINDS[name]] for field, name in terms.kinds.items()}
        self.digests = cast(Digests, kinds[Digests])
        self.screen, self.labels = self._screen(), labels
        self._gone = 0
        self._first_sharers: _Sharers = {}
        self._sharers: _Sharers = {}
        """What has changed since the first count. It is apart, since a fork may cut a reload short and try it again."""
        self._leave_clues(self._forget_set.subjects, self._first_sharers)

    def _build_on(self, earlier: "Vocabulary") -> bool:
        """False if it cannot be done. The clues of those who have gone stay, as the screen may pass too much."""
        before, now = earlier._forget_set.subjects, self._forget_set.subjects
        if earlier._terms != self._terms:
            return False
        gone = before.not_in(now)
        self._gone = earlier._gone + len(gone)
        if self._gone > _MOST_GONE * len(now):
            return False
        self._kinds, self._first_sharers, self._sharers = earlier._kinds, earlier._first_sharers, dict(earlier._sharers)
        for field, value in (each for subject in gone.values() for each in _values_of(subject)):
            kind, parsed = self._kind_of(field, value)
            if kind and kind.can_count_alone:
                if self._count(parsed) == _HOUSEHOLD + 1:  # It counts alone again, and not all its sharers left clues.
                    return False
                self._sharers[hash(parsed)] = self._sharers.get(hash(parsed), 0) - 1
        self.screen, self.labels = self._screen(earlier.screen), earlier.labels
        self._leave_clues(now.not_in(before), self._sharers)
        return True

    def _count(self, parsed: object) -> int:
        """How many subjects share a value that can count alone."""
        return self._first_sharers.get(key := hash(parsed), 0) + self._sharers.get(key, 0)

    def _leave_clues(self, subjects: Subjects, sharers: _Sharers) -> None:
        """This is all that loading costs."""
        common: dict[str, dict[str, bool]] = {field: {} for field in self._kinds}
        for subject in filter(self._is_plain, subjects.values()) if self._sealed else subjects.values():
            dates = []
            for field, value in _values_of(subject):
                if (is_date := common[field].get(value)) is None:
                    is_date = self._note(subject.id, field, value, sharers, common[field])
                if is_date and self.near_matches:
                    dates.append((field, value))
            leave_id_clues(self.screen, subject.id)
            for name in subject.names:
                if is_an_id(name):
                    leave_id_clues(self.screen, subject.id, name)
                    self.labels.add_names([name.lower()])
                else:
                    self.labels.add_names(names.leave_clues(self.screen, subject.id, name, dates))

    def _note(self, subject_id: str, field: str, value: str, sharers: _Sharers, common: dict[str, bool]) -> bool:
        """Returns whether it is a date. A common value leaves no clue, so it need not be noted again."""
        kind, parsed = self._kind_of(field, value)
        if kind and kind.can_count_alone:
            sharers[hash(parsed)] = sharers.get(hash(parsed), 0) + 1
            if self._count(parsed) <= _HOUSEHOLD:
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
            compiled = self._compiled[subject_id, identifying] = (
                [*keys(subject)] if subject and self._is_plain(subject) else []
            )
        return compiled

    def _identifying_keys(self, subject: Subject) -> Iterator[tuple[Keys, str, bool, bool]]:
        """A date is among them, since it makes a hint count."""
        yield keys_of_id(subject.id), "", False, False
        for name in subject.names:
            yield keys_of_id(name, is_alias=True) if is_an_id(name) else names.keys_of(name), "", False, False
        for field, value in _values_of(subject):
            kind, parsed = self._kind_of(field, value)
            if kind and not isinstance(kind, Text | Words):
                alone = kind.can_count_alone and self._count(parsed) <= _HOUSEHOLD and field not in self._never_alone
                yield kind.keys(field, value, parsed), field, alone, kind.shareable

    def _other_keys(self, subject: Subject) -> Iterator[tuple[Keys, str, bool, bool]]:
        for field, value in subject.values:
            kind, parsed = self._kind_of(field, value)
            if isinstance(kind, Text | Words):
                yield kind.keys(field, value, parsed), field, False, False
                if self.near_matches:
                    yield near.keys_of(field, value), field, False, False


def _values_of(subject: Subject) -> tuple[tuple[str, str], ...]:
    """The mailbox of a tagged address is a value of its own, since any number of subjects may share it."""
    values = subject.values
    for field, value in subject.values:
        if "+" in value and (mailbox := mailbox_of(value)):
            values += ((field, mailbox),)
    return values
