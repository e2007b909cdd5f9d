"""From the plain layout to the one that is read: what a vendor's export means, beyond what its labels plainly say.

A field may be left out, turn out to be a name, or get a better kind. One that remains keeps its name, and no step here
touches the ids. What the tuning file says of a column stands.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from kbench_otel.forget_set.bookkeeping import Candidate, bookkeeping
from kbench_otel.forget_set.gist import gist, name_part
from kbench_otel.forget_set.headings import field_name
from kbench_otel.forget_set.layout import Field, Layout, sample_of
from kbench_otel.forget_set.parts import parts_of, rejoined, street_of
from kbench_otel.forget_set.table import Column, Table, is_placeholder, without_accents
from kbench_otel.forget_set.tuning import Kind, Tuning
from kbench_otel.forget_set.values import (
    NAME_ROLES,
    USUAL_KINDS,
    id_forms,
    is_date,
    kind_of,
    list_items,
    share,
    with_list_items,
)
from kbench_otel.forget_set.written_dates import NO_YEARS, DateReader

OWN_NUMBER = "own_number"
"""The role of a column such as `Customer No`. It identifies its subject as an id does, but findings do not show it."""

_SHORTEST_NUMBER = 5
_NAMELIKE = re.compile(r"[^\d@_]{1,80}")
_WHOLE_NAME = re.compile(r"\D+ \D|[\u4e00-\u9fff]{2}")
_NAME_LABEL = re.compile(r"name|nom|file_as|holder|имя|фио|名")
_SECOND_SURNAME = re.compile(r"segundo_apellido|apellido_materno")
_WORD = re.compile(r"[^\W_]+")
_PLURAL = re.compile(r"(?:(?<![isu])s|nummern|ungen|[ыи]|list|history|列表)$")
_PROSE = re.compile(r"(?:note|comment|remark|detail|observation|nota|comentario|instruction|bemerkungen|заметки)s?$")
_NUMBERS = re.compile(
    r"(?:nummern?|(?:^|_)(?:ids|nr|nos|numbers|refs|references))$|^(?:numeros?|numery|номера?)_|[编单证]号$"
)
_BORNE_OUT: dict[Kind, Callable[[str], object]] = {
    "date": lambda value: is_date(value) or DateReader(2050).lacks_a_year(value),
    "phone": re.compile(r"(?:\d\D{0,3}){7}").search,
    "email": re.compile("@").search,
    "address": re.compile(r"(?=.*\d)(?=.*[^\W\d]{3})").match,
}

_Samples = Mapping[str, Sequence[str]]
"""By field."""


def refined(table: Table, plain: Layout, tuning: Tuning) -> Layout:
    fields = _with_addresses(table, plain.fields)
    samples = {field.name: sample_of(field.columns) for field in fields}
    wanted = tuning.fields_needing_subject(samples)
    untuned = [field for field in fields if not field.is_tuned and field.name not in wanted]

    roles, taken = dict(plain.roles), set()
    for role, field in (*_own_number(untuned, plain, samples).items(), *_names(untuned, plain, samples)):
        roles[role] = [*roles.get(role, ()), *field.columns]
        taken.add(field.name)
    fields = [_understood(field, samples[field.name]) for field in fields if field.name not in taken]

    names = [column for role in NAME_ROLES for column in roles.get(role, ())]
    candidates = [Candidate(field.name, field.kind, samples[field.name]) for field in fields]
    reasons = {field.name: "the name again" for field in fields if _repeats_the_name(field, names)}
    reasons |= bookkeeping(candidates, has_a_name=bool(names))
    left_out = {field: reasons[field.name] for field in untuned if field.name in reasons}
    gone = {field.name for field in left_out}
    return Layout(roles, [field for field in fields if field.name not in gone], left_out)


def can_identify(number: str) -> bool:
    """A shorter number is in too many texts by chance."""
    return sum(map(str.isalnum, number)) >= _SHORTEST_NUMBER


def _with_addresses(table: Table, fields: list[Field]) -> list[Field]:
    """An address goes by the name of the field that had its street. A part that it loses is a field of its own."""
    columns = [column for field in fields for column in field.columns if street_of(column) or _may_be_a_part(field)]
    addresses = rejoined(table, columns)
    inside = {part for address in addresses.values() for part in parts_of(address)}
    kept: dict[str, Field] = {}
    for field in fields:
        own = [
            addresses.get(street := street_of(column) or column, street) for column in field.columns
            if column in addresses or column not in inside
        ]  # fmt: skip
        if own:
            is_new = not field.is_tuned and any(column in addresses for column in field.columns)
            kept[field.name] = replace(field, columns=tuple(own), kind="address" if is_new else field.kind)
    for column in filter(street_of, columns):
        for part in parts_of(column):
            if part not in inside and part is not street_of(column):
                name = field_name(part.label)
                kept.setdefault(name, Field(name, kind_of(name, sample_of([part])), (part,), is_lenient=True))
    return list(kept.values())


def _may_be_a_part(field: Field) -> bool:
    return not field.is_tuned and field.kind not in ("date", "email", "phone", "digest")


def _own_number(fields: list[Field], plain: Layout, samples: _Samples) -> dict[str, Field]:
    """Beside an id, a second number is one more thing to forget."""
    for field in fields:
        may_be = "id" not in plain.roles and gist(field.name) == "id" and field.kind in ("text", "identifier")
        if may_be and share(_is_a_number, samples[field.name]) > 0.5:
            return {OWN_NUMBER: field}
    return {}


def _names(fields: list[Field], plain: Layout, samples: _Samples) -> list[tuple[str, Field]]:
    """The first field that fits each role of a name. Beside a whole name, another may well be somebody else's."""
    namelike = [field for field in fields if share(_NAMELIKE.fullmatch, samples[field.name]) > 0.5]
    found = [("last_name", field) for field in namelike if _SECOND_SURNAME.search(field.name)]
    is_whole = share(_WHOLE_NAME.match, sample_of(plain.roles.get("name", ()))) > 0.8
    if is_whole or {"first_name", "last_name"} <= plain.roles.keys():
        return found
    roles: dict[str, Field] = {}
    groups: dict[str, dict[str, Field]] = defaultdict(dict)
    for field in namelike:
        if (role := gist(field.name) or "") in NAME_ROLES and not _SECOND_SURNAME.search(field.name):
            roles.setdefault(role, field)
        elif part := name_part(field.name):
            groups[part[0]][part[1]] = field
    if not roles and plain.roles.keys().isdisjoint(NAME_ROLES):
        roles = next((group for group in groups.values() if {"first_name", "last_name"} <= group.keys()), {})
    return [*((role, field) for role, field in roles.items() if role not in plain.roles), *found]


