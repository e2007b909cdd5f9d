"""`kbench-otel check`: how a forget set was read, and which values are weak. It prints no value and no name."""

import argparse
import io
import sys
import time
from collections.abc import Iterator

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.cli.terminal import print_aligned, say
from kbench_otel.forget_set import ForgetSet, Kind, Tuning, read_tuning
from kbench_otel.forget_set.folders import files_of
from kbench_otel.forget_set.reading import Reading
from kbench_otel.forget_set.review import Remark, can_never_match, omissions, review
from kbench_otel.forget_set.rows import squeezed
from kbench_otel.forget_set.union import Printed, each_opened, opened, union
from kbench_otel.wording import plain, some

_ROWS_SHOWN = 5
_WHEN_IT_COUNTS: dict[Kind, str] = {
    "text": "with its subject",
    "date": "with its subject",
    "word": "with its subject, used as this field",
    "address": "alone if it has its town or postcode",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="A forget set, a folder of them, or - for standard input.")
    parser.add_argument("more", nargs="*", metavar="FILE", help="Further ones, which are also summed up.")
    add_settings(parser, "tuning", "date_order", "seal_key_file")
    parser.add_argument("--ids", action="store_true", help="Only list each row with the id that its findings have.")


def main(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    tuning = read_tuning(settings.tuning, date_order=settings.date_order)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in a script that the terminal lacks.
    if (paths := [args.file, *args.more]) == ["-"]:
        printed = Printed(sys.stdin.buffer.read(), "standard input", time.time())
        _check(printed.name, opened(printed, tuning, settings.seal_key_file), tuning, ids=args.ids)
        return 0
    files, sets = files_of(paths, besides=(settings.seal_key_file, settings.tuning), tell=say), []
    for file, found in each_opened(files, tuning, settings.seal_key_file):
        sets.append(_check(file.label(), found, tuning, ids=args.ids, is_one_of_several=len(files) > 1))
    if len(files) > 1 and not args.ids:
        print(f"Together: {_counts(union(sets, say))}")
    return 0


def _check(
    name: str, found: Reading | ForgetSet, tuning: Tuning, *, ids: bool, is_one_of_several: bool = False
) -> ForgetSet:
    forget_set = found if isinstance(found, ForgetSet) else found.forget_set
    if ids:
        for subject_id, place in _places(found):
            print(*map(plain, (subject_id, place, *[name] * is_one_of_several)), sep="\t")
    elif isinstance(found, ForgetSet):
        print(plain(f"{name}: a sealed set"), _counts(found), "", sep="\n")
        fields = [(field, kind, _when_it_counts(field, found, tuning)) for field, kind in found.kinds.items()]
        print_aligned([("FIELD", "KIND", "COUNTS"), *fields])
        print("It is whole, and the key fits. For warnings, check the list that it was made from.")
    else:
        _report(name, found, tuning, review(found, tuning, time.time()))
    if is_one_of_several and not ids:
        print()
    return forget_set


def _places(found: Reading | ForgetSet) -> Iterator[tuple[str, str]]:
    if isinstance(found, ForgetSet):
        return ((subject_id, "sealed") for subject_id in found.subjects)
    return ((subject_id, found.table.place(index)) for index, subject_id in found.subject_ids())


def _counts(forget_set: ForgetSet) -> str:
    counts = f"{some(len(forget_set.subjects), 'subject')}, {some(forget_set.secret_count, 'secret')}"
    return f"{counts}, fingerprint {forget_set.fingerprint}"


def _when_it_counts(field: str, forget_set: ForgetSet, tuning: Tuning) -> str:
    kind = forget_set.kinds[field]
    return _WHEN_IT_COUNTS.get("text" if tuning.fields_needing_subject([field]) and kind != "word" else kind, "alone")


def _report(name: str, reading: Reading, tuning: Tuning, remarks: list[Remark]) -> None:
    forget_set, table = reading.forget_set, reading.table
    path = squeezed(name)
    is_named = any(
        len(own) > 6 and squeezed(own) in path for each in forget_set.subjects.values() for own in each.names
    )
    print(plain(f"{'The file' if is_named else name}: {table.form}"), _counts(forget_set), "", sep="\n")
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
    for field in reading.layout.fields:
        counts = _when_it_counts(field.name, reading.forget_set, tuning)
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
