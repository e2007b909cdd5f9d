"""Phone numbers, in national and international form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbench_otel.forget_set import ForgetSet
from kbench_otel.matching.keys import Hit, Index, Keys, Role
from kbench_otel.matching.kinds import digit_runs, endings
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.page import Page, folded
from kbench_otel.matching.screen import Screen

_WRITTEN = re.compile(r"(?:tel:)?\s*(\(?\+)?([\d\s().\-/]+?)[\s,;]*(?:(?:x|ext|#|доб)[.= ]*\d+)?", re.IGNORECASE)
_NOT_DIGIT = re.compile("[^0-9]")
COUNTRY_BEFORE = re.compile(r"(?<![\w+])\+\d{1,3}[ ().-]{1,3}\Z")
_EXIT_CODES = ("", "00", "011", "810")


class Dialling(NamedTuple):
    """The country's code, and the prefix that calls within the country take. Both are empty if it is not known."""

    country: str
    trunk: str


def dialling_of(region: str | None) -> Dialling:
    if region is None:
        return Dialling("", "")
    import phonenumbers  # It takes longer to import than all of this package.

    return Dialling(
        str(phonenumbers.country_code_for_region(region)), phonenumbers.ndd_prefix_for_region(region, True) or ""
    )


class Phones(Kind[str]):
    can_count_alone = shareable = True

    def __init__(self, forget_set: ForgetSet) -> None:
        super().__init__(forget_set)
        self._diallings: dict[str, Dialling] = {}

    def parse(self, field: str, value: str) -> str | None:
        """As `<country>,<trunk prefix>,<national number>`."""
        if (written := _WRITTEN.fullmatch(folded(value).replace("(0)", "")[:64])) is None:
            return None
        digits = _NOT_DIGIT.sub("", written[2])
        if written[1] or digits.startswith("00"):
            digits = digits.lstrip("0")
            dialling = next((found for size in (1, 2, 3) if (found := self._dialling(digits[:size])).country), None)
            dialling = dialling or Dialling("", "")
            national = digits.removeprefix(dialling.country)
        else:
            dialling = self._dialling("")
            national = _without_trunk(digits, dialling)
        return ",".join((*dialling, national)) if digit_runs.SHORTEST <= len(national) <= 15 else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        """Every form of a number has its last digits."""
        keys = Keys([(f"phone {parsed[-digit_runs.SHORTEST :]}", parsed)], sweeps=[_sweep])
        endings.add(keys, parsed)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_token(parsed[-digit_runs.TAIL :], subject, digit_runs.tails_on)

    def _dialling(self, code: str) -> Dialling:
        if code not in self._diallings:
            region = self.forget_set.phone_region
            if code:
                import phonenumbers

                region = phonenumbers.region_code_for_country_code(int(code))
            self._diallings[code] = dialling_of(region if region not in ("ZZ", "001") else None)
        return self._diallings[code]


def _sweep(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, digits in digit_runs.numbers_on(page):
        for claim in index[f"phone {digits[-digit_runs.SHORTEST :]}"]:
            rings = _rings(claim.detail, digits, page.text[max(start - 2, 0) : start])
            if rings and not page.before(COUNTRY_BEFORE, start, 8) and digit_runs.is_whole_number(page, start, end):
                yield Hit(opening(page, start, end), end, _role(claim.detail), claim)


def opening(page: Page, start: int, end: int) -> int:
    """Where the number begins, with its `+` or its bracket."""
    start -= page.text[start - 1] == "+"
    written = page.text[start:end]
    return start - (page.text[start - 1] == "(" and written.count(")") > written.count("("))


def _without_trunk(digits: str, dialling: Dialling) -> str:
    if len(digits) == 11 and digits[0] in "178" and dialling.country in ("", "1", "7"):
        return digits[1:]
    if dialling.country and len(digits) > 10 and digits.startswith(dialling.country):
        return digits.removeprefix(dialling.country)
    return digits.removeprefix("0") if dialling.trunk == "0" or not dialling.country else digits


def _role(number: str) -> Role:
    return "distinctive" if len(number.rpartition(",")[2]) >= digit_runs.TAIL else "common"


def _rings(number: str, digits: str, before: str) -> bool:
    """Whether dialling these digits, after those two characters, rings the number's phone."""
    country, trunk, national = number.split(",")
    if not digits.endswith(national):
        return False
    prefix = digits.removesuffix(national)
    # In a URL, a plus after a word is a space.
    may_be_national = before[-1] != "+" or before[0].isalnum() or before[0] in "=,"
    if country:
        abroad = (code + country + zero for code in _EXIT_CODES for zero in ("", "0"))
        return prefix in abroad or (may_be_national and prefix in ("", trunk))
    if before[-1] == "+" and (0 < len(prefix) <= 4 or (not prefix and len(national) > 10)):
        return True
    return may_be_national and (prefix in ("", "0", "1", "7", "8") or (prefix.startswith("00") and len(prefix) <= 5))
