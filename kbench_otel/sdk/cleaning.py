"""Clean spans and log records before any processor gets them, while the agent waits.

A processor cannot do that from its place in the line: exporters may come before it, or run beside it on other threads.
So the SDK is hooked at the points that everything passes on its way to the processors. There ours get the original, and
all the others get it cleaned. The hooks do nothing to a tracer provider that has no cleaning processor, and go when the
last cleaner does. They lean on private parts of the SDK, so before cleaning is promised it is seen to work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from inspect import unwrap
from threading import main_thread
from time import thread_time
from types import SimpleNamespace
from typing import Any, Protocol, TypeGuard

from opentelemetry.sdk import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span
from opentelemetry.sdk.version import __version__
from opentelemetry.trace import SpanContext, StatusCode, get_current_span

from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher, Matches
from kbench_otel.monitor.leak_monitor import LeakMonitor
from kbench_otel.record import Record
from kbench_otel.redaction.metadata import AllowList
from kbench_otel.redaction.removal import WITHHELD, Cleaned, Redaction, cleaned, emptied, identified, marked
from kbench_otel.report.otlp_logs import logs_module
from kbench_otel.sdk.open_spans import WRITE_HOOKS, closed, open_span, opened, unread_spans
from kbench_otel.sdk.patches import Patch, processors_in
from kbench_otel.sdk.spans import (
    SdkLog,
    log_record,
    log_weight,
    mapping_of,
    rewrite_log,
    rewrite_span,
    span_record,
    span_weight,
)
from kbench_otel.verdicts import Count
from kbench_otel.verdicts.memory import Memory

TIME_LIMIT = 1.0
"""Seconds of CPU for one record. It is checked between steps, so `LARGEST` is what bounds a single step."""
LARGEST = 4 << 20
_MEMORY_BYTES = 64 << 20

_logs = logs_module("opentelemetry.sdk.{}logs")
Logger: type = _logs.Logger
_EMIT = "on_emit" if hasattr(_logs.LogRecordProcessor, "on_emit") else "emit"

_KEY = "_kbench_pipeline"
_CANARY = "kbench-canary"

everywhere: set[Cleaner] = set()
"""Under `run`, cleaning holds even for a provider whose processors a vendor has replaced, ours among them."""
_running: dict[LeakMonitor, Cleaner] = {}


class _Ours(Protocol):
    """What cleaning needs of our two processors."""

    monitor: LeakMonitor
    cleaner: Cleaner | None

    def _hand_over(self, item: Any) -> None: ...


def guard(processor: _Ours) -> None:
    """Raises `InputError` if cleaning cannot be made to hold with this SDK."""
    _require_known_sdk()
    monitor = processor.monitor
    _keep_hooks_for(cleaner := _running.get(monitor) or Cleaner(monitor))
    _require_proof()
    if monitor not in _running:
        monitor.on_shutdown(partial(_retire, monitor))
    processor.cleaner = _running.setdefault(monitor, cleaner)
    if isinstance(processor, trace.SpanProcessor):
        vars(processor).update(on_start=partial(_announce, processor), on_end=partial(_clean_in_line, processor))


def _retire(monitor: LeakMonitor) -> None:
    """What it covers stays covered, but it takes on no new logger provider. At exit, logs may yet come from any."""
    if main_thread().is_alive():
        _running.pop(monitor, None)


def _keep_hooks_for(user: object) -> None:
    for hook in _HOOKS:
        hook.keep_for(user)


class Cleaner:
    """Cleans records one by one, as they end. Safe from any thread."""

    def __init__(self, monitor: LeakMonitor) -> None:
        settings = monitor.settings
        self._monitor, self._names = monitor, settings.redact_names
        self._metadata = AllowList(settings.keep_attributes)
        self._allow_list = self._metadata if settings.strip_content else None
        self._memory: Memory[str | int] = Memory(_MEMORY_BYTES)

    def clean(self, record: Record, size: int) -> Record:
        """Never raises: what cannot be cleaned is withheld, and counted."""
        result = (self._attempt(record, record) if size <= LARGEST else None) or self._metadata_only(record)
        if result.withheld:
            self._count_withheld(record)
        return result.record

    def unreadable(self, error: Exception) -> Record:
        """What takes the place of a span or a log record that could not even be made into a record."""
        self._monitor.trouble("redaction", error)
        self._count_withheld(nothing := Record(name=WITHHELD))
        return emptied(nothing)

    def _metadata_only(self, record: Record) -> Cleaned:
        if not (result := self._attempt(self._metadata.stripped(record), record)):
            return Cleaned(emptied(record), withheld=True)
        return result if self._allow_list else Cleaned(marked(result.record, [], withheld=True), withheld=True)

    def _attempt(self, record: Record, original: Record) -> Cleaned | None:
        if not self._monitor.matcher.forget_set.subjects:  # It is still waiting for its forget set.
            return None
        try:
            return self._cleaned(record, original)
        except TimeoutError:
            return None
        except Exception as error:
            self._monitor.trouble("redaction", error)
            return None

    def _cleaned(self, record: Record, original: Record) -> Cleaned:
        """Where the record is only the metadata of the `original`, that still says whom it is about."""
        deadline = thread_time() + TIME_LIMIT
        matcher, tuning = self._monitor.matcher, self._monitor.tuning
        matches = matcher.find(record.content)
        try:
            if record.trace_id:
                self._read_open_spans(record, matcher, tuning, deadline)
        finally:
            subjects = identified(original, matches, matcher, tuning, self._memory)
        redaction = Redaction(matcher, subjects, self._names, deadline)
        if redaction.subjects:
            matches = matcher.find(record.content, redaction.subjects)
        return cleaned(record, matches, redaction, tuning, self._allow_list)

    def _read_open_spans(self, record: Record, matcher: Matcher, tuning: Tuning, deadline: float) -> None:
        def basis() -> object:
            """They are all read again after a reload, or once the memory has dropped their trace."""
            return matcher.forget_set.fingerprint, tuning.subject_attributes, record.trace_id in self._memory

        itself = int(record.span_id or "0", 16) if record.signal == "span" else 0
        for span in unread_spans(int(record.trace_id, 16), self, basis, but=itself):
            if thread_time() > deadline:
                raise TimeoutError
            other = span_record(span)
            matches = matcher.find(other.content) if span_weight(span) <= LARGEST else Matches()
            identified(other, matches, matcher, tuning, self._memory)

    def _count_withheld(self, record: Record) -> None:
        self._monitor.count(Count("gaps", record.service_name, "withheld"))


# Our processors in one provider, and their cleaners.


@dataclass(frozen=True)
class _Pipeline:
    members: list[Any]
    ours: tuple[_Ours, ...]
    cleaners: tuple[Cleaner, ...]


def _pipeline_of(root: Any, newcomer: _Ours | None = None) -> _Pipeline:
    """`root` is what a provider hands its spans or logs to. A `newcomer` has turned up in it where no search sees."""
    state, members = getattr(root, "__dict__", {}), processors_in(root)
    known: _Pipeline | None = state.get(_KEY)
    if known and known.members is members and (not newcomer or newcomer in known.ours):
        return known
    candidates = (*members, *(known.ours if known else ()), newcomer)
    ours = tuple(dict.fromkeys(it for it in candidates if _is_ours(it)))
    cleaners = dict.fromkeys([*everywhere, *(it.cleaner for it in ours if it.cleaner)])
    state[_KEY] = found = _Pipeline(members, ours, tuple(cleaners))
    return found


def _is_ours(processor: object) -> TypeGuard[_Ours]:
    """By its class, since a vendor's wrapper may pass on any attribute of the processor inside it."""
    return hasattr(type(processor), "_hand_over") and isinstance(getattr(processor, "monitor", None), LeakMonitor)


