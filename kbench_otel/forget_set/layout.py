"""What each column of a table is for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from kbench_otel.errors import InputError
from kbench_otel.forget_set.kinds import USUAL_KINDS, kind_of, share
from kbench_otel.forget_set.names import NAME_ROLES
from kbench_otel.forget_set.reshaping import joined
from kbench_otel.forget_set.table import Column, Table
from kbench_otel.forget_set.tuning import KINDS, Kind, Tuning
from kbench_otel.forget_set.values import split
from kbench_otel.forget_set.wordings import MEANINGS, field_name, label_key, meaning, name_role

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
    columns: Sequence[Column]


@dataclass(frozen=True, slots=True)
class Layout:
    roles: dict[str, list[Column]]
    fields: list[Field]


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
    wholes = {part: (field, whole) for field, whole, parts in joined(table, columns) for part in parts}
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
