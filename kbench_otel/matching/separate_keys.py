"""One value under several keys, put back together: `{"year": 1984, "month": 3, "day": 27}` reads as `1984-3-27`.

This works on text, so JSON, reprs, YAML, XML, query strings and flattened attributes all come out alike.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from kbench_otel.matching.lazy import on_first_use
from kbench_otel.matching.streams import LONGEST_KEY
from kbench_otel.matching.view import BREAK, Range, View, fold_text

if TYPE_CHECKING:  # It brings the decoders, which the processors do not need until a forget set is loaded.
    from kbench_otel.matching.page import Page


# For each whole, its parts in the order in which they are written, and the keys of each.
_KEYS = {
    "date": {"year": "year|yyyy|jahr|год", "month": "month|mm|monat|месяц", "day": "day|dd|tag|день"},
    "name": {
        "first": "first.?name|given.?names?|fore.?name|first|given|name|fname|vorname|имя|"
        "prenom|nombres?|nome|voornaam",
        "last": "last.?name|family.?name|sur.?name|last|family|lname|nachname|фамилия|nom|apellidos?|"
        "cognome|sobrenome|achternaam",
    },
    "address": {
        "number": "(?:house|street|building).?(?:number|num|no|nr)|number|house|hausnummer|дом",
        "street": "street(?:.?name|.?address|.?1)?|(?:addr(?:ess)?(?:.?lines?)?|line)(?:.?1)?|road|strasse|улица",
        "unit": "unit|apt|apartment|suite|flat",
        "line2": "(?:address|addr|street)?.?line.?2|(?:address|addr|street).?2",
        "town": "city|town|locality|ort|stadt|город",
        "region": "state|region|province",
        "postcode": "zip(?:.?code)?|post(?:al)?.?code|postal|plz|индекс",
    },
}
_WHOLE_OF = {part: whole for whole, parts in _KEYS.items() for part in parts}
_ORDER = tuple(_WHOLE_OF)
_WORD_START = r"(?:(?<![^\W_])|(?<=birth)|(?<=[a-z])(?=(?-i:[A-Z])))"
_ANY_PART = "|".join(f"(?P<{part}>{keys})" for parts in _KEYS.values() for part, keys in parts.items())
_KEY = on_first_use(rf"(?P<prefix>.*?){_WORD_START}(?:{_ANY_PART})(?:.?of.?(?P<of>\w+))?", re.IGNORECASE)

# Every whole has a key that ends in one of these. Keys such as `name` and `state` are everywhere, and are no sign.
_SIGNS = (
    "month|mm|monat|месяц|month.?of.?birth|last|last.?name|family|family.?name|surname|lname|nachname|фамилия|"
    "prenom|apellido|apellidos|cognome|sobrenome|achternaam|"
    "street|street.?name|city|town|locality|zip|zip.?code|postal|postal.?code|post.?code|plz|strasse|улица|город"
)
# It is matched against the text backwards, so that the search skips from colon to colon in C.
_SIGN_BACKWARDS = on_first_use(rf""": ?["']?\\*(?:{_SIGNS[::-1].replace("?.", ".?")})""")
_SURNAME_ON_A_LINE = on_first_use(
    r"ame(?:(?<=st.[Nn]ame)|(?<=ly.[Nn]ame)|(?<=urname))(?: {0,40}[|\t]| {2}) {0,40}[^\s|]+(?: [^\s|]+){0,3} *\|? *$",
    re.M,
)

_ENOUGH = [
    {"year", "month", "day"},
    {"first", "last"},
    *({"street", other} for other in ("number", "unit", "town", "postcode")),
]
_BEFORE = {"month": "-", "day": "-", "unit": ", #", "line2": ", ", "town": ", ", "region": ", "}
_EMPTY = ("null", "None", "nil", "NULL", "NaN", "nan", "undefined")
_REACH = 400
_PAIR = on_first_use(
    r"""(?<![\w./])
    (?P<key>(?:(?i:first|last|given|family|house|street|zip|postal|birth|(?:year|month|day)\ of)\ )?[\w.]{2,80})
    (?:["']?\ ?[:=][\ \t]{0,9}(?:\[\s{0,20})?|>
      # A table of two columns, as `psql -x` prints a row.
      | (?<=[Nn]ame)(?:\ {0,40}[|\t]\ {0,9}|\ {2,40})(?=[^\n|\t]{1,120}\|?\ {0,9}(?:[\r\n]|\Z))
    )
    (?=  # The value is not consumed, since it may itself be a text with pairs in it.
        "(?P<double>[^"\n]{1,120})"
      | '(?P<single>[^'\n]{1,120})'
      | (?P<number>\d{1,6})(?=[.!?](?!\d))
      | (?P<bare>[^\W_][^\n,;&<>(){}"=|]{0,120}?)(?=\s{0,9}(?:[\n,;&<(){}"|]|'(?!\w)|\Z)|\ [\w.]{1,80}[:=])
    )""",
    re.VERBOSE,
)
_WALLS = "{}" + BREAK
_OBJECT_END = on_first_use(rf"[{_WALLS}]|\n *\n")
_HAS_DESIGNATOR = on_first_use(r"[^\W\d]{2}|#")
_SPACED_OUT = on_first_use(r" [^ -~]")
_HAS_NUMBER = on_first_use(r"\d+ ")

