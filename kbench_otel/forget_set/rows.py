"""From a table and its layout to each row's id, names, values and `effective_from`, a batch of rows at a time.

Nearly every cell is already as it should be, and one pattern for its column shows that. Only the others are converted.
"""

import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import lru_cache, partial
from itertools import compress
from operator import contains

from kbench_otel.errors import InputError
from kbench_otel.files import HALF_WRITTEN
from kbench_otel.forget_set.layout import Field, Layout
from kbench_otel.forget_set.refining import OWN_NUMBER, can_identify
from kbench_otel.forget_set.table import (
    BATCH_ROWS,
    LIST,
    MAX_CELL,
    CellError,
    Column,
    Plain,
    Table,
    is_placeholder,
    listed,
    without_accents,
)
from kbench_otel.forget_set.tuning import DATE_ORDERS, DateOrder, Tuning
from kbench_otel.forget_set.values import (
    NAME_ROLES,
    PLAIN,
    PLAIN_NAME,
    UNCHANGED_NUMBER,
    address,
    hex_digest,
    id_forms,
    names_of,
    number,
    phone,
    split,
)
from kbench_otel.forget_set.written_dates import ISO, DateReader

_MAX_ID = 120
_FIRST_ID = re.compile(r"[0xX]+|[xX]+[-_]0+")
"""Counting may start at 0, which looks like a filler."""
_PLAIN_ID = Plain(f"[^\t{LIST}\n]{{1,{_MAX_ID}}}{UNCHANGED_NUMBER}")
_NONE_PLAIN = Plain("(?!)")
_TIDY: dict[str, Callable[[str], str]] = {"address": address, "digest": hex_digest, "phone": phone}
_DAYS_REMEMBERED = 1 << 15
"""Ninety years of them. Dates are slow to read, and many subjects share each."""

_PERSONAL = re.compile(r".*\w@\w|\+\d[\d ().-]{7,}$|\d{3}-\d\d-\d{4}$|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$")
_PUNCTUATION = (string.punctuation + " ").encode()
_SHORTEST = 6
"""A shorter value could be in an id by chance."""


@dataclass(frozen=True, slots=True, repr=False)
class Batch:
    """Some rows, by column. Where a row has several names, or several values of a field, `LIST` parts them."""

    rows: range
    ids: Sequence[str]
    names: Sequence[str]
    values: dict[str, Sequence[str]]
    """By field."""
    effective_from: Sequence[float | None]
    plain_names: Sequence[str]
    plain_values: list[Sequence[str]]
    """The names and the values by the plain layout, which decide the ids."""


@dataclass(frozen=True, slots=True)
class _ColumnReader:
    """How the cells of one column are read."""

    column: Column
    convert: Callable[[str], str]
    plain: Plain
    """Cells that `convert` would leave as they are."""

    def read(self, table: Table, rows: range) -> Sequence[str]:
        cells = self.column.cells[rows.start : rows.stop]
        if len(rows) == 1:  # Only here can a cell be too long, or must an error have its place.
            return list(table.read(self.column, self.convert, rows))
        converted = {cell: self.convert(cell) for cell in self.plain.exceptions(cells)}
        return list(map(converted.get, cells, cells)) if converted else cells


