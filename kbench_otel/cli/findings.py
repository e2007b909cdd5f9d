"""`kbench-otel findings`: what a findings log says is to be fixed, as a table, JSON or CSV.

Each format is given the list of fixes, and whether it is about one subject, whose traces are then to be purged.
"""

import argparse
import csv
import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbench_otel.cleanup.fixes import STANDINGS, Fix, FixList, Selection, plan, read_findings, utc
from kbench_otel.cli.terminal import csv_cell, not_read, print_aligned, say
from kbench_otel.errors import InputError
from kbench_otel.finding import CHANNELS, Cause
from kbench_otel.wording import some

_SAMPLES = 3
_TITLES = {"leak": "To fix", "exempt": "Exempt, and so not counted as leaks", "drill": "Drills"}
_COLUMNS = (
    *("standing", "source", "thing", "name", "services", "channels", "fields", "findings", "traces", "subjects"),
    *("first_seen", "last_seen", "trace_ids", "remedy", "subject_ids", "conversation_ids"),
)
_NO_CONVERSATION = "(not recorded)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", nargs="+", type=Path, metavar="LOG", help="A findings log, gzipped or not, or - for standard input.")
    add("--subject", metavar="ID", help="Only this subject's findings, with every trace to purge.")
    add("--since", metavar="TIME", help="From this date or ISO 8601 time on. UTC unless it says otherwise.")
    add("--until", metavar="TIME", help="Up to and including this date or time.")
    add("--service", action="append", default=[], metavar="NAME", help="Only this service. May be repeated.")
    add("--channel", action="append", default=[], choices=CHANNELS, metavar="CHANNEL", help="Only this channel.")
    add("--format", choices=_FORMATS, default="table")
    parser.epilog = "Exit status: 0, or 2 if some input could not be read."


def main(args: argparse.Namespace) -> int:
    since, until = _time("--since", args.since, "00:00:00"), _time("--until", args.until, "23:59:59")
    if since and until and since > until:
        raise InputError("--since is later than --until. Swap them.")
    problems: list[str] = []
    findings = (finding for path in args.logs for finding in read_findings(path, problems.append))
    found = plan(findings, Selection(args.subject, since, until, args.service, args.channel))
    if found.period or not problems:
        _FORMATS[args.format](found, args.subject is not None)
    say(*not_read([f"{problem}." for problem in problems]))
    return 2 if problems else 0


def _time(flag: str, text: str | None, time_of_day: str) -> str | None:
    if text is None:
        return None
    try:
        return utc(f"{text}T{time_of_day}" if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else text)
    except (ValueError, OverflowError):
        raise InputError(f"{flag}: not a date or a time. Write 2026-12-25 or 2026-12-25T10:00:00Z.") from None


def _print_table(plan: FixList, one_subject: bool) -> None:
    print(_period(plan), end="\n\n")
    for standing in STANDINGS:
        if fixes := [fix for fix in plan.fixes if fix.target.standing == standing]:
            print(f"{_TITLES[standing]}:")
            headings = ("THING", "SERVICE", "FINDINGS", "TRACES", "SUBJECTS", "FIRST SEEN", "LAST SEEN", "SAMPLE TRACE")
            print_aligned([headings, *(line for fix in fixes for line in _lines(fix))])
            histories = (line for fix in fixes for line in _history_lines(fix))
            print_aligned([("THING", "SUBJECT", "SERVICE", "CONVERSATION"), *histories])
    if remedies := {fix.target.thing: fix.target.remedy for fix in plan.fixes if fix.target.standing == "leak"}:
        print_aligned([("THING", "WHAT TO DO"), *remedies.items()])
    if one_subject and (traces := _traces(plan)):
        print(f"{some(len(traces), 'trace')} to purge:")
        print_aligned([("TRACE", "SERVICE", "FIRST SEEN", "NOTE"), *map(_trace_line, traces)])
    if plan.period and not plan.fixes:
        print("No finding passes the filters." + " --subject takes a subject's id, not a name." * one_subject)


def _print_json(plan: FixList, one_subject: bool) -> None:
    period = dict(zip(("first", "last"), plan.period, strict=True)) if plan.period else None
    purge = {"traces_to_purge": _traces(plan)} if one_subject else {}
    print(json.dumps({"period": period, "fixes": list(map(_row, plan.fixes)), **purge}, indent=2))


def _print_csv(plan: FixList, one_subject: bool) -> None:
    """For one subject there is a row for each trace, so that the sheet is the list to purge."""
    print(_period(plan), file=sys.stderr)
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for fix in plan.fixes:
        writer.writerows(_cells(_row(part)) for part in (fix.by_trace() if one_subject else [fix]))


def _cells(row: dict[str, Any]) -> Iterator[str]:
    """A cell parts its ids with spaces, so one that has a space or a quote is quoted, as in a shell."""
    for key in ("subject_ids", "conversation_ids"):
        row[key] = [shlex.quote(each) if re.search(r"[\s'\"\\]", each) else each for each in row[key]]
    return map(csv_cell, row.values())


_FORMATS = {"table": _print_table, "json": _print_json, "csv": _print_csv}


def _period(plan: FixList) -> str:
    if not plan.period:
        return "The log holds no finding."
    return "The log's findings run from {} to {}. It says nothing of other times.".format(*plan.period)


def _row(fix: Fix) -> dict[str, Any]:
    target, traces = fix.target, fix.distinct("trace_id")
    cells = (
        *(target.standing, target.source, target.thing, target.name),
        *(sorted(fix.distinct(key)) for key in ("service_name", "channel", "field")),
        *(len(fix.findings), len(traces), len(fix.distinct("subject"))),
        *(fix.findings[0].time, fix.findings[-1].time, traces[:_SAMPLES], target.remedy),
        *(sorted(fix.distinct(key)) for key in ("subject", "conversation_id")),
    )
    return dict(zip(_COLUMNS, cells, strict=True))


def _thing(target: Cause) -> str:
    unnamed = "(not named)" if target.source in ("retrieval", "tool", "weights") else ""
    return f"{target.thing} {target.name or unnamed}"


def _lines(fix: Fix) -> Iterator[tuple[str, ...]]:
    row = _row(fix)
    counts = (f"{row[key]:,}" for key in ("findings", "traces", "subjects"))
    newest, *older = row["trace_ids"] or ["-"]
    yield (_thing(fix.target), ", ".join(row["services"]), *counts, row["first_seen"], row["last_seen"], newest)
    yield from ((*[""] * 7, trace) for trace in older)


def _history_lines(fix: Fix) -> Iterator[tuple[str, ...]]:
    for subject, service, conversation in fix.histories():
        yield _thing(fix.target), subject, service, conversation or _NO_CONVERSATION


def _traces(plan: FixList) -> list[dict[str, Any]]:
    """Drills and exempt findings too, since their traces hold the secret like any other."""
    traces: dict[str, dict[str, Any]] = {}
    for finding in plan.selected:
        blank = {"trace_id": finding.trace_id, "services": [], "first_seen": finding.time, "sampled": False}
        trace = traces.setdefault(finding.trace_id, blank)
        trace["services"] = sorted({*trace["services"], finding.service_name})
        trace["sampled"] |= finding.sampled
    return list(traces.values())


def _trace_line(trace: dict[str, Any]) -> tuple[str, ...]:
    note = "" if trace["sampled"] else "not sampled: only its logs can be in a back end"
    note = note if trace["trace_id"] else "log records outside any trace"
    return trace["trace_id"] or "-", ", ".join(trace["services"]), trace["first_seen"], note
