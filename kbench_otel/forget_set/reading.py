"""From a file to a forget set: bytes, then a table, its layouts, its rows, and the subjects.

The contents tell the format, since a command's output has no extension.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from pathlib import Path

from kbench_otel.errors import InputError, NoSubjectsError
from kbench_otel.files import HALF_WRITTEN, TextFile
from kbench_otel.forget_set.headings import field_name, meaning
from kbench_otel.forget_set.layout import Layout, lay_out, widened
from kbench_otel.forget_set.objects import read_json, read_objects
from kbench_otel.forget_set.refining import refined
from kbench_otel.forget_set.rows import Batch, personal_ids, read_rows, squeezed
from kbench_otel.forget_set.sealed_file import MAGIC
from kbench_otel.forget_set.sheets import read_delimited, read_workbook
from kbench_otel.forget_set.subjects import ForgetSet, Subjects, merge, pack, pack_each, pseudonym, unpack
from kbench_otel.forget_set.table import Table, listed
from kbench_otel.forget_set.tuning import Tuning
from kbench_otel.forget_set.vcards import BEGINNING, read_vcards

MAX_BYTES = 512 << 20
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
    b"PAR1": "a Parquet file",
    b"SQLite format": "a database",
    b"<?xml": "XML",
}
_NO_LISTS = {
    r'\{"time": "[^"]*", "service_name": .*"secret": ': "a findings log",
    r'\{"version": ?\d+, ?"kind": ?"': "a ledger",
    r'\{"query_id": .*"kbench_otel": ': "a transcript",
    r'\{\s*"resource(Spans|Logs)"': "telemetry",
}
"""How our other files start. They would read as lists, and their ids and times would then be watched as secrets."""
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[\[\]{"]|$))')


@dataclass(frozen=True, slots=True, repr=False)
class Reading:
    """A forget set with the table that it came from, which only `check` keeps."""

    forget_set: ForgetSet
    table: Table
    layout: Layout
    row_ids: list[str]
    """Each row's id before any pseudonym. Empty for a row with nothing in it."""

    def without_table(self) -> ForgetSet:
        self.table.discard()
        return self.forget_set

    def subject_ids(self) -> Iterator[tuple[int, str]]:
        """Each row's index, with the id that its findings have."""
        for index, given in enumerate(self.row_ids):
            if subject_id := self.forget_set.subject_id(given):
                yield index, subject_id


def read_file(path: str | os.PathLike[str], tuning: Tuning) -> Reading:
    try:
        with Path(path).open("rb") as file:
            before = os.fstat(file.fileno())
            _check_size(before.st_size, str(path))
            data = b"".join(islice(iter(partial(file.read, 1 << 20), b""), (MAX_BYTES >> 20) + 1))
            after = os.fstat(file.fileno())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a forget set that this user can read.") from None
    if before.st_size != after.st_size:
        raise InputError(f"{path}: changed while it was read. {HALF_WRITTEN}")
    table = _table(data, str(path), tuning)
    del data  # Memory peaks later, when the subjects stand beside the table.
    return _with_secrets(_subjects_of(table, tuning, after.st_mtime))


def read_bytes(data: bytes, name: str, tuning: Tuning, modified: float) -> Reading:
    return _with_secrets(_subjects_of(_table(data, name, tuning), tuning, modified))


def read_in_memory(rows: Iterable[Mapping[str, object]], tuning: Tuning) -> ForgetSet:
    table = read_objects(enumerate(rows, 1), "the forget set", "rows", "row")
    return _subjects_of(table, tuning, time.time()).without_table()


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: is larger than {MAX_BYTES >> 20} MiB. Keep only what is to be forgotten.")


def _table(data: bytes, name: str, tuning: Tuning) -> Table:
    _check_size(len(data), name)
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, name, tuning)
    if data.startswith(MAGIC):
        raise InputError(f"{name}: is a pipe with a sealed set in it. Give the file itself, or --forget-set-command.")
    for start, what in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise InputError(f"{name}: is {what}. Save it as CSV, JSON Lines or xlsx.")
    text = TextFile(data, name)
    first = next((line for line in text.lines() if line.strip() and not line.startswith(("//", "#"))), "")
    for pattern, what in _NO_LISTS.items():
        if re.match(pattern, first):
            raise InputError(f"{name}: is {what}, not a forget set. Keep it out of --forget-set and its folders.")
    if BEGINNING.match(first):
        return read_vcards(text)
    return read_json(text) if _JSON_START.match(first) else read_delimited(text, tuning)


