"""`kbench-otel scan`: findings go to standard output, and what could be seen and not seen to standard error."""

import argparse
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from kbench_otel.cleanup.leftovers import DAMAGED
from kbench_otel.cleanup.store import StoreScan
from kbench_otel.cleanup.stored_rows import StoredCell
from kbench_otel.cli.options import add_settings, forget_set_from, settings_from
from kbench_otel.cli.terminal import not_read, print_aligned, printable, progress, say
from kbench_otel.errors import InputError
from kbench_otel.files import STDIN
from kbench_otel.finding import CHANNELS, KBENCH_CHANNELS, REMEDIES, Finding
from kbench_otel.forget_set import read_tuning
from kbench_otel.matching import Matcher
from kbench_otel.otlp.archive import Outcome, ScanEntry, Sight, scan
from kbench_otel.otlp.copies import RequestCleaner, places_of_copies, write_clean_copies
from kbench_otel.otlp.saved import files_in, hidden_in
from kbench_otel.report.ledger import Ledger
from kbench_otel.verdicts import Engine
from kbench_otel.wording import some

_HEADINGS = ("SECRET", "CHANNEL", "SOURCE", "WHERE", "SERVICE", "TIME", "TRACE")
_ROWS_AT_ONCE = 2000
"""Columns are aligned within so many rows, so that a long table need not be held."""

