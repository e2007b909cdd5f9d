"""From a cell to its values: several may share it, and a spreadsheet may have changed them."""

import base64
import csv
import re
from decimal import Decimal
from typing import NamedTuple

from kbench_otel.forget_set.cells import LIST, Plain, is_placeholder
from kbench_otel.forget_set.kinds import DIGEST, EMAIL
from kbench_otel.forget_set.table import CellError
from kbench_otel.forget_set.tuning import Kind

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
    digest = DIGEST.fullmatch(value)
    if not digest:
        raise CellError("is not a SHA-256 digest. Give 64 hex digits, or ignore the column in the tuning file.")
    return digest[1].lower() if digest[1] else base64.urlsafe_b64decode(digest[2] + "=").hex()
