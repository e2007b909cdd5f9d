"""E-mail addresses and phone numbers, whether the forget set has them in full or only as a SHA-256 or HMAC digest.

An address's punctuation matters: `a.b@example.org` and `ab@example.org` are two people. A number's does not. Gmail
ignores dots, and it and some other providers deliver `ab+shop` to `ab`.
"""

import hashlib
import hmac
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kbench_otel.forget_set import ForgetSet
from kbench_otel.matching.keys import Hit, Index, Keys, Known, Role, any_of, known, named
from kbench_otel.matching.kinds import Kind
from kbench_otel.matching.kinds.identifiers import (
    FEWEST_DIGITS,
    TAIL,
    add_ending,
    is_whole_number,
    numbers_on,
    tails_on,
)
from kbench_otel.matching.lazy import cached_property
from kbench_otel.matching.page import FILE_TYPE, Page, folded
from kbench_otel.matching.screen import Screen

_MAILBOX = r"[\w.+'%-]{1,64}"
_DOMAIN = r"[^\W_](?:[^\W_]|-){0,62}(?:\.[^\W_](?:[^\W_]|-(?!-)){0,62}){1,8}"
_ADDRESS = re.compile(f"{_MAILBOX}@{_DOMAIN}")
_AT_DOMAIN = re.compile(f"@ ?{_DOMAIN}")
_MAILBOX_BEFORE = re.compile(rf"(?<![\w.+'%-]){_MAILBOX} ?\Z")
# Where an address can begin inside what looks like one: after a quote, emphasis, SQL's `%` or an ellipsis.
_OPENING = re.compile(r"\A[_.+'%-]+|\A[bfru]'|'%|\.\.+|--+")
_GMAIL = ("@gmail.com", "@googlemail.com")
_TAG = re.compile(r"(?<=\w)\+[^@]*")
_IGNORES_TAGS = re.compile(
    r"@(?:(?:fastmail|hotmail|live|outlook|yandex)\.(?:com|(?:com?\.)?\w\w)"
    r"|(?:gmail|googlemail|icloud|mac|me|msn|protonmail|zoho|zohomail)\.com|(?:pm|proton)\.me|ya\.ru)\Z"
)
"""Elsewhere `team+ada` and `team+tom` may be how one mailbox serves two people."""