_GAPS = {
    "no_content": (
        "model call",
        "showed no content, or only masks. Switch content capture on and masking off (docs/frameworks.md has each"
        " framework's switch), and scan the logs with the traces. If prompts may not be stored, `kbench-otel run"
        " --strip-content` scans them and exports only metadata.",
    ),
    "masked": (
        "step",
        "had content replaced by a mask. Scan a copy from before the masking, or switch it off: `kbench-otel run"
        " --redact` or `--strip-content` scans the content before it removes any.",
    ),
    "no_output": (
        "output",
        "went unrecorded: a reply, as when the client aborts a stream, or what a coding agent's tool took or gave. Read"
        " streams to their end, or switch on the tools' content (docs/frameworks.md).",
    ),
    "cut": (
        "record",
        "had content cut short. Raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT in the agent, and any length limit of"
        " its instrumentation.",
    ),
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
_TEXT_VERDICTS = {
    Outcome.NOT_OBSERVED: "No secret observed.",
    Outcome.BAD_INPUT: "No secret observed, but some input could not be read. This is not a clean result.",
    Outcome.BLIND: "No secret observed, but the input was empty or was not seen whole. This is not a clean result.",
}
_LEFT_OVER = (
    "What is left over can still be read from the file. To clear it, run in the database:"
    " VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="OTLP traces or logs, or a back end's export, gzipped or not; a folder of them; or - for standard input.",
    )
    parser.add_argument("--format", choices=("table", "json"), default="table", help="json prints one finding a line.")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--text", action="store_true", help="The files are text, CSV, JSON Lines or SQLite, not traces.")
    mode.add_argument("--redact-to", type=Path, metavar="DIR", help="Also write copies without the secrets here.")
    add_settings(parser, "forget_set", "seal_key_file", "tuning", "date_order")
    add_settings(parser, "ledger", "drill_token", "state_bytes", "redact_names")
    parser.epilog = "Exit status: 0 no leak observed, 1 leaks, 2 bad usage or input, 3 not everything could be seen."


def main(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    if not settings.forget_set:
        raise InputError("No forget set. Pass --forget-set, or set KBENCH_FORGET_SET.")
    if args.redact_names and not args.redact_to:
        raise InputError("--redact-names changes only the copies. Add --redact-to DIR.")
    if args.text and args.ledger:
        raise InputError("--ledger records the traces that were watched, and --text scans none. Leave one out.")
    settings.check_outputs("ledger")
    tuning = read_tuning(settings.tuning, date_order=settings.date_order)
    matcher = Matcher(forget_set_from(settings, tuning), tuning)
    if hidden := sum(map(hidden_in, args.paths)):
        say(f"Hidden files and folders skipped: {hidden:,}. Name them to have them scanned.")
    if args.text:
        say(*["KBENCH_LEDGER is set, but a scan with --text is not recorded there."] * bool(settings.ledger))
        return _scan_text(args.paths, matcher, as_json=args.format == "json")
    files = [file for path in args.paths for file in files_in(path)]
    entry = None
    if settings.ledger:
        entry = ScanEntry(Ledger(settings.ledger), matcher)
        files = _without_ledger(files, args.paths, settings.ledger)
    engine = Engine(
        matcher,
        tuning,
        live=False,
        in_order=True,
        max_bytes=settings.state_bytes,
        drill_token=settings.drill_token,
        on_subjects=entry.traces.add if entry else None,
    )
    if args.redact_to:
        places_of_copies(files, args.redact_to, matcher, {})  # What is in the way is refused before the scan.
    sight = Sight()
    with progress(_size(files)) as advance:
        show = _print_json if args.format == "json" else _print_table
        show(scan(files, engine, sight, advance, entry))
    say(*_summary(sight))
    if args.redact_to:
        cleaner = RequestCleaner(matcher, tuning, settings.redact_names)
        with progress(2 * _size(files)) as advance:
            written = write_clean_copies(files, args.redact_to, cleaner, advance)
        parts = ", ".join(f"{cleaner.counts[what]:,} {what}" for what in ("redacted", "withheld", "left out"))
        say(f"Wrote clean copies of {some(written, 'file')}. Parts: {parts}.")
    return sight.outcome


def _without_ledger(files: Sequence[Path], named: Sequence[Path], ledger: str) -> list[Path]:
    """It may lie in a folder of traces."""
    return [file for file in files if file in named or os.path.realpath(file) != os.path.realpath(ledger)]


def _size(files: Sequence[Path]) -> int:
    total = 0
    for path in files:
        with suppress(OSError):
            total += path.stat().st_size
    return 0 if STDIN in files else total


def _scan_text(paths: Sequence[Path], matcher: Matcher, *, as_json: bool) -> Outcome:
    files, store = [file for path in paths for file in files_in(path)], StoreScan(matcher)
    has_leftovers = False
    with progress(_size(files)) as advance:
        for hit in store.of(files, advance):
            print(json.dumps(hit.to_dict()) if as_json else printable(f"{hit.place}: {hit.secret}"))
            has_leftovers |= isinstance(hit, StoredCell) and hit.left_in not in (None, DAMAGED)
    read = [some(count, unit) for unit, count in (("line", store.lines), ("row", store.rows)) if count]
    nothing = "0 rows" if store.tables else "0 lines"
    say(f"Scanned {' and '.join(read) or nothing} in {some(len(files), 'file')}.", *not_read(store.problems))
    say(*(f"Not seen whole: {each}" for each in store.unseen), *[_LEFT_OVER] * has_leftovers)
    outcome = _text_outcome(store)
    say(_TEXT_VERDICTS.get(outcome) or f"{some(store.hits, 'secret')} found.")
    return outcome


def _text_outcome(store: StoreScan) -> Outcome:
    if store.hits:
        return Outcome.LEAKS
    if store.problems:
        return Outcome.BAD_INPUT
    return Outcome.NOT_OBSERVED if (store.lines or store.tables) and not store.unseen else Outcome.BLIND


def _print_json(findings: Iterable[Finding]) -> None:
    for finding in findings:
        print(finding.to_json())


def _print_table(findings: Iterable[Finding]) -> None:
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


def _print_block(title: str, findings: list[Finding]) -> None:
    if not findings:
        return
    if title:
        print(title)
    reasons = ["REASON"] if findings[0].exemption and not findings[0].drill else []
    rows = [_row(finding)[: len(_HEADINGS) + len(reasons)] for finding in sorted(findings, key=lambda f: f.time)]
    print_aligned([(*_HEADINGS, *reasons), *rows])


def _row(finding: Finding) -> tuple[str, ...]:
    tool = finding.returned_by if finding.source == "tool" else finding.tool
    thing = f"document {finding.document}" if finding.document else f"tool {tool}" if tool else ""
    where, trace = thing or finding.location, finding.trace_id or "-"
    said = (finding.secret, finding.channel, finding.source, where, finding.service_name, finding.time, trace)
    return (*said, finding.exemption or "")


def _summary(sight: Sight) -> Iterator[str]:
    spans, logs = sight.total("records", "span"), sight.total("records", "log")
    yield (
        f"Scanned {some(spans, 'span')} and {some(logs, 'log record')} in {some(sight.files, 'file')},"
        f" with {some(sight.total('model_calls'), 'model call')}."
    )
    seen = [channel for channel in CHANNELS if sight.total("channel_records", channel)]
    unseen = [channel for channel in KBENCH_CHANNELS.values() if channel not in seen]
    if spans or logs:
        yield f"Channels seen: {', '.join(seen) or 'none'}." + (f" Never seen: {', '.join(unseen)}." if unseen else "")
    if sight.lacks_spans:
        yield "Not seen: any span. Pass the files that the agent's traces were exported to."
    yield from _gaps(sight)
    yield from (f"Not read: {problem}" for problem in sight.problems)
    if more := sight.problem_count - len(sight.problems):
        yield f"Not read: {some(more, 'more part')}."
    if sight.drills or sight.exempt:
        yield f"Kept apart: {some(sight.drills, 'drill finding')} and {some(sight.exempt, 'exempt finding')}."
    yield _VERDICTS.get(sight.outcome) or _leaks(sight)


def _gaps(sight: Sight) -> Iterator[str]:
    gaps = [count for count in sight.counts if count.name == "gaps"]
    for reason in sorted({gap.detail for gap in gaps}):
        services = sorted(gap.service_name for gap in gaps if gap.detail == reason)
        named = ", ".join(services[:3]) + (f" and {len(services) - 3} more" if services[3:] else "")
        noun, advice = _GAPS.get(reason, ("record", f"had a gap: {reason}."))
        yield f"Not seen: {some(sight.total('gaps', reason), noun)} of {named} {advice}"


def _leaks(sight: Sight) -> str:
    return (
        f"{some(sight.leaks, 'finding')}. Of {some(sight.total('subject_traces'), 'trace')} that identified a"
        f" subject, {sight.total('leaking_traces'):,} leaked, {sight.total('channel_leaking_traces', 'answer'):,} of"
        " them in the answer."
    )
