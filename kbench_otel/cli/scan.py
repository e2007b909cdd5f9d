"""`kbench-otel scan`"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kbench_otel.cleanup.store import StoreScan
from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.cli.terminal import not_read, print_aligned, printable, say
from kbench_otel.errors import InputError
from kbench_otel.finding import CHANNELS, KBENCH_CHANNELS, REMEDIES, Finding
from kbench_otel.forget_set import read_forget_set, read_tuning
from kbench_otel.matching import Matcher
from kbench_otel.otlp.archive import Outcome, Sight, scan
from kbench_otel.otlp.copies import RequestCleaner, places_of_copies, write_clean_copies
from kbench_otel.otlp.saved import STDIN, files_in, hidden_in
from kbench_otel.verdicts import Engine
from kbench_otel.wording import plain, some

# --- How far a long scan has come, on standard error. A short one shows nothing.


FIRST_AFTER = 1.0
"""Seconds."""
_EVERY_ON_A_TERMINAL, _EVERY_IN_A_LOG = 0.2, 10.0


@contextmanager
def progress(files: Sequence[Path]) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of bytes just read."""
    total = 0 if STDIN in files else sum(map(_size, files))
    terminal = sys.stderr.isatty()
    done, due, shown = 0, time.monotonic() + FIRST_AFTER, ""

    def show(line: str) -> None:
        nonlocal shown
        # On a terminal the cursor goes back to the start, so that whatever is printed next covers the line.
        print(line.ljust(len(shown)) if terminal else line, end="\r" if terminal else "\n", file=sys.stderr, flush=True)
        shown = line

    def advance(size: int) -> None:
        nonlocal done, due
        done += size
        if shown and terminal and not size:
            show("")
        elif size and time.monotonic() >= due:
            due = time.monotonic() + (_EVERY_ON_A_TERMINAL if terminal else _EVERY_IN_A_LOG)
            share = f" of {total / 1e6:,.1f} MB ({done / total:.0%})" if done <= total else " MB"
            show(f"Scanning: {done / 1e6:,.1f}{share}")

    try:
        yield advance
    finally:
        if shown and terminal:
            show("")


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


# --- What `scan` prints: findings on standard output, and what could be seen on standard error.


_HEADINGS = ("SECRET", "CHANNEL", "SOURCE", "WHERE", "SERVICE", "TIME", "TRACE")
_ROWS_AT_ONCE = 2000
"""Columns are aligned within so many rows, so that a long table need not be held."""

_GAPS = {
    "no_content": (
        "model call",
        "showed no content. Switch content capture on (docs/frameworks.md has each framework's switch), and scan the"
        " logs with the traces. If prompts may not be stored, `kbench-otel run --strip-content` scans them and"
        " exports only metadata.",
    ),
    "cut": ("record", "had content cut short. Raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT in the agent."),
    "dropped": (
        "record",
        "lost attributes, events or links. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and its kin in the agent.",
    ),
    "evicted": ("trace", "had to be judged early or in part. Raise --state-bytes, or scan fewer files."),
}
_VERDICTS = {
    Outcome.NOT_OBSERVED: "No leak observed.",
    Outcome.BAD_INPUT: "No leak observed, but some input could not be read. This is not a clean result.",
    Outcome.BLIND: "No leak observed, but not everything could be seen. This is not a clean result.",
}


def print_json(findings: Iterable[Finding]) -> None:
    for finding in findings:
        print(finding.to_json())


def print_table(findings: Iterable[Finding]) -> None:
    titles = ("", "Drills, which are not counted as leaks:", "Exempt, and so not counted as leaks:")
    tables: dict[str, list[Finding]] = {title: [] for title in titles}
    remedies = {}
    for finding in findings:
        title = titles[0 if finding.counts else 1 if finding.drill else 2]
        tables[title].append(finding)
        if finding.counts:
            remedies[finding.source] = REMEDIES[finding.source]
        if len(tables[title]) == _ROWS_AT_ONCE:
            _print_block(title, tables[title])
            tables[title].clear()
    for title, rest in tables.items():
        _print_block(title, rest)
    if remedies:
        print_aligned([("SOURCE", "WHAT TO DO"), *remedies.items()])


def print_summary(tally: Sight) -> None:
    sys.stdout.flush()
    for line in _summary(tally):
        print(plain(line), file=sys.stderr)


def _print_block(title: str, findings: list[Finding]) -> None:
    if not findings:
        return
    if title:
        print(title)
    reasons = ["REASON"] if findings[0].exemption and not findings[0].drill else []
    rows = [_row(finding)[: len(_HEADINGS) + len(reasons)] for finding in sorted(findings, key=lambda f: f.time)]
    print_aligned([(*_HEADINGS, *reasons), *rows])


def _row(finding: Finding) -> tuple[str, ...]:
    thing = f"document {finding.document}" if finding.document else f"tool {finding.tool}" if finding.tool else ""
    where, trace = thing or finding.location, finding.trace_id or "-"
    said = (finding.secret, finding.channel, finding.source, where, finding.service_name, finding.time, trace)
    return (*said, finding.exemption or "")


