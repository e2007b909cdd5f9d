"""The words for months and days."""

import re

from kbench_otel.forget_set.months import MONTHS
from kbench_otel.matching.page import skeleton, words_of

HAN_DIGITS = "〇一二三四五六七八九"

_UNITS = words_of("first second third fourth fifth sixth seventh eighth ninth")
_TEENS = words_of("tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth")
_ORDINALS = [*_UNITS, *_TEENS, "twentieth", *("twenty" + unit for unit in _UNITS), "thirtieth", "thirtyfirst"]
_HAN = [tens + unit for tens in ("", "十", "二十", "三十") for unit in ("", *HAN_DIGITS[1:])]
_ROMAN = words_of("i ii iii iv v vi vii viii ix x xi xii")
_DAY_WORDS = {"premier": 1, "primero": 1} | {word: day for day, word in enumerate(_ORDINALS, 1)}
_DAYS = _DAY_WORDS | {word: day for day, word in enumerate(_HAN)}
_MONTHS = (
    {"maerz": 3, "mrz": 3}
    | {word: month for words in (_ROMAN, _HAN[1:13]) for month, word in enumerate(words, 1)}
    | {skeleton(name): month for name, month in MONTHS.items()}
)
_DIGITS = re.compile("[0-9]+")

MONTH = r"[^\W\d_]{3,12}"
"""What may be a month's name. `month_number` tells whether it is."""
ORDINAL = (
    r"\d\d?(?:st|nd|rd|th|er|o|-?го|-?о?е)"
    rf"|(?=[efnpst][ehiorw])(?:(?:twenty|thirty)[ -]?(?:{'|'.join(_UNITS)})|{'|'.join(_DAY_WORDS)})"
)
DAY = rf"(?:{ORDINAL}|\d\d?)"
HAN_NUMBER = rf"\d\d?|[{HAN_DIGITS}十](?: +[{HAN_DIGITS}十]){{0,2}}"


def month_number(word: str) -> int:
    """From a name, a number or a numeral; 0 if it is no month."""
    return int(word) if word.isdigit() else _MONTHS.get(word.replace(" ", ""), 0)


def day_number(word: str) -> int:
    digits = _DIGITS.match(word)
    return int(digits[0]) if digits else _DAYS.get(word.replace("-", "").replace(" ", ""), 0)


def names_a_month(words: list[str]) -> bool:
    """Whether a month may end a date's first half here. This quick test saves parsing what stands before most years."""
    # A clock and its zone can come between, as in "Mar 27 08:15:00 UTC".
    near = words[-7:] if "".join(words[-4:-2]).isdigit() or "year" in words[-2:] else words[-4:]
    return words[-1].strip("0123456789") in _MONTHS or not _MONTHS.keys().isdisjoint(near)
