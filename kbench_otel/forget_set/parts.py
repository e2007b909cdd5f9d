"""An address or a date that is spread over several columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from kbench_otel.errors import InputError
from kbench_otel.forget_set.gist import ADDRESS_WORDS, address_part
from kbench_otel.forget_set.headings import PARTS, field_name, label_key, meaning
from kbench_otel.forget_set.table import Column, Table, is_placeholder
from kbench_otel.forget_set.values import number

_HOME_POSTCODE = re.compile("home(?:address)?(?:post|zip)")
_DATE_PARTS = frozenset({"year", "month", "day"})
_ADDRESS_WORDS = frozenset({"address", "addresses", "addr", "home"})
_WHOLE_ADDRESS = re.compile(r"\d+\w? [^,]+,|[^,\d]{7,} \d+\w?, \d{4}")
_UNIT = re.compile(r"(?:apt|apartment|flat|suite|ste|unit)\b|[#\d]", re.IGNORECASE)

_Parts = Mapping[str, str]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Joined(Column):
    parts: Mapping[str, Column]


def joined(table: Table, columns: list[Column]) -> Iterator[tuple[str, Joined]]:
    """Each address or date that is spread over some of these columns, with its field."""
    groups: dict[tuple[str, bool], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if found := _part(column.label):
            prefix, part = found
            groups[prefix, part in _DATE_PARTS].setdefault(part, column)
    for (prefix, _), parts in groups.items():
        prefix = re.sub(r"_?\d+$", "", prefix)
        if parts.keys() == _DATE_PARTS:
            field = "date_of_birth" if prefix == "birth" else meaning(prefix) or prefix or "date"
            yield field, _join(table, parts, _date)
        elif _make_an_address(parts):
            yield f"{prefix}_address".lstrip("_"), _join(table, parts, _address)


def rejoined(table: Table, columns: list[Column]) -> dict[Column, Column]:
    """The addresses among columns that `joined` has been over, by their street, now that more labels are understood."""
    wholes = {frozenset(column.parts.values()): column for column in columns if isinstance(column, Joined)}
    groups: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in sorted((part for each in columns for part in parts_of(each)), key=table.columns.index):
        readings = (
            [] if _is_birthplace(column, table) else filter(None, (_part(column.label), address_part(column.label)))
        )
        places = [(ADDRESS_WORDS.sub("", label_key(prefix)), part) for prefix, part in readings]
        if places:
            prefix, part = min(places, key=lambda place: len(place[0]))
            groups[prefix].setdefault(part, column)
    addresses: dict[Column, Column] = {}
    for group in groups.values():
        parts = {part: column for part, column in group.items() if part not in _DATE_PARTS}
        if _make_an_address(parts):
            with suppress(InputError):  # Such a column is read by itself, which tells of the error if it matters.
                addresses[parts["street"]] = wholes.get(frozenset(parts.values())) or _join(table, parts, _address)
    return addresses


def parts_of(column: Column) -> Collection[Column]:
    return column.parts.values() if isinstance(column, Joined) else [column]


def street_of(column: Column) -> Column | None:
    return column.parts.get("street") if isinstance(column, Joined) else None


def _is_birthplace(column: Column, table: Table) -> bool:
    """`Home Town` is where somebody comes from, unless `Home Postcode` stands with it."""
    return label_key(column.label).endswith("hometown") and not any(
        _HOME_POSTCODE.search(label_key(other.label)) for other in table.columns
    )


def _make_an_address(parts: Mapping[str, Column]) -> bool:
    return "street" in parts and bool(parts.keys() & {"house", "city", "postcode"} or _is_line_2(parts.get("unit")))


def _is_line_2(column: Column | None) -> bool:
    """`Address 2` is the rest of the first address, unless it holds whole addresses of its own."""
    return column is not None and "2" in column.label and not any(_WHOLE_ADDRESS.match(cell) for cell in column.cells)


def _part(label: str) -> tuple[str, str] | None:
    """`Billing Post Code` is the postcode of the group `billing`."""
    if meaning(label) == "email":
        return None
    words = field_name(label).split("_")
    if len(words) > 2 and words[1:] == ["of", "birth"]:
        words = ["birth", words[0]]
    for start in range(len(words)):
        if part := PARTS.get(label_key("".join(words[start:]))):
            return "_".join(word for word in words[:start] if word not in _ADDRESS_WORDS), part
    return None


def _join(table: Table, parts: Mapping[str, Column], join: Callable[[_Parts], str]) -> Joined:
    is_american = "state" in parts and "postcode" in parts and "zip" in parts["postcode"].label.lower()
    readers = {"postcode": _zip_code} if is_american else {}
    rows = zip(*(table.read(column, readers.get(part, number)) for part, column in parts.items()), strict=True)
    cells = [
        join({part: cell for part, cell in zip(parts, row, strict=True) if not is_placeholder(cell)}) for row in rows
    ]
    return Joined(" + ".join(column.label for column in parts.values()), cells, parts)


def _zip_code(cell: str) -> str:
    """A spreadsheet drops the leading zero, and the address would be another one without it."""
    code = number(cell)
    return code.zfill(5) if code.isdigit() else code


def _date(parts: _Parts) -> str:
    return "{year} {month} {day}".format_map(parts) if len(parts) == 3 else parts.get("year", "")


def _address(parts: _Parts) -> str:
    """The order of the columns tells "12 Larch Row" from "Mühlenweg 7b", and where the postcode stands."""
    street = parts.get("street", "")
    if any(f" {parts[part]}" in street.partition(",")[2] for part in ("city", "postcode") if part in parts):
        return street  # It is whole already.

    def line(*wanted: str) -> str:
        return " ".join(cell for part, cell in parts.items() if part in wanted)

    if "state" in parts:
        town = [line("city"), f"{parts['state']} {line('postcode')}".strip()]
    else:
        town = [line("city", "postcode")]
    lines = [line("street", "house"), line("unit")]
    if _UNIT.match(line("unit")):
        lines = [" ".join(lines).strip()]
    return ", ".join(filter(None, [*lines, *town]))