def _with_secrets(reading: Reading) -> Reading:
    if not reading.forget_set.secret_count:
        name = reading.table.name
        raise InputError(f"{name}: holds no secrets, and a name alone is no leak. Add a column of values to forget.")
    return reading


def _subjects_of(table: Table, tuning: Tuning, modified: float) -> Reading:
    table = widened(table)
    plain = lay_out(table, tuning)
    layout = refined(table, plain, tuning)
    reading = _read(table, plain, layout, tuning, modified)
    # Where nothing else is listed, what looks like bookkeeping must be what is meant.
    return reading if reading.forget_set.secret_count else _read(table, plain, plain, tuning, modified)


def _read(table: Table, plain: Layout, layout: Layout, tuning: Tuning, modified: float) -> Reading:
    row_ids: list[str] = []
    packed: dict[str, str] = {}
    further: dict[str, list[str]] = defaultdict(list)
    personal: dict[str, None] = {}
    phrases = _phrases_in_labels(plain)
    for batch in read_rows(table, plain, layout, tuning, modified):
        ids = batch.ids if all(batch.ids) and not phrases else list(_checked_ids(batch, phrases, table, layout))
        row_ids += ids
        for subject_id, row in zip(ids, pack_each(batch.names, batch.values, batch.effective_from), strict=True):
            if subject_id in packed:
                further[subject_id].append(row)
            elif subject_id:
                packed[subject_id] = row
        if "id" in layout.roles:
            personal |= dict.fromkeys(personal_ids(batch.ids, batch.plain_names, batch.plain_values))
    if not packed:
        raise NoSubjectsError(f"{table.name}: holds no subjects. Give it a row for each.")
    for subject_id, rows in further.items():
        packed[subject_id] = merge([packed[subject_id], *rows])
    for given in personal:
        _replace_id(given, packed)
    subjects = Subjects(packed)
    forget_set = ForgetSet(
        subjects=subjects,
        kinds={field.name: field.kind for field in layout.fields},
        secret_count=subjects.count_secrets(),
        fingerprint=subjects.fingerprint(),
        modified=modified,
        digest_key=tuning.digest_key,
        phone_region=tuning.phone_region,
    )
    return Reading(forget_set, table, layout, row_ids)


def _phrases_in_labels(layout: Layout) -> set[str]:
    """Each run of words in a field's name that could be a person's."""
    phrases = set()
    for field in layout.fields:
        words = [] if meaning(field.name) else field.name.split("_")
        phrases |= {"_".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2)}
    return {phrase for phrase in phrases if "_" in phrase or not phrase.isascii()}


def _checked_ids(batch: Batch, phrases: set[str], table: Table, layout: Layout) -> Iterator[str]:
    """Each row's id, made where it has none, unless the subject's name is among the phrases."""
    for index, given, names, *values in zip(batch.rows, batch.ids, batch.plain_names, *batch.plain_values, strict=True):
        if phrases and not phrases.isdisjoint(map(field_name, listed(names))):
            raise InputError(
                f"{table.name}, {table.place(index)}: this subject's name is also in a label or a key, and those go "
                "into metrics and findings. Use them to name fields only."
            )
        yield given or _made_id([names, *values], index, table, layout)


def _made_id(cells: Sequence[str], index: int, table: Table, layout: Layout) -> str:
    """From all of the row, since two people may share a name."""
    if not any(cells):
        return ""
    if "id" in layout.roles:
        raise table.error(index, layout.roles["id"][0], "is empty. Give each row an id, or drop the column.")
    return pseudonym("\n".join(sorted({item for cell in cells for item in listed(cell)})))


def _replace_id(given: str, packed: dict[str, str]) -> None:
    """An id that is personal data gives way to a pseudonym. It stays as an alias, to identify its subject."""
    subject = unpack(given, packed.pop(given))
    known = map(squeezed, (*subject.names, *(value for _, value in subject.values)))
    alias = [] if squeezed(given) in known else [given]
    row = pack([*subject.names, *alias], subject.values, subject.effective_from)
    ours = pseudonym(given)
    packed[ours] = merge([packed[ours], row]) if ours in packed else row