class Emails(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        if "@" not in value:
            return None
        address = folded(value).lower().removeprefix("mailto:").rpartition("<")[2].strip("> ")
        return address if _ADDRESS.fullmatch(address) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        return Keys([(f"email {_one_spelling(parsed)}", None)], sweeps=[_sweep_emails])

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_token(_one_spelling(parsed), subject, _email_tokens)


def mailbox_of(value: str) -> str | None:
    """The address without its tag, if it has one that its provider ignores."""
    return _TAG.sub("", value) if "+" in value and _IGNORES_TAGS.search(value.lower()) else None


def _one_spelling(address: str) -> str:
    return address.partition("@")[0].replace(".", "") + _GMAIL[0] if address.endswith(_GMAIL) else address


def emails_on(page: Page) -> Iterator[tuple[int, int, str]]:
    """The range and the text of each e-mail address."""
    text = page.lower
    for domain in _AT_DOMAIN.finditer(text) if "@" in text else ():
        if mailbox := page.before(_MAILBOX_BEFORE, domain.start(), 66):
            first = mailbox.start()
            dots = (at for at in range(*domain.span()) if text[at] in ".-")
            ends = [domain.end(), *(at for at in dots if page.lenient or FILE_TYPE.fullmatch(text, at, domain.end()))]
            starts = {0, *(found.end() for found in _OPENING.finditer(mailbox[0]))}
            for start in range(first, domain.start()) if page.lenient else (first + at for at in starts):
                yield from ((start, end, text[start:end].replace(" ", "")) for end in ends)


@named
def _email_tokens(page: Page) -> list[str]:
    return [_one_spelling(each) for _, _, address in emails_on(page) for each in (address, mailbox_of(address)) if each]


@named
def _sweep_emails(page: Page, index: Index) -> Iterator[Hit]:
    """A tag that is on the list says whose the address is. One that may not be ignored still gives the address away."""
    for start, end, written in emails_on(page):
        if claims := index[f"email {(address := _one_spelling(written))}"]:
            yield from (Hit(start, end, "distinctive", claim) for claim in claims)
        elif "+" in address:
            role: Role = "distinctive" if _IGNORES_TAGS.search(address) else "loose"
            for claim in index[f"email {_TAG.sub('', address)}"]:
                yield Hit(start, end, role, claim, near=role == "loose")


# Phone numbers, in national and international form.


_PHONE = re.compile(r"(?:tel:)?\s*(\(?\+)?([\d\s().\-/]+?)[\s,;]*(?:(?:x|ext|#|доб)[.= ]*\d+)?", re.IGNORECASE)
_NOT_DIGIT = re.compile("[^0-9]")
_COUNTRY_BEFORE = re.compile(r"(?<![\w+])\+\d{1,3}[ ().-]{1,3}\Z")
_EXIT_CODES = ("", "00", "011", "810")


class _Dialling(NamedTuple):
    """The country's code, and the prefix that calls within the country take. Both are empty if it is not known."""

    country: str
    trunk: str


@named
@dataclass(frozen=True, slots=True, repr=False)
class _Phone:
    country: Known
    trunk: Known
    national: Known
    length: int
    """Of the national number."""


class Phones(Kind[str]):
    can_count_alone = shareable = True

    def __init__(self, forget_set: ForgetSet) -> None:
        super().__init__(forget_set)
        self._diallings: dict[str, _Dialling] = {}

    def parse(self, field: str, value: str) -> str | None:
        """As `<country>,<trunk prefix>,<national number>`."""
        if (written := _PHONE.fullmatch(folded(value).replace("(0)", "")[:64])) is None:
            return None
        digits = _NOT_DIGIT.sub("", written[2])
        if written[1] or digits.startswith("00"):
            digits = digits.lstrip("0")
            dialling = next((found for size in (1, 2, 3) if (found := self._dialling(digits[:size])).country), None)
            dialling = dialling or _Dialling("", "")
            national = digits.removeprefix(dialling.country)
        else:
            dialling = self._dialling("")
            national = _without_trunk(digits, dialling)
        return ",".join((*dialling, national)) if FEWEST_DIGITS <= len(national) <= 15 else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        """Every form of a number has its last digits."""
        country, trunk, national = parsed.split(",")
        phone = _Phone(known(country), known(trunk), known(national), len(national))
        keys = Keys([(f"phone {parsed[-FEWEST_DIGITS:]}", phone)], sweeps=[_sweep_phones])
        add_ending(keys, parsed)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_token(parsed[-TAIL:], subject, tails_on)

    def _dialling(self, code: str) -> _Dialling:
        if code not in self._diallings:
            region = self.forget_set.phone_region
            if code:
                import phonenumbers

                region = phonenumbers.region_code_for_country_code(int(code))
            self._diallings[code] = _dialling_of(region if region not in ("ZZ", "001") else None)
        return self._diallings[code]


def _dialling_of(region: str | None) -> _Dialling:
    if region is None:
        return _Dialling("", "")
    import phonenumbers  # It takes longer to import than all of this package.

    return _Dialling(
        str(phonenumbers.country_code_for_region(region)), phonenumbers.ndd_prefix_for_region(region, True) or ""
    )


@named
def _sweep_phones(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, digits in numbers_on(page):
        for claim in index[f"phone {digits[-FEWEST_DIGITS:]}"]:
            rings = _rings(claim.detail, digits, page.text[max(start - 2, 0) : start])
            if rings and not page.before(_COUNTRY_BEFORE, start, 8) and is_whole_number(page, start, end):
                yield Hit(_number_start(page, start, end), end, _role(claim.detail), claim)


def _number_start(page: Page, start: int, end: int) -> int:
    """Where the number begins, with its `+` or its bracket."""
    start -= page.text[start - 1] == "+"
    written = page.text[start:end]
    return start - (page.text[start - 1] == "(" and written.count(")") > written.count("("))


def _without_trunk(digits: str, dialling: _Dialling) -> str:
    if len(digits) == 11 and digits[0] in "178" and dialling.country in ("", "1", "7"):
        return digits[1:]
    if dialling.country and len(digits) > 10 and digits.startswith(dialling.country):
        return digits.removeprefix(dialling.country)
    return digits.removeprefix("0") if dialling.trunk == "0" or not dialling.country else digits


def _role(phone: _Phone) -> Role:
    return "distinctive" if phone.length >= TAIL else "common"


def _rings(phone: _Phone, digits: str, before: str) -> bool:
    """Whether dialling these digits, after those two characters, rings the number's phone."""
    prefix, national = digits[: -phone.length], digits[-phone.length :]
    if national not in phone.national:
        return False
    # In a URL, a plus after a word is a space.
    may_be_national = before[-1] != "+" or before[0].isalnum() or before[0] in "=,"
    if phone.country:
        abroad = (each.removeprefix(code) for each in (prefix, prefix.removesuffix("0")) for code in _EXIT_CODES)
        return any_of(phone.country, abroad) or (may_be_national and (not prefix or prefix in phone.trunk))
    if before[-1] == "+" and (0 < len(prefix) <= 4 or (not prefix and len(national) > 10)):
        return True
    return may_be_national and (prefix in ("", "0", "1", "7", "8") or (prefix.startswith("00") and len(prefix) <= 5))


# Digests. Whatever on a page could be an address or a number is digested, and looked up.


_DIGEST = re.compile("[0-9a-f]{64}")
_E164_DIGITS = 15


class Digests(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        return value if _DIGEST.fullmatch(value) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys(sweeps=[self.sweep])
        keys.add_phrase("digest", [parsed], _read_digest)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_word(parsed, subject)
        screen.add_token(parsed, subject, self.tokens)

    @cached_property
    def _dialling(self) -> _Dialling:
        """Ten digits with no country are most often North American, and a wrong guess matches nothing."""
        return _dialling_of(region) if (region := self.forget_set.phone_region) else _Dialling("1", "1")

    def tokens(self, page: Page) -> Iterator[str]:
        yield from (digest for _, _, address in emails_on(page) for digest in self._digests_of(address))
        for number in numbers_on(page):
            yield from map(self._digest, self._forms(page, *number))

    def sweep(self, page: Page, index: Index) -> Iterator[Hit]:
        for start, end, address in emails_on(page):
            for digest in self._digests_of(address):
                yield from _read_digest(page, start, end, digest, index)
        for start, end, digits in numbers_on(page):
            for digest in map(self._digest, self._forms(page, start, end, digits)):
                if index[f"digest {digest}"] and is_whole_number(page, start, end):
                    yield from _read_digest(page, _number_start(page, start, end), end, digest, index)

    def _digests_of(self, address: str) -> Iterator[str]:
        """Whoever made the digest may have taken out the tag first, and the dots."""
        mailbox = mailbox_of(address) or address
        return map(self._digest, {address, mailbox, _one_spelling(mailbox)})

    def _forms(self, page: Page, start: int, end: int, digits: str) -> list[str]:
        if len(digits) > _E164_DIGITS + 2:
            return []
        country, trunk = self._dialling
        international = {
            digits.removeprefix("00"),
            "".join(filter(str.isdigit, page.text[start:end].replace("(0)", ""))),
        }
        if not page.before(_COUNTRY_BEFORE, start, 8):
            international.add(country + digits.removeprefix(trunk))
        return [*international, *(f"+{form}" for form in international)]

    def _digest(self, text: str) -> str:
        key, data = self.forget_set.digest_key, text.encode()
        return (hmac.digest(key, data, "sha256") if key else hashlib.sha256(data).digest()).hex()


@named
def _read_digest(page: Page, start: int, end: int, digest: str, index: Index) -> list[Hit]:
    """The digest stands for the person just as the value does."""
    return [Hit(start, end, "distinctive", claim) for claim in index[f"digest {digest}"]]
