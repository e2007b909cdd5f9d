"""Ids go into findings, so they must say nothing about the person."""

import re
import string
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from operator import contains

from kbench_otel.forget_set.cells import LIST, listed, without_accents

_PERSONAL = re.compile(r".*\w@\w|\+\d[\d ().-]{7,}$|\d{3}-\d\d-\d{4}$|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$")
_PUNCTUATION = (string.punctuation + " ").encode()
_SHORTEST = 6
"""A shorter value could be in an id by chance."""


def personal_ids(ids: Sequence[str], names: Sequence[str], values: Collection[Sequence[str]]) -> list[str]:
    """Those of a batch's ids that are personal. A look down each column clears nearly all of the others."""
    keys = _squeezed_each(ids)
    rows = range(len(ids))
    suspects = set(compress(rows, map(_PERSONAL.match, ids)))
    for cells in (names, list(map(_surname_first, names)), *values):
        texts = _squeezed_each(cells)
        inside = compress(rows, map(contains, keys, texts))
        suspects.update(row for row in inside if len(texts[row]) >= _SHORTEST or texts[row] == keys[row])
        if LIST in "".join(cells):
            suspects.update(row for row in rows if LIST in cells[row])
    return [
        ids[row]
        for row in sorted(suspects)
        if ids[row] and is_personal(ids[row], listed(names[row]), [cells[row] for cells in values])
    ]


def is_personal(subject_id: str, names: Iterable[str], values: Iterable[str]) -> bool:
    """Whether the id is an e-mail address or the like, or holds one of the subject's names or values."""
    if _PERSONAL.match(subject_id):
        return True
    texts = [subject_id]
    for name in names:
        texts += (name, _surname_first(name))
    named = len(texts) - 1
    key, *spellings = squeezed(LIST.join([*texts, *values])).split(LIST.encode())
    return key in spellings[:named] or any(len(each) >= _SHORTEST for each in filter(key.__contains__, spellings))


def squeezed(text: str) -> bytes:
    """Without case, accents, spaces or punctuation."""
    return without_accents(text.casefold()).encode().translate(None, _PUNCTUATION)


def _squeezed_each(cells: Sequence[str]) -> list[str]:
    """In one go, and with a character for each byte, since bytes are slower to search. No cell holds a tab."""
    return squeezed("\t".join(cells)).decode("latin-1").split("\t")


def _surname_first(name: str) -> str:
    first, _, last = name.rpartition(" ")
    return last + first
