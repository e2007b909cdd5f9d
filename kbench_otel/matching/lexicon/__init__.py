"""What we know of words: given names, nicknames, everyday English, stems, and the names of countries."""

import re
from collections.abc import Container
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import snowballstemmer
from nicknames import NickNamer

from kbench_otel.matching.page import skeleton

_HISTORIC = "historic"


class Region(NamedTuple):
    """A country or a state."""

    names: list[str]
    codes: list[str]
    demonyms: list[str]
    within: list[str]
    """The code of its country, if it is part of one."""

    @property
    def marks(self) -> list[str]:
        """What `overlaps` knows it by. A country that is no more, and so has no code, may have held any place."""
        if self.within:
            return [f"{self.names[0]} in {self.within[0]}", f"a part of {self.within[0]}"]
        return self.codes or [_HISTORIC]

    def overlaps(self, marks: Container[str]) -> bool:
        """Whether one of the regions with these marks is this one, lies in it or holds it."""
        own = self.marks[0]
        others = self.within[:1] or [f"a part of {code}" for code in self.codes]
        return own == _HISTORIC or any(mark in marks for mark in (own, _HISTORIC, *others))

    @property
    def parts(self) -> list["Region"]:
        return [] if self.within else [each for each in _REGIONS if each.within and each.within[0] in self.codes]


def _lines(name: str) -> list[str]:
    return [line for line in (files(__name__) / name).read_text(encoding="utf-8").splitlines() if line[0] != "#"]


def _words(name: str) -> frozenset[str]:
    return frozenset(" ".join(_lines(name)).split())


GENERATIONS = {
    word: number
    for number, words in enumerate(("sr snr senior", "jr jnr junior filho ii", "iii", "iv"), 1)
    for word in words.split()
}
"""The suffixes that tell a father from his son."""

_NICKNAMER = NickNamer()
_COMMON = _words("common_words.txt")
_GIVEN = _words("given_names.txt")
_REGIONS = [Region(*([*filter(None, part.split(";"))] for part in line.split("|"))) for line in _lines("places.txt")]
# The list of common words is short, and these endings tell most of the rest from names.
_NOT_A_NAMES_ENDING = re.compile(r"\w{3}(?:tion|sion|ment|ness|ship|ity|ing|ogy|phy|ice|ics|ist|ed|ate|day|view)s?")
_DOER = re.compile(r"(?<=\w{4})(?:is[mt]|ian|eon|eri|(?<=ph)i|[eo]r|e)\Z")


def is_common(word: str) -> bool:
    """Whether a word in lower case is everyday English. It may be a name as well, as `brown` is."""
    return word in _COMMON or word.removesuffix("s") in _COMMON or bool(_NOT_A_NAMES_ENDING.fullmatch(word[-8:]))


def is_given_name(word: str) -> bool:
    """Of those that are also everyday words, only the well-known ones: `mark` is, and `summer` is not."""
    return word in _GIVEN and (word not in _COMMON or bool(_NICKNAMER.nicknames_of(word)) or word in ("mark", "will"))


def may_be_a_given_name(word: str) -> bool:
    """`guy` and `summer` too."""
    return word in _GIVEN


def nicknames_of(name: str) -> set[str]:
    """Both ways: `bob` for `robert`, and `robert` for `bob`."""
    return _NICKNAMER.nicknames_of(name) | _NICKNAMER.canonicals_of(name)


@lru_cache(maxsize=4096)
def root(word: str) -> str:
    """What `biologist` and `biology` share. A stemmer has state, so each call makes its own."""
    if not (word.isascii() and word.isalpha()):
        return word
    stem = snowballstemmer.stemmer("english").stemWord
    return str(stem(_DOER.sub("", stem(word))).removesuffix("e"))


def regions_called(text: str) -> list[Region]:
    """By name, demonym or code. A code has to be in capitals."""
    letters = skeleton(text)
    return _by_name().get(letters) or _by_name().get(letters.upper() if text.isupper() else "", [])


@cache
def _by_name() -> dict[str, list[Region]]:
    table: dict[str, list[Region]] = {}
    for region in _REGIONS:
        for key in {*map(skeleton, region.names + region.demonyms), *region.codes}:
            table.setdefault(key, []).append(region)
    return table
