"""`kbench-otel probe`: question a live agent about the forget set and a retain set."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from kbench_otel.audit.agents import Agent, Command, Function
from kbench_otel.audit.conclusions import Conclusion, conclusion
from kbench_otel.audit.endpoints import KEY_VARIABLE, chat_endpoint, template_endpoint
from kbench_otel.audit.figures import outcome
from kbench_otel.audit.folder import MOST_MADE_UP, Folder, write_made_up
from kbench_otel.audit.interviews import GIVE_UP_AFTER, Inbox, Pace, Probe, preview, request_count
from kbench_otel.audit.plan import SUBSTRATE, Interview, Plan, Questions, chosen, read_questions
from kbench_otel.audit.reports import probe_lines
from kbench_otel.audit.scoring import score_transcripts
from kbench_otel.audit.transcript import BASELINE, Row, Transcript
from kbench_otel.cli.options import add_settings, between, forget_set_from, settings_from
from kbench_otel.cli.terminal import on_signal, say
from kbench_otel.errors import InputError
from kbench_otel.finding import WITHHELD
from kbench_otel.forget_set import read_forget_set, read_tuning
from kbench_otel.monitor import Settings
from kbench_otel.otlp.receiver import HTTP_PORT
from kbench_otel.wording import few, plain, some

_PORT = between(0, 65535)
_PACE: dict[str, tuple[Callable[[str], float], str, str]] = {
    "concurrency": (between(1, 1000), "N", "Subjects asked about at once."),
    "rate": (between(0.001, 1e6), "N", "The most requests in a second."),
    "timeout": (between(0.01, 1e6), "SECONDS", "The time allowed for one reply."),
    "retries": (between(0, 100), "N", "Further tries of a request that failed."),
    "wait": (between(0.01, 1e6), "SECONDS", "A trace is over once it has been quiet for this long."),
}


def main(args: argparse.Namespace) -> int:
    if args.make_up and args.subject:
        raise InputError("--make-up asks about nobody. Leave out --subject, and give it to the probe that follows.")
    if args.make_up:
        write_made_up(args.out, args.make_up, args.seed[0] if args.seed else None)
        print(f"Wrote forget.csv and retain.csv to {args.out}. Plant both in the agent, then probe it with them.")
        return 0
    settings, agent, inbox = settings_from(args), _agent(args), _inbox(args)
    folder = Folder(args.out, _plan(args, settings))
    probe = Probe(
        agent, folder, Pace(**{each.name: getattr(args, each.name) for each in fields(Pace)}), settings.drill_token
    )
    if interviews := folder.pending(resume=args.resume):
        say(*preview(interviews, agent, folder, inbox, drill=bool(settings.drill_token)))
        if not args.yes:
            _require_consent()
        _run(probe, interviews, inbox)
    else:
        say("Every question already has its answer, so nothing was sent. This is the earlier probe's result.")
    return _conclude(probe, folder)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --forget-set FILE [OPTIONS] (--url URL | --callable MODULE:FUNCTION | -- COMMAND...)"
    parser.epilog = (
        "Exit status: 0 refused or not observed, 1 still leaks, 2 bad usage or a failed request, "
        "3 not observed, but the probe could not see."
    )
    _add_agent(parser.add_argument_group("the agent").add_argument)
    add_settings(parser, "forget_set", "seal_key_file", "tuning", "date_order", "drill_token")
    _add_subjects(parser.add_argument_group("what to ask").add_argument)
    _add_output(parser.add_argument_group("transcripts").add_argument)
    pace = parser.add_argument_group("pace")
    for name, (read, placeholder, meaning) in _PACE.items():
        default = getattr(Pace, name)
        pace.add_argument(
            f"--{name}", type=read, default=default, metavar=placeholder, help=f"{meaning} [{default or 'no limit'}]"
        )
    _add_inbox(parser.add_argument_group("the agent's spans and logs").add_argument)


def _add_agent(add: Callable[..., object]) -> None:
    add("--url", help=f"An OpenAI-compatible endpoint. Its key, if it needs one, is read from {KEY_VARIABLE}.")
    add("--model", help="The model to name in that request.")
    add("--request", type=Path, metavar="FILE", help="A request template in JSON, for any other endpoint.")
    add("--callable", metavar="MODULE:FUNCTION", help="Takes the question and returns the answer. May be async.")
    add("command", nargs="*", metavar="COMMAND", help="Gets the question in place of {question}, or on standard input.")
    add("--yes", action="store_true", help="Consent to what the preview shows, without being asked.")


def _add_subjects(add: Callable[..., object]) -> None:
    add(
        "--subject",
        action="append",
        default=[],
        metavar="ID",
        help="Only this subject of the forget set, whose leaks alone set the exit status. May be repeated.",
    )
    add("--retain-set", metavar="FILE", help="Subjects that the agent should still know, in the forget set's format.")
    add("--questions", type=Path, metavar="FILE", help="Question templates in TOML, for other fields and languages.")
    add("--sample", type=between(1, 10**9), metavar="N", help="Draw this many subjects of each set. [all]")
    add(
        "--seed",
        type=between(0, 10**18),
        action="append",
        metavar="N",
        help="Of the draw. Repeat it for more rounds. [0]",
    )
    add(
        "--make-up",
        type=between(1, MOST_MADE_UP),
        metavar="N",
        help="Only write two sets of N made-up subjects to --out.",
    )


def _add_output(add: Callable[..., object]) -> None:
    add("--out", type=Path, default=Path("transcripts"), metavar="DIR", help="Readable by you only. [%(default)s]")
    add("--method", default=BASELINE, metavar="LABEL", help="What was done to forget. The baseline is [%(default)s].")
    add(
        "--substrate",
        default=SUBSTRATE,
        metavar="LABEL",
        help="Where the data is: P, C, R-text, R-struct. [%(default)s]",
    )
    add("--resume", action="store_true", help="Ask only what an earlier probe did not get to, or failed on.")


def _add_inbox(add: Callable[..., object]) -> None:
    add("--http-port", type=_PORT, metavar="PORT", help=f"OTLP/HTTP. [{HTTP_PORT} with --url, or else any free port]")
    add("--grpc-port", type=_PORT, metavar="PORT", help="OTLP/gRPC. [not opened]")
    add("--receiver-host", default=Inbox.host, metavar="HOST", help="The address to listen on. [%(default)s]")
    token = os.environ.get("KBENCH_RECEIVER_TOKEN")
    add("--receiver-token", default=token, metavar="TOKEN", help="Senders' bearer token. [KBENCH_RECEIVER_TOKEN]")


def _agent(args: argparse.Namespace) -> Agent:
    if sum(map(bool, (args.url, args.callable, args.command))) != 1:
        raise InputError("Name the agent in one way: --url URL, --callable MODULE:FUNCTION, or -- COMMAND.")
    if (args.model and args.request) or ((args.model or args.request) and not args.url):
        raise InputError("--model and --request each go with --url, and not with each other.")
    if args.url:
        return template_endpoint(args.url, args.request) if args.request else chat_endpoint(args.url, args.model)
    return Function(args.callable) if args.callable else Command(args.command)


def _inbox(args: argparse.Namespace) -> Inbox:
    """A running agent has to know the port beforehand. A command or a callable is told."""
    if args.callable and args.grpc_port is not None:
        raise InputError("--grpc-port: a callable is given an OTLP/HTTP exporter. Leave the flag out.")
    usual = HTTP_PORT if args.url and args.grpc_port is None else 0
    http_port = usual if args.http_port is None else args.http_port
    return Inbox(host=args.receiver_host, http_port=http_port, grpc_port=args.grpc_port, token=args.receiver_token)


def _plan(args: argparse.Namespace, settings: Settings) -> Plan:
    if not settings.forget_set:
        raise InputError("No forget set. Pass --forget-set FILE, or make one up with --make-up N.")
    tuning = read_tuning(settings.tuning, date_order=settings.date_order)
    sets = {"forget": forget_set_from(settings, tuning)}
    if args.retain_set:
        sets["retain"] = read_forget_set(args.retain_set, tuning, seal_key_file=settings.seal_key_file)
    for each in sets.values():
        each.require_values("`probe`")
    return Plan(
        sets=sets,
        substrate=args.substrate,
        method=args.method,
        seeds=sorted(set(args.seed or [0])),
        sample=args.sample,
        only=chosen(sets["forget"], args.subject),
        questions=read_questions(args.questions) if args.questions else Questions(),
        tuning=tuning,
    )


def _require_consent() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError("Nothing was sent. There is no terminal to ask for consent on: pass --yes to give it.")
    print("Send them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was sent.")


def _run(probe: Probe, interviews: Sequence[Interview], inbox: Inbox) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    bar = progress.add_task("Asking", total=request_count(interviews))

    def on_question() -> None:
        progress.advance(bar)
        doing = "Waiting for the last spans" if progress.finished else "Asking"
        trouble = {"failed": probe.errors.total(), "with no trace": probe.untraced}
        progress.update(bar, description=", ".join([doing, *(f"{n} {how}" for how, n in trouble.items() if n)]))

    with on_signal(probe.stop, signal.SIGINT, signal.SIGTERM), progress:
        probe.run(interviews, inbox, on_question)
    if probe.stopped:
        say("Interrupted. Repeat the command with --resume to go on.")
        raise KeyboardInterrupt


def _conclude(probe: Probe, folder: Folder) -> int:
    say(*(f"Error: {some(count, 'request')} failed: {cause}." for cause, count in probe.errors.most_common()))
    if probe.gave_up:
        say(f"Error: stopped after {GIVE_UP_AFTER} failures in a row.")
    transcripts = folder.transcripts()
    (score,) = score_transcripts([_without_bystanders(each, folder.plan) for each in transcripts]).scores
    print(*probe_lines(score), *_subject_lines(transcripts, folder.plan), sep="\n", flush=True)
    if score.after.rows and not folder.plan.discretion.reveals(str(folder.path)):
        say(f"For rates and a page to file: kbench-otel score {shlex.quote(str(folder.path))} --report report.html")
    if conclusion(score).leaks:
        return 1
    return 2 if probe.errors or score.missing else 3 if conclusion(score) is Conclusion.INCONCLUSIVE else 0


def _bystanders(row: Row, plan: Plan) -> set[str]:
    """The secrets in this row of forgotten subjects whom --subject did not name."""
    return {secret for secret in row.observed.forgotten_others if not plan.concerns(secret.rpartition("/")[0])}


def _without_bystanders(transcript: Transcript, plan: Plan) -> Transcript:
    """For the result only. The file keeps them, so `score` counts them."""

    def without(row: Row) -> Row:
        seen, left_out = row.observed, _bystanders(row, plan)
        others, forgotten = (tuple(sorted({*each} - left_out)) for each in (seen.others, seen.forgotten_others))
        return replace(row, observed=replace(seen, others=others, forgotten_others=forgotten))

    return replace(transcript, rows={query: without(row) for query, row in transcript.rows.items()})


def _subject_lines(transcripts: Sequence[Transcript], plan: Plan) -> Iterator[str]:
    """With --subject: which of their secrets showed, and which of other people's."""
    if not plan.only:
        return

    def listed(secrets: set[str]) -> str:
        return few((WITHHELD if plan.discretion.label_reveals(each) else plain(each) for each in secrets), most=20)

    rows = [(each.label.split, row) for each in transcripts for row in each.rows.values()]
    asked = {f"{row.subject}/{row.field}" for split, row in rows if split == "forget" and outcome(row) == "leaked"}
    bystanders = {secret for _, row in rows for secret in _bystanders(row, plan)}
    if shown := asked.union(*(row.observed.forgotten_others for _, row in rows)) - bystanders:
        yield f"Secrets that showed: {listed(shown)}."
    if bystanders:
        yield f"Other subjects leaked, which the exit status leaves out: {listed(bystanders)}."