def _is_a_number(value: str) -> bool:
    return can_identify(value) and any(map(str.isdigit, value))


def _understood(field: Field, sample: Sequence[str]) -> Field:
    """With the kind that its label's gist or its items show, and with each value that a cell stands for."""
    if field.kind == "date" and any(cell.startswith(NO_YEARS) for column in field.columns for cell in column.cells):
        return replace(field, expand=lambda value: [] if value.startswith(NO_YEARS) else [value])
    is_a_list = field.kind in ("text", "word", "identifier") and _holds_lists(
        field_name(field.columns[0].label), sample
    )
    items = [item for value in sample for item in list_items(value)] if is_a_list else sample
    kind = field.kind if field.is_tuned else _better_kind(field, items)
    if kind != field.kind:
        field = replace(field, kind=kind, is_lenient=True)
    if kind == "identifier" and any(id_forms(item)[1:] for item in items):
        return replace(field, expand=partial(_with_id_forms, is_a_list))
    if is_a_list and kind != "address":
        return replace(field, expand=with_list_items if kind in ("text", "word") else list_items)
    return field


def _with_id_forms(is_a_list: bool, value: str) -> list[str]:
    return [form for item in (list_items(value) if is_a_list else [value]) for form in id_forms(item)]


def _holds_lists(name: str, sample: Sequence[str]) -> bool:
    """By the label, so that a list in a row outside the sample is read too, or else by several codes in a cell."""
    words = name.removesuffix("_c").split("_")
    is_plural = _PLURAL.search(words[-1]) or (len(words) > 2 and words[1] in ("de", "of") and _PLURAL.search(words[0]))
    if is_plural:
        return not _PROSE.search(name)
    lists = [items for items in map(list_items, sample) if items[1:]]
    return bool(lists) and all(_is_a_number(item) and " " not in item for items in lists for item in items)


def _better_kind(field: Field, sample: Sequence[str]) -> Kind:
    if field.kind not in ("text", "identifier") or not sample:
        return field.kind
    usual = USUAL_KINDS.get(gist(field.name) or "") or USUAL_KINDS.get(gist(field.name.removesuffix("s")) or "")
    if usual in _BORNE_OUT and share(_BORNE_OUT[usual], sample) >= 0.5:
        return usual
    if field.kind == "identifier":
        return field.kind
    name = without_accents(field.name)
    return kind_of(f"{name}_id" if _NUMBERS.search(name) else name.removesuffix("s"), sample)


def _repeats_the_name(field: Field, names: list[Column]) -> bool:
    """As `File As` and `Card Name` do, and then the name alone would be a leak."""
    if field.kind != "text" or not names or not _NAME_LABEL.search(field.name):
        return False
    rows = (row for column in field.columns for row in zip(column.cells, *(name.cells for name in names), strict=True))
    found = False
    for cell, *parts in rows:
        if cell and not is_placeholder(cell):
            if not _words(cell) <= _words(" ".join(parts)):
                return False
            found = True
    return found


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