# The hooks.


def _start(start: Callable[..., None], span: Span, *args: Any, **kwargs: Any) -> None:
    if _pipeline_of(span._span_processor).cleaners:
        parent = get_current_span(kwargs.get("parent_context"))
        if isinstance(parent, Span) and parent.end_time is None:  # It may be older than we are, or another provider's.
            opened(parent)
        opened(span)
    start(span, *args, **kwargs)


def _readable_span(make: Callable[[Span], ReadableSpan], span: Span) -> ReadableSpan:
    """The live span is cleaned, not just the copy that is handed on, since some vendors keep it from `on_start`."""
    pipeline = _pipeline_of(span._span_processor)
    just_ended = span.end_time is not None and "_kbench_cleaned" not in vars(span)
    if just_ended and (pipeline.cleaners or _is_fed(pipeline, "on_end")):
        vars(span)["_kbench_cleaned"] = True
        _feed(pipeline, "on_end", copy(span))
        _clean_span(pipeline.cleaners, span)
    if just_ended:
        closed(span)  # Only now that its subjects are in the memory, where another thread will look for them.
    return make(span)


def _copied(init: Callable[..., None], new: ReadableSpan, *args: Any, **kwargs: Any) -> None:
    """Some vendors export a picture of a span that has not ended, as itself or as its child: Logfire's pending span."""
    init(new, *args, **kwargs)
    for context in (new._context, new._parent) if new._start_time else ():
        if context and (live := open_span(context.trace_id, context.span_id)) and live._start_time == new._start_time:
            _clean_span(_pipeline_of(live._span_processor).cleaners, new)
            return


def _emit(emit: Callable[..., None], logger: Any, *args: Any, **kwargs: Any) -> None:
    root = logger._multi_log_record_processor
    if _EMIT not in vars(root):
        vars(root)[_EMIT] = partial(_on_emit, root)
    emit(logger, *args, **kwargs)


