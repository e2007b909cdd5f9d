"""`kbench-otel check`: how a forget set was read, and which values are weak. It prints no value and no name."""

import argparse
import io
import sys
import time
from collections.abc import Iterator

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.cli.terminal import print_aligned
from kbench_otel.forget_set import Kind, Tuning, read_tuning
from kbench_otel.forget_set.reading import Reading, read_bytes, read_file
from kbench_otel.forget_set.review import Remark, can_never_match, omissions, review
from kbench_otel.forget_set.rows import squeezed
from kbench_otel.wording import plain, some

_ROWS_SHOWN = 5
_WHEN_IT_COUNTS: dict[Kind, str] = {
    "text": "with its subject",
    "date": "with its subject",
    "word": "with its subject, used as this field",
    "address": "alone if it has its town or postcode",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="The forget set, or - for standard input.")
    add_settings(parser, "tuning", "date_order")
    parser.add_argument("--ids", action="store_true", help="Only list each row with the id that its findings have.")


def main(args: argparse.Namespace) -> int:
    settings, now = settings_from(args), time.time()
    tuning = read_tuning(settings.tuning, date_order=settings.date_order)
    if args.file == "-":
        reading = read_bytes(sys.stdin.buffer.read(), "standard input", tuning, now)
    else:
        reading = read_file(args.file, tuning)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in a script that the terminal lacks.
    if args.ids:
        for index, subject_id in reading.subject_ids():
            print(plain(subject_id), reading.table.place(index), sep="\t")
    else:
        _report(reading, tuning, review(reading, tuning, now))
    return 0


def _report(reading: Reading, tuning: Tuning, remarks: list[Remark]) -> None:
    forget_set, table = reading.forget_set, reading.table
    path = squeezed(table.name)
    is_named = any(
        len(name) > 6 and squeezed(name) in path for each in forget_set.subjects.values() for name in each.names
    )
    print(plain(f"{'The file' if is_named else table.name}: {table.form}"))
    counts = f"{some(len(forget_set.subjects), 'subject')}, {some(forget_set.secret_count, 'secret')}"
    print(f"{counts}, fingerprint {forget_set.fingerprint}\n")
    print_aligned([("COLUMN", "READ AS", "KIND", "VALUES", "COUNTS"), *_columns(reading, tuning)])
    for omission in omissions(reading):
        print(plain(f"left out: {omission.about}: {omission.text}"))
    for remark in remarks:
        print(plain(f"warning: {remark.about}{_rows(remark, table.unit)}: {remark.text}"))
    if not remarks:
        print("No warnings.")


def _columns(reading: Reading, tuning: Tuning) -> Iterator[tuple[str, ...]]:
    for role, columns in reading.layout.roles.items():
        for column in columns:
            yield column.label, f"({role.replace('_', ' ')})", "", f"{sum(map(bool, column.cells)):,}", ""
    never_alone = tuning.fields_needing_subject(reading.forget_set.kinds)
    for field in reading.layout.fields:
        counts = _WHEN_IT_COUNTS.get(
            "text" if field.name in never_alone and field.kind != "word" else field.kind, "alone"
        )
        for column in field.columns:
            values = sum(len(field.values_in(cell)) for cell in column.cells)
            yield column.label, field.name, field.kind, f"{values:,}", "never" if can_never_match(field) else counts
    for column in (column for field in reading.layout.left_out for column in field.columns):
        yield column.label, "(left out)", "", f"{sum(map(bool, column.cells)):,}", ""


def _rows(remark: Remark, unit: str) -> str:
    if not remark.rows:
        return ""
    shown, rest = remark.rows[:_ROWS_SHOWN], len(remark.rows[_ROWS_SHOWN:])
    return f", {unit}{'s' if shown[1:] else ''} {', '.join(map(str, shown))}" + (f" and {rest:,} more" if rest else "")
