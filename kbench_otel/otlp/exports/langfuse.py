"""Langfuse's traces and observations: the UI's downloads, the public API, and exports to blob storage.

Each gets the attributes that Langfuse's own SDK would have put on its span. A trace is a span above its observations,
as it has an input and an output of its own.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from kbench_otel.otlp.exports.taking import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    as_text,
    given,
    has,
    hashed_id,
    joined,
    key_of,
    merged,
    opened_part,
    part,
    parts,
    take,
    take_id,
    take_metadata,
    take_rest,
    take_time,
)
from kbench_otel.otlp.fields import Object
from kbench_otel.record import Record

_LONG_ID = "[0-9a-fA-F-]{32,36}"
_MADE_IDS = {TRACE_DIGITS: re.compile(_LONG_ID), SPAN_DIGITS: re.compile(rf"{_LONG_ID}|(?![1-9]\d+$)[0-9a-fA-F]{{16}}")}
_TRACE_FIELDS = ("observations", "htmlPath", "projectId", "sessionId", "bookmarked")
_LONGEST_TRACE = 24 * 3600
_PREFIX = "langfuse.observation."


def is_download(item: Object) -> bool:
    return "id" in part(item, "trace") and "observations" in item


def is_trace(item: Object) -> bool:
    is_dated = has(item, "id", "timestamp") and not has(item, "traceId")
    return is_dated and any(has(item, name) for name in _TRACE_FIELDS)


def is_observation(item: Object) -> bool:
    return has(item, "id", "type", "startTime")


def is_score(item: Object) -> bool:
    return has(item, "id", "timestamp", "name", "dataType")


def read_download(download: Object) -> Iterator[Record]:
    return read_trace(download["trace"], *parts(download, "observations"))


def read_trace(trace: Object, *beside: Object) -> Iterator[Record]:
    """A download lists each observation twice, and only once with its content."""
    by_id: dict[str, Object] = {}
    for observation in (*parts(trace, "observations"), *beside):
        name = str(observation.get("id") or len(by_id))
        by_id[name] = merged(by_id.get(name, {}), observation)
    trace_id, start = _take_id(trace, TRACE_DIGITS, "id"), take_time(trace, "timestamp")
    # Older SDKs hang each step right under the trace. A step's output is then no answer, as a root's would be.
    on_top = sum(not each.get(key_of(each, "parentObservationId")) for each in by_id.values())
    has_own_root = on_top == 1 < len(by_id) or not (trace.get("input") or trace.get("output"))
    steps = [_observation(each, trace_id, may_be_root=has_own_root) for each in by_id.values()]
    end = max(start, *[step.end for step in steps] or [_end_of(trace, start)])
    start = min([start or end, *(step.start for step in steps if step.start)])
    root = Record(trace_id=trace_id, span_id=_root_id(trace_id), local_root=True, start=start, end=end)
    yield from steps
    yield _with_content(root, trace, is_trace=True)


def read_observation(observation: Object) -> Iterator[Record]:
    yield _observation(observation, "", may_be_root=True)


def read_score(score: Object) -> Iterator[Record]:
    """Blob storage has them beside the traces. A judge's comment often quotes the answer."""
    trace_id, time = _take_id(score, TRACE_DIGITS, "traceId"), take_time(score, "timestamp")
    yield Record(signal="log", trace_id=trace_id, start=time, end=time, body=take_rest(score))


def _end_of(trace: Object, start: int) -> int:
    """Of a trace without its observations. Its output must not seem to come before them."""
    if isinstance(seconds := trace.get("latency"), int | float) and 0 < seconds < _LONGEST_TRACE:
        return start + round(seconds * 1e9)
    return min(take_time(trace, "updatedAt"), start + _LONGEST_TRACE * 10**9)


def _observation(observation: Object, trace_id: str, *, may_be_root: bool) -> Record:
    trace_id = _take_id(observation, TRACE_DIGITS, "traceId") or trace_id
    parent_id, start = _take_id(observation, SPAN_DIGITS, "parentObservationId"), take_time(observation, "startTime")
    record = Record(
        trace_id=trace_id,
        span_id=_take_id(observation, SPAN_DIGITS, "id"),
        parent_id=parent_id or _root_id(trace_id),
        local_root=may_be_root and not parent_id,
        start=start,
        end=take_time(observation, "endTime") or start,
        status=take(observation, str, "statusMessage"),
        failed=observation.get("level") == "ERROR",
    )
    return _with_content(record, observation, is_trace=False)


def _with_content(record: Record, item: Object, *, is_trace: bool) -> Record:
    """Of a span that came by OpenTelemetry, Langfuse keeps the attributes and the resource in its metadata."""
    metadata = opened_part(item, "metadata")
    resource = _take_kept(metadata, "resourceAttributes")
    # A trace has a copy of one span's attributes, which would make it a second model call.
    original = {} if is_trace else _take_kept(metadata, "attributes")
    known = {
        f"{_PREFIX}type": take(item, str, "type"),
        f"{_PREFIX}input": as_text(item.pop("input", None)),
        f"{_PREFIX}output": as_text(item.pop("output", None)),
        f"{_PREFIX}model.name": take(item, str, "model", "providedModelName"),
        "gen_ai.usage.output_tokens": part(item, "usageDetails", "usage").get("output") or None,
        "session.id": take(item, str, "sessionId"),
        "user.id": take(item, str, "userId"),
    }
    name, said = take(item, str, "name"), take_metadata(metadata)
    attributes = joined(take_rest(item, "langfuse.trace." if is_trace else _PREFIX), said, given(known), original)
    return replace(record, name=name, attributes=attributes, resource=resource)


def _take_kept(metadata: Object, name: str) -> Object:
    """As an object, as JSON in a string, or flattened."""
    opened_part(metadata, name)
    flat = {key.partition(".")[2]: metadata.pop(key) for key in list(metadata) if key.startswith(f"{name}.")}
    return joined(take(metadata, dict, name), flat)


def _take_id(item: Object, digits: int, name: str) -> str:
    """An application may choose any text, and a customer's number would pass for short hex."""
    written = item.get(key_of(item, name))
    if written and not _MADE_IDS[digits].fullmatch(str(written)):
        return hashed_id(str(written), digits)
    return take_id(item, digits, name)


def _root_id(trace_id: str) -> str:
    return hashed_id(trace_id, SPAN_DIGITS)
