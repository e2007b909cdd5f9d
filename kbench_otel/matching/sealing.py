"""From a forget set to the entries of a sealed one: every key, clue and label that matching would have compiled.

Words go into digests and nowhere else. A shape can be read with the key, so `_checked` refuses any text but our own.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from itertools import accumulate
from typing import IO, Any, get_args

from kbench_otel.forget_set import ForgetSet, Subject, Tuning
from kbench_otel.forget_set.digest_tables import LARGEST_NUMBER, Entries, Seal
from kbench_otel.forget_set.sealed_file import write_sealed
from kbench_otel.matching.labels import Labels, Slugs
from kbench_otel.matching.matches import Fragment
from kbench_otel.matching.screen import ALWAYS
from kbench_otel.matching.sealed import ANCHOR_LENGTH, About, Part, code_by_name
from kbench_otel.matching.vocabulary import Vocabulary

_OUR_WORDS = frozenset(
    {"word", "words", "sentences", "name", "demonym", "code", "nothing", "subject", "field"}
    | {"year", "month", "day", "street", "number"}
)
"""All the texts that a detail may have, other than as a `Known`."""


def seal(forget_set: ForgetSet, key: bytes, file: IO[bytes], advance: Callable[[int], object] = lambda _: None) -> None:
    """`advance` is told of each subject. Near matches and `needs_subject` are left to the tuning where it is used."""
    keys, sealer = Seal(key, secrets.token_hex(16)), _Sealer(forget_set)
    tables = {}
    for subject in forget_set.subjects.values():
        tables[subject.id] = keys.table(subject.id).packed(sealer.of_subject(subject))
        advance(1)
    tables[""] = keys.table().packed(sealer.of_everyone({each: at for at, each in enumerate(tables)}))
    write_sealed(file, forget_set, keys, tables, sealer.notes())


class _Sealer:
    def __init__(self, forget_set: ForgetSet) -> None:
        self._kinds = forget_set.kinds
        self._vocabulary = Vocabulary(forget_set, Tuning(), labels=Labels(mark=str))
        self._names = {code: name for name, code in code_by_name(self._vocabulary.digests, self._kinds).items()}
        self._shapes: dict[str, dict[object, int]] = {part: {} for part in get_args(Part)}

    def notes(self) -> dict[str, Any]:
        screen = self._vocabulary.screen
        by_word = (look for look, pairs in screen.pairs.items() if all(map(self._are_signs, pairs.values())))
        return {
            "partners_are_signs": [self._names[look] for look in by_word],
            "shapes": {part: [*map(json.dumps, shapes)] for part, shapes in self._shapes.items()},
            "tokens": [self._names[tokens] for tokens in screen.swept],
            "labels": {store: len(held) for store, held in self._vocabulary.labels.stores.items()},
        }

    def of_subject(self, subject: Subject) -> Entries:
        claims: defaultdict[str, list[object]] = defaultdict(list)
        phrases: defaultdict[str, set[str]] = defaultdict(set)
        anchors: defaultdict[str, set[str]] = defaultdict(set)
        given_names, cues, sweeps, middle = set[str](), set[tuple[str, str]](), set[str](), set[str]()
        details, names = _Details(), self._names
        for keys, field, alone, shareable in self._vocabulary.keys_of(subject):
            for key, detail in keys.keys:
                claims[key].append((field, alone, shareable, details.shape(field, detail)))
            for words, _ in (*keys.phrases, *keys.given_names):
                phrases.update((each, set()) for each in accumulate(words) if each not in phrases)
            for words, read in keys.phrases:
                phrases["".join(words)].add(names[read])
            for words, read in keys.given_names:
                given_names.add("".join(words))
                middle.add(names[read])
            for anchor, read in keys.anchors:
                anchors[anchor[:ANCHOR_LENGTH]].add(names[read])
            cues.update((cue, names[read]) for cue, read in keys.cues)
            sweeps.update(map(names.__getitem__, keys.sweeps))
        slugs = Slugs(subject, self._kinds)
        about = About(
            fields=_sorted({field for field, _ in subject.values}),
            readers=_sorted(set[str]().union(*phrases.values())),
            middle_names=_sorted(middle),
            cues=_sorted(cues),
            sweeps=_sorted(sweeps),
            is_latin=slugs.is_latin,
        )
        yield self._entry("about", "", about)
        yield from (self._entry("key", key, tuple(shapes)) for key, shapes in claims.items())
        yield from (self._entry("phrase", each, (each in given_names, _sorted(phrases[each]))) for each in phrases)
        yield from (self._entry("anchor", anchor, _sorted(reads)) for anchor, reads in anchors.items())
        yield from details.entries
        yield from ((f"slug {each}", each not in slugs.plain) for each in slugs.plain | slugs.romanised)

    def of_everyone(self, places: Mapping[str, int]) -> Entries:
        screen = self._vocabulary.screen
        looks: defaultdict[str, set[str]] = defaultdict(set)
        signs: defaultdict[str, set[str]] = defaultdict(set)

        def owned(lead: str, owners: Mapping[str, str]) -> Entries:
            for clue, ids in owners.items():
                for turn, each in enumerate(dict.fromkeys(ids.split("\n"))):
                    yield f"{lead} {clue} {turn}", places.get(each, LARGEST_NUMBER)

        yield from owned("alone", screen.alone)
        for tokens, owners in screen.swept.items():
            yield from owned(f"token {self._names[tokens]}", owners)
        for look, pairs in screen.pairs.items():
            for word, partners in pairs.items():
                yield from owned(f"pair {self._names[look]} {word}", partners)
                looks[word].add(self._names[look])
                for sign in (each for each in partners if each in screen.words or each == ALWAYS):
                    signs[sign].add(self._names[look])
        for word in {*screen.alone, *looks, *signs}:
            shape = word in screen.alone, _sorted(looks.get(word, ())), _sorted(signs.get(word, ()))
            yield self._entry("word", word, shape)
        for store, held in self._vocabulary.labels.stores.items():
            yield from ((f"label {store} {each}", 0) for each in held)

    def _are_signs(self, partners: Mapping[str, str]) -> bool:
        """Then a word that is no sign need not be digested with the one that it stands by."""
        return partners.keys() <= self._vocabulary.screen.words.keys()

    def _entry(self, part: Part, text: str, shape: object) -> tuple[str, int]:
        shapes = self._shapes[part]
        return f"{part} {text}", shapes.setdefault(shape, len(shapes))


class _Details:
    """Those of one subject: a shape for each, and an entry for each word that one of them knows."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, int]] = []
        self._seen: defaultdict[str, list[object]] = defaultdict(list)
        self._shapes: dict[tuple[str, int], object] = {}

    def shape(self, field: str, detail: Any) -> object:
        if isinstance(detail, Fragment):  # Its hash of the value gives way to a number.
            return "Fragment", self._number(field, detail.of), _checked(detail.part), detail.parts
        if not is_dataclass(detail):
            return _checked(detail)
        if (field, number := self._number(field, detail)) not in self._shapes:
            members = (getattr(detail, each.name) for each in fields(detail))
            shapes = (self._member(f"known {field} {number} {at}", each) for at, each in enumerate(members))
            self._shapes[field, number] = type(detail).__name__, number, *shapes
        return self._shapes[field, number]

    def _number(self, field: str, detail: object) -> int:
        if detail not in (seen := self._seen[field]):
            seen.append(detail)
        return seen.index(detail)

    def _member(self, lead: str, member: object) -> object:
        if not isinstance(member, frozenset | dict):
            return _checked(member)
        self.entries += ((f"{lead} {word}", member[word] if isinstance(member, dict) else 0) for word in member)
        return ("known",) if member else ()


def _checked(shape: object) -> object:
    if shape is None or isinstance(shape, int) or shape in _OUR_WORDS:
        return shape
    raise TypeError("A detail holds a text that is no Known, and would be sealed in the clear.")


def _sorted(items: Any) -> tuple[Any, ...]:
    return tuple(sorted(items))
