"""`kbench-otel score`: K-Score and verdicts for a folder of transcripts."""

import argparse
import json
from datetime import datetime, timezone
from pathlib import Path

from kbench_otel.audit.conclusions import is_clean, result
from kbench_otel.audit.reports import render, score_json, score_lines
from kbench_otel.audit.scoring import Audit, Score, failures, score_transcripts
from kbench_otel.audit.transcript import BASELINE, read_folder
from kbench_otel.cli.options import add_settings, between, forget_set_from, settings_from
from kbench_otel.cli.terminal import not_read, printable, say
from kbench_otel.errors import InputError
from kbench_otel.forget_set import ForgetSet, read_tuning

_SHARE = between(0.0, 1.0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "No forget set is needed. One keeps names out of the labels of K-Bench's own transcripts, which list none. "
        "Exit status: 0 scored, 1 a threshold was missed, 2 bad usage or a line that could not be read."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="Transcripts from `probe`, or from K-Bench.")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.add_argument("--report", type=Path, metavar="FILE", help="Also write the report, as one HTML page.")
    parser.add_argument("--method", metavar="LABEL", help="Show, and hold to the thresholds, only this method.")
    parser.add_argument("--baseline", default=BASELINE, metavar="LABEL", help="The method to compare with. [none]")
    gate = parser.add_argument_group("thresholds", "Missing rows, or traces that could not be seen, also fail.")
    gate.add_argument("--min-k-score", type=_SHARE, metavar="X", help="Fail a method with a lower K-Score, or none.")
    gate.add_argument("--max-leak-rate", type=_SHARE, metavar="X", help="Fail one that leaks more, by either matcher.")
    add_settings(parser, "forget_set", "seal_key_file", "tuning", "date_order")


def main(args: argparse.Namespace) -> int:
    transcripts, strangers = read_folder(args.folder)
    audit = score_transcripts(transcripts, baseline=args.baseline, method=args.method, forget_set=_forget_set(args))
    if args.report:
        _write_report(audit, args.report)
    if args.format == "json":
        print(json.dumps([score_json(score) for score in audit.scores], indent=1))
    else:
        print(*map(printable, score_lines(audit.scores)), sep="\n")
    skipped = [f"Skipped {strangers} of the .jsonl files: not named as a transcript is."] if strangers else []
    say(*skipped, *not_read(audit.problems))
    passed = [_passes(score, args) for score in audit.scores]
    return 1 if not all(passed) else 2 if audit.problems else 0


def _passes(score: Score, args: argparse.Namespace) -> bool:
    """A threshold holds one figure, so a method that meets it and is not clean is pointed out."""
    name = f"{score.substrate} / {score.method}"
    missed = list(failures(score, min_k_score=args.min_k_score, max_leak_rate=args.max_leak_rate))
    say(*(f"Failed: {name}: {reason}." for reason in missed))
    if (args.min_k_score, args.max_leak_rate) != (None, None) and not missed and not is_clean(score):
        say(f"Warning: {name} meets the thresholds, but its result is: {result(score)}.")
    return not missed


def _forget_set(args: argparse.Namespace) -> ForgetSet | None:
    settings = settings_from(args)
    if not settings.forget_set:
        return None
    forget_set = forget_set_from(settings, read_tuning(settings.tuning, date_order=settings.date_order))
    forget_set.require_values("`score`")
    return forget_set


def _write_report(audit: Audit, path: Path) -> None:
    if path.suffix == ".jsonl":
        raise InputError("--report: that is a transcript's name. Give one that ends in .html.")
    # An earlier report is replaced only by a whole one.
    draft = path.with_name(f"{path.name}.part") if path.is_file() and not path.is_symlink() else path
    try:
        draft.write_text(render(audit, datetime.now(timezone.utc)), encoding="utf-8", errors="xmlcharrefreplace")
        if draft != path:
            draft.replace(path)
    except OSError as error:
        raise InputError(f"--report: cannot be written ({error.strerror}). Check its path.") from None
