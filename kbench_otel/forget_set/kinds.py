"""A field's kind, from its name and its contents."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kbench_otel.forget_set.cells import without_accents
from kbench_otel.forget_set.dates import DateReader
from kbench_otel.forget_set.tuning import Kind

LAST_FOUR = r"(?:last|final|trailing)[ _.-]?(?:4|four|digits)"
_ENDING = re.compile(rf"{LAST_FOUR}|(?:card|account|ssn|phone)_(?:ending|ends|suffix)")
EMAIL = re.compile(r"[\w.+%'=-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
DIGEST = re.compile(r"(?:sha-?256:|0x|\\x)?([0-9a-f]{64})|([\w+/-]{43})=", re.ASCII | re.IGNORECASE)

Test = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class _Signs:
    words: str
    """In a field's name, these suggest the kind. One that starts with `_` must be the last."""
    may_be: Test
    """Whether a value bears the name out: `account_manager` holds no accounts."""
    must_be: Test
    """Whether a value shows the kind, whatever the field is called."""


def _is_date(value: str) -> bool:
    return bool(DateReader(2050).readings(value))


def _is_written_date(value: str) -> bool:
    return not re.fullmatch(r"\d+(?:[.,]\d+)?|\d\d?\.\d\d?\.\d\d?", value) and _is_date(value)


def _is_code(value: str) -> bool:
    """Long enough, and odd enough, to count with no subject near it."""
    if not re.fullmatch(r"[\w+/=.:-]{10,}|[A-Z\d]+(?: [A-Z\d]+)+", value, re.ASCII):
        return False
    digits = sum(map(str.isdigit, value))
    is_amount = re.fullmatch(r"-?\d+\.\d+|\d{1,3}(?:[. ]\d{3})+|\d+0000", value)
    return not is_amount and (digits >= 9 or (digits >= 3 and len(value) >= 16))


# The first kind that fits wins, so `email_sha256` is a digest and `email_address` an e-mail address.
_SIGNS: dict[Kind, _Signs] = {
    "digest": _Signs(
        "sha sha256 hmac hash hashed digest email phone mobile", DIGEST.fullmatch, re.compile("[0-9a-fA-F]{64}$").match
    ),
    "email": _Signs("email emails mail", EMAIL.search, EMAIL.fullmatch),
    "date": _Signs("date dates dob birth born datum fecha data дата _at _on _since _until", _is_date, _is_written_date),
    "phone": _Signs(
        "phone phones telephone tel mobile cell cellphone fax msisdn whatsapp telefon handy mobil portable movil "
        "celular cellulare телефон мобильныи 手机 手机号",
        re.compile(r"(?:\d\D{0,3}){7}").search,
        re.compile(r"\+\d[\d ().-]{7,20}|\(\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}[.-]\d{3}[.-]\d{4}").fullmatch,
    ),
    "address": _Signs(
        "address addresses addr street residence adresse anschrift direccion адрес",
        re.compile(r"(?=.*\d)(?=.*[^\W\d]{3})(?=.*[ \u4e00-\u9fff])").match,
        re.compile(r"\d+\w? [^\W\d].{2,80}, .*\d{4}|[^\W\d].{2,60} \d+\w?, \d{4,5} [^\W\d]").match,
    ),
    "identifier": _Signs(
        "account acct iban card pan ssn sin nino nhs passport licence license id _number _no key token secret password "
        "passphrase credential ip mac wallet vin imei mrn konto kontonummer compte cuenta счет паспорт инн снилс 账号",
        re.compile(r"(?=.*\d)(?:\W*\w){6}|\S{16,}$").match,
        _is_code,
    ),
}
USUAL_KINDS: dict[str, Kind] = {
    "date_of_birth": "date",
    "address": "address",
    "phone": "phone",
    "email": "email",
    "occupation": "text",
    "employer": "text",
}
_ALWAYS_SECRET = frozenset({"password", "passphrase"})
_CATEGORIES = frozenset(
    (  # noqa: SIM905
        "status state country nationality gender sex title salutation language locale type category tier plan "
        "role active consent flag currency color colour land pays pais geschlecht anrede страна пол статус 国家 "
        "性别"
    ).split()
)
_FLAGS = frozenset({"true", "false", "yes", "no", "y", "n", "t", "f", "1"})


def kind_of(field: str, sample: Sequence[str]) -> Kind:
    words = without_accents(field).split("_")
    hints = {*words, f"_{words[-1]}"}
    # A code that many subjects share is nobody's key, and must not count alone.
    shared = len(set(sample)) * 8 <= len(sample)
    candidates = {kind: signs for kind, signs in _SIGNS.items() if not (shared and kind == "identifier")}
    for kind, signs in candidates.items():
        if not hints.isdisjoint(signs.words.split()) and share(signs.may_be, sample) >= 0.5:
            return kind
    if field in USUAL_KINDS:
        return "email" if share(EMAIL.fullmatch, sample) > 0.5 else USUAL_KINDS[field]
    if words[-1] in _ALWAYS_SECRET:
        return "identifier"
    for kind, signs in candidates.items():
        if share(signs.must_be, sample) >= 0.8:
            return kind
    is_category = words[-1] in _CATEGORIES and share(lambda value: value.count(" ") < 2, sample) >= 0.8
    return "word" if is_category or share(lambda value: value.lower() in _FLAGS, sample) == 1 else "text"


def share(test: Test, sample: Sequence[str]) -> float:
    return sum(bool(test(value[:200])) for value in sample) / max(1, len(sample))


def is_an_ending(label: str) -> bool:
    """Whether a column holds just the last digits of a number, as `card_last4` does."""
    return bool(_ENDING.search(label))