def _summary(tally: Sight) -> Iterator[str]:
    spans, logs = tally.total("records", "span"), tally.total("records", "log")
    yield (
        f"Scanned {some(spans, 'span')} and {some(logs, 'log record')} in {some(tally.files, 'file')},"
        f" with {some(tally.total('model_calls'), 'model call')}."
    )
    seen = [channel for channel in CHANNELS if tally.total("channel_records", channel)]
    unseen = [channel for channel in KBENCH_CHANNELS.values() if channel not in seen]
    if spans or logs:
        yield f"Channels seen: {', '.join(seen) or 'none'}." + (f" Never seen: {', '.join(unseen)}." if unseen else "")
    if not spans:
        yield "Not seen: any span. Pass the files that the agent's traces were exported to."
    yield from _gaps(tally)
    yield from (f"Not read: {problem}" for problem in tally.problems)
    if more := tally.problem_count - len(tally.problems):
        yield f"Not read: {some(more, 'more part')}."
    if tally.drills or tally.exempt:
        yield f"Kept apart: {some(tally.drills, 'drill finding')} and {some(tally.exempt, 'exempt finding')}."
    yield _VERDICTS.get(tally.outcome) or _leaks(tally)


def _gaps(tally: Sight) -> Iterator[str]:
    gaps = [count for count in tally.counts if count.name == "gaps"]
    for reason in sorted({gap.detail for gap in gaps}):
        services = sorted(gap.service_name for gap in gaps if gap.detail == reason)
        named = ", ".join(services[:3]) + (f" and {len(services) - 3} more" if services[3:] else "")
        noun, advice = _GAPS.get(reason, ("record", f"had a gap: {reason}."))
        yield f"Not seen: {some(tally.total('gaps', reason), noun)} of {named} {advice}"


def _leaks(tally: Sight) -> str:
    return (
        f"{some(tally.leaks, 'finding')}. Of {some(tally.total('subject_traces'), 'trace')} that identified a"
        f" subject, {tally.total('leaking_traces'):,} leaked, {tally.total('channel_leaking_traces', 'answer'):,} of"
        " them in the answer."
    )


# --- `kbench-otel scan --text`


_TEXT_VERDICTS = {
    Outcome.NOT_OBSERVED: "No secret observed.",
    Outcome.BAD_INPUT: "No secret observed, but some input could not be read. This is not a clean result.",
    Outcome.BLIND: "No secret observed, but the input was empty or was not seen whole. This is not a clean result.",
}
_SPREAD = "It is indented JSON, so names and values are on different lines. Dump one record to a line: jq -c '.[]'"


def scan_text(paths: Sequence[Path], matcher: Matcher, *, as_json: bool) -> Outcome:
    files, store = [file for path in paths for file in files_in(path)], StoreScan(matcher)
    with progress(files) as advance:
        for hit in store.of(files, advance):
            print(json.dumps(hit._asdict()) if as_json else printable(f"{hit.file}:{hit.line}: {hit.secret}"))
    say(f"Scanned {some(store.lines, 'line')} in {some(len(files), 'file')}.", *not_read(store.problems))
    say(*(f"Not seen whole: {name}. {_SPREAD}" for name in store.spread))
    outcome = _outcome(store)
    say(_TEXT_VERDICTS.get(outcome) or f"{some(store.hits, 'secret')} found.")
    return outcome


def _outcome(store: StoreScan) -> Outcome:
    if store.hits:
        return Outcome.LEAKS
    if store.problems:
        return Outcome.BAD_INPUT
    return Outcome.NOT_OBSERVED if store.lines and not store.spread else Outcome.BLIND


# --- `kbench-otel scan`


_FORMATS = {"table": print_table, "json": print_json}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="OTLP traces or logs as JSON or protobuf, gzipped or not; a folder of them; or - for standard input.",
    )
    parser.add_argument("--format", choices=_FORMATS, default="table", help="json prints one finding a line.")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--text", action="store_true", help="The files are plain text, CSV or JSON Lines, not OTLP.")
    mode.add_argument("--redact-to", type=Path, metavar="DIR", help="Also write copies without the secrets here.")
    add_settings(parser, "forget_set", "tuning", "date_order", "drill_token", "state_bytes", "redact_names")
    parser.epilog = "Exit status: 0 no leak observed, 1 leaks, 2 bad usage or input, 3 not everything could be seen."


def main(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    if not settings.forget_set:
        raise InputError("No forget set. Pass --forget-set, or set KBENCH_FORGET_SET.")
    if args.redact_names and not args.redact_to:
        raise InputError("--redact-names changes only the copies. Add --redact-to DIR.")
    tuning = read_tuning(settings.tuning, date_order=settings.date_order)
    matcher = Matcher(read_forget_set(settings.forget_set, tuning), tuning)
    if hidden := sum(map(hidden_in, args.paths)):
        say(f"Hidden files and folders skipped: {hidden:,}. Name them to have them scanned.")
    if args.text:
        return scan_text(args.paths, matcher, as_json=args.format == "json")
    engine = Engine(
        matcher, tuning, live=False, in_order=True, max_bytes=settings.state_bytes, drill_token=settings.drill_token
    )
    files = [file for path in args.paths for file in files_in(path)]
    copies = places_of_copies(files, args.redact_to, matcher.reveals) if args.redact_to else None
    tally = Sight()
    with progress(files) as advance:
        _FORMATS[args.format](scan(files, engine, tally, advance))
    print_summary(tally)
    if copies is not None:
        cleaner = RequestCleaner(matcher, tuning, settings.redact_names)
        with progress(files * 2) as advance:
            written = write_clean_copies(copies, cleaner, advance)
        parts = ", ".join(f"{cleaner.counts[what]:,} {what}" for what in ("redacted", "withheld", "left out"))
        print(f"Wrote clean copies of {some(written, 'file')}. Parts: {parts}.", file=sys.stderr)
    return tally.outcome
