"""A name on the list, taken apart: the ways to write it that identify the person, and those that only hint at them.

People drop a title, a suffix, a middle name, a Portuguese `dos` or a Spanish second surname, and are still named in
full. Half of a hyphenated surname is only a hint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from kbench_otel.matching.keys import Known, any_of, known, named
from kbench_otel.matching.kinds.words import spellings
from kbench_otel.matching.lexicon import GENERATIONS, is_given_name, may_be_a_given_name, nicknames_of
from kbench_otel.matching.page import folded, words_of

Parts = list[list[str]]
"""The words of each part of a name, the given name first: `[["mary", "ann"], ["quill"]]`."""

TITLES = frozenset(
    words_of("capt col dame doctor dott dr fr frau herr hon ing lady lord lt madam miss mlle mme mr mrs ms mx prof")
    + words_of("dipling dra mag med professor rev sgt sir sr sra srta univprof господин госпожа")
)
SUFFIXES = frozenset((*words_of("cpa dds dvm esq jd mba md msc phd rn"), *GENERATIONS))
PARTICLES = frozenset(words_of("al bin da das de del della der di do dos du el la le ten ter van von zu"))
LOOSE_PARTICLES = frozenset(words_of("da das de del do dos la las los y"))
"""Spanish and Portuguese ones, which one record has and the next has not."""

_ALSO_SURNAMES = frozenset(words_of("alonso cruz gil moreno paz rey santos silva"))
"""The commonest Spanish and Portuguese surnames of those that are short, or are given names too."""
_PATRONYMIC = re.compile(r"(?:вич|вн|ичн)(?:[аеуы]|ем|ои)?\Z")
_COMMONEST = re.compile("([A-Z][a-z]+) ([A-Z][a-z]+)")
_INNER_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_VOWELS = "aehiy"
_SOUNDS = (("chr", "kr"), ("ch", "č"), ("x", "ks"), ("ph", "f"), ("c", "k"), ("q", "k"), ("z", "s"), ("w", "v"))
_SILENT = re.compile(r"(?<=.)[aeiouyhj]|(.)(?=\1)")


@named
@dataclass(frozen=True, slots=True, repr=False)
class Name:
    """One way to write a name, as its readers need it."""

    is_one_word: bool
    given: Known
    """The first given name."""
    ends_in_vowel: bool
    beginnings: Known
    """Of that name: its initial, those of its nicknames, and its first three letters or more."""
    given_names: Known
    """What the given names could be called, or misspelt as."""
    middle_initial: Known
    middle_initials: Known
    surname: Known
    surnames: Known
    """What the surname could be misspelt as. Of two surnames, or two halves of one, either may go alone."""
    dropped: Known
    """The second surname, if this form is without it. Any other in its place makes another person."""
    generation: Known
    """The suffixes that say it, if the list does."""

    def may_be_called(self, word: str) -> bool:
        if len(word) == 1:
            return word in self.beginnings
        ways = misspellings(word)
        if not is_given_name(word):
            return word in self.beginnings or word[0] in self.given or any_of(self.given_names, ways)
        # `Mary` is not `Mark`, `Paul` not `Paula` and `Michael` not `Michelle`, but `Alexander` is `Aleksandr`.
        if word + "a" in self.given or (word[-1] == "a" and word[:-1] in self.given):
            return False
        ways = ways if len(word) > 5 else {word, _sound(word)}
        ways -= {_sound(word)} if (word[-1] in _VOWELS) != self.ends_in_vowel else set()
        return word[0] in self.given or any_of(self.given_names, ways)

    def may_have(self, suffix: str) -> bool:
        """A father and his son share all else. If only one side says which is meant, it may be either."""
        return not (suffix and self.generation) or suffix.lower() in self.generation


def forms_of(name: str) -> Iterator[tuple[Parts, Name]]:
    suffixes = _without_titles(folded(name))[1]
    number = max((GENERATIONS.get(each, 0) for each in suffixes), default=0)
    generation = known(*(each for each in GENERATIONS if GENERATIONS[each] == number))
    for whole in _wholes(name):
        initial = whole[1][0][0] if len(whole) > 2 and whole[1][0] not in PARTICLES else ""
        for parts in (whole, *_shortened(whole)):
            dropped = whole[-1][0] if parts[-1] != whole[-1] else ""
            yield parts, _name(parts, initial if parts[0] == whole[0] else "", dropped, generation)


def _name(parts: Parts, initial: str, dropped: str, generation: Known) -> Name:
    *given, last = map("".join, parts)
    first, *middle = given or [""]
    nicknames = nicknames_of(first)
    halves = (word for word in parts[-1] if len(word) > 3)
    others = (part for part in middle if len(part) > 1 and not is_given_name(part))
    return Name(
        is_one_word=len(parts) == len(parts[0]) == 1,
        given=known(first),
        ends_in_vowel=first[-1:] in _VOWELS,
        beginnings=known(*(each[:1] for each in (first, *nicknames)), *[*accumulate(first)][2:]),
        given_names=known(*nicknames, *(way for each in given for way in misspellings(each))),
        middle_initial=known(initial),
        middle_initials=known(initial, *(part[0] for part in middle)),
        surname=known(last),
        surnames=known(*misspellings(last), *halves, *others),
        dropped=known(dropped),
        generation=generation,
    )


def ways_of(name: str) -> list[Parts]:
    """The words of those forms, which is all that loading has time for."""
    ways = _wholes(name)
    return ways + [short for parts in ways if len(parts) > 2 for short in _shortened(parts)]


def orders_of(parts: Parts) -> Iterator[tuple[list[str], bool]]:
    """The words of each order of the parts, and whether the surname comes first."""
    yield _flat(parts), False
    if len(parts) == 2:
        yield parts[1] + parts[0], True
    elif len(parts) > 2:
        surname = next((at for at in range(1, len(parts) - 1) if parts[at][0] in PARTICLES), len(parts) - 1)
        yield _flat(parts[surname:] + parts[:1]), True
        yield _flat(parts[surname:] + parts[:surname]), True
        if surname < len(parts) - 1:  # Berg, Jan van der
            yield _flat(parts[-1:] + parts[:-1]), True
        else:  # García López, Ana
            yield _flat(parts[-2:] + parts[:-2]), True
        if len(parts[0][0]) > 1:
            yield _flat(parts[:1] + parts[surname:]), False
        if _PATRONYMIC.search(parts[-1][0]):  # It was given as surname, name and patronymic.
            yield parts[1] + parts[0], False
            yield _flat(parts[1:] + parts[:1]), False
            yield parts[0] + parts[1], True


def _wholes(name: str) -> list[Parts]:
    if plain := _COMMONEST.fullmatch(name):
        return [[[plain[1].lower()], [plain[2].lower()]]]
    return [*filter(None, map(_parts_of, spellings(name)))]


def _parts_of(folded_name: str) -> Parts:
    parts, _ = _without_titles(folded_name)
    if comma := next((at for at, part in enumerate(parts[:-1], 1) if part[-1] == ","), 0):
        parts = parts[comma:] + parts[:comma]
    if parts and max(map(len, parts)) == 1:  # A script without spaces.
        parts = [" ".join(parts)]
    return [words for part in parts if (words := words_of(_INNER_BREAK.sub(" ", part)))]


def _without_titles(folded_name: str) -> tuple[list[str], list[str]]:
    """The parts as they are written, and the suffixes that were among them."""
    parts, suffixes = folded_name.replace(",", ", ").split(), []
    while len(parts) > 2 and _bare(parts[0]) in TITLES:
        del parts[0]
    while len(parts) > 2 and _bare(parts[-1]) in SUFFIXES:
        suffixes.append(_bare(parts.pop()))
    for at in range(len(parts) - 2, 0, -1):
        if parts[at][-1] == "," and _bare(parts[at]) in GENERATIONS:  # Reed Jr., Martin
            suffixes.append(_bare(parts.pop(at)))
            parts[at - 1] += ","
    return parts, suffixes


def _shortened(parts: Parts) -> Iterator[Parts]:
    """Without a first initial, loose particles or a second surname. `orders_of` drops the middle names."""
    if len(parts) < 3:
        return
    given, *rest = parts
    if len(given[0]) == 1 and len(rest[0][0]) > 1 and rest[0][0] not in PARTICLES:  # J. Edgar Quill
        yield rest
    bare = [given, *(part for part in rest[:-1] if part[0] not in LOOSE_PARTICLES or len(part) > 1), rest[-1]]
    if bare != parts and (len(bare) > 2 or len(given[0]) > 1):
        yield bare
    if len(bare) > 2 and may_be_a_given_name(given[0]) and _is_a_first_surname(bare[-2]):
        yield bare[:-1]
        if bare != parts and (end := parts.index(bare[-2]) + 1) >= len(bare):
            yield parts[:end]
        if len(bare) > 3:
            yield [given, *bare[-2:]]


def _is_a_first_surname(part: list[str]) -> bool:
    """As against a middle name, a patronymic, or a syllable of a Chinese, Korean or Vietnamese name."""
    word = "".join(part)
    is_other = len(word) < 4 or not word.isascii() or word in PARTICLES or may_be_a_given_name(part[0])
    return word in _ALSO_SURNAMES or not is_other


def _bare(part: str) -> str:
    return part.lower().replace(".", "").replace("-", "").rstrip(",")


def _flat(parts: Parts) -> list[str]:
    return [word for part in parts for word in part]


def misspellings(word: str) -> set[str]:
    """Two words that differ by a letter, or that sound alike, have one of these in common."""
    without_a_letter = (word[:at] + word[at + 1 :] for at in range(1, len(word))) if len(word) > 4 else ()
    return {word, _sound(word), *without_a_letter}


def _sound(word: str) -> str:
    for letters, sound in _SOUNDS:
        word = word.replace(letters, sound)
    consonants = _SILENT.sub("", word)
    return f"~{consonants if len(consonants) > 2 else word}"
