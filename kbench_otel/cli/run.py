"""`kbench-otel run`"""

import argparse
import os

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.errors import InputError
from kbench_otel.launcher.launch import DEFAULT_PORT, launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --forget-set PATH [options] -- COMMAND..."
    parser.epilog = (
        f"The metrics port is {DEFAULT_PORT} unless given. Without --findings, findings go to standard error. "
        "The forget set and the tuning file are reloaded as files change, come and go."
    )
    add_settings(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="The program and its arguments.")


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise InputError("No command is given. Put it last: kbench-otel run --forget-set FILE -- python agent.py")
    if os.name != "posix":
        raise InputError("run needs Linux or macOS. Add LeakSpanProcessor to the program, or export to `serve`.")
    settings = settings_from(args)
    if args.keep_attributes and not settings.cleans:
        raise InputError("--keep-attributes removes nothing by itself. Add --strip-content.")
    from kbench_otel.launcher.child import end_like  # It cannot be imported on Windows.

    return end_like(launch(command, settings))
