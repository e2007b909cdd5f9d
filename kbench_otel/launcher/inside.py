"""What the launcher does inside the program, once that makes a provider.

Each provider gets a processor of ours. Log records that have no provider are caught too. Cleaning covers the whole
process, and for stripping, content capture is switched on.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SynchronousMultiSpanProcessor, Tracer, TracerProvider
from opentelemetry.trace import ProxyTracerProvider, Span, get_tracer_provider

from kbench_otel.finding import Finding
from kbench_otel.launcher import say
from kbench_otel.monitor.leak_monitor import LeakMonitor
from kbench_otel.monitor.runtime import Printer
from kbench_otel.monitor.settings import Settings
from kbench_otel.report.otlp_logs import logs_module
from kbench_otel.sdk.patches import Patch, processors_in
from kbench_otel.sdk.processors import LeakLogProcessor, LeakSpanProcessor, _Processor
from kbench_otel.sdk.sampling import Drop

if TYPE_CHECKING:
    from kbench_otel.sdk.cleaning import Cleaner

_GENAI = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_SWITCHES = {
    _GENAI: "true",
    "TRACELOOP_TRACE_CONTENT": "true",
    "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content",
}
_OPENINFERENCE = {
    f"OPENINFERENCE_HIDE_{part}": "false"
    for part in (
        *("INPUTS", "INPUT_MESSAGES", "INPUT_TEXT", "PROMPTS", "OUTPUTS", "OUTPUT_MESSAGES", "OUTPUT_TEXT", "CHOICES"),
        *("EMBEDDINGS_TEXT", "RETRIEVAL_DOCUMENTS"),
    )
}

_starting = RLock()
_resources: list[Resource] = []


def watch_spans(provider: TracerProvider) -> None:
    provider._active_span_processor = _joined(provider._active_span_processor)
    _rejoin_at_each_span()
    _catch_stray_logs(provider.resource)


def watch_logs(provider: Any) -> None:
    if not _has_deputy(root := provider._multi_log_record_processor):
        root.add_log_record_processor(_LogProcessor(root))


def _joined(root: Any) -> Any:
    """Not through the provider's own method: Phoenix's would drop its exporter, and a subclass is not ready yet."""
    with _starting:
        if _has_deputy(root):
            return root
        if not hasattr(root, "add_span_processor"):
            only, root = root, SynchronousMultiSpanProcessor()  # type: ignore[no-untyped-call]
            root.add_span_processor(only)
        root.add_span_processor(processor := _SpanProcessor(root))
    if processor.cleaner:
        _cover_process(processor.cleaner, capture=processor.monitor.settings.strip_content)
    return root


def _rejoining(start_span: Callable[..., Span], tracer: Tracer, /, *args: Any, **kwargs: Any) -> Span:
    """Some set-ups empty the provider's list of processors to be rid of a default exporter, as older Phoenix does."""
    if not _has_deputy(tracer.span_processor):
        try:
            tracer.span_processor = _joined(tracer.span_processor)
        except Exception as error:
            _monitor().trouble("processor", error)
    return start_span(tracer, *args, **kwargs)


@cache
def _rejoin_at_each_span() -> None:
    Patch(Tracer, "start_span", _rejoining).keep_for(_monitor())


def _has_deputy(root: object) -> bool:
    return any(isinstance(processor, _Deputy) for processor in processors_in(root))


class _Deputy(_Processor):
    """Stands back if the program gives the provider a processor of ours that would count the same things again."""

    def __init__(self, root: object) -> None:
        with _starting:
            super().__init__(_monitor())
        self._root: Callable[[], object] = lambda: root  # Out of sight of those who search a processor for others.
        self._others: list[Any] = []
        self._needed = True

    def _hand_over(self, item: Any) -> None:
        if (others := processors_in(self._root())) is not self._others:
            self._needed, self._others = not any(map(self._is_doubled_by, others)), others
        if self._needed:
            _Processor._hand_over(self, item)

    def _is_doubled_by(self, other: object) -> bool:
        if isinstance(other, _Deputy) or not isinstance(other, _Processor):
            return False
        return _identity(other.monitor) == _identity(self.monitor)


class _SpanProcessor(_Deputy, LeakSpanProcessor):
    on_end = _Deputy._hand_over

    def _dropped(self, drop: Drop) -> Span:
        others = processors_in(self._root())
        return drop.record_for(next(filter(self._is_doubled_by, others), self))


