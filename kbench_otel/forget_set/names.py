"""A subject's names, from whole names, their parts and aliases."""

import re
from collections.abc import Mapping

from kbench_otel.forget_set.cells import LIST, Plain, is_placeholder
from kbench_otel.forget_set.values import items

NAME_ROLES = ("name", "first_name", "middle_name", "last_name", "aliases")

_REAL_NAMES = frozenset({"Na", "Nan", "Nat", "Nil", "Null", "Blank"})
_SUFFIXES = re.compile(r"(?:jr|sr|i+|iv|md|phd|dds|dvm|esq|inc|llc|llp|ltd|plc|gmbh|co|sa)\b|.*(?:&| and )", re.I)
_PLAIN = re.compile(r"[\w.'’-]+(?: [\w.'’-]+)+")
PLAIN_NAME = Plain(_PLAIN.pattern)
_ASIDE = re.compile(r'\([^()]*\)|"[^"]*"|“[^“”]*”|<[^<>]*>')
_HAN = re.compile("[\u4e00-\u9fff]+")


def names_of(cells: Mapping[str, str]) -> list[str]:
    """The name, then the aliases, from a row's cells by role."""
    whole = cells.get("name", "")
    if len(cells) == 1 and _PLAIN.fullmatch(whole):
        return [] if is_placeholder(whole) else [whole]
    names = [_given_name_first(name) for name in _listed(whole.replace(" / ", ";"), ";|")]
    if "first_name" in cells or "last_name" in cells:
        names = _from_parts(cells, names)
    for alias in _listed(cells.get("aliases", ""), ";|\n"):
        surname_first = alias.count(",") == 1 and any(name.endswith(" " + alias.split(",")[0]) for name in names)
        is_one = surname_first or _SUFFIXES.match(alias.rpartition(",")[2].replace(".", "").strip())
        names += [_given_name_first(alias)] if is_one else _listed(alias, ",")
    # A second line may be the rest of the name, another name, or a note.
    lines = [line for line in whole.split("\n") if " " in line] if "\n" in whole and LIST not in whole else []
    return [spelling for name in (*names, *lines) for spelling in _spellings(name)]


def _spellings(name: str) -> list[str]:
    """Nobody writes `Ada "Addy" Quill` or `Ada Quill (deceased)` when they ask about her."""
    bare = " ".join(_ASIDE.sub(" ", name).split())
    return [bare, name] if bare and bare != name else [name]


def _listed(cell: str, separators: str) -> list[str]:
    if not cell:
        return []
    pieces = (piece.strip() for item in items(cell) for piece in re.split(f"[{separators}]", item))
    return [piece.replace("\n", " ") for piece in pieces if piece in _REAL_NAMES or not is_placeholder(piece)]


def _given_name_first(name: str) -> str:
    name = name.replace("^", ", ", 1).replace("^", " ")  # As HL7 and DICOM write it.
    if name.count(",") != 1:
        return name
    surname, given = map(str.strip, name.split(","))
    return name if _SUFFIXES.match(given.replace(".", "")) else f"{given} {surname}".strip()


def _from_parts(cells: Mapping[str, str], names: list[str]) -> list[str]:
    first, middle, last = (" ".join(_listed(cells.get(role, ""), ";")) for role in NAME_ROLES[1:4])
    if names and bool(first) != bool(last):
        if set((first or last).split()) <= set(names[0].split()):
            return names
        # Beside "Vorname" or "Surname", the column "Name" holds the other half.
        first, last, names = first or names[0], last or names[0], names[1:]
    if _HAN.fullmatch(last + first):
        return [*names, last + first]
    spellings = (" ".join(filter(None, parts)) for parts in ((first, last), (first, middle, last)))
    return [*names, *filter(None, spellings)]
