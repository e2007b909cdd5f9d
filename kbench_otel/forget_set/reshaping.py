"""Tables that spread a value over several columns, or keep all fields in one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from kbench_otel.forget_set.cells import is_placeholder
from kbench_otel.forget_set.formats.objects import Pairs, read_objects
from kbench_otel.forget_set.table import Column, Table
from kbench_otel.forget_set.values import items, number
from kbench_otel.forget_set.wordings import PARTS, field_name, label_key, meaning

_DATE_PARTS = frozenset({"year", "month", "day"})
_ADDRESS_WORDS = frozenset({"address", "addresses", "addr", "home"})
_WHOLE_ADDRESS = re.compile(r"\d+\w? [^,]+,|[^,\d]{7,} \d+\w?, \d{4}")
_UNIT = re.compile(r"(?:apt|apartment|flat|suite|ste|unit)\b|[#\d]", re.IGNORECASE)

Parts = Mapping[str, str]


def widened(table: Table) -> Table:
    """A table of `id, field, value` rows, with a column for each field."""
    by_key = {label_key(column.label): column for column in table.columns}
    fields, values = by_key.get("field") or by_key.get("attribute"), by_key.get("value")
    if not fields or not values:
        return table
    others = [column for column in table.columns if column not in (fields, values)]

    def row(index: int) -> Pairs:
        cells = [(column.label, items(column.cells[index])) for column in others]
        return Pairs([*cells, (fields.cells[index], items(values.cells[index]))] if values.cells[index] else cells)

    rows = ((number, row(index)) for index, number in enumerate(table.numbers))
    return read_objects(rows, table.name, f"{table.form}, a field in each row", table.unit)


def joined(table: Table, columns: list[Column]) -> Iterator[tuple[str, Column, list[Column]]]:
    """Each address or date that is spread over some of these columns: its field, its whole column, and its parts."""
    groups: dict[tuple[str, bool], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if found := _part(column.label):
            prefix, part = found
            groups[prefix, part in _DATE_PARTS].setdefault(part, column)
    for (prefix, _), parts in groups.items():
        prefix = re.sub(r"_?\d+$", "", prefix)
        if parts.keys() == _DATE_PARTS:
            field = "date_of_birth" if prefix == "birth" else meaning(prefix) or prefix or "date"
            yield field, _join(table, parts, _date), list(parts.values())
        elif "street" in parts and (parts.keys() & {"house", "city", "postcode"} or _is_line_2(parts.get("unit"))):
            yield f"{prefix}_address".lstrip("_"), _join(table, parts, _address), list(parts.values())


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


def _join(table: Table, parts: Mapping[str, Column], join: Callable[[Parts], str]) -> Column:
    is_american = "state" in parts and "postcode" in parts and "zip" in parts["postcode"].label.lower()
    readers = {"postcode": _zip_code} if is_american else {}
    rows = zip(*(table.read(column, readers.get(part, number)) for part, column in parts.items()), strict=True)
    cells = [
        join({part: cell for part, cell in zip(parts, row, strict=True) if not is_placeholder(cell)}) for row in rows
    ]
    first = next(iter(parts.values()))
    return replace(first, label=" + ".join(column.label for column in parts.values()), cells=cells)


def _zip_code(cell: str) -> str:
    """A spreadsheet drops the leading zero, and the address would be another one without it."""
    code = number(cell)
    return code.zfill(5) if code.isdigit() else code


def _date(parts: Parts) -> str:
    return "{year} {month} {day}".format_map(parts) if len(parts) == 3 else parts.get("year", "")


def _address(parts: Parts) -> str:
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
