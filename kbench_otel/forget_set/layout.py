"""What each column of a table is for: a role, such as the id or the name, or a field of some kind.

A table may also keep all its fields in one column, or spread an address or a date over several.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from kbench_otel.errors import InputError
from kbench_otel.forget_set.headings import MEANINGS, PARTS, field_name, label_key, meaning, name_role
from kbench_otel.forget_set.objects import Pairs, read_objects
from kbench_otel.forget_set.table import Column, Table, is_placeholder
from kbench_otel.forget_set.tuning import KINDS, Kind, Tuning
from kbench_otel.forget_set.values import NAME_ROLES, USUAL_KINDS, items, kind_of, number, share, split

ROLES = ("id", *NAME_ROLES, "effective_from", "ignore")
"""What a column can be, other than a field."""

_SAMPLE = 200
_NO_NAME = re.compile(r"\S*[\d@]")
_A_PERSONS_NAME = re.compile(r"(?<!account)(?<!billing)_name")
_OTHER_DIGESTS = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{128}", re.IGNORECASE)
_DATE_PARTS = frozenset({"year", "month", "day"})
_ADDRESS_WORDS = frozenset({"address", "addresses", "addr", "home"})
_WHOLE_ADDRESS = re.compile(r"\d+\w? [^,]+,|[^,\d]{7,} \d+\w?, \d{4}")
_UNIT = re.compile(r"(?:apt|apartment|flat|suite|ste|unit)\b|[#\d]", re.IGNORECASE)

_Parts = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    kind: Kind
    columns: Sequence[Column]


@dataclass(frozen=True, slots=True)
class Layout:
    roles: dict[str, list[Column]]
    fields: list[Field]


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


def lay_out(table: Table, tuning: Tuning) -> Layout:
    settings = {label_key(label): setting for label, setting in tuning.columns.items()}
    chosen = {
        column: settings.get(label_key(column.label)) or settings.get(label_key(meaning(column.label) or ""))
        for column in table.columns
    }
    ids = _id_columns(chosen)
    named = any((setting or meaning(column.label)) in ("name", "last_name") for column, setting in chosen.items())
    # Beside a name, "Subject" or "Client" means something else.
    stand_ins = {} if named else _in_place_of_a_name(table, [column for column in chosen if not chosen[column]])
    roles: dict[str, list[Column]] = defaultdict(list)
    others = []
    for column, setting in chosen.items():
        role = "id" if column in ids else setting or stand_ins.get(column) or meaning(column.label)
        if role in ROLES and (role != "id" or column in ids):
            roles[role].append(column)
        else:
            others.append(column)
    fields = []
    for name, columns in _by_field(table, others).items():
        wishes = [settings.get(label_key(name)), *map(chosen.get, columns)]
        if "ignore" in wishes:
            roles["ignore"] += columns
        else:
            kind = next((kind for kind in KINDS if kind in wishes), None) or _kind(table, name, columns, tuning)
            fields.append(Field(name, kind, columns))
    return Layout(dict(roles), fields)


def _id_columns(chosen: dict[Column, str | None]) -> list[Column]:
    """Of `id` and `customer_id`, only the first is the id. The other is one more thing to forget."""
    ids = [column for column, setting in chosen.items() if setting == "id"]
    if ids:
        return ids
    keys = {column: label_key(column.label) for column, setting in chosen.items() if setting is None}
    best = next((key for key, role in MEANINGS.items() if role == "id" and key in keys.values()), None)
    return [column for column, key in keys.items() if key == best]


def _in_place_of_a_name(table: Table, columns: list[Column]) -> dict[Column, str]:
    """The roles of columns such as `Customer` or `Billing First Name`."""
    candidates: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        role, usual = name_role(column.label), meaning(column.label)
        if role and (usual == "someone" or (usual is None and not _mostly(column, _NO_NAME.match))):
            candidates[role].append(column)
    return {_likeliest(table, each): role for role, each in candidates.items()}


def _likeliest(table: Table, columns: list[Column]) -> Column:
    """The wrong one would leave the subjects unidentified, so a tie is not settled by guessing."""
    signs: list[Callable[[Column], object]] = [
        lambda column: not _mostly(column, _NO_NAME.match),
        lambda column: _mostly(column, _is_full_name),
        lambda column: "data_subject" in field_name(column.label),
        lambda column: _A_PERSONS_NAME.search(field_name(column.label)),
    ]
    for sign in signs:
        columns = list(filter(sign, columns)) or columns
    if len(columns) > 1:
        labels = " or ".join(column.label for column in columns)
        raise InputError(f'{table.name}: the name could be in {labels}. Call the right column "name".')
    return columns[0]


def _mostly(column: Column, test: Callable[[str], object]) -> bool:
    return share(test, list(islice(_spread(column), _SAMPLE))) > 0.5


def _is_full_name(value: str) -> bool:
    return sum(word[0].isupper() for word in value.split()) > 1


def _by_field(table: Table, columns: list[Column]) -> dict[str, list[Column]]:
    wholes = {part: (field, whole) for field, whole, parts in _joined(table, columns) for part in parts}
    fields: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        usual = meaning(column.label)
        own = usual if usual in USUAL_KINDS else field_name(column.label)
        name, column = wholes.get(column, (own, column))
        if column not in fields[name]:
            fields[name].append(column)
    return fields


def _kind(table: Table, name: str, columns: list[Column], tuning: Tuning) -> Kind:
    sample = [value for column in columns for value in islice(_spread(column), _SAMPLE)]
    kind = kind_of(name, sample)
    place = f"{table.name}, {columns[0].label}"
    if kind == "digest" and "hmac" in name and tuning.digest_key is None:
        raise InputError(f"{place}: HMAC digests need their key. Set digest_key_variable in the tuning file.")
    if re.search("mail|phone", name) and sample and all(map(_OTHER_DIGESTS.fullmatch, sample)):
        raise InputError(f"{place}: holds digests that are not SHA-256. Make them again, or ignore the column.")
    return kind


def _spread(column: Column) -> Iterator[str]:
    """Values from all over the column."""
    filled = [cell for cell in column.cells if cell]  # Not `filter`, which would hold up other threads.
    for cell in filled[:: max(1, len(filled) // _SAMPLE)]:
        yield from split(cell[:1000], "text")


# An address or a date that is spread over several columns


def _joined(table: Table, columns: list[Column]) -> Iterator[tuple[str, Column, list[Column]]]:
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


def _join(table: Table, parts: Mapping[str, Column], join: Callable[[_Parts], str]) -> Column:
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
