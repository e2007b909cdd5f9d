"""What the Python SDK's console exporters print. any-agent saves the same spans, with numbers for ids and times."""

import re
from collections.abc import Iterator

from kbench_otel.otlp.exports.taking import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    has,
    is_entry,
    joined,
    part,
    parts,
    take,
    take_count,
    take_id,
    take_rest,
    take_time,
)
from kbench_otel.otlp.fields import ERROR_SEVERITY, Object
from kbench_otel.record import OWN_SCOPE, Attributes, Event, Record

_STATE_ENTRY = re.compile(r"\{key=([^,]{1,256}), value=([^}]{0,256})\}")
_SEVERITY = re.compile(r"\d\d?")
"""Older versions print the member of the enum, with its number last."""


def is_span(item: Object) -> bool:
    return has(part(item, "context"), "trace_id", "span_id") and "start_time" in item


def is_log(item: Object) -> bool:
    return has(item, "body", "severity_number", "trace_id")


def read_span(span: Object, prefix: str = "otel.") -> Iterator[Record]:
    context, parent, status = part(span, "context"), part(span, "parent"), part(span, "status")
    parent_id = take_id(span, SPAN_DIGITS, "parent_id") or take_id(parent, SPAN_DIGITS, "span_id")
    take_id(parent, TRACE_DIGITS, "trace_id")
    attributes, state = take(span, dict, "attributes"), _STATE_ENTRY.findall(str(context.get("trace_state")))
    yield Record(
        trace_id=take_id(context, TRACE_DIGITS, "trace_id"),
        span_id=take_id(context, SPAN_DIGITS, "span_id"),
        parent_id=parent_id,
        local_root=not parent_id or parent.get("is_remote") is True or is_entry(span.get("kind")),
        name=take(span, str, "name"),
        start=take_time(span, "start_time"),
        end=take_time(span, "end_time"),
        events=list(map(_event, parts(span, "events"))),
        links=[take(link, dict, "attributes") for link in parts(span, "links")],
        status=take(status, str, "description") or take(span, str, "status_message"),
        failed=str((status or span).get("status_code")).upper() == "ERROR",
        resource=_resource(span),
        trace_state=",".join(map("=".join, state)),
        attributes=joined(take_rest(span, prefix), attributes),
    )


def read_log(log: Object) -> Iterator[Record]:
    if part(log, "instrumentation_scope").get("name") == OWN_SCOPE:
        log.clear()
        return
    times = take_time(log, "timestamp"), take_time(log, "observed_timestamp")
    trace_id, attributes = take_id(log, TRACE_DIGITS, "trace_id"), take(log, dict, "attributes")
    severity = _SEVERITY.findall(str(log["severity_number"]))
    yield Record(
        signal="log",
        trace_id=trace_id,
        span_id=take_id(log, SPAN_DIGITS, "span_id"),
        name=take(log, str, "event_name"),
        start=times[0] or times[1],
        end=times[0] or times[1],
        body=log.pop("body"),
        failed=bool(severity) and int(severity[-1]) >= ERROR_SEVERITY,
        resource=_resource(log),
        sampled=bool(take_count(log, "trace_flags") & 1) or not trace_id,
        dropped=take_count(log, "dropped_attributes"),
        attributes=joined(take_rest(log, "otel."), attributes),
    )


def _event(event: Object) -> Event:
    take_time(event, "timestamp")
    return Event(take(event, str, "name"), take(event, dict, "attributes"))


def _resource(owner: Object) -> Attributes:
    """Older versions print its attributes alone."""
    resource = part(owner, "resource")
    return take(resource, dict, "attributes") if "attributes" in resource else take(owner, dict, "resource")
