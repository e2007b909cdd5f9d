"""What the cells of a column say: their kind, the values in each, and a subject's names.

Several values may share a cell, and a spreadsheet may have changed them. Each table of rules stands with the function
that applies it.
"""

import base64
import csv
import re
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from kbench_otel.forget_set.table import LIST, CellError, Plain, is_placeholder, without_accents
from kbench_otel.forget_set.tuning import Kind
from kbench_otel.forget_set.written_dates import DateReader

# A field's kind, from its name and its contents


LAST_FOUR = r"(?:last|final|trailing)[ _.-]?(?:4|four|digits)"
_ENDING = re.compile(rf"{LAST_FOUR}|(?:card|account|ssn|phone)_(?:ending|ends|suffix)")
EMAIL = re.compile(r"[\w.+%'=-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_DIGEST = re.compile(r"(?:sha-?256:|0x|\\x)?([0-9a-f]{64})|([\w+/-]{43})=", re.ASCII | re.IGNORECASE)

_Test = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class _Signs:
    words: str
    """In a field's name, these suggest the kind. One that starts with `_` must be the last."""
    may_be: _Test
    """Whether a value bears the name out: `account_manager` holds no accounts."""
    must_be: _Test
    """Whether a value shows the kind, whatever the field is called."""


def is_date(value: str) -> bool:
    return bool(DateReader(2050).readings(value))


def _is_written_date(value: str) -> bool:
    return not re.fullmatch(r"\d+(?:[.,]\d+)?|\d\d?\.\d\d?\.\d\d?", value) and is_date(value)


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
        "sha sha256 hmac hash hashed digest email phone mobile", _DIGEST.fullmatch, re.compile("[0-9a-fA-F]{64}$").match
    ),
    "email": _Signs("email emails mail", EMAIL.search, EMAIL.fullmatch),
    "date": _Signs("date dates dob birth born datum fecha data дата _at _on _since _until", is_date, _is_written_date),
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


def share(test: _Test, sample: Sequence[str]) -> float:
    return sum(bool(test(value[:200])) for value in sample) / max(1, len(sample))


def is_digest(value: str) -> bool:
    return _DIGEST.fullmatch(value) is not None


def is_an_ending(label: str) -> bool:
    """Whether a column holds just the last digits of a number, as `card_last4` does."""
    return bool(_ENDING.search(label))


# The values in a cell


_BRACKETS = re.compile(r"\[(\s*(?:['\"\d].*)?)\]|\{([^:]*)\}")
_PHONE_NOTE = re.compile(r"^[^\W\d][^\d+:]{0,20}:|\([^\W\d][^\d()]{0,20}\)")
_BEFORE_NEXT_PHONE = r"(?<=\d) (?=\+\d|[^\W\d]+:)|(?<=\d{4}) (?=\(?\d{3}[).-] ?\d{3}[.-]\d{4})"
_ADDRESS_NOTE = re.compile(r"^[^\W\d]+(?: [^\W\d]+)?: (?=.*,)")
_EXPONENT = re.compile(r"(\d)(?:[.,](\d+))?[Ee]\+(\d\d)")


class _Several(NamedTuple):
    marks: re.Pattern[str]
    """Most cells hold one value, and a quick search for these characters shows it."""
    separator: re.Pattern[str]
    piece: re.Pattern[str]
    """What each piece must look like, or else the separator is part of the value."""


def _several(marks: str, separator: str, piece: str) -> _Several:
    return _Several(re.compile(rf"[{LIST}\n;|\[{{{marks}]"), re.compile(separator), re.compile(piece))


_SEVERAL: dict[Kind, _Several] = {
    # A line break parts two texts, unless one was wrapped: then a line starts small, or ends on a joining word.
    "text": _several("", r"[;|]|(?<![,&-])(?<! and)(?<! of)\n(?=[A-ZÀ-ÞА-Я])", r"\w"),
    "word": _several("", r"[;|\n]", r"\w"),
    "date": _several(",", r"[;|\n]|,(?= ?\d+[-./]\d+[-./])", r"\d"),
    "address": _several("", r"[;|]|(?<=\d{5})\n", r"^(?=.*\d)(?:\S+ \S+ |.*[\u4e00-\u9fff])"),
    "phone": _several(",/ ", rf"[;|,/\n]| or | ::: |{_BEFORE_NEXT_PHONE}", r"(?:\d\D{0,3}){7}"),
    "email": _several(",/<: ", r"[;|,\n]", r"@"),
    "identifier": _several(",/", r"[;|,\n]| / ", r"^(?=.*\d).{6}"),
    "digest": _several(", ", r"[;|,\s]", r"\w"),
}

UNCHANGED_NUMBER = r"(?<!\.0)(?<![Ee]\+\d\d)"
"""After a text, this shows that `number` would leave it as it is."""


def _unmarked(kind: Kind, more_marks: str = "") -> Plain:
    return Plain(f"[^\t{more_marks}{_SEVERAL[kind].marks.pattern[1:]}+{UNCHANGED_NUMBER}")


PLAIN: dict[Kind, Plain] = {
    "text": _unmarked("text"),
    "word": _unmarked("word"),
    "date": Plain("[12][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"),  # The days that every month has.
    "address": _unmarked("address", ":"),
    "phone": Plain(r"\+?\d+(?:(?: \d+)*|(?:-\d+)+)"),
    "email": _unmarked("email"),
    "identifier": _unmarked("identifier"),
    "digest": Plain("[0-9a-f]{64}"),
}
"""Cells that are one value, just as they stand. These only save time: a cell that does not fit is read in full."""


