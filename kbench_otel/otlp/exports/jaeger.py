"""The JSON of Jaeger's UI and of `/api/traces`. Its API v3 gives OTLP, which `tempo.py` reads."""

from collections.abc import Iterator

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
    take_pairs,
    take_rest,
    take_time,
)
from kbench_otel.otlp.exports.zipkin import event_in, with_tags
from kbench_otel.otlp.fields import Object
from kbench_otel.record import Attributes, Event, Record


def is_trace(item: Object) -> bool:
    return isinstance(item.get("spans"), list) and ("processes" in item or any(map(is_span, parts(item, "spans"))))


def is_span(item: Object) -> bool:
    return "spanID" in item and ("traceID" in item or "operationName" in item)


def read_trace(trace: Object) -> Iterator[Record]:
    trace_id, processes = take_id(trace, TRACE_DIGITS, "traceID"), part(trace, "processes")
    resources: dict[str, Attributes] = {}
    for span in parts(trace, "spans"):
        if (name := str(span.get("processID"))) in processes:
            resources[name] = _resource(take(processes, dict, name))
        if name in resources:
            del span["processID"]
        yield _span(span, trace_id, resources.get(name, {}))


def read_span(span: Object) -> Iterator[Record]:
    """One that carries its own process, as those in Jaeger's storage do."""
    yield _span(span, "", {})


def _span(span: Object, trace_id: str, resource: Attributes) -> Record:
    trace_id = take_id(span, TRACE_DIGITS, "traceID") or trace_id
    parent_id = _parent(span, trace_id) or take_id(span, SPAN_DIGITS, "parentSpanID")
    start, tags = take_time(span, "startTime"), take_pairs(parts(span, "tags"))
    record = Record(
        trace_id=trace_id,
        span_id=take_id(span, SPAN_DIGITS, "spanID"),
        parent_id=parent_id,
        local_root=not parent_id or is_entry(tags.get("span.kind")),
        name=take(span, str, "operationName"),
        start=start,
        end=start + 1000 * take_count(span, "duration"),
        events=list(map(_event, parts(span, "logs"))),
        resource=resource or _resource(part(span, "process")),
    )
    return with_tags(record, tags, take_rest(span, "jaeger."))


def _parent(span: Object, trace_id: str) -> str:
    """A span that is nobody's child hangs under the one that it follows from."""
    in_trace = []
    for reference in sorted(parts(span, "references"), key=lambda each: each.get("refType") != "CHILD_OF"):
        if reference.get("refType") in ("CHILD_OF", "FOLLOWS_FROM"):
            del reference["refType"]
        if take_id(reference, TRACE_DIGITS, "traceID") in (trace_id, ""):
            in_trace.append(take_id(reference, SPAN_DIGITS, "spanID"))
    return next(iter(in_trace), "")


def _event(log: Object) -> Event:
    take_time(log, "timestamp")
    fields = take_pairs(parts(log, "fields"))
    name, attributes = event_in(take(fields, str, "event"))
    return Event(name, joined(attributes, fields))


def _resource(process: Object) -> Attributes:
    tags, name = take_pairs(parts(process, "tags")), take(process, str, "serviceName")
    return joined(take_rest(process, "jaeger."), tags, given({"service.name": name}))