def read_rows(table: Table, plain: Layout, layout: Layout, tuning: Tuning, modified: float) -> Iterator[Batch]:
    """What the two layouts have in common, which is often everything, is read once."""
    dates = partial(_date_reader, table, tuning=tuning, modified=modified)
    roles = {role: _merged(columns) for role, columns in layout.roles.items() if role != "ignore"}
    names = {role: roles[role] for role in NAME_ROLES if role in roles}
    plain_names = {role: _merged(plain.roles[role]) for role in NAME_ROLES if role in plain.roles}
    names_differ = any(plain.roles.get(role) != layout.roles.get(role) for role in NAME_ROLES)
    fields = {
        field: [
            _value_reader(field, column, dates, lenient=field.is_lenient or field not in layout.fields)
            for column in field.columns
        ]
        for field in (*layout.fields, *plain.fields)
    }
    ids = _ColumnReader(roles["id"], _id, _PLAIN_ID) if "id" in roles else None
    other_ids = _other_ids(roles)
    starts = roles.get("effective_from")
    start = starts and lru_cache(BATCH_ROWS)(partial(_start, dates(starts, "effective_from")))

    def read(rows: range) -> Batch:
        given = ids.read(table, rows) if ids else [""] * len(rows)
        named = _names(table, names, rows)
        values = {field: _together([each.read(table, rows) for each in readers]) for field, readers in fields.items()}
        return Batch(
            rows,
            given,
            _together([named, list(table.read(*other_ids, rows))]) if other_ids else named,
            {field.name: values[field] for field in layout.fields},
            list(table.read(starts, start, rows)) if starts and start else [None] * len(rows),
            _names(table, plain_names, rows) if names_differ else named,
            [values[field] for field in plain.fields],
        )

    columns = [*roles.values(), *(column for field in fields for column in field.columns)]
    every_row = range(len(table.numbers))
    for first in every_row[::BATCH_ROWS]:
        yield from _batches(read, columns, every_row[first : first + BATCH_ROWS])


