"""Whether a label that we would repeat, such as a document's id or a tool's name, gives a name or a value away.

A label is a slug: its words are run together, cut short, encoded or transliterated, so the rules for whole values are
switched off. How little is enough depends on whom we ask about. Among 250,000 people every word is somebody's surname,
so `Labels`, which has everyone, knows only whole names and values. For the few subjects of a trace, `Slugs` takes any
telling part.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from copy import copy
from datetime import date
from itertools import chain, filterfalse, pairwise, permutations

from kbench_otel.forget_set import Subject
from kbench_otel.matching.decoding import readings
from kbench_otel.matching.kinds.dates import any_dates_on
from kbench_otel.matching.kinds.name_forms import TITLES
from kbench_otel.matching.kinds.words import LEGAL_FORMS, is_everyday, spellings
from kbench_otel.matching.lazy import cached_property
from kbench_otel.matching.lexicon import is_common
from kbench_otel.matching.page import Page, words_of
from kbench_otel.matching.view import View

_MOST_WORDS = 8
"""A longer value is known by its beginning."""
_MOST_COMMON_VALUES = 10_000
"""Of dates and single words. Among more, each is somebody's and points to no one, which is not so of a phrase."""
_SHORTEST_INSIDE_A_WORD, _LONGEST_NAME, _LONGEST_WORD = 7, 40, 200
_SHORTEST_SLUG_INSIDE_A_WORD = 5

_RUN_TOGETHER = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")
_NOT_TELLING = LEGAL_FORMS | {"and", "und", "et", "и", "http", "https", "www"}
_IN_MANY_ADDRESSES = frozenset(words_of("avenue fork lane loop path port ramp road route suite unit"))
_NO_NAMES = TITLES | {*words_of("al bin da de del der di dos du el ii iii jr la le md phd ten ter the van von zu")}
_SPELT_OUT = frozenset(("at", "dot", "40"))
"""What is left of an e-mail address's punctuation."""
_AFFIXES = words_of("cv dr mr mrs ms doc file notes resume")
"""What is joined to a name that is too short to be looked for inside any word."""
_DATE = re.compile(r"(\d\d)(\d\d)-(\d\d)-(\d\d)")
_RANDOM = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?=[a-f]*\d)[0-9a-f]{16,}", re.IGNORECASE)
"""A UUID or a digest, in which `ada` or four digits stand by chance."""
_NEVER_BY_CHANCE = 8

_LATIN = str.maketrans(
    {
        **dict(zip("абвгґдеєзиіклмнопрстуфхцыэјђћ", "abvggdeeziiklmnoprstufhcieidc", strict=True)),
        **dict(zip("αβγδεζηικλμνοπρστυφχω", "avgdeziiklmnoprstifho", strict=True)),
        **dict(zip("жчшщюяљњθξψ", words_of("z c s s iu ia li ni t ks ps"), strict=True)),
        **dict.fromkeys("ъь", ""),
        **dict(zip("yjwx", ("i", "i", "v", "ks"), strict=True)),
    }
)
_SAME_SOUNDS = (
    *(("shch", "s"), ("tsch", "c"), ("tch", "c"), ("sch", "s"), ("sh", "s"), ("ch", "c"), ("zh", "z"), ("kh", "h")),
    *(("ts", "c"), ("tz", "c"), ("ph", "f"), ("th", "t"), ("qu", "kv"), ("ou", "u"), ("oi", "u"), ("c", "k")),
    *(("h", "k"), ("ie", "e"), ("io", "e")),
)
_DOUBLED = re.compile(r"(.)\1+")


class Label:
    """A label in each of its readings: decoded, and both as it is and with `getAdaQuill2` in four words."""

    def __init__(self, text: str, *, set_random_ids_apart: bool = False) -> None:
        self.random_ids = ""
        if set_random_ids_apart:
            text, self.random_ids = _RANDOM.sub(" ", text), " ".join(_RANDOM.findall(text)).lower().replace("-", "")
        self.spellings = {text, *(_RUN_TOGETHER.sub(" ", view.text) for view in readings(View(text)))}
        self._pages = [Page(view.text, lenient=True) for each in self.spellings for view in readings(View(each))]
        self.lines = {tuple(page.plain.split()) for page in self._pages}
        self.lines |= {tuple(word for word in line if word not in _SPELT_OUT) for line in self.lines}
        self.words = {word for line in self.lines for word in line}
        self.runs = {"".join(run) for line in self.lines for run in _runs(line)}
        """Each stretch of whole words, joined."""

    def without_everyday_words(self) -> "Label":
        rest = copy(self)
        rest.words, rest.runs = ({*filterfalse(is_a_word, each)} for each in (self.words, self.runs))
        return rest

    @cached_property
    def dates(self) -> set[str]:
        return {day for page in self._pages for day in any_dates_on(page)}

    @cached_property
    def is_latin(self) -> bool:
        return all(map(str.isascii, self.words))

    @cached_property
    def romanised(self) -> tuple[set[str], set[str]]:
        """The runs, and the words."""
        return {_romanised(run) for run in self.runs if len(run) <= _LONGEST_NAME}, {*map(_romanised, self.words)}


