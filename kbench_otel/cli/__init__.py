"""The command line: one module per command, each with `add_arguments(parser)` and `main(args)`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from kbench_otel.cli.terminal import on_signal
from kbench_otel.errors import InputError

COMMANDS = {
    "demo": "Watch a small agent leak, with no key, model or network.",
    "run": "Run an unchanged Python program with the monitor attached.",
    "scan": "Scan saved traces and logs, a back end's export, or a store.",
    "check": "Say how a forget set was read, and which values are weak.",
    "seal": "Write a forget set that holds no name or value, only keyed digests.",
    "serve": "Receive OTLP from any language, or from a Collector.",
    "findings": "Group a findings log by the thing to fix.",
    "statement": "Say from ledgers what was observed of one subject, or of each.",
    "probe": "Question a live agent about the forget set and a retain set.",
    "score": "Give K-Score and verdicts for a folder of transcripts.",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(chosen=arguments[:1]).parse_args(arguments)
        with on_signal(_terminate, signal.SIGTERM):
            status: int = import_module(f"{__name__}.{args.subcommand}").main(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"kbench-otel: {error}", file=sys.stderr)
        return 2
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        return 128 + signal.SIGTERM  # As process 1 of a container, which no signal of its own can end.
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_output()  # As after `| head`.
        return 141
    except OSError as error:
        # A traceback would exit with 1, which means "leaks". The file's name is left out, as it may hold a subject's.
        print(f"kbench-otel: {error.strerror or type(error).__name__}", file=sys.stderr)
        _discard_output()
        return 2
    return status


class _Terminated(KeyboardInterrupt):
    """SIGTERM unwinds a command as Ctrl-C does, so that it leaves no half-written file and no hidden cursor."""


def _terminate() -> None:
    raise _Terminated


def _discard_output() -> None:
    """Or Python would fail again, when it flushes standard output on the way out."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser(chosen: list[str]) -> argparse.ArgumentParser:
    """Only the chosen command is imported, so that none pays for another's dependencies."""
    parser = argparse.ArgumentParser(
        prog="kbench-otel", description="Catch an agent exposing what it was meant to forget."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('kbench-otel')}")
    commands = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job)
        if name in chosen:
            import_module(f"{__name__}.{name}").add_arguments(command)
    return parser
