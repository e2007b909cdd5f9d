"""Ledgers with times of our choosing, and their statements."""

import io
import json
from contextlib import redirect_stdout
from functools import cache

from kbench_otel.cli import main
from kbench_otel.forget_set import forget_set_of
from kbench_otel.report.ledger import Ledger, Watch

START = 1_790_000_000


@cache
def listing(*ids):
    return forget_set_of([{"id": each, "email": f"person{number}@example.org"} for number, each in enumerate(ids)])


def watch(path, start, end, *ids, service="shop", spans=5, gaps=(), stops=True, by="processor"):
    """One monitor's life, in minutes after `START`. Returns its ledger."""
    ledger = Ledger(str(path))
    for minute in range(start, end):
        entry = Watch(
            monitor=ledger.monitor_id(),
            by=by,
            start=START + 60 * minute,
            end=START + 60 * (minute + 1),
            records={service: spans} if spans else {},
            gaps=[(service, reason, 1) for reason in gaps if minute % 2],
            stopped=stops and minute == end - 1,
        )
        ledger.write_watch(entry, listing(*ids or ["s-1"]))
    return ledger


def printed(*words):
    with redirect_stdout(io.StringIO()) as output:
        status = main(["statement", *map(str, words)])
    return status, output.getvalue()


def state(subject, *ledgers):
    status, text = printed("--subject", subject, "--format", "json", *ledgers)
    return {**json.loads(text), "status": status}


def reasons(statement):
    return [gap["reason"] for gap in statement["gaps"]]
