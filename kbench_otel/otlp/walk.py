"""One export request, in either encoding, and what can be wrong with it."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from google.protobuf.descriptor import FieldDescriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from kbench_otel.errors import InputError
from kbench_otel.record import OWN_SCOPE, Attributes, Event, Record, Value

# --- What the fields of a span or a log record mean, whichever the encoding.


Reject = Callable[[str, str], None]
"""Told which part of a request is left out, and why."""

TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
SAMPLED_FLAG = 0x001
REMOTE_PARENT_FLAG = 0x200
ERROR_CODE = 2
ERROR_SEVERITY = 17


def optional_id(raw: bytes, size: int) -> str:
    """By the specification, an id of another length or of zeros is no id."""
    return raw.hex() if len(raw) == size and any(raw) else ""


def required_id(raw: bytes, size: int, name: str) -> str:
    if found := optional_id(raw, size):
        return found
    raise InputError(f"its {name} must be {size} bytes ({2 * size} hex digits), and not all zeros")


def attributes_of(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    """Keys should be unique. Where one is not, its other values are kept under numbered keys, and so scanned."""
    attributes = dict(pairs)
    if len(attributes) < len(pairs):
        attributes.update(
            {f"{key}#{number}": value for number, (key, value) in enumerate(pairs) if attributes[key] is not value}
        )
    return attributes


def with_scope(resource: Attributes, scope: Attributes) -> Attributes:
    """A record has no place of its own for its scope's attributes, so they are scanned with the resource's."""
    return attributes_of([*scope.items(), *resource.items()]) if scope else resource


# --- OTLP/JSON requests to records.
#
# Beside the specification's form, this takes what protobuf's own JSON printers write: base64 ids, enums by name and
# snake_case keys. protobuf's parser is of no use here, since it reads a hex id as base64.


Object: TypeAlias = dict[str, Any]
T = TypeVar("T", str, list[Any], Object)

_OLD_SCOPES = re.compile("instrumentation_?library", re.IGNORECASE)


class _Signal(NamedTuple):
    noun: str
    resources: str
    scopes: str
    items: str
    convert: Callable[[Object, Attributes], Record]


def json_entries(request: Object, reject: Reject) -> Iterator[tuple[Any, Record]]:
    for signal in _SIGNALS:
        for number, (item, resource) in enumerate(_items(request, signal, reject), 1):
            try:
                yield item, signal.convert(_object(item), resource)
            except (InputError, RecursionError) as error:
                reject(f"{signal.noun} {number}", _cause(error))


def _items(request: Object, signal: _Signal, reject: Reject) -> Iterator[tuple[Any, Attributes]]:
    """Each span or log record, with the attributes that it shares."""
    for group in _members(request, signal.resources, reject):
        scopes = _members(group, signal.scopes, reject)
        if not scopes:
            if isinstance(group, dict) and any(map(_OLD_SCOPES.match, group)):
                reject(signal.resources, "written in the form from before OTLP 0.15. Upgrade the exporter")
            continue
        resource = _shared(group, "resource", reject)
        for scoped in scopes:
            items = _members(scoped, signal.items, reject)
            if items and not (signal.items == "logRecords" and _is_ours(scoped.get("scope"))):
                shared = with_scope(resource, _shared(scoped, "scope", reject))
                yield from ((item, shared) for item in items)


def _members(owner: Any, name: str, reject: Reject) -> list[Any]:
    try:
        return _field(_object(owner), name, list)
    except InputError as error:
        reject(f"the holder of {name}", str(error))
        return []


def _shared(owner: Object, name: str, reject: Reject) -> Attributes:
    """A broken resource or scope costs none of its spans."""
    try:
        return attributes_of(pairs_of(_field(owner, name, dict)))
    except (InputError, RecursionError) as error:
        reject(f"a {name}", _cause(error))
        return {}


def _is_ours(scope: object) -> bool:
    return isinstance(scope, dict) and scope.get("name") == OWN_SCOPE


def _json_span_record(span: Object, resource: Attributes) -> Record:
    parent_id = optional_id(_id(span, "parentSpanId", SPAN_ID_BYTES), SPAN_ID_BYTES)
    status, events, links = _field(span, "status", dict), _objects(span, "events"), _objects(span, "links")
    dropped = sum(_integer(part, "droppedAttributesCount") for part in (span, *events, *links))
    return Record(
        trace_id=required_id(_id(span, "traceId", TRACE_ID_BYTES), TRACE_ID_BYTES, "trace id"),
        span_id=required_id(_id(span, "spanId", SPAN_ID_BYTES), SPAN_ID_BYTES, "span id"),
        parent_id=parent_id,
        name=_field(span, "name", str),
        start=_integer(span, "startTimeUnixNano"),
        end=_integer(span, "endTimeUnixNano"),
        attributes=attributes_of(pairs_of(span)),
        events=[Event(_field(event, "name", str), attributes_of(pairs_of(event))) for event in events] or (),
        links=[attributes_of(pairs_of(link)) for link in links] or (),
        status=_field(status, "message", str),
        failed=status.get("code") in (ERROR_CODE, str(ERROR_CODE), "STATUS_CODE_ERROR"),
        resource=resource,
        local_root=not parent_id or bool(_integer(span, "flags") & REMOTE_PARENT_FLAG),
        trace_state=_field(span, "traceState", str),
        dropped=dropped + _integer(span, "droppedEventsCount") + _integer(span, "droppedLinksCount"),
    )


def _json_log_record(log: Object, resource: Attributes) -> Record:
    trace_id = optional_id(_id(log, "traceId", TRACE_ID_BYTES), TRACE_ID_BYTES)
    time = _integer(log, "timeUnixNano") or _integer(log, "observedTimeUnixNano")
    return Record(
        signal="log",
        trace_id=trace_id,
        span_id=optional_id(_id(log, "spanId", SPAN_ID_BYTES), SPAN_ID_BYTES),
        name=_field(log, "eventName", str),
        start=time,
        end=time,
        attributes=attributes_of(pairs_of(log)),
        failed=_is_error(log),
        body=_json_value(log.get("body")),
        resource=resource,
        sampled=not trace_id or bool(_integer(log, "flags") & SAMPLED_FLAG),
        dropped=_integer(log, "droppedAttributesCount"),
    )


def _is_error(log: Object) -> bool:
    severity = _get(log, "severityNumber")
    if isinstance(severity, str) and not severity.isdecimal():
        return severity.startswith(("SEVERITY_NUMBER_ERROR", "SEVERITY_NUMBER_FATAL"))
    return _integer(log, "severityNumber") >= ERROR_SEVERITY


_SIGNALS = (
    _Signal("span", "resourceSpans", "scopeSpans", "spans", _json_span_record),
    _Signal("log record", "resourceLogs", "scopeLogs", "logRecords", _json_log_record),
)


def pairs_of(owner: Object, name: str = "attributes") -> list[tuple[str, Value]]:
    return [(_field(pair, "key", str), _json_value(pair.get("value"))) for pair in _objects(owner, name)]


def _json_value(wrapped: Any) -> Value:
    """An `AnyValue`. One of another shape is passed on as it is, so that its text is still scanned."""
    if isinstance(wrapped, dict) and len(wrapped) == 1:
        ((kind, content),) = wrapped.items()
        if kind in _VALUES:
            try:
                return _VALUES[kind](content)
            except (ValueError, TypeError, OverflowError):
                pass
    return None if wrapped == {} else wrapped


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def _bytes(text: str) -> bytes:
    return b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)


_VALUES: dict[str, Callable[[Any], Value]] = {
    "stringValue": lambda text: text,
    "boolValue": lambda truth: truth,
    "intValue": lambda number: int(number) if isinstance(number, str) else number,
    "doubleValue": float,
    "bytesValue": _bytes,
    "arrayValue": lambda array: [_json_value(item) for item in _field(_object(array), "values", list)],
    "kvlistValue": lambda pairs: attributes_of(pairs_of(_object(pairs), "values")),
}
_VALUES |= {_snake_case(kind): convert for kind, convert in _VALUES.items()}
_KINDS = {str: "a string", list: "a list", dict: "an object"}


def _get(owner: Object, name: str) -> Any:
    value = owner.get(name)
    return owner.get(_snake_case(name)) if value is None else value


def _field(owner: Object, name: str, kind: type[T]) -> T:
    value = _get(owner, name)
    if isinstance(value, kind):
        return value
    if value is None:
        return kind()
    raise InputError(f"{name} must be {_KINDS[kind]}")


def _object(value: Any) -> Object:
    if isinstance(value, dict):
        return value
    raise InputError("it must be an object")


def _objects(owner: Object, name: str) -> list[Object]:
    items = _field(owner, name, list)
    if all(isinstance(item, dict) for item in items):
        return items
    raise InputError(f"{name} must be a list of objects")


def _integer(owner: Object, name: str) -> int:
    value = _get(owner, name)
    if not value:
        return 0
    try:
        number = int(value if not isinstance(value, str) or value.isdecimal() else float(value))
    except (ValueError, TypeError, OverflowError):
        number = -1
    if 0 <= number < 1 << 64:
        return number
    raise InputError(f"{name} must be an unsigned 64-bit number")


def _id(owner: Object, name: str, size: int) -> bytes:
    """Hex and base64 are told apart by their length. What is neither is no id."""
    text = _field(owner, name, str)
    try:
        return bytes.fromhex(text) if len(text) == 2 * size else _bytes(text)
    except ValueError:
        return b""


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else "a value is nested too deeply to read"


# --- Protobuf requests to records. This is the receiver's hot path: each access to a field makes a Python object.


ProtobufRequest: TypeAlias = ExportTraceServiceRequest | ExportLogsServiceRequest


def protobuf_entries(request: ProtobufRequest, reject: Reject) -> Iterator[tuple[Any, Record]]:
    if isinstance(request, ExportLogsServiceRequest):
        yield from ((log, _log_record(log, resource)) for log, resource in _logs(request))
        return
    for number, (span, resource) in enumerate(_spans(request), 1):
        try:
            yield span, _span_record(span, resource)
        except InputError as error:
            reject(f"span {number}", str(error))


def _spans(request: ExportTraceServiceRequest) -> Iterator[tuple[Span, Attributes]]:
    for group in request.resource_spans:
        resource = _attributes(group.resource.attributes)
        for scoped in group.scope_spans:
            shared = with_scope(resource, _attributes(scoped.scope.attributes))
            yield from ((span, shared) for span in scoped.spans)


def _logs(request: ExportLogsServiceRequest) -> Iterator[tuple[LogRecord, Attributes]]:
    for group in request.resource_logs:
        resource = _attributes(group.resource.attributes)
        for scoped in group.scope_logs:
            if scoped.scope.name != OWN_SCOPE:
                shared = with_scope(resource, _attributes(scoped.scope.attributes))
                yield from ((log, shared) for log in scoped.log_records)


def _span_record(span: Span, resource: Attributes) -> Record:
    parent_id = optional_id(span.parent_span_id, SPAN_ID_BYTES)
    status, events, links = span.status, span.events, span.links
    dropped = span.dropped_attributes_count + span.dropped_events_count + span.dropped_links_count
    if events or links:
        dropped += sum(part.dropped_attributes_count for parts in (events, links) for part in parts)
    return Record(
        trace_id=required_id(span.trace_id, TRACE_ID_BYTES, "trace id"),
        span_id=required_id(span.span_id, SPAN_ID_BYTES, "span id"),
        parent_id=parent_id,
        name=span.name,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        attributes=_attributes(span.attributes),
        events=[Event(event.name, _attributes(event.attributes)) for event in events] if events else (),
        links=[_attributes(link.attributes) for link in links] if links else (),
        status=status.message,
        failed=status.code == ERROR_CODE,
        resource=resource,
        local_root=not parent_id or bool(span.flags & REMOTE_PARENT_FLAG),
        trace_state=span.trace_state,
        dropped=dropped,
    )


def _log_record(log: LogRecord, resource: Attributes) -> Record:
    trace_id = optional_id(log.trace_id, TRACE_ID_BYTES)
    time = log.time_unix_nano or log.observed_time_unix_nano
    return Record(
        signal="log",
        trace_id=trace_id,
        span_id=optional_id(log.span_id, SPAN_ID_BYTES),
        name=getattr(log, "event_name", ""),  # The oldest opentelemetry-proto that we allow may lack it.
        start=time,
        end=time,
        attributes=_attributes(log.attributes),
        failed=log.severity_number >= ERROR_SEVERITY,
        body=_value(log.body),
        resource=resource,
        sampled=not trace_id or bool(log.flags & SAMPLED_FLAG),
        dropped=log.dropped_attributes_count,
    )


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    # Most values are strings, and reading one costs less than asking which kind it is.
    return attributes_of([(pair.key, (value := pair.value).string_value or _value(value)) for pair in pairs])


def _value(value: AnyValue) -> Value:
    kind = value.WhichOneof("value")
    if kind is None:
        return None
    content: Value = getattr(value, kind)
    return _CONTAINERS[kind](content) if kind in _CONTAINERS else content


_CONTAINERS: dict[str, Callable[[Any], Value]] = {
    "array_value": lambda array: [item.string_value or _value(item) for item in array.values],
    "kvlist_value": lambda pairs: _attributes(pairs.values),
}


# --- Protobuf parsing that survives text which is not UTF-8.
#
# An SDK that cuts a prompt in the middle of a character writes such text, and the Collector passes it on. Python's
# parser would refuse the whole batch for it.


M = TypeVar("M", bound=Message)


def parse(kind: type[M], data: bytes) -> M:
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


# --- One export request, in either encoding, and what can be wrong with it.


class Problem(NamedTuple):
    """A part of the input that could not be read. It repeats none of the content."""

    place: str
    """Such as `line 3, span 2`. Empty for a whole file."""
    cause: str


OnProblem = Callable[[Problem], object]


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    message: Object | ProtobufRequest
    """Parsed JSON with its keys as they were written, or a protobuf message."""
    place: str = ""

    def entries(self, on_problem: OnProblem) -> Iterator[tuple[Any, Record]]:
        """Each sound span or log record of the message, beside the record made from it."""

        def reject(part: str, cause: str) -> None:
            on_problem(Problem(", ".join(filter(None, (self.place, part))), cause))

        if isinstance(self.message, dict):
            return json_entries(self.message, reject)
        return protobuf_entries(self.message, reject)

    def records(self, on_problem: OnProblem) -> list[Record]:
        return [record for _, record in self.entries(on_problem)]
