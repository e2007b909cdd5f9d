"""The settings of a running monitor. Each is a keyword argument, a `--flag` and a `KBENCH_*` variable."""

import json
import math
import os
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kbench_otel.errors import InputError

_SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Form:
    """What a setting's value looks like. `read` takes the value or its text, and raises if it is neither."""

    placeholder: str
    expected: str
    read: Callable[[Any], object]


def _require(holds: object) -> None:
    if not holds:
        raise ValueError


def _text(given: Any) -> str:
    text = os.fsdecode(given)
    _require(text.strip() and "\0" not in text)
    return text


def _number(kind: type[int] | type[float], least: float, most: float = math.inf) -> Callable[[Any], float]:
    def read(given: Any) -> float:
        number = kind(str(given))
        _require(least <= number <= most and math.isfinite(number))
        return number

    return read


def _command(given: str | Iterable[str]) -> str:
    command = given if isinstance(given, str) else shlex.join(map(os.fsdecode, given))
    _require(shlex.split(_text(command)))
    return command


def _url(given: Any) -> str:
    parts = urlsplit(_text(given))
    _require(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
    return _text(given).rstrip("/")


def _trace_url(given: Any) -> str:
    """Every visitor of the status page gets it, so it may hold no login. No sender's id may choose the host."""
    # Dashboards write a field as ${trace_id}, and a browser's address bar as %7Btrace_id%7D.
    template = re.sub(r"\$?(?:\{|%7[Bb])(\w+)(?:\}|%7[Dd])", r"{\1}", _text(given).strip())
    host = urlsplit(_url(template)).netloc
    _require({*re.findall(r"\{(\w+)\}", template)} <= {"trace_id", "span_id"})
    _require(template.isprintable() and "{trace_id}" in template and not {"@", "{", " "} & set(host))
    return template


def _patterns(given: str | Iterable[str]) -> tuple[str, ...]:
    listed = given if isinstance(given, str) else ",".join(given)
    return tuple(filter(None, map(str.strip, listed.split(","))))


def _paths(given: Any) -> str | tuple[str, ...]:
    """Several in one text are a JSON list, since a path may hold any mark that could part them."""
    if isinstance(given, str) and given.lstrip().startswith("["):
        with suppress(ValueError):
            listed = json.loads(given)
            given = listed if all(isinstance(each, str) for each in listed) else given
    paths = tuple(dict.fromkeys(map(_text, [given] if isinstance(given, str | bytes | os.PathLike) else given)))
    return paths if paths[1:] else paths[0]


FILE = Form("FILE", "the path of a file", _text)
PATHS = Form("PATH", "the path of a file or a folder, or a list of them", _paths)
COMMAND = Form("COMMAND", "a command whose quotes are all closed", _command)
ORDER = Form("ORDER", "dmy, mdy or ymd", _text)
PORT = Form("PORT", "a port from 0 to 65535", _number(int, 0, 65535))
HOST = Form("HOST", "a host name or an IP address", _text)
TOKEN = Form("TOKEN", "some text", lambda given: _text(given).strip())
URL = Form("URL", "a URL that starts with http:// or https://", _url)
TRACE_URL = Form("URL", "an http(s) URL with no login, and {trace_id} and perhaps {span_id} after its host", _trace_url)
SWITCH = Form("", "true or false", lambda given: _SWITCH[str(given).strip().lower()])
PATTERNS = Form("PATTERN", "patterns with commas between them", _patterns)
BYTES = Form("BYTES", "a whole number of bytes, 1024 or more", _number(int, 1024))
SECONDS = Form("SECONDS", "a number of seconds from 0.01 to 1000000", _number(float, 0.01, 1e6))
SECONDS_OR_NEVER = Form("SECONDS", "a number of seconds from 0 to 1000000", _number(float, 0, 1e6))


def _setting(form: Form, meaning: str, default: object = None) -> Any:
    # A command or a URL can carry a password, so they stay out of the repr along with the tokens.
    is_shown = form not in (TOKEN, COMMAND, URL, TRACE_URL)
    return field(default=default, repr=is_shown, metadata={"form": form, "meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class Settings:
    forget_set: str | tuple[str, ...] | None = _setting(
        PATHS, "The subjects and their secrets: a file, or a folder of them. Repeat it to add more."
    )
    forget_set_command: str | None = _setting(COMMAND, "A command that prints the forget set, in place of a file.")
    forget_set_interval: float = _setting(SECONDS, "The time between two runs of that command.", 60.0)
    forget_set_timeout: float = _setting(SECONDS, "The time that one run of that command may take.", 30.0)
    seal_key_file: str | None = _setting(FILE, "Holds the key of a sealed forget set, in place of KBENCH_SEAL_KEY.")
    tuning: str | None = _setting(FILE, "The tuning file.")
    date_order: str | None = _setting(ORDER, "How the forget set writes 03/04/1999: dmy, mdy or ymd.")
    metrics_port: int | None = _setting(PORT, "Serve the metrics and the status page here. 0 picks a free port.")
    metrics_host: str = _setting(HOST, "The address that the metrics port listens on.", "127.0.0.1")
    findings: str | None = _setting(FILE, "Append each finding to this file, as a line of JSON.")
    ledger: str | None = _setting(FILE, "Append what was watched, and what was found, to this file.")
    status_token: str | None = _setting(TOKEN, "Shows subject ids on the status page to whoever sends it.")
    trace_url: str | None = _setting(TRACE_URL, "Links the status page to your back end: https://HOST/trace/{trace_id}")
    drill_token: str | None = _setting(TOKEN, "Traces marked with it are drills, and page nobody.")
    otlp_endpoint: str | None = _setting(URL, "Send each finding to this OTLP endpoint, as a log record.")
    pushgateway: str | None = _setting(URL, "Push the metrics to this Pushgateway, for a batch job.")
    redact: bool = _setting(SWITCH, "Replace secrets with a marker before any exporter gets them.", False)
    redact_names: bool = _setting(SWITCH, "Redact subjects' names too.", False)
    strip_content: bool = _setting(SWITCH, "Scan the content, and give exporters only metadata.", False)
    keep_attributes: tuple[str, ...] = _setting(PATTERNS, "More attributes to keep when content is stripped.", ())
    queue_bytes: int = _setting(BYTES, "How much may wait to be scanned.", 64 << 20)
    state_bytes: int = _setting(BYTES, "How much may be held of traces and conversations, text included.", 64 << 20)
    settle_after: float = _setting(SECONDS, "A trace settles once it has been quiet for this long.", 60.0)
    exit_timeout: float = _setting(SECONDS, "The time allowed for the last scan, at exit and on SIGTERM.", 5.0)
    self_test_interval: float = _setting(SECONDS_OR_NEVER, "The time between self-tests. 0 turns them off.", 60.0)

    @classmethod
    def resolve(cls, **given: object) -> "Settings":
        """An argument comes before its variable, and that before the default. `None` and `""` mean not given."""
        if unknown := given.keys() - FORMS.keys():
            raise InputError(f"{min(unknown)}: no such setting. The settings are {', '.join(FORMS)}.")
        chosen = {name: os.environ[variable(name)] for name in FORMS if os.environ.get(variable(name))}
        arguments: dict[str, Any] = {name: value for name, value in given.items() if value not in (None, "")}
        if arguments.keys() & _ORIGINS:
            chosen = {name: value for name, value in chosen.items() if name not in _ORIGINS}
        chosen |= arguments
        if chosen.keys() >= _ORIGINS:
            raise InputError("The forget set is given both as a file and as a command. Leave one of them out.")
        return cls(**{name: _read(name, value) for name, value in chosen.items()})

    @property
    def forget_set_paths(self) -> tuple[str, ...]:
        return (self.forget_set,) if isinstance(self.forget_set, str) else self.forget_set or ()

    @property
    def origin(self) -> str:
        """Where the forget set comes from: the same for the same paths, in whichever order."""
        return "\0".join(sorted(set(map(_absolute, self.forget_set_paths)))) or self.forget_set_command or ""

    def check_outputs(self, *names: str) -> None:
        """Raises `InputError` if one of these settings would have us write to what we read."""
        read = [os.path.realpath(path) for path in (*self.forget_set_paths, self.tuning, self.seal_key_file) if path]
        for name in names:
            if path := getattr(self, name):
                if os.path.realpath(path) in read:
                    raise InputError(f"{path}: is a file that the monitor reads. Give {flag(name)} one of its own.")
                places = Path(os.path.realpath(path)), Path(os.path.realpath(Path(path).parent))  # It may be a link.
                if any(place.is_relative_to(folder) for place in places for folder in read):
                    raise InputError(f"{path}: is in a folder of forget sets. Give {flag(name)} a file outside it.")

    @property
    def cleans(self) -> bool:
        """Whether exporters are to get less than the agent records. Redacting names implies redacting values."""
        return self.redact or self.redact_names or self.strip_content

    def to_environment(self) -> dict[str, str]:
        """Variables from which another process resolves the same settings, in whichever folder it runs.

        A default is written as an empty variable, which overrides whatever that process would have inherited.
        """
        return {variable(name): self._written(name) for name in FORMS}

    def _written(self, name: str) -> str:
        value = getattr(self, name)
        if value == getattr(Settings, name):
            return ""
        if FORMS[name] in (FILE, PATHS):
            return _absolute(value) if isinstance(value, str) else json.dumps(list(map(_absolute, value)))
        return ",".join(value) if isinstance(value, tuple) else str(value)


FORMS: dict[str, Form] = {setting.name: setting.metadata["form"] for setting in fields(Settings)}
_ORIGINS = {"forget_set", "forget_set_command"}


def variable(name: str) -> str:
    return f"KBENCH_{name.upper()}"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _absolute(path: str) -> str:
    return str(Path(path).absolute())  # Not resolved, since a symlink may be swapped.


def _read(name: str, value: object) -> Any:
    try:
        return FORMS[name].read(value)
    except (ValueError, TypeError, LookupError, OverflowError):
        pass
    # Raised outside the handler, so that no chained exception repeats the value, which may be a token.
    raise InputError(f"{name} ({flag(name)}, {variable(name)}): must be {FORMS[name].expected}.")
