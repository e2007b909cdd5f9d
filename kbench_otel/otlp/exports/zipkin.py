"""Zipkin's v2 JSON, and the tags in which OpenTelemetry's exporters put what Zipkin and Jaeger have no field for."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kbench_otel.otlp.exports.taking import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    given,
    is_entry,
    joined,
    part,
    parts,
    take,
    take_count,
    take_id,
    take_rest,
    take_time,
    unquoted,
)
from kbench_otel.otlp.fields import Object
from kbench_otel.record import Event, Record

_ID = re.compile("[0-9a-fA-F]{1,16}")
_NAME_AND_ATTRIBUTES = re.compile(r'"?([^"{|]{1,200}?)"?[:|] ?(\{.*\})(?:\|\d{1,4})?', re.DOTALL)
"""As Java's and Go's exporters and the Collector write an event."""
_DROPPED = [f"otel.dropped_{what}_count" for what in ("attributes", "events", "links")]


def is_span(item: Object) -> bool:
    return "traceId" in item and bool(_ID.fullmatch(str(item.get("id")))) and "binaryAnnotations" not in item


def read_span(span: Object) -> Iterator[Record]:
    start, parent_id = take_time(span, "timestamp"), take_id(span, SPAN_DIGITS, "parentId")
    annotations = parts(span, "annotations")
    times = [take_time(each, "timestamp") for each in annotations]
    record = Record(
        trace_id=take_id(span, TRACE_DIGITS, "traceId"),
        span_id=take_id(span, SPAN_DIGITS, "id"),
        parent_id=parent_id,
        local_root=not parent_id or is_entry(span.get("kind")),
        name=take(span, str, "name"),
        start=start or min(times, default=0),
        end=start + 1000 * take_count(span, "duration") if start else max(times, default=0),
        events=[event_in(take(each, str, "value")) for each in annotations],
        resource=given({"service.name": take(part(span, "localEndpoint"), str, "serviceName")}),
    )
    yield with_tags(record, take(span, dict, "tags"), take_rest(span, "zipkin."))


def event_in(text: str) -> Event:
    """An annotation is one string, so each exporter has its own way to write an event's attributes into it."""
    found = _NAME_AND_ATTRIBUTES.fullmatch(text)
    inside = {found[1]: unquoted(found[2])} if found else unquoted(text)
    if isinstance(inside, dict) and len(inside) == 1:
        [(name, attributes)] = inside.items()
        if isinstance(attributes, dict):
            return Event(name, attributes)
    return Event(text, {})


def with_tags(record: Record, tags: Object, rest: Object) -> Record:
    error = tags.get("error", False)
    failed = error not in (False, "false") or tags.get("otel.status_code") == "ERROR"
    return replace(
        record,
        status=take(tags, str, "otel.status_description") or (take(tags, str, "error") if error != "true" else ""),
        failed=failed,
        dropped=sum(take_count(tags, key) for key in _DROPPED),
        trace_state=str(tags.get("w3c.tracestate", "")),
        attributes=joined(rest, tags),
    )