def _on_emit(root: Any, log: SdkLog) -> None:
    pipeline = _pipeline_of(root)
    cleaners = _log_cleaners(root, pipeline, log.log_record)
    if cleaners or _is_fed(pipeline, _EMIT):
        _feed(pipeline, _EMIT, log)
        log = copy(log)
        for cleaner in cleaners:
            _clean(cleaner, log, log_record, log_weight, rewrite_log)
    getattr(type(root), _EMIT)(root, log)


def _log_cleaners(root: Any, pipeline: _Pipeline, entry: Any) -> list[Cleaner]:
    """Those that the record's own provider and its span's ask for, if either has a processor of ours.

    Any other record gets every cleaner, since an instrumentation may put the spans' content in any logger provider.
    """
    span = open_span(entry.trace_id, entry.span_id) or get_current_span(getattr(entry, "context", None))
    pipelines = [pipeline, _pipeline_of(span._span_processor)] if isinstance(span, Span) else [pipeline]
    asked = dict.fromkeys(cleaner for each in pipelines for cleaner in each.cleaners)
    covering = vars(root).setdefault("_kbench_cleaners", {})
    covering.update(asked)
    if any(each.ours for each in pipelines):
        return list(asked)
    covering.update(dict.fromkeys(_running.copy().values()))
    return list(covering)


def _feed(pipeline: _Pipeline, hook: str, original: object) -> None:
    """From now on our processors ignore what comes down the line, which is the cleaned version."""
    for processor in pipeline.ours:
        if vars(processor).get(hook) is not _ignore:
            _keep_hooks_for(processor)
            vars(processor)[hook] = _ignore
        getattr(type(processor), hook)(processor, original)


def _is_fed(pipeline: _Pipeline, hook: str) -> bool:
    """Whether a processor depends on `_feed`, as one does that also serves a provider that cleans."""
    return any(vars(processor).get(hook) is _ignore for processor in pipeline.ours)


def _ignore(item: object) -> None:
    pass


def _announce(processor: _Ours, span: Any, parent_context: object = None) -> None:
    if root := getattr(span, "_span_processor", None):
        _pipeline_of(root, newcomer=processor)


def _clean_in_line(processor: _Ours, span: ReadableSpan) -> None:
    """For a span that came through no provider."""
    processor._hand_over(copy(span))
    _clean_span(filter(None, [processor.cleaner]), span)


def _clean_span(cleaners: Iterable[Cleaner], span: ReadableSpan) -> None:
    for cleaner in cleaners:
        _clean(cleaner, span, span_record, span_weight, rewrite_span)


def _clean(
    cleaner: Cleaner,
    item: Any,
    read: Callable[[Any], Record | None],
    weigh: Callable[[Any], int],
    rewrite: Callable[[Any, Record], None],
) -> None:
    try:
        if not (record := read(item)):
            return
        if (scope := item.instrumentation_scope) and (attributes := mapping_of(scope.attributes)):
            record = replace(record, links=[*record.links, attributes])
        if (clean := cleaner.clean(record, weigh(item))) is not record:
            rewrite(item, clean)
    except Exception as error:
        rewrite(item, cleaner.unreadable(error))


_HOOKS = (
    Patch(Span, "start", _start),
    Patch(Span, "_readable_span", _readable_span),
    Patch(ReadableSpan, "__init__", _copied),
    Patch(Logger, "emit", _emit),
    *WRITE_HOOKS,
)


# The proof that they hold with the SDK at hand.


def _require_known_sdk() -> None:
    emit = unwrap(Logger.emit)  # type: ignore[attr-defined]
    if not (
        hasattr(trace.Span, "_readable_span") and {"_multi_log_record_processor", _EMIT} <= {*emit.__code__.co_names}
    ):
        raise _refusal()


def _require_proof() -> None:
    try:
        holds = _CANARY not in _as_exported()
    except Exception as error:
        raise _refusal() from error
    if not holds:
        raise _refusal()


def _as_exported() -> str:
    """A span with the canary in every part, through a pipeline whose cleaner takes everything out."""
    seen: list[Any] = []
    cleaner: Any = SimpleNamespace(clean=lambda record, size: emptied(record))
    root = trace.SpanProcessor()
    vars(root).update({"on_end": seen.append, _KEY: _Pipeline(processors_in(root), (), (cleaner,))})
    context, content = SpanContext(1, 1, is_remote=False), {_CANARY: _CANARY}
    span = trace._Span(_CANARY, context, resource=Resource(content), attributes=content, span_processor=root)
    span.start()
    span.add_event(_CANARY, content)
    span.add_link(context, content)
    span.set_status(StatusCode.ERROR, _CANARY)
    span.end()
    (ended,) = seen
    parts = [ended, ended.resource, *ended.events, *ended.links]
    return str([ended.to_json(), ended.name, ended.status.description, *(dict(it.attributes or {}) for it in parts)])


def _refusal() -> InputError:
    return InputError(
        f"Redaction and stripping cannot be made to hold with opentelemetry-sdk {__version__}, so they are refused."
        " Use an SDK that docs/redaction.md lists, or a newer kbench-otel."
    )
