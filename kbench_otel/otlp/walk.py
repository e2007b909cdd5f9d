"""The walk over an export request: each resource, its scopes, and their spans or log records, which become records.

It is written against protobuf's fields, and JSON is read through `JsonMessage`. A part that is broken is reported,
and costs no other.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias, TypeVar

from google.protobuf.descriptor import FieldDescriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from kbench_otel.errors import InputError
from kbench_otel.otlp.fields import (
    ERROR_CODE,
    ERROR_SEVERITY,
    JsonMessage,
    Object,
    attributes_of,
    body_of,
    distinct,
    snake_case,
)
from kbench_otel.record import OWN_SCOPE, Attributes, Event, Record

TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
_SAMPLED_FLAG = 0x001
REMOTE_PARENT_FLAG = 0x200

ProtobufRequest: TypeAlias = ExportTraceServiceRequest | ExportLogsServiceRequest
_M = TypeVar("_M", bound=Message)


class Problem(NamedTuple):
    """A part of the input that could not be read. It repeats none of the content."""

    place: str
    """Such as `line 3, span 2`. Empty for a whole file."""
    cause: str


OnProblem = Callable[[Problem], object]
_Reject = Callable[[Problem, Any, str], object]
"""Also given the message that the problem is in, and the field. That is empty if the whole message is unread."""


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    message: Object | ProtobufRequest
    """Parsed JSON with its keys as they were written, or a protobuf message."""
    place: str = ""

    def entries(self, on_problem: OnProblem) -> Iterator[tuple[Any, Record]]:
        """Each sound span or log record of the message, beside the record made from it."""

        def reject(problem: Problem, *_: object) -> None:
            on_problem(Problem(", ".join(filter(None, (self.place, problem.place))), problem.cause))

        for group in walk(self.message, reject):
            yield from group.entries

    def records(self, on_problem: OnProblem) -> list[Record]:
        return [record for _, record in self.entries(on_problem)]


class ResourceGroup(NamedTuple):
    """What a request has from one resource."""

    message: Any
    """The one that holds the resource."""
    scopes: Sequence[Any]
    """Those that hold a scope each."""
    entries: Iterator[tuple[Any, Record]]


class _Levels(NamedTuple):
    """What the levels are called for one signal, and how an item of it is read."""

    noun: str
    resources: str
    scopes: str
    items: str
    record: Callable[[Any, Attributes], Record]


def walk(message: Object | ProtobufRequest, reject: _Reject) -> Iterator[ResourceGroup]:
    request = JsonMessage(message) if isinstance(message, dict) else message
    for levels in _SIGNALS.get(type(message), (_SPANS, _LOGS)):
        numbers = count(1)
        for group in _members(request, levels.resources, reject):
            scopes = _members(group, levels.scopes, reject)
            resource = _shared(group, "resource", reject) if scopes else {}
            yield ResourceGroup(group, scopes, _entries(scopes, resource, levels, numbers, reject))


def _entries(
    scopes: Sequence[Any], resource: Attributes, levels: _Levels, numbers: Iterator[int], reject: _Reject
) -> Iterator[tuple[Any, Record]]:
    for scoped in scopes:
        items = _members(scoped, levels.items, reject)
        if not items or (levels is _LOGS and _is_ours(scoped)):
            continue
        # A record has no place of its own for its scope's attributes, so they are scanned with the resource's.
        scope = _shared(scoped, "scope", reject)
        shared = distinct([*scope.items(), *resource.items()]) if scope else resource
        for item, number in zip(items, numbers, strict=False):
            try:
                yield item, levels.record(item, shared)
            except (InputError, RecursionError) as error:
                reject(_problem(f"{levels.noun} {number}", error), item, "")


def _members(owner: Any, name: str, reject: _Reject) -> Sequence[Any]:
    try:
        members: Sequence[Any] = getattr(owner, snake_case(name))
    except InputError as error:
        reject(_problem(f"the holder of {name}", error), owner, name)
        return ()
    return members


def _shared(owner: Any, name: str, reject: _Reject) -> Attributes:
    """A broken resource or scope costs none of its spans."""
    try:
        return attributes_of(getattr(owner, name))
    except (InputError, RecursionError) as error:
        reject(_problem(f"a {name}", error), owner, name)
        return {}


def _is_ours(scoped: Any) -> bool:
    try:
        return bool(scoped.scope.name == OWN_SCOPE)
    except InputError:
        return False


def _problem(place: str, error: Exception) -> Problem:
    return Problem(place, str(error) if isinstance(error, InputError) else "a value is nested too deeply to read")


def _span_record(span: Span, resource: Attributes) -> Record:
    parent_id = _optional_id(span.parent_span_id, SPAN_ID_BYTES)
    status, events, links = span.status, span.events, span.links
    dropped = span.dropped_attributes_count
    if events or links:
        dropped += sum(part.dropped_attributes_count for parts in (events, links) for part in parts)
    return Record(
        trace_id=_required_id(span.trace_id, TRACE_ID_BYTES, "trace id"),
        span_id=_required_id(span.span_id, SPAN_ID_BYTES, "span id"),
        parent_id=parent_id,
        name=span.name,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        attributes=attributes_of(span),
        events=[Event(event.name, attributes_of(event)) for event in events] if events else (),
        links=[attributes_of(link) for link in links] if links else (),
        status=status.message,
        failed=status.code == ERROR_CODE,
        resource=resource,
        local_root=not parent_id or bool(span.flags & REMOTE_PARENT_FLAG),
        trace_state=span.trace_state,
        dropped=dropped + span.dropped_events_count + span.dropped_links_count,
    )


def _log_record(log: LogRecord, resource: Attributes) -> Record:
    trace_id = _optional_id(log.trace_id, TRACE_ID_BYTES)
    time = log.time_unix_nano or log.observed_time_unix_nano
    return Record(
        signal="log",
        trace_id=trace_id,
        span_id=_optional_id(log.span_id, SPAN_ID_BYTES),
        name=getattr(log, "event_name", ""),  # The oldest opentelemetry-proto that we allow may lack it.
        start=time,
        end=time,
        attributes=attributes_of(log),
        failed=log.severity_number >= ERROR_SEVERITY,
        body=body_of(log),
        resource=resource,
        sampled=not trace_id or bool(log.flags & _SAMPLED_FLAG),
        dropped=log.dropped_attributes_count,
    )


def _optional_id(raw: bytes, size: int) -> str:
    """By the specification, an id of another length or of zeros is no id."""
    return raw.hex() if len(raw) == size and any(raw) else ""


def _required_id(raw: bytes, size: int, name: str) -> str:
    if found := _optional_id(raw, size):
        return found
    raise InputError(f"its {name} must be {size} bytes ({2 * size} hex digits), and not all zeros")


_SPANS = _Levels("span", "resourceSpans", "scopeSpans", "spans", _span_record)
_LOGS = _Levels("log record", "resourceLogs", "scopeLogs", "logRecords", _log_record)
_SIGNALS: dict[type, Sequence[_Levels]] = {ExportTraceServiceRequest: [_SPANS], ExportLogsServiceRequest: [_LOGS]}
"""A request in JSON may have both."""


def parse(kind: type[_M], data: bytes) -> _M:
    """Survives text that is not UTF-8, for which Python's parser would refuse the whole batch.

    An SDK that cuts a prompt in the middle of a character writes such text, and the Collector passes it on.
    """
    try:
        return kind.FromString(data)
    except DecodeError:
        twin = _twin(kind.DESCRIPTOR).FromString(data)
    _mend(twin, kind.DESCRIPTOR)
    return kind.FromString(twin.SerializeToString())


@cache
def _twin(original: Any) -> type[Message]:
    """The same message with bytes in place of each string. The two are alike on the wire."""
    pool = DescriptorPool()

    def add(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            add(dependency)
        schema = FileDescriptorProto.FromString(file.serialized_pb)
        for message in schema.message_type:
            _retype(message)
        pool.Add(schema)

    add(original.file)
    return GetMessageClass(pool.FindMessageTypeByName(original.full_name))


def _retype(message: DescriptorProto) -> None:
    for field in message.field:
        if field.type == FieldDescriptorProto.TYPE_STRING:
            field.type = FieldDescriptorProto.TYPE_BYTES
    for nested in message.nested_type:
        _retype(nested)


def _mend(twin: Message, original: Any) -> None:
    for twin_field, value in twin.ListFields():
        field = original.fields_by_number[twin_field.number]
        if field.type == FieldDescriptor.TYPE_MESSAGE:
            for member in [value] if isinstance(value, Message) else value:
                _mend(member, field.message_type)
        elif field.type == FieldDescriptor.TYPE_STRING and isinstance(value, bytes):
            setattr(twin, field.name, value.decode(errors="replace").encode())
