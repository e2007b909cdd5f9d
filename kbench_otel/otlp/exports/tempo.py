"""OTLP as back ends hand it out: Tempo, Jaeger's API v3, and Phoenix, which gives the spans without their resource.

`walk.py` reads what exporters write, strictly and fast. Back ends shorten ids and add fields, which are scanned too.
"""

from collections.abc import Iterator

from kbench_otel.otlp.exports.taking import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    given,
    has,
    is_entry,
    joined,
    part,
    parts,
    take,
    take_count,
    take_id,
    take_pairs,
    take_rest,
    take_time,
)
from kbench_otel.otlp.fields import ERROR_CODES, Object, json_value
from kbench_otel.otlp.walk import REMOTE_PARENT_FLAG
from kbench_otel.record import Attributes, Event, Record

_SCOPES = ("scopeSpans", "instrumentationLibrarySpans")
_DROPPED = ("droppedAttributesCount", "droppedEventsCount", "droppedLinksCount")


def is_batch(item: Object) -> bool:
    return any(has(item, name) for name in _SCOPES) or item.keys() == {"resource"}


def is_span(item: Object) -> bool:
    return has(item, "traceId", "spanId", "startTimeUnixNano")


def read_batch(batch: Object) -> Iterator[Record]:
    scopes = [each for name in _SCOPES for each in parts(batch, name) if parts(each, "spans")]
    resource = _shared(batch, "resource") if scopes else {}
    for scoped in scopes:
        shared = joined(_shared(scoped, "scope", "instrumentationLibrary"), resource)
        yield from (_span(span, shared) for span in parts(scoped, "spans"))


def read_span(span: Object) -> Iterator[Record]:
    yield _span(span, {})


def _shared(owner: Object, *names: str) -> Attributes:
    holder = part(owner, *names)
    attributes, prefix = _attributes(holder), f"otel.{names[0]}."
    return joined(given({f"{prefix}schema_url": take(owner, str, "schemaUrl")}), take_rest(holder, prefix), attributes)


def _span(span: Object, resource: Attributes) -> Record:
    parent_id, status = take_id(span, SPAN_DIGITS, "parentSpanId"), part(span, "status")
    events, links, attributes = parts(span, "events"), parts(span, "links"), _attributes(span)
    is_remote = take_count(span, "flags") & REMOTE_PARENT_FLAG or is_entry(span.get("kind"))
    for event in events:
        take_time(event, "timeUnixNano")
    return Record(
        trace_id=take_id(span, TRACE_DIGITS, "traceId"),
        span_id=take_id(span, SPAN_DIGITS, "spanId"),
        parent_id=parent_id,
        local_root=not parent_id or bool(is_remote),
        name=take(span, str, "name"),
        start=take_time(span, "startTimeUnixNano"),
        end=take_time(span, "endTimeUnixNano"),
        events=[Event(take(event, str, "name"), _attributes(event)) for event in events],
        links=list(map(_attributes, links)),
        status=take(status, str, "message"),
        failed=status.get("code") in ERROR_CODES,
        resource=resource,
        trace_state=str(span.get("traceState") or span.get("trace_state") or ""),
        dropped=sum(take_count(each, name) for each in (span, *events, *links) for name in _DROPPED),
        attributes=joined(take_rest(span, "otel."), attributes),
    )


def _attributes(owner: Object) -> Object:
    return take_pairs(parts(owner, "attributes"), json_value)