def _batches(read: Callable[[range], Batch], columns: list[Column], rows: range) -> Iterator[Batch]:
    """Rows are halved while they hold much text, and while they hold an error, so that the first one is told."""
    batch = None
    if len(rows) == 1:
        batch = read(rows)
    elif all(sum(map(len, column.cells[rows.start : rows.stop])) <= MAX_CELL for column in columns):
        with suppress(CellError, InputError):
            batch = read(rows)
    if batch:
        yield batch
    else:
        yield from _batches(read, columns, rows[: len(rows) // 2])
        yield from _batches(read, columns, rows[len(rows) // 2 :])


def _names(table: Table, columns: dict[str, Column], rows: range) -> Sequence[str]:
    if list(columns) == ["name"]:
        return _ColumnReader(columns["name"], lambda cell: _once(names_of({"name": cell})), PLAIN_NAME).read(
            table, rows
        )
    across = zip(rows, *(table.read(column, str, rows) for column in columns.values()), strict=True)
    return [_once(names_of(dict(zip(columns, cells, strict=True)))) for _, *cells in across]


def _other_ids(roles: dict[str, Column]) -> tuple[Column, Callable[[str], str]] | None:
    """What identifies a subject beside the id in their findings. These become aliases."""

    def forms(cell: str) -> str:
        given = (number(value) for value in split(cell, "identifier") if can_identify(value))
        return _once(form for value in given for form in id_forms(value))

    if OWN_NUMBER in roles:
        return roles[OWN_NUMBER], forms
    if "id" in roles and any(id_forms(cell)[1:] for cell in roles["id"].cells[:BATCH_ROWS]):
        return roles["id"], lambda cell: _once(id_forms(cell)[1:])
    return None


def _together(columns: list[Sequence[str]]) -> Sequence[str]:
    """The values of a field that has several columns."""
    if len(columns) == 1:
        return columns[0]
    return [_once(item for cell in row for item in listed(cell)) for row in zip(*columns, strict=True)]


def _once(items: Iterable[str]) -> str:
    return LIST.join(dict.fromkeys(filter(None, items)))


def _date_reader(table: Table, column: Column, field: str, *, tuning: Tuning, modified: float) -> DateReader:
    ends_short = column.cells and ISO.fullmatch(column.cells[-1] + "0")
    if ends_short and all(ISO.match(cell) for cell in column.cells[:-1] if cell):
        raise table.error(len(column.cells) - 1, column, f"looks cut short. Write YYYY-MM-DD. {HALF_WRITTEN}")
    # Some images and archives give every file the time 0.
    year = max(datetime.fromtimestamp(modified, timezone.utc).year, 2026)
    last_year = year if "birth" in field else year + 20
    if order := _order_in_label(column.label) or tuning.date_order:
        return DateReader(last_year, frozenset({order}))
    cells = (cell for cell in _distinct(column.cells) if not ISO.fullmatch(cell))
    return DateReader(last_year).settled_by(value for cell in cells for value in split(cell, "date"))


def _order_in_label(label: str) -> DateOrder | None:
    """As in "Born (DD/MM/YYYY)"."""
    pattern = re.search(r"([dmy])\1+\W([dmy])\2+\W([dmy])\3+", label.lower())
    return next((order for order in DATE_ORDERS if pattern and order == "".join(pattern.groups())), None)


def _distinct(cells: Sequence[str]) -> Iterator[str]:
    seen = set()
    for cell in cells:
        if cell not in seen:
            seen.add(cell)
            yield cell


def _merged(columns: list[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    rows = zip(*(column.cells for column in columns), strict=True)
    return Column(columns[0].label, [_once(row) for row in rows])


def _value_reader(
    field: Field, column: Column, dates: Callable[[Column, str], DateReader], *, lenient: bool
) -> _ColumnReader:
    kind = field.kind
    tidy: Callable[[str], str]
    tidy = lru_cache(_DAYS_REMEMBERED)(dates(column, field.name).value) if kind == "date" else _TIDY.get(kind, number)
    if lenient:
        tidy = partial(_or_as_written, tidy)

    def convert(cell: str) -> str:
        values = field.values_in(cell)
        return tidy(values[0]) if len(values) == 1 else _once(map(tidy, values))

    return _ColumnReader(column, convert, _NONE_PLAIN if field.expand else PLAIN[kind])


def _or_as_written(tidy: Callable[[str], str], value: str) -> str:
    try:
        return tidy(value)
    except CellError:
        return value


def _id(cell: str) -> str:
    if LIST in cell or "\n" in cell or len(cell) > _MAX_ID:
        raise CellError(f"is not one id of at most {_MAX_ID} characters. Give each subject a row with one short id.")
    return "" if is_placeholder(cell) and not _FIRST_ID.fullmatch(cell) else number(cell)


def _start(dates: DateReader, cell: str) -> float | None:
    return min(map(dates.moment, split(cell, "date")), default=None)


# Ids go into findings, so they must say nothing about the person.


def personal_ids(ids: Sequence[str], names: Sequence[str], values: Collection[Sequence[str]]) -> list[str]:
    """Those of a batch's ids that are personal. A look down each column clears nearly all of the others."""
    keys = _squeezed_each(ids)
    rows = range(len(ids))
    suspects = set(compress(rows, map(_PERSONAL.match, ids)))
    for cells in (names, list(map(_surname_first, names)), *values):
        texts = _squeezed_each(cells)
        inside = compress(rows, map(contains, keys, texts))
        suspects.update(row for row in inside if len(texts[row]) >= _SHORTEST or texts[row] == keys[row])
        if LIST in "".join(cells):
            suspects.update(row for row in rows if LIST in cells[row])
    return [
        ids[row]
        for row in sorted(suspects)
        if ids[row] and is_personal(ids[row], listed(names[row]), [cells[row] for cells in values])
    ]


def is_personal(subject_id: str, names: Iterable[str], values: Iterable[str]) -> bool:
    """Whether the id is an e-mail address or the like, or holds one of the subject's names or values."""
    if _PERSONAL.match(subject_id):
        return True
    texts = [subject_id]
    for name in names:
        texts += (name, _surname_first(name))
    named = len(texts) - 1
    key, *spellings = squeezed(LIST.join([*texts, *values])).split(LIST.encode())
    return key in spellings[:named] or any(len(each) >= _SHORTEST for each in filter(key.__contains__, spellings))


def squeezed(text: str) -> bytes:
    """Without case, accents, spaces or punctuation."""
    return without_accents(text.casefold()).encode().translate(None, _PUNCTUATION)


def _squeezed_each(cells: Sequence[str]) -> list[str]:
    """In one go, and with a character for each byte, since bytes are slower to search. No cell holds a tab."""
    return squeezed("\t".join(cells)).decode("latin-1").split("\t")


def _surname_first(name: str) -> str:
    first, _, last = name.rpartition(" ")
    return last + first
