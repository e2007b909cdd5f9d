"""From objects to a table: JSON, JSON Lines, or the rows that a caller gives.

JSON is parsed a subject at a time, so that no single call holds up other threads. The subjects may stand alone, in an
array, under a wrapping key, or in a data frame.
"""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from kbench_otel.errors import InputError
from kbench_otel.files import HALF_WRITTEN, TextFile
from kbench_otel.forget_set.gist import gist
from kbench_otel.forget_set.headings import label_key, looks_like_data, meaning
from kbench_otel.forget_set.table import LIST, MAX_COLUMNS, Column, Table, clean

_MAX_DEPTH = 8
_LISTS = (list, tuple, set, frozenset)
# These keys only gather fields, and are no part of their names.
_GROUPS = frozenset({"fields", "secrets", "values", "attributes", "properties"})
_TYPE_MARKS = frozenset({"$oid", "$date", "$numberLong"})
"""As in MongoDB's exports: `{"dob": {"$date": …}}`."""
_GAP = re.compile(r"[\s,]*")
_WRAPPERS = frozenset(
    "subjects people persons records rows data items results entries users customers forget forgetset".split()  # noqa: SIM905
)


class Pairs(tuple[tuple[str, object], ...]):
    """A JSON object. A dict would silently drop the first value of a key that comes twice."""

    __slots__ = ()


def read_json(text: TextFile) -> Table:
    document = "".join("\n" if line.lstrip().startswith(("//", "#")) else line for line in text.lines())
    objects, unit = _objects(_values(document, text.name))
    table = read_objects(objects, text.name, f"JSON, {text.encoding}", unit)
    labels = [column.label for column in table.columns]
    is_known = any(meaning(label) or gist(label) for label in labels)
    if not is_known and any(" " in label and label.istitle() for label in labels):
        raise InputError(f'{text.name}: has no key such as "id" or "name", and its keys may be names. Add "id" keys.')
    return table


def read_objects(objects: Iterable[tuple[int, object]], name: str, form: str, unit: str) -> Table:
    columns: dict[str, list[str]] = {}
    numbers = array("L")
    for number, item in objects:
        place = f"{name}, {unit} {number}"
        if not isinstance(item, (Pairs, Mapping)):
            raise InputError(f'{place}: is not an object. Write each subject as {{"id": …, "name": …}}.')
        index = len(numbers)
        numbers.append(number)
        for label, cell in _cells(item, "", place, _MAX_DEPTH):
            cells = columns.get(label) or _add_column(columns, label, place)
            if len(cells) > index:
                cells[index] += LIST + cell
            else:
                _pad(cells, index).append(cell)
    labelled = [Column(" ".join(clean(label).split()), _pad(cells, len(numbers))) for label, cells in columns.items()]
    return Table(name, form, labelled, numbers, unit)


def _cells(value: object, label: str, place: str, depth: int) -> Iterator[tuple[str, str]]:
    """Nested keys are joined, as in `address.city`. The objects of a list are numbered, as in `address 2.city`."""
    if depth < 0:
        raise InputError(f"{place}: is nested more than {_MAX_DEPTH} deep. Give each field a key of its own.")
    if isinstance(value, (Pairs, Mapping)):
        prefix = f"{label}." if label and label not in _GROUPS else ""
        for key, inner in value if isinstance(value, Pairs) else value.items():
            if isinstance(inner, str) and not prefix:
                yield str(key), clean(inner)
            elif key in _TYPE_MARKS:
                yield from _cells(inner, label, place, depth - 1)
            elif prefix and not str(key).strip("0123456789"):
                raise InputError(f"{place}: has numbers as keys. Write a list with one object for each subject.")
            else:
                yield from _cells(inner, f"{prefix}{key}", place, depth - 1)
    elif isinstance(value, _LISTS):
        for position, inner in enumerate(value, 1):
            numbered = position > 1 and isinstance(inner, (Pairs, Mapping))
            yield from _cells(inner, f"{label} {position}" if numbered else label, place, depth - 1)
    elif value is not None:
        yield label, clean(str(value))


def _add_column(columns: dict[str, list[str]], label: str, place: str) -> list[str]:
    if looks_like_data(label) or not label_key(label):
        raise InputError(f"{place}: a key is empty, or looks like a value. Use keys to name fields only.")
    if len(columns) == MAX_COLUMNS:
        raise InputError(f"{place}: brings the keys to more than {MAX_COLUMNS}. Use keys to name fields only.")
    return columns.setdefault(label, [])


def _pad(cells: list[str], length: int) -> list[str]:
    if len(cells) < length:
        cells += [""] * (length - len(cells))
    return cells


# Finding the subjects in a JSON document


