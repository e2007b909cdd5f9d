"""Take a name of the forget set apart, and put it together in each order in which people write it."""

import re
from collections.abc import Iterator

from kbench_otel.matching.page import words_of

Parts = list[list[str]]
"""The words of each part of a name, the given name first: `[["mary", "ann"], ["quill"]]`."""

PARTICLES = frozenset(words_of("al bin da de del della der di dos du el la le ten ter van von zu"))

TITLES = frozenset(
    words_of("capt col dame doctor dott dr fr frau herr hon ing lady lord lt madam miss mlle mme mr mrs ms mx prof")
    + words_of("dipling dra mag med professor rev sgt sir sr sra srta univprof господин госпожа")
)
SUFFIXES = frozenset(words_of("cpa dds dvm esq ii iii iv jd jr mba md msc phd rn sr"))
_PATRONYMIC = re.compile(r"(?:вич|вн|ичн)(?:[аеуы]|ем|ои)?\Z")
_COMMONEST = re.compile("([A-Z][a-z]+) ([A-Z][a-z]+)")
_INNER_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")


def parts_of(folded: str) -> Parts:
    """Without titles."""
    if plain := _COMMONEST.fullmatch(folded):
        return [[plain[1].lower()], [plain[2].lower()]]
    parts = folded.replace(",", ", ").split()
    while len(parts) > 2 and _bare(parts[0]) in TITLES:
        del parts[0]
    while len(parts) > 2 and _bare(parts[-1]) in SUFFIXES:
        del parts[-1]
    if comma := next((at for at, part in enumerate(parts[:-1], 1) if part[-1] == ","), 0):
        parts = parts[comma:] + parts[:comma]
    if parts and max(map(len, parts)) == 1:  # A script without spaces.
        parts = [" ".join(parts)]
    return [words for part in parts if (words := words_of(_INNER_BREAK.sub(" ", part)))]


def orders(parts: Parts) -> Iterator[tuple[list[str], bool]]:
    """The words of each way to write the name, and whether its surname comes first."""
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


def middle_initial(parts: Parts) -> str:
    return parts[1][0][0] if len(parts) > 2 and parts[1][0] not in PARTICLES else ""


def _bare(part: str) -> str:
    return part.lower().replace(".", "").replace("-", "").rstrip(",")


def _flat(parts: Parts) -> list[str]:
    return [word for part in parts for word in part]
