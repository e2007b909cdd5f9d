"""`kbench-otel statement`: what a fleet's ledgers say of one subject, or as CSV of each."""

import argparse
import csv
import json
import re
import sys
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from kbench_otel.cleanup.history import FleetHistory, read_history
from kbench_otel.cleanup.statement_page import as_html, as_text
from kbench_otel.cleanup.statements import Statement, Statements, Watching, ids_for, iso
from kbench_otel.cli.terminal import csv_cell, not_read, printable, say
from kbench_otel.errors import InputError
from kbench_otel.otlp.archive import Outcome

_FORMATS: dict[str, Callable[[Statement, float], str]] = {
    "text": as_text,
    "json": lambda statement, _: json.dumps(statement.to_dict(), indent=2),
    "html": as_html,
}
_COLUMNS = (
    *("subject", "outcome", "watched_from", "watched_to", "services", "gaps", "traces_about_subject", "exposures"),
    *("sources", "last_exposure", "not_observed_since"),
)
_PERSONAL = re.compile(r".*[@\s].*|[-+(). ]*(?:\d[-(). ]*){9,15}", re.DOTALL)
"""What may be a name, an e-mail address or a phone number."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "A ledger, gzipped or not; a folder of them; or - for standard input."
    parser.add_argument("ledgers", nargs="+", type=Path, metavar="LEDGER", help=meaning)
    whom = parser.add_mutually_exclusive_group(required=True)
    whom.add_argument("--subject", metavar="ID", help="The subject's id, as the forget set or a finding has it.")
    whom.add_argument("--all", action="store_true", help="Print CSV, with a row for each subject.")
    parser.add_argument("--format", choices=_FORMATS, help="For --subject. The default is text.")
    parser.epilog = "Exit status: 0 not observed, 1 exposed, 2 bad usage or input, 3 not watched, or there were gaps."


def main(args: argparse.Namespace) -> int:
    if args.all and args.format:
        raise InputError("--all prints CSV. Leave out --format, or pass --subject ID.")
    if not (args.all or args.subject.strip()):
        raise InputError("--subject is empty. Pass a subject's id.")
    problems: list[str] = []
    now, ids = time.time(), None if args.all else ids_for(args.subject)
    history = read_history(args.ledgers, ids, now, problems.append)
    if ids is None:
        status = _print_csv(Statements(history).of_all())
    else:
        statement = Statements(history).of(*_shown_first(ids, history))
        print(*map(printable, _FORMATS[args.format or "text"](statement, now).split("\n")), sep="\n")
        status = statement.status
    say(*not_read(problems))
    return status


def _shown_first(ids: tuple[str, str], history: FleetHistory) -> tuple[str, str]:
    """What was typed is repeated only if the ledgers have it, or if it is no personal data by its look."""
    pseudonym, given = ids
    known = {*history.changes, *history.findings}
    is_private = pseudonym in known or (given not in known and _PERSONAL.fullmatch(given))
    return (pseudonym, given) if is_private else (given, pseudonym)


def _print_csv(statements: Iterable[Statement]) -> Outcome:
    """Returns the worst status."""
    rows, statuses, time_cell = [], set(), lru_cache(64)(iso)
    for each in statements:
        statuses.add(each.status)
        sources = csv_cell(sorted({one.source for one in each.exposures})) if each.exposures else ""
        found = each.traces, len(each.exposures), sources, each.exposures[-1].time if each.exposures else ""
        since = time_cell(each.not_observed_since)
        rows.append((csv_cell(each.subject), each.outcome, *_watch_cells(each.watching), *found, since))
    rows.sort(key=itemgetter(0))
    csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([_COLUMNS, *rows])
    return Outcome.LEAKS if Outcome.LEAKS in statuses else max(statuses, default=Outcome.BLIND)


@lru_cache(1)
def _watch_cells(watching: Watching) -> tuple[object, ...]:
    services = csv_cell(sorted({each.service for each in watching.periods}))
    return iso(watching.start), iso(watching.end), services, len(watching.gaps)
