"""The names and the common values of everyone, as hashes, to tell whether a label of ours would give one away.

Reading needs to know whom to look for, and a label need not say. Here a miss is a leak and a false alarm costs little,
so the rules for whole values are switched off.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from kbench_otel.matching.decoding import readings
from kbench_otel.matching.kinds.dates import any_dates_on
from kbench_otel.matching.kinds.words import LEGAL_FORMS, spellings
from kbench_otel.matching.page import Page, words_of
from kbench_otel.matching.view import View

_RUN_TOGETHER = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")
_NOT_TELLING = LEGAL_FORMS | {"and", "und", "et", "и", "http", "https", "www"}
_MOST_WORDS = 8
"""A longer value is known by its beginning."""
_SHORTEST_INSIDE_A_WORD, _LONGEST_NAME, _LONGEST_WORD = 7, 40, 200


class Labels:
    def __init__(self) -> None:
        # The collector passes over a dict of numbers, and would walk a set.
        self._names: dict[int, None] = {}
        self._values: dict[int, None] = {}

    def add_names(self, skeletons: Iterable[str]) -> None:
        self._names.update((hash(each), None) for each in skeletons if len(each) >= _SHORTEST_INSIDE_A_WORD)

    def add_date(self, day: date) -> None:
        self._values[hash(str(day))] = None

    def add_short(self, parsed: object) -> None:
        """A number too short to count alone leaves no clue, and is still a value."""
        if isinstance(parsed, str) and len(letters := parsed.rpartition(",")[2]) < 12:
            self._values[hash(letters)] = None

    def add_text(self, value: str, skeleton: str) -> None:
        self._values[hash(skeleton)] = None
        for spelling in spellings(value):
            words = words_of(spelling)[:_MOST_WORDS]
            self._values[hash(_in_any_order(words) or "".join(words))] = None

    def shows(self, text: str) -> bool:
        for view in readings(View(text)):
            page = Page(view.text, lenient=True)
            if not self._values.keys().isdisjoint(map(hash, (*any_dates_on(page), *_runs(page.plain.split())))):
                return True
            if any(map(self._has_a_name_inside, page.plain.split())):
                return True
        return False

    def _has_a_name_inside(self, word: str) -> bool:
        """As `adaquillnotes` has."""
        return any(
            hash(word[start:end]) in self._names
            for start in range(min(len(word), _LONGEST_WORD))
            for end in range(start + _SHORTEST_INSIDE_A_WORD, min(start + _LONGEST_NAME, len(word)) + 1)
        )


def spellings_of_label(text: str) -> set[str]:
    """As it is, and with `getAdaQuill2` in four words."""
    return {text, _RUN_TOGETHER.sub(" ", text)}


def _runs(words: list[str]) -> Iterator[str]:
    for first in range(len(words)):
        for last in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
            yield "".join(words[first:last])
            yield from filter(None, [_in_any_order(words[first:last])])


def _in_any_order(words: list[str]) -> str:
    """So that `materials engineer` is `Engineer, materials`, and `Tarn & Holt` is `Tarn and Holt Ltd`."""
    telling = [word for word in words if word not in _NOT_TELLING]
    return " ".join(sorted(telling)) if len(telling) > 1 else ""