def split(cell: str, kind: Kind) -> list[str]:
    """The values in a cell, without placeholders."""
    if not _SEVERAL[kind].marks.search(cell):
        return [] if is_placeholder(cell) else [cell]
    values = (value for item in items(cell) if not is_placeholder(item) for value in _pieces(item, kind))
    return [value.replace("\n", ", " if kind == "address" else " ") for value in values]


def _pieces(item: str, kind: Kind) -> list[str]:
    if kind == "email" and (addresses := EMAIL.findall(item)):
        return [address.lstrip("'") for address in addresses]
    _, separator, piece = _SEVERAL[kind]
    pieces = [text for text in map(str.strip, separator.split(item)) if not is_placeholder(text)]
    return pieces if len(pieces) == 1 or all(map(piece.search, pieces)) else [item]


def items(cell: str) -> list[str]:
    """The items of a list, also of one that JSON, Python or PostgreSQL wrote into a cell."""
    listed = _BRACKETS.fullmatch(cell)
    if not listed or LIST in cell:
        return cell.split(LIST)
    inside = (listed[1] or listed[2] or "").replace("\n", " ").strip()
    if "\\u" in inside:
        inside = re.sub(r"\\u(?![dD][89a-fA-F]|00[01])([\da-fA-F]{4})", lambda code: chr(int(code[1], 16)), inside)
    quote = "'" if inside.startswith("'") else '"'
    return next(csv.reader([inside], quotechar=quote, skipinitialspace=True))


_IN_A_LIST = re.compile(r",(?!\d{3}\b) ?(?! |(?:co|gmbh|inc|jr|llc|llp|ltd|plc|sr)\b)|[、，]| / | ::: ", re.IGNORECASE)
_CODES = re.compile(r"(?:(?=\S*\d{3})(?=\S*[A-Za-z])\S{6,}(?: |$)){2,}|(?:\d{7,}(?: |$)){2,}")


def list_items(value: str) -> list[str]:
    """The items of a value in a column such as `Order IDs` or `Allergies`. A sentence with commas is one."""
    if _CODES.fullmatch(spaced := value.replace(", ", " ").replace(",", " ")):
        return spaced.split()
    pieces = [piece for piece in map(str.strip, _IN_A_LIST.split(value)) if not is_placeholder(piece)]
    return pieces if pieces and all(piece.count(" ") < 5 for piece in pieces) else [value]


def with_list_items(value: str) -> list[str]:
    """The whole stays, since its items may be ordinary words, which say less."""
    return [value, *list_items(value)]


_SALESFORCE_ID = re.compile(r"(?=\d*[A-Za-z])([\da][\dA-Za-z]{5}0[\dA-Za-z]{8})([A-Z0-5]{3})?", re.ASCII)
_CASE_DIGITS = string.ascii_uppercase + "012345"


def id_forms(value: str) -> list[str]:
    """With the other form of a Salesforce id. The long one adds three characters that spell the case of the rest."""
    if not (found := _SALESFORCE_ID.fullmatch(value)):
        return [value]
    short, given = found.groups()
    capitals = sum(1 << place for place, letter in enumerate(short) if letter.isupper())
    suffix = "".join(_CASE_DIGITS[capitals >> shift & 31] for shift in (0, 5, 10))
    if not given:
        return [value, short + suffix]
    return [value, short] if given == suffix or value.startswith("00") else [value]


def number(value: str) -> str:
    """Undo a spreadsheet's or a data frame's way with numbers, where no digit was lost."""
    if value.endswith(".0") and value[:-2].isdigit():
        return value[:-2]
    if "+" not in value or not (scientific := _EXPONENT.fullmatch(value)):
        return value
    whole, fraction, exponent = scientific.groups("")
    if len(fraction) < int(exponent) >= 7:
        raise CellError(
            "a spreadsheet has rounded this long number, and its last digits are lost. "
            "Format the column as text, and fill it again from its source."
        )
    return f"{Decimal(f'{whole}.{fraction}E{exponent}').normalize():f}"


def phone(value: str) -> str:
    """Without a note such as "Home:" or "(mobile)"."""
    return number(_PHONE_NOTE.sub("", value).strip() or value)


def address(value: str) -> str:
    """Without a note such as "Home:"."""
    return _ADDRESS_NOTE.sub("", value) if ":" in value else number(value)


def hex_digest(value: str) -> str:
    digest = _DIGEST.fullmatch(value)
    if not digest:
        raise CellError("is not a SHA-256 digest. Give 64 hex digits, or ignore the column in the tuning file.")
    return digest[1].lower() if digest[1] else base64.urlsafe_b64decode(digest[2] + "=").hex()


# A subject's names, from whole names, their parts and aliases


NAME_ROLES = ("name", "first_name", "middle_name", "last_name", "aliases")

_REAL_NAMES = frozenset({"Na", "Nan", "Nat", "Nil", "Null", "Blank"})
_SUFFIXES = re.compile(r"(?:jr|sr|i+|iv|md|phd|dds|dvm|esq|inc|llc|llp|ltd|plc|gmbh|co|sa)\b|.*(?:&| and )", re.I)
_WHOLE_NAME = re.compile(r"[\w.'’-]+(?: [\w.'’-]+)+")
PLAIN_NAME = Plain(_WHOLE_NAME.pattern)
_ASIDE = re.compile(r'\([^()]*\)|"[^"]*"|“[^“”]*”|<[^<>]*>')
_HAN = re.compile("[\u4e00-\u9fff]+")


def names_of(cells: Mapping[str, str]) -> list[str]:
    """The name, then the aliases, from a row's cells by role."""
    whole = cells.get("name", "")
    if len(cells) == 1 and _WHOLE_NAME.fullmatch(whole):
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
