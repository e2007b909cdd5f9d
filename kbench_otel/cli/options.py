"""Flags that several commands share: the monitor's settings, and numbers within bounds."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from kbench_otel.monitor.settings import FORMS, PATTERNS, SWITCH, Settings, flag, variable

_ACTIONS: dict[object, Any] = {SWITCH: argparse.BooleanOptionalAction, PATTERNS: "append"}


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
    return Settings.resolve(**{name: getattr(args, name, None) for name in FORMS})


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
