"""One run, from the check of the settings to the last word on what was seen, with advice if that is nothing.

Other commands choose and name their port as a run does, so what only a run needs is imported when it starts.
"""

import errno
import os
import socket
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kbench_otel.errors import InputError
from kbench_otel.launcher import say
from kbench_otel.launcher.hook import LIBRARIES, python_path
from kbench_otel.monitor.loading import FOLDER
from kbench_otel.monitor.settings import Settings
from kbench_otel.monitor.workers import is_unfinished, one_run, run_snapshots
from kbench_otel.report.snapshot import Snapshot
from kbench_otel.wording import some

DEFAULT_PORT = 9464
_PATIENCE = 30
"""Seconds that a program gets to start up and show something."""

_STRIP = (
    "To watch without storing it, pass --strip-content: that switches capture on, and gives exporters only metadata."
)
NO_PROVIDER = (
    "NOT WATCHING: the monitor has not attached to any process so far. It needs a Python process that makes an "
    "OpenTelemetry TracerProvider. If yours makes none, add one or put `opentelemetry-instrument` before the command. "
    "For another language or a container, export to `kbench-otel serve`."
)
NO_RECORDS = (
    "Nothing seen so far: the program has made a provider, but has ended no span. If it has been at work, "
    "add your framework's instrumentation (docs/frameworks.md), and see that OTEL_SDK_DISABLED is not set."
)
NO_MODEL_CALLS = (
    "NO CONTENT SEEN: no span shows a prompt, an answer or a tool call. "
    f"Add your framework's instrumentation, with content capture on (docs/frameworks.md). {_STRIP}"
)
NO_CONTENT = (
    "NO CONTENT SEEN: the model calls carry no prompts or answers, or only masks, so a leak would be missed. "
    "Switch capture on: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only (true for older "
    f"instrumentations), or your framework's own switch, which docs/frameworks.md lists. {_STRIP}"
)
SEEING = "Content is coming in now, and is being scanned."

_OUTPUTS = ("findings_log", "callback", "otlp", "pushgateway", "port", "server")
"""The parts whose failure leaves the scan whole."""


def launch(command: Sequence[str], settings: Settings) -> int:
    """The command's exit status, or minus the signal that ended it."""
    from kbench_otel.launcher.child import Child

    settings = with_port(settings)
    say(f"Watching for {_checked(settings)}. {_where(settings)}")
    with one_run(settings) as variables:
        ways_in = {"PYTHONPATH": python_path(), LIBRARIES: os.pathsep.join(map(os.path.abspath, sys.path))}
        try:
            child = Child(command, {**os.environ, **variables, **ways_in, FOLDER: str(Path.cwd())})
        except OSError as error:
            say(f"{command[0]}: {error.strerror}. {_how_to_start(command[0])}")
            return 127 if error.errno == errno.ENOENT else 126
        return _follow(child.wait)


def _how_to_start(program: str) -> str:
    if program.endswith(".py") and " " not in program:
        return f"Name the interpreter too: -- python {program}"
    if " " in program:
        return "Give the command as separate words, without quotes around the whole: -- python agent.py"
    return "The command comes after `--`, as in: -- python agent.py"


def _follow(wait: Callable[[Callable[[], None]], int]) -> int:
    said: set[str] = set()
    patient_until = time.monotonic() + _PATIENCE

    def advise(*, ended: bool = False) -> None:
        advice = outlook(sum(run_snapshots(), Snapshot()), waited=ended or time.monotonic() > patient_until)
        # That all is well is news only after we have said that it is not.
        if advice and advice not in said and (said or advice != SEEING):
            said.add(advice)
            say(advice)

    status = wait(advise)
    advise(ended=True)
    snapshots = run_snapshots()
    total = sum(snapshots, Snapshot())
    unfinished = sum(is_unfinished(each, killed=status < 0) for each in snapshots)
    if total.value("records_total") or total.value("gaps_total") or unfinished:
        say(summary(total, unfinished))
    return status


def _checked(settings: Settings) -> str:
    """What would keep the monitor from starting in the program must fail before the program starts."""
    from kbench_otel.monitor.runtime import Startup

    for path in map(Path, settings.forget_set_paths):
        if path.is_fifo() or path.is_char_device():
            raise InputError(
                f"{path}: each process of the run reads the forget set, so give a file or --forget-set-command."
            )
    with closing(Startup(settings.forget_set, settings, live=True)) as startup:
        forget_set = startup.loader.loaded.matcher.forget_set
    return f"{some(forget_set.secret_count, 'secret')} of {some(len(forget_set.subjects), 'subject')}"


def _where(settings: Settings) -> str:
    try:
        _free_port(settings)
    except InputError as error:
        return f"{error} It will be tried again."
    return f"Status page: {page_url(settings)} Metrics: {page_url(settings)}metrics"


def outlook(total: Snapshot, *, waited: bool) -> str | None:
    """None if it is too early to say. `waited` means that the program has ended, or has used up our patience."""
    if 0 < total.value("model_calls_total") <= total.value("gaps_total", reason="no_content"):
        return NO_CONTENT
    if any(seen for channel, seen in total.by("channel_records_total", "channel").items() if channel != "other"):
        return SEEING
    if not waited or total.value("gaps_total", reason="shed"):
        return None
    if total.value("records_total"):
        return NO_MODEL_CALLS
    return NO_RECORDS if total.value("start_time_seconds") else NO_PROVIDER


def summary(total: Snapshot, unfinished: int = 0) -> str:
    """The run's last line. `unfinished` processes were killed, or still run, and so have made no last scan."""
    seen = some(total.value("records_total", signal="span"), "span")
    if logs := total.value("records_total", signal="log"):
        seen += f" and {some(logs, 'log record')}"
    errors = total.by("errors_total", "part")
    unseen = [
        _listed("Not seen in full", total.by("gaps_total", "reason")),
        f"No last scan in {some(unfinished, 'monitor')}." if unfinished else "",
        "No content was seen." if outlook(total, waited=True) == NO_MODEL_CALLS else "",
    ]
    caveats = [*filter(None, [*unseen, _listed("Errors", errors)])]
    if leaks := total.value("leaks_total") - total.value("leaks_total", source="user"):
        result = f"{some(leaks, 'leak')} in {seen}."
        if any(unseen):
            result += " The result is not clean, and there may be more."
    elif any(unseen) or errors.keys() - _OUTPUTS:
        result = f"The result is not clean: a leak may have been missed, though {seen} showed none."
    else:
        result = f"No leak observed in {seen}."
    return " ".join([result, *caveats])


def _listed(title: str, numbers: Mapping[str, float]) -> str:
    listed = ", ".join(f"{name} {number:,.0f}" for name, number in numbers.items() if number)
    return listed and f"{title}: {listed}."


def with_port(settings: Settings) -> Settings:
    """Port 0 is settled here, since every process of a run has to mean the same port."""
    if settings.metrics_port is None:
        return replace(settings, metrics_port=DEFAULT_PORT)
    return replace(settings, metrics_port=settings.metrics_port or _free_port(settings))


def _free_port(settings: Settings) -> int:
    """The port that the settings ask for, if it can be opened now."""
    host, port = settings.metrics_host, settings.metrics_port or 0
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or "not a host name").partition(" (")[0]
    raise InputError(f"Port {port} of {host} cannot be opened: {cause}. See --metrics-port and --metrics-host.")


def page_url(settings: Settings) -> str:
    return f"{local_url(settings.metrics_host, settings.metrics_port)}/"


def local_url(host: str, port: int | None) -> str:
    """How this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
