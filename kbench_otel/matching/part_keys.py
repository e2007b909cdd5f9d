"""The keys that name a part of a date, a name or an address."""

import re
from functools import lru_cache
from typing import NamedTuple

from kbench_otel.matching.view import fold_text

LONGEST_KEY = 100

# For each whole, its parts in the order in which they are written, and the keys of each.
_KEYS = {
    "date": {"year": "year|yyyy|jahr|год", "month": "month|mm|monat|месяц", "day": "day|dd|tag|день"},
    "name": {
        "first": "first.?name|given.?names?|fore.?name|first|given|name|fname|vorname|имя",
        "last": "last.?name|family.?name|sur.?name|last|family|lname|nachname|фамилия",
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
_WORD_START = r"(?:(?<![^\W_])|(?<=birth)|(?<=[a-z])(?=(?-i:[A-Z])))"
_ANY_PART = "|".join(f"(?P<{part}>{keys})" for parts in _KEYS.values() for part, keys in parts.items())
_KEY = re.compile(rf"(?P<prefix>.*?){_WORD_START}(?:{_ANY_PART})(?:.?of.?(?P<of>\w+))?", re.IGNORECASE)

# Every whole has a key that ends in one of these. Keys such as `name` and `state` are everywhere, and are no sign.
_SIGNS = (
    "month|mm|monat|месяц|month.?of.?birth|last|last.?name|family|family.?name|surname|lname|nachname|фамилия|"
    "street|street.?name|city|town|locality|zip|zip.?code|postal|postal.?code|post.?code|plz|strasse|улица|город"
)
# It is matched against the text backwards, so that the search skips from colon to colon in C.
_SIGN_BACKWARDS = re.compile(rf""": ?["']?\\*(?:{_SIGNS[::-1].replace("?.", ".?")})""")

ORDER = tuple(_WHOLE_OF)


class KeyPart(NamedTuple):
    name: str
    whole: str
    prefix: str
    """What tells one whole from another: the `birth` of `birth_year`, the `billing` of `billingCity`."""


@lru_cache(maxsize=1024)
def part_named(key: str) -> KeyPart | None:
    found = _KEY.fullmatch(fold_text(key)) if len(key) < LONGEST_KEY else None
    if found is None:
        return None
    name = next(filter(found.group, ORDER))
    prefix = (found["prefix"] + (found["of"] or "")).lower().strip("_.- ")
    # `address_city` belongs with `street_address`.
    return KeyPart(name, _WHOLE_OF[name], prefix.removesuffix("address").rstrip("_.- "))


def has_sign(text: str) -> bool:
    """Whether the text may hold a value in separate keys."""
    if ":" not in text and "=" not in text and ">" not in text:
        return False
    return bool(_SIGN_BACKWARDS.search(text.replace("=", ":").replace(">", ":").lower()[::-1]))
