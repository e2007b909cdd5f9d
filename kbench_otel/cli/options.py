"""Flags that several commands share: the monitor's settings, and numbers within bounds."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from kbench_otel.cli.terminal import say
from kbench_otel.forget_set import ForgetSet, Tuning, read_forget_set
from kbench_otel.monitor.settings import FORMS, PATHS, PATTERNS, SWITCH, Settings, flag, variable

_ACTIONS: dict[object, Any] = {SWITCH: argparse.BooleanOptionalAction, PATTERNS: "append", PATHS: "append"}


def add_settings(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add the flags of these settings, or of all if none is named."""
    settings = {setting.name: setting for setting in fields(Settings)}
    for name in names or settings:
        form, default = FORMS[name], settings[name].default
        notes = f"{variable(name)}; default {default}" if default else variable(name)
        parser.add_argument(
            flag(name),
            action=_ACTIONS.get(form, "store"),
            help=f"{settings[name].metadata['meaning']} [{notes}]",
            **_placeholder(form.placeholder),
        )


def settings_from(args: argparse.Namespace) -> Settings:
    given = {name: getattr(args, name, None) for name in FORMS}
    if given["forget_set"] == [""]:  # An empty flag is one that was not given.
        del given["forget_set"]
    return Settings.resolve(**given)


def forget_set_from(settings: Settings, tuning: Tuning) -> ForgetSet:
    paths = settings.forget_set_paths
    return read_forget_set(paths, tuning, seal_key_file=settings.seal_key_file, tuning_file=settings.tuning, tell=say)


def _placeholder(text: str) -> dict[str, Any]:
    return {"metavar": text} if text else {}


def between(least: float, most: float) -> Callable[[str], float]:
    """An argparse type. It takes whole numbers only if `least` is an int."""

    def read(text: str) -> float:
        try:
            if least <= (number := type(least)(text)) <= most:
                return number
        except ValueError:
            pass
        whole = "whole " if isinstance(least, int) else ""
        raise argparse.ArgumentTypeError(f"must be a {whole}number from {least:g} to {most:g}")

    return read