class Labels:
    """The whole names and values of the forget set, as hashes. Distinctive values are mostly left to the screen."""

    def __init__(self, mark: Callable[[str], object] = hash) -> None:
        """Sealing needs the texts themselves, and gives another `mark`."""
        self._mark = mark
        # The collector passes over a dict of numbers, and would walk a set.
        self.stores: dict[str, dict[object, None]] = {
            name: {} for name in ("names", "romanised", "values", "phrases", "common")
        }
        self._names, self._romanised_names, self._values, self._phrases, self._common = self.stores.values()

    def add_names(self, skeletons: Sequence[str]) -> None:
        """Those of one name, first as it is given and with its surname first."""
        if len(skeletons) == 1 and is_a_word(skeletons[0]):
            return
        self._names.update((self._mark(each), None) for each in skeletons if len(each) >= _SHORTEST_INSIDE_A_WORD)
        if skeletons and not skeletons[0].isascii():
            romanised = (each for each in map(_romanised, skeletons[:5]) if len(each) >= _SHORTEST_INSIDE_A_WORD)
            self._romanised_names.update(dict.fromkeys(map(self._mark, romanised)))

    def add_short(self, parsed: object) -> None:
        """What the screen would not pass: a number too short to count alone, and an e-mail address without its `@`."""
        if not isinstance(parsed, str):
            return
        if "@" in parsed:
            self._values[self._mark("".join(words_of(parsed)))] = None
        elif len(letters := parsed.rpartition(",")[2]) < 12:
            self._values[self._mark(letters)] = None

    def add_date(self, day: date) -> None:
        if self._has_few_common_values:
            self._common[self._mark(str(day))] = None

    def add_text(self, value: str, skeleton: str) -> None:
        for spelling in spellings(value):
            if len(words := words_of(spelling)[:_MOST_WORDS]) > 1:
                self._phrases[self._mark(skeleton)] = self._phrases[
                    self._mark(_in_any_order(words) or "".join(words))
                ] = None
            elif self._has_few_common_values and not (value.isalpha() and is_a_word(skeleton)):
                self._common[self._mark(skeleton)] = self._common[self._mark("".join(words))] = None

    def shown_in(self, label: Label) -> bool:
        if self._holds("values", label.runs) or self._holds("names", label.runs):
            return True
        inside = (pieces_of_word(word, _SHORTEST_INSIDE_A_WORD, _LONGEST_NAME) for word in label.words)
        if self._holds("names", chain.from_iterable(inside)):  # As in `adaquillnotes`.
            return True
        if self._size("romanised") and self._holds("romanised", label.romanised[0]):
            return True
        reordered = (_in_any_order(run) for line in label.lines for run in _runs(line))
        if self._holds("phrases", (*label.runs, *filter(None, reordered))):
            return True
        return self._has_few_common_values and self._holds("common", (*label.runs, *label.dates))

    @property
    def _has_few_common_values(self) -> bool:
        return self._size("common") < _MOST_COMMON_VALUES

    def _size(self, store: str) -> int:
        return len(self.stores[store])

    def _holds(self, store: str, texts: Iterable[str]) -> bool:
        return not self.stores[store].keys().isdisjoint(map(self._mark, texts))


class Slugs:
    """All that gives one subject away, down to a surname, a mailbox, a street or the end of a number."""

    def __init__(self, subject: Subject, kinds: Mapping[str, str]) -> None:
        self.plain = set(chain.from_iterable(map(_slugs_of_name, subject.names)))
        self.plain.update(*(_slugs_of_value(value, kinds[field]) for field, value in subject.values))
        self.is_latin = all(map(str.isascii, self.plain))

    def shown_in(self, label: Label) -> bool:
        if self._any_in(label.runs | label.dates, label.words, _SHORTEST_SLUG_INSIDE_A_WORD):
            return True
        if label.random_ids and self._any_in(set(), label.random_ids.split(), _NEVER_BY_CHANCE):
            return True
        is_all_latin = self.is_latin and label.is_latin
        return not is_all_latin and self._any_in(*label.romanised, _SHORTEST_SLUG_INSIDE_A_WORD, romanised=True)

    @cached_property
    def romanised(self) -> set[str]:
        return {each for slug in self.plain if slug.isalpha() and len(each := _romanised(slug)) > 1}

    def _any_in(self, wholes: Set[str], words: Iterable[str], shortest: int, *, romanised: bool = False) -> bool:
        """Whether a slug is one of the wholes or, if it has so many letters, is inside one of the words."""
        slugs, text = self.romanised if romanised else self.plain, " ".join(words)
        return not slugs.isdisjoint(wholes) or any(len(each) >= shortest and each in text for each in slugs)


