"""`kbench-otel scan`"""

import argparse
import sys
from pathlib import Path

from kbench_otel.attach.cleaning.copies import places_of_copies, write_clean_copies
from kbench_otel.attach.cleaning.requests import RequestCleaner
from kbench_otel.attach.otlp import files_in
from kbench_otel.attach.otlp.files import hidden_in
from kbench_otel.attach.otlp.scan import Tally, scan
from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.cli.scan_output import print_json, print_summary, print_table
from kbench_otel.cli.scan_progress import progress
from kbench_otel.cli.scan_text import scan_text
from kbench_otel.cli.terminal import say
from kbench_otel.errors import InputError
from kbench_otel.forget_set import read_forget_set, read_tuning
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine
from kbench_otel.wording import some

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
    tally = Tally()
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
