"""What each column of a table is for, by its plain label: a role, such as the id or the name, or a field of some kind.

Subjects' ids and fields' names come from this layout, and stored findings and exemptions refer to them. So it must give
for each file what the first release gave. Anything that is understood better belongs in `refining`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from kbench_otel.errors import InputError
from kbench_otel.forget_set.headings import MEANINGS, field_name, label_key, meaning, name_role
from kbench_otel.forget_set.objects import Pairs, read_objects
from kbench_otel.forget_set.parts import joined
from kbench_otel.forget_set.table import Column, Table
from kbench_otel.forget_set.tuning import KINDS, Kind, Tuning
from kbench_otel.forget_set.values import NAME_ROLES, USUAL_KINDS, items, kind_of, share, split

ROLES = ("id", *NAME_ROLES, "effective_from", "ignore")
"""What a column can be, other than a field."""

_SAMPLE = 200
_NO_NAME = re.compile(r"\S*[\d@]")
_A_PERSONS_NAME = re.compile(r"(?<!account)(?<!billing)_name")
_OTHER_DIGESTS = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{128}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    kind: Kind
    columns: tuple[Column, ...]
    is_tuned: bool = False
    """Whether the tuning file gave the kind."""
    is_lenient: bool = False
    """Whether a value that does not fit the kind is kept as it is written, rather than refused."""
    expand: Callable[[str], list[str]] | None = None
    """Gives all the values for which one stands: the items of a list, or both forms of an id."""

    def values_in(self, cell: str) -> list[str]:
        values = split(cell, self.kind)
        return [each for value in values for each in self.expand(value)] if self.expand else values


@dataclass(frozen=True, slots=True)
class Layout:
    roles: dict[str, list[Column]]
    fields: list[Field]
    left_out: Mapping[Field, str] = field(default_factory=dict)
    """Each field that is no secret, with what it is instead."""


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
            wish = next((kind for kind in KINDS if kind in wishes), None)
            fields.append(Field(name, wish or _kind(table, name, columns, tuning), tuple(columns), is_tuned=bool(wish)))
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
    return share(test, sample_of([column])) > 0.5


def _is_full_name(value: str) -> bool:
    return sum(word[0].isupper() for word in value.split()) > 1


def _by_field(table: Table, columns: list[Column]) -> dict[str, list[Column]]:
    wholes: dict[Column, tuple[str, Column]] = {
        part: (name, whole) for name, whole in joined(table, columns) for part in whole.parts.values()
    }
    fields: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        usual = meaning(column.label)
        own = usual if usual in USUAL_KINDS else field_name(column.label)
        name, column = wholes.get(column, (own, column))
        if column not in fields[name]:
            fields[name].append(column)
    return fields


def _kind(table: Table, name: str, columns: list[Column], tuning: Tuning) -> Kind:
    sample = sample_of(columns)
    kind = kind_of(name, sample)
    place = f"{table.name}, {columns[0].label}"
    if kind == "digest" and "hmac" in name and tuning.digest_key is None:
        raise InputError(f"{place}: HMAC digests need their key. Set digest_key_variable in the tuning file.")
    if re.search("mail|phone", name) and sample and all(map(_OTHER_DIGESTS.fullmatch, sample)):
        raise InputError(f"{place}: holds digests that are not SHA-256. Make them again, or ignore the column.")
    return kind


def sample_of(columns: Iterable[Column]) -> list[str]:
    """Values from all over each column."""
    return [value for column in columns for value in islice(_spread(column), _SAMPLE)]


def _spread(column: Column) -> Iterator[str]:
    filled = [cell for cell in column.cells if cell]  # Not `filter`, which would hold up other threads.
    for cell in filled[:: max(1, len(filled) // _SAMPLE)]:
        yield from split(cell[:1000], "text")
