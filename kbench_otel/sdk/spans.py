"""The SDK's spans and log records, for every SDK since 1.30: read as records, weighed, and rewritten once cleaned.

Private attributes are read where the public property would copy or lock. Each has a public way to fall back on, since
other processors rebind them to plain containers.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event as SpanEvent
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util import BoundedList
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import INVALID_SPAN_CONTEXT, Link, Status, StatusCode, get_current_span

from kbench_otel.record import OWN_SCOPE, Attributes, Event, Record, Value

SdkLog = Any
"""A `LogData` up to SDK 1.38, and a `ReadWriteLogRecord` since. Both hold the record itself as `log_record`."""

_ERROR_SEVERITY = 17
_LEVEL = re.compile(r"[A-Za-z]{0,12} ?\d{0,2}")
_RECORD_BYTES = 2500
_VALUE_BYTES = 80
"""Bytes that the objects of a record, and of each value in it, take beside their text."""
_MOST_VALUES = 100_000
"""Where the walk stops, since a log body can hold itself."""
_HEAVY = 256 << 10
_SPOT_CHECK = 17
"""A prime, so that the checks do not keep falling on the same step of each trace."""


def span_record(span: ReadableSpan) -> Record:
    context, parent, status = span.context or INVALID_SPAN_CONTEXT, span.parent, span.status
    events, links = _items(span._events), _items(span._links)
    bounded = [span._attributes, span._events, span._links, *[part.attributes for part in (*events, *links)]]
    return Record(
        trace_id=_hex(context.trace_id, 16),
        span_id=_hex(context.span_id, 8),
        parent_id=_hex(parent.span_id, 8) if parent else "",
        name=str(span.name),
        start=span.start_time or 0,
        end=span.end_time or 0,
        attributes=_copy(span._attributes),
        events=[Event(str(event.name), _copy(event.attributes)) for event in events],
        links=[_copy(link.attributes) for link in links],
        status=status.description or "",
        failed=status.status_code is StatusCode.ERROR,
        resource=mapping_of(span.resource.attributes),
        local_root=parent is None or parent.is_remote,
        sampled=context.trace_flags.sampled,
        trace_state=context.trace_state.to_header() if context.trace_state else "",
        dropped=sum([getattr(part, "dropped", 0) for part in bounded]),
        length_limit=getattr(span._attributes, "max_value_len", None),
    )


def log_record(log: SdkLog) -> Record | None:
    """None for the findings that we send ourselves."""
    if log.instrumentation_scope and log.instrumentation_scope.name == OWN_SCOPE:
        return None
    entry = log.log_record
    resource = getattr(log, "resource", None) or getattr(entry, "resource", None)
    time = entry.timestamp or entry.observed_timestamp or 0
    return Record(
        signal="log",
        trace_id=_hex(entry.trace_id, 16),
        span_id=_hex(entry.span_id, 8),
        name=getattr(entry, "event_name", None) or "",
        start=time,
        end=time,
        attributes=_copy(entry.attributes),
        failed=getattr(entry.severity_number, "value", 0) >= _ERROR_SEVERITY,
        body=_body(entry.body),
        resource=mapping_of(resource.attributes) if resource else {},
        sampled=not entry.trace_id or bool((entry.trace_flags or 0) & 1),
        trace_state=_trace_state(entry),
        dropped=getattr(entry.attributes, "dropped", 0),
        length_limit=getattr(entry.attributes, "max_value_len", None),
    )


def mapping_of(attributes: Any) -> Attributes:
    """The dict inside the SDK's `BoundedAttributes`, not a copy."""
    return getattr(attributes, "_dict", attributes) or {}


def _items(bounded: Any) -> Sequence[Any]:
    return tuple(getattr(bounded, "_dq", bounded) or ())


def _copy(attributes: Any) -> Attributes:
    """One step under the GIL, so a later processor that edits the span cannot pull the dict from under the scan."""
    return dict(mapping_of(attributes))


def _hex(number: int | None, size: int) -> str:
    return number.to_bytes(size, "big").hex() if number else ""


def _body(body: object) -> Value:
    """The logging bridge can pass on any object as the message."""
    return body if isinstance(body, str | bytes | int | float | Sequence | Mapping | None) else str(body)


def _trace_state(entry: Any) -> str:
    """A log record has no tracestate of its own, but the span in its context has."""
    context = getattr(entry, "context", None)
    span = get_current_span(context).get_span_context() if context else INVALID_SPAN_CONTEXT
    return span.trace_state.to_header() if span.trace_state and span.trace_id == entry.trace_id else ""