_Parts = dict[str, Range]


class _KeyPart(NamedTuple):
    name: str
    whole: str
    prefix: str
    """What tells one whole from another: the `birth` of `birth_year`, the `billing` of `billingCity`."""


def composed(view: View, near: Iterable[int]) -> Iterator[tuple[View, list[Range]]]:
    """Each value that the keys round these offsets of a folded text make up, and the ranges of its parts."""
    stretches: list[Range] = []
    for at in sorted(near):
        if stretches and at < stretches[-1][1] < stretches[-1][0] + _REACH:
            continue  # It is in the same short object.
        start, end = _object_round(view.text, at, _REACH)
        stretches.append((stretches.pop()[0] if stretches and start < stretches[-1][1] else start, end))
    for start, end in stretches:
        for parts in _groups(view.text, start, end) if _has_sign(view.text[start:end]) else ():
            if any(enough <= parts.keys() for enough in _ENOUGH):
                yield _written_out(view, parts)


def words_of_siblings(page: "Page", at: int) -> list[str]:
    """All the words that could be put together with the one here."""
    if page.has_parts is None:
        page.has_parts = _has_sign(page.text)
    if not page.has_parts:
        return []
    start, end = _object_round(page.text, at, 2 * _REACH)
    return page.plain[start:end].split() if _has_sign(page.text[start:end]) else []


@lru_cache(maxsize=1024)
def part_named(key: str) -> _KeyPart | None:
    """The part of a date, a name or an address that this key names."""
    found = _KEY.fullmatch(fold_text(key)) if len(key) < LONGEST_KEY else None
    if found is None:
        return None
    name = next(filter(found.group, _ORDER))
    prefix = (found["prefix"] + (found["of"] or "")).lower().strip("_.- ")
    # `address_city` belongs with `street_address`.
    return _KeyPart(name, _WHOLE_OF[name], prefix.removesuffix("address").rstrip("_.- "))


def _has_sign(text: str) -> bool:
    """Whether the text may hold a value in separate keys."""
    if "\n" in text and _SURNAME_ON_A_LINE.search(text):
        return True
    if ":" not in text and "=" not in text and ">" not in text:
        return False
    return bool(_SIGN_BACKWARDS.search(text.replace("=", ":").replace(">", ":").lower()[::-1]))


def _object_round(text: str, at: int, reach: int) -> Range:
    low, high = max(at - reach, 0), min(at + reach, len(text))
    for wall in _WALLS:
        low = max(low, text.rfind(wall, low, at))
        high = end if (end := text.find(wall, at, high)) >= 0 else high
    return low, high


def _groups(text: str, start: int, end: int) -> Iterator[_Parts]:
    """Parts belong together if they have one prefix, until the object ends or a part comes a second time."""
    groups: dict[tuple[str, str], _Parts] = {}
    for pair in _PAIR.finditer(text, start, end):
        if pair["bare"] not in _EMPTY and (part := part_named(pair["key"])):
            if _OBJECT_END.search(text, start, pair.start()):
                yield from groups.values()
                groups = {}
            if part.name in groups.get(group := (part.whole, part.prefix), ()):
                yield groups.pop(group)
            groups.setdefault(group, {})[part.name] = pair.span(pair.lastgroup or 0)
            start = pair.end(pair.lastgroup or 0)
    yield from groups.values()


def _written_out(view: View, parts: _Parts) -> tuple[View, list[Range]]:
    if "street" in parts and _HAS_NUMBER.match(view.text, parts["street"][0]):
        parts.pop("number", None)
    # Folding spaces out the scripts whose names have the family name first.
    order = _ORDER[::-1] if "last" in parts and _SPACED_OUT.match(view.text, parts["last"][0]) else _ORDER
    pieces: list[Range | str] = []
    for name in filter(parts.__contains__, order):
        before = _BEFORE.get(name, " ")
        pieces += (before.rstrip("#") if _HAS_DESIGNATOR.match(view.text, parts[name][0]) else before, parts[name])
    return view.joined(pieces), list(parts.values())