def _objects(values: Iterator[tuple[int, object]]) -> tuple[Iterator[tuple[int, object]], str]:
    """The subjects, each with a number, and what the numbers count."""
    head = list(islice(values, 2))
    if len(head) == 1 and (inner := _unwrapped(head[0][1])) is not None:
        return enumerate(inner, 1), "item"
    if len(head) == 2 and head[0][0] == head[1][0]:  # All on one line, whose number would not help.
        return enumerate((value for _, value in chain(head, values)), 1), "item"
    return chain(head, values), "line"


def _values(document: str, name: str) -> Iterator[tuple[int, object]]:
    """Each value at the top, or in an array at the top, with the line on which it starts."""
    # Numbers stay as they are written. The hook is Python code, which lets other threads run within one large object.
    decoder = json.JSONDecoder(object_pairs_hook=_pairs, parse_int=str, parse_float=str, parse_constant=str)
    line, counted, position, in_array = 1, 0, 0, False
    while (position := _skip_gap(document, position)) < len(document):
        line += document.count("\n", counted, position)
        counted = position
        if document[position] == "[]"[in_array]:
            position, in_array = position + 1, not in_array
            continue
        try:
            value, position = decoder.raw_decode(document, position)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}: is not valid JSON at character {error.colno}"
            if error.lineno > line:  # A line that was cut short shows only on the next.
                where = f"line {line}: starts a value that is not valid JSON at line {error.lineno}"
            raise InputError(f"{name}, {where}. Mend its quotes, commas or brackets. {HALF_WRITTEN}") from None
        except RecursionError:
            raise InputError(f"{name}, line {line}: is nested too deep. Give each field a key of its own.") from None
        yield line, value
    if in_array:
        raise InputError(f"{name}, line {line}: the array is not closed. {HALF_WRITTEN}")


def _pairs(pairs: list[tuple[str, object]]) -> Pairs:
    return Pairs(pairs)


def _skip_gap(document: str, position: int) -> int:
    gap = _GAP.match(document, position)
    return gap.end() if gap else position


def _unwrapped(value: object) -> list[object] | None:
    """The subjects in a data frame, `{"subjects": [...]}` or `{"<id>": {...}}`. None if the value is a subject."""
    if not isinstance(value, Pairs):
        return None
    if rows := _frame_rows(value):
        return rows
    is_subject = any(meaning(key) for key, _ in value[:100])
    for key, inner in value[:100]:
        holds_objects = isinstance(inner, list) and all(isinstance(item, Pairs) for item in inner[:1])
        named = label_key(key) in _WRAPPERS
        if isinstance(inner, list) and holds_objects and (named or (inner and not is_subject)):
            return inner
        if named and (deeper := _unwrapped(inner)) is not None:
            return deeper
    by_id = [(key, inner) for key, inner in value if isinstance(inner, Pairs)]
    if is_subject or not by_id or len(by_id) < len(value):
        return None
    return [inner if "id" in dict(inner) else Pairs((("id", key), *inner)) for key, inner in by_id]


def _frame_rows(frame: Pairs) -> list[object] | None:
    """An object for each row of a data frame that wrote itself as one JSON object. None if this is no frame."""
    return _from_split(dict(frame)) or _from_numbered_columns(frame) or _from_listed_columns(frame)


def _from_split(frame: dict[str, object]) -> list[object] | None:
    """`{"columns": ["id", …], "data": [["c-1", …], …]}`"""
    labels, rows = frame.get("columns"), frame.get("data") or frame.get("rows")
    if not isinstance(labels, list) or not isinstance(rows, list):
        return None
    # A row of another shape is passed on as it is, to be refused with its number.
    return [
        Pairs(zip(labels, row, strict=True)) if isinstance(row, list) and len(row) == len(labels) else row
        for row in rows
    ]


def _from_numbered_columns(frame: Pairs) -> list[object] | None:
    """`{"id": {"0": "c-1", …}, …}`"""
    rows: dict[str, list[tuple[str, object]]] = {}
    for label, cells in frame:
        if not isinstance(cells, Pairs) or not all(number.isdecimal() for number, _ in cells):
            return None
        for number, cell in cells:
            rows.setdefault(number, []).append((label, cell))
    return [Pairs(row) for row in rows.values()] if any(meaning(label) for label, _ in frame) else None


def _from_listed_columns(frame: Pairs) -> list[object] | None:
    """`{"id": ["c-1", …], …}`. Without ids, it could be one subject with several names and values."""
    labels, columns = [label for label, _ in frame], [cells for _, cells in frame if isinstance(cells, list)]
    if len(columns) < len(labels) or len(set(map(len, columns))) != 1 or "id" not in map(meaning, labels):
        return None
    return [Pairs(zip(labels, row, strict=True)) for row in zip(*columns, strict=True)]