class Scale:
    """The memory that items hold in the queue. One emoji makes Python keep a whole string at four bytes a character.

    To weigh an item costs several times more than to hand it over, so the agent's threads weigh only some, and the
    others are charged the recent mean. An item well over the mean may be the first of many, so the next is weighed too.
    Once a spot check or the worker has met a heavy one, the next thousand are. Threads may race here: at worst a check
    comes early or late.
    """

    def __init__(self, weigh: Callable[[Any, Callable[[str], int]], int]) -> None:
        self._weigh = weigh
        self._mean = 0
        self._next_check = 0
        self._wary_for = 50

    def estimate(self, item: Any) -> int:
        if self._wary_for > 0:
            self._wary_for -= 1
        elif self._next_check > 0:
            self._next_check -= 1
            return self._mean
        weight = self.weigh(item)
        self._next_check = 0 if weight > self._mean * 1.2 else _SPOT_CHECK - 1
        return weight

    def weigh(self, item: Any) -> int:
        weight = self._weigh(item, str.__sizeof__)
        if weight > _HEAVY:
            self._wary_for = 1000
        self._mean += (min(weight, _HEAVY) - self._mean) // 16
        return weight


def span_weight(span: ReadableSpan, measure: Callable[[str], int] = len) -> int:
    """By default the text counts by its length, which is what a search of it costs."""
    values: list[object] = [span.name, span.status.description, *mapping_of(span._attributes).values()]
    for part in (*_items(span._events), *_items(span._links)):
        values += (getattr(part, "name", None), mapping_of(part.attributes))
    return _weight(values, measure)


def log_weight(log: SdkLog, measure: Callable[[str], int] = len) -> int:
    return _weight([log.log_record.body, *mapping_of(log.log_record.attributes).values()], measure)


def _weight(values: list[object], measure: Callable[[str], int]) -> int:
    text = 0
    for value in values:
        if isinstance(value, str):
            text += measure(value)
        elif value is None or isinstance(value, (int, float)):
            continue
        elif isinstance(value, bytes):
            text += len(value)
        elif len(values) > _MOST_VALUES:
            continue
        elif isinstance(value, (tuple, list)):
            values += value
        elif isinstance(value, (dict, Mapping)):
            values += value.values()
    return _RECORD_BYTES + _VALUE_BYTES * len(values) + text


def rewrite_span(span: Any, record: Record) -> None:
    """There is no public way. Each part is rebound, never edited, since the monitor still holds the original."""
    span._name = record.name
    span._attributes = _attributes(span._attributes, record.attributes)
    span._events = _list(span._events, record.events, _event)
    span._links = _list(span._links, record.links, _link)
    if span._status.description:
        span._status = Status(span._status.status_code, record.status or None)
    span._resource = _resource(span._resource, record.resource)
    span._instrumentation_scope = _scope(span._instrumentation_scope, record)


def rewrite_log(log: SdkLog, record: Record) -> None:
    """The entry inside belongs to whoever emitted it, so a copy takes its place."""
    entry = log.log_record = copy(log.log_record)
    entry.body = record.body
    entry.attributes = _attributes(entry.attributes, record.attributes)
    if getattr(entry, "event_name", None):
        entry.event_name = record.name
    if not _LEVEL.fullmatch(str(entry.severity_text or "")):
        entry.severity_text = None
    if getattr(entry, "exception", None):
        entry.exception = None  # Its message is in the attributes by now.
    holder = log if hasattr(log, "resource") else entry
    holder.resource = holder.resource and _resource(holder.resource, record.resource)
    log.instrumentation_scope = _scope(log.instrumentation_scope, record)


def _attributes(old: Any, content: Attributes) -> BoundedAttributes:
    """In any other container the count of dropped attributes would be exported as 0."""
    new: Any = BoundedAttributes(immutable=False)
    new._dict, new.dropped = dict(content), getattr(old, "dropped", 0)
    return new  # type: ignore[no-any-return]


def _list(old: Any, contents: Sequence[Any], make: Callable[[Any, Any], object]) -> Any:
    if not (items := _items(old)):
        return old
    new: BoundedList[Any] = BoundedList.from_seq(None, list(map(make, items, contents)))
    new.dropped = getattr(old, "dropped", 0)
    return new


def _event(old: SpanEvent, content: Any) -> SpanEvent:
    return SpanEvent(content.name, _attributes(old.attributes, content.attributes), old.timestamp)


def _link(old: Link, content: Attributes) -> Link:
    return Link(old.context, _attributes(old.attributes, content))


def _resource(old: Resource, content: Any) -> Resource:
    return old if mapping_of(old.attributes) == content else Resource(content, old.schema_url)


def _scope(old: Any, record: Record) -> Any:
    """Where a scope has attributes, they are cleaned as the record's last link."""
    if not (old and old.attributes):
        return old
    content: Any = record.links[-1] if record.links else None
    return InstrumentationScope(old.name, old.version, old.schema_url, content)