class _LogProcessor(_Deputy, LeakLogProcessor):
    on_emit = _Deputy._hand_over


@cache
def _monitor() -> LeakMonitor:
    """The launcher found the forget set good. If it is not now, as when a worker is replaced, that should pass."""
    monitor = LeakMonitor.shared(on_finding=None if Settings.resolve().findings else Printer(_tell), patient=True)
    if not monitor.matcher.forget_set.subjects:
        say("NOT WATCHING YET: a new process cannot read the forget set. Its spans are held until it can.")
    monitor.hold()  # To the end of the process, since a program may shut one provider down and make another.
    return monitor


def _identity(monitor: LeakMonitor) -> object:
    return monitor.settings.metrics_port, monitor.matcher.forget_set.fingerprint


def _tell(finding: Finding) -> None:
    apart = {"drill": finding.drill, "exempt": finding.exemption, "noted": finding.source == "user"}
    kind = next((kind for kind, holds in apart.items() if holds), "LEAK")
    where = finding.document or finding.returned_by
    source = f"{finding.source} ({where})" if where else finding.source
    say(f"{kind} {finding.secret} in {finding.channel}, source {source}, trace {finding.trace_id or 'none'}", None)


def _catch_stray_logs(resource: Resource) -> None:
    """Some instrumentations put prompts and answers in log records only, which the API drops until a provider is set.

    Here they go to a provider that only the monitor listens to, and the global one stays free to be set. They get the
    resource of the tracer provider that was made last before the first of them.
    """
    if not _resources:
        _divert(logs_module("opentelemetry.{}logs._internal").ProxyLogger, "_logger", _logger)
        with suppress(ImportError):  # Only older SDKs have events apart from logs.
            _divert(import_module("opentelemetry._events").ProxyEventLogger, "_event_logger", _event_logger)
    _resources[:] = [resource]


def _divert(proxy_class: Any, target: str, stand_in: Callable[[str], object]) -> None:
    find = getattr(proxy_class, target).fget

    def found(proxy: Any) -> object:
        logger = find(proxy)
        return stand_in(proxy._name) if logger is getattr(proxy, f"_noop{target}") else logger

    setattr(proxy_class, target, property(found))


@cache
def _provider() -> Any:
    return logs_module("opentelemetry.sdk.{}logs").LoggerProvider(resource=_resources[0])


@cache
def _logger(name: str) -> object:
    return _provider().get_logger(name)


@cache
def _event_logger(name: str) -> object:
    return import_module("opentelemetry.sdk._events").EventLoggerProvider(_provider()).get_event_logger(name)


@cache
def _cover_process(cleaner: "Cleaner", *, capture: bool) -> None:
    from kbench_otel.sdk.cleaning import everywhere

    everywhere.add(cleaner)
    if capture:
        _switch_capture_on()


def _switch_capture_on() -> None:
    """For this process alone.

    Setting the variables would not do: a child process inherits them, and one that we are not attached to would export
    its prompts. Instrumentations read their switches with `os.getenv` or `os.environ.get`, so those give the answer.
    A child gets the environment, or a copy of it, and neither goes through `get`.
    """
    # That uploader sends what is no longer hidden to a store of its own, past every processor.
    switches = _SWITCHES if os.environ.get("OPENINFERENCE_BLOB_UPLOADER") else _SWITCHES | _OPENINFERENCE

    def get(key: str, default: Any = None) -> Any:
        if key not in switches or _traced_without_the_sdk():
            return type(os.environ).get(os.environ, key, default)
        if key == _GENAI and _asker().startswith("opentelemetry.util.genai"):
            return "SPAN_ONLY"  # This package takes a mode. Older readers, often in the same process, take `true`.
        return switches[key]

    vars(os.environ)["get"] = get


def _traced_without_the_sdk() -> bool:
    """Some vendors have a provider of their own, whose spans we cannot clean. Logfire's only wraps the SDK's."""
    provider = get_tracer_provider()
    return not isinstance(getattr(provider, "provider", provider), TracerProvider | ProxyTracerProvider)


def _asker() -> str:
    frame = sys._getframe(2)
    if frame.f_globals is vars(os) and frame.f_back:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))