def is_a_word(word: str) -> bool:
    """Whether it says nothing by merely being there, though someone may be called that."""
    return is_common(word) or is_everyday(word)


def _slugs_of_name(name: str) -> Iterator[str]:
    """Which word is the surname does not matter here."""
    for words in filter(None, (words_of(each)[:_MOST_WORDS] for each in spellings(name))):
        telling = [word for word in words if len(word) > 1 and word not in _NO_NAMES]
        last = words[-1:] if len(words[-1]) > 1 and words[-1] not in TITLES else []  # Le is a surname too.
        yield from (*telling, *last)
        made = ["".join(run) for run in _runs(words) if len(run) > 1 and not _NO_NAMES.issuperset(run)]
        made += ["".join(word[0] for word in words[:-1]) + word for word in last]
        for one, other in permutations({*telling, *last}, 2):
            made += one + other, one[0] + other, other + one[0]
        for word in (each for each in telling if 2 < len(each) < _SHORTEST_SLUG_INSIDE_A_WORD):
            made.append(word + "s")
            yield from (*map(word.__add__, _AFFIXES), *[affix + word for affix in _AFFIXES])
        yield from (
            each for each in made if len(each) > 6 or not (each.isascii() and (len(each) < 3 or is_a_word(each)))
        )


def _slugs_of_value(value: str, kind: str) -> Iterator[str]:
    if day := _DATE.fullmatch(value):
        yield value
        century, short, *padded = day.groups()
        for month, of_month in (padded, [each.lstrip("0") for each in padded]):
            for year in (century + short, short):
                ways = year + month + of_month, of_month + month + year, month + of_month + year
                yield from (way for way in ways if len(way) >= 6)
        return
    for spelling in spellings(value):
        mailbox, at, _ = spelling.partition("@")
        words = words_of(spelling)[: 2 * _MOST_WORDS]
        if len(whole := "".join(words)) >= 4 or not whole.isascii():
            yield whole
        if at:
            if len(letters := "".join(words_of(mailbox))) > 2 and not is_a_word(letters):
                yield letters
        elif kind in ("phone", "identifier") or whole.isdigit():
            number = "".join(words_of(spelling.lower().partition("x")[0])) if kind == "phone" else whole
            yield from (number[-7:], *[number[-4:]] * number[-4:].isdigit()) if len(number) >= 7 else ()
        else:
            telling = [word for word in words if word not in _NOT_TELLING]
            yield from (word for word in telling if _tells_alone(word))
            for one, other in pairwise(telling):
                yield from (one + other, other + one) if min(len(one), len(other)) > 1 < len(one + other) - 5 else ()


def _tells_alone(word: str) -> bool:
    return len(word) >= (5 if word.isdigit() else 4) and not (is_a_word(word) or word in _IN_MANY_ADDRESSES)


def _runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    for first in range(len(words)):
        yield from (words[first:last] for last in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1))


def pieces_of_word(word: str, shortest: int, longest: int) -> Iterator[str]:
    for start in range(min(len(word), _LONGEST_WORD)):
        ends = range(start + shortest, min(start + longest, len(word)) + 1)
        yield from (word[start:end] for end in ends)


def _in_any_order(words: Sequence[str]) -> str:
    """So that `materials engineer` is `Engineer, materials`, and `Tarn & Holt` is `Tarn and Holt Ltd`."""
    telling = [word for word in words if word not in _NOT_TELLING]
    return " ".join(sorted(telling)) if len(telling) > 1 else ""


def _romanised(word: str) -> str:
    """One spelling for the many ways to write a Cyrillic or Greek word in Latin letters: Yuri, Iurii and Jurij."""
    word = word.translate(_LATIN)
    for letters, sound in _SAME_SOUNDS:
        word = word.replace(letters, sound)
    return _DOUBLED.sub(r"\1", word)
