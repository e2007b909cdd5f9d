"""What the fields of an OTLP message hold, in protobuf or in JSON.

`JsonMessage` gives parsed JSON the fields of a protobuf message, so that one walk reads both. Beside the
specification's form, it takes what protobuf's own JSON printers write: base64 ids, enums by name and snake_case keys.
protobuf's parser is of no use for that, since it reads a hex id as base64.
"""

import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from kbench_otel.errors import InputError
from kbench_otel.record import Attributes, Value

Object: TypeAlias = dict[str, Any]
_T = TypeVar("_T", str, list[Any], Object)

ERROR_CODE = 2
ERROR_CODES = (ERROR_CODE, str(ERROR_CODE), "STATUS_CODE_ERROR")
ERROR_SEVERITY = 17

_OLD_NAMES = {
    "scopeSpans": "instrumentationLibrarySpans",
    "scopeLogs": "instrumentationLibraryLogs",
    "scope": "instrumentationLibrary",
}
"""From before OTLP 0.15. Tempo and Jaeger went on writing them."""
_KINDS = {str: "a string", list: "a list", dict: "an object"}


def attributes_of(message: Any) -> Attributes:
    if type(message) is JsonMessage:
        return _json_attributes(message.written, "attributes")
    return _attributes(message.attributes)


def body_of(log: Any) -> Value:
    return json_value(_get(log.written, "body")) if type(log) is JsonMessage else _value(log.body)


def distinct(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    """Keys should be unique. Where one is not, its other values are kept under numbered keys, and so scanned."""
    attributes = dict(pairs)
    if len(attributes) < len(pairs):
        attributes.update(
            {f"{key}#{number}": value for number, (key, value) in enumerate(pairs) if attributes[key] is not value}
        )
    return attributes


# Protobuf. This is the receiver's hot path, and each access to a field makes a Python object.


def _attributes(pairs: Sequence[KeyValue]) -> Attributes:
    if not pairs:
        return {}
    # Most values are strings, and reading one costs less than asking which kind it is.
    attributes = {pair.key: (value := pair.value).string_value or _value(value) for pair in pairs}
    return attributes if len(attributes) == len(pairs) else distinct([(it.key, _value(it.value)) for it in pairs])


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


# JSON


def _text(name: str) -> property:
    return property(lambda self: _field(self.written, name, str))


def _number(name: str) -> property:
    return property(lambda self: _integer(self.written, name))


def _id(name: str, digits: int) -> property:
    """Hex and base64 are told apart by their length. What is neither is no id."""

    def read(self: "JsonMessage") -> bytes:
        text = _field(self.written, name, str)
        try:
            return bytes.fromhex(text) if len(text) == digits else _bytes(text)
        except ValueError:
            return b""

    return property(read)


def _message(name: str) -> property:
    if name in _OLD_NAMES:
        return property(lambda self: JsonMessage(_field(self.written, self.key(name), dict)))
    return property(lambda self: JsonMessage(_field(self.written, name, dict)))


def _parts(name: str) -> property:
    return property(lambda self: [JsonMessage(part) for part in _objects(self.written, name)])


def _members(name: str) -> property:
    """Unlike a part of a span, a member that is broken costs only itself. So each knows where it stands."""

    def read(self: "JsonMessage") -> list["JsonMessage"]:
        members = _field(self.written, self.key(name) if name in _OLD_NAMES else name, list)
        return [JsonMessage(member, (members, index)) for index, member in enumerate(members)]

    return property(read)


class JsonMessage:
    """Any message of a request. A broken field raises InputError when it is read."""

    __slots__ = ("place", "written")

    def __init__(self, written: Any, place: tuple[list[Any], int] | None = None) -> None:
        self.written, self.place = written, place

    resource_spans, scope_spans, spans = map(_members, ("resourceSpans", "scopeSpans", "spans"))
    resource_logs, scope_logs, log_records = map(_members, ("resourceLogs", "scopeLogs", "logRecords"))
    resource, scope, status = map(_message, ("resource", "scope", "status"))
    events, links = map(_parts, ("events", "links"))
    trace_id, span_id, parent_span_id = _id("traceId", 32), _id("spanId", 16), _id("parentSpanId", 16)
    name, event_name, message, trace_state = map(_text, ("name", "eventName", "message", "traceState"))
    start_time_unix_nano, end_time_unix_nano = map(_number, ("startTimeUnixNano", "endTimeUnixNano"))
    time_unix_nano, observed_time_unix_nano = map(_number, ("timeUnixNano", "observedTimeUnixNano"))
    dropped_events_count, dropped_links_count = map(_number, ("droppedEventsCount", "droppedLinksCount"))
    dropped_attributes_count, flags = map(_number, ("droppedAttributesCount", "flags"))

    @property
    def code(self) -> int:
        return ERROR_CODE if self.written.get("code") in ERROR_CODES else 0

    @property
    def severity_number(self) -> int:
        severity = _get(self.written, "severityNumber")
        if isinstance(severity, str) and not severity.isdecimal():
            return ERROR_SEVERITY if severity.startswith(("SEVERITY_NUMBER_ERROR", "SEVERITY_NUMBER_FATAL")) else 0
        return _integer(self.written, "severityNumber")

    def key(self, name: str) -> str:
        """The key that this field is written under."""
        if (old := _OLD_NAMES.get(name)) and not _get(self.written, name) and _get(self.written, old):
            name = old
        return name if self.written.get(name) is not None else snake_case(name)


@cache
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def _get(owner: Any, name: str) -> Any:
    try:
        value = owner.get(name)
    except AttributeError:
        raise InputError("it must be an object") from None
    return owner.get(snake_case(name)) if value is None else value


def _field(owner: Object, name: str, kind: type[_T]) -> _T:
    value = _get(owner, name)
    if isinstance(value, kind):
        return value
    if value is None:
        return kind()
    raise InputError(f"{name} must be {_KINDS[kind]}")


def _objects(owner: Object, name: str) -> list[Object]:
    items = _field(owner, name, list)
    if not items or all(isinstance(item, dict) for item in items):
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


def _bytes(text: str) -> bytes:
    return b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)


def _json_attributes(owner: Object, name: str) -> Attributes:
    return distinct([(_field(pair, "key", str), json_value(pair.get("value"))) for pair in _objects(owner, name)])


def json_value(wrapped: Any) -> Value:
    """An `AnyValue`. One of another shape is passed on as it is, so that its text is still scanned."""
    if isinstance(wrapped, dict) and len(wrapped) == 1:
        ((kind, content),) = wrapped.items()
        if kind in _VALUES:
            try:
                return _VALUES[kind](content)
            except (ValueError, TypeError, OverflowError):
                pass
    elif isinstance(wrapped, dict) and (unset := [kind for kind in _VALUES if wrapped.get(kind, 0) is None]):
        # Phoenix writes every kind, all but one of them null.
        return json_value({kind: content for kind, content in wrapped.items() if kind not in unset})
    return None if wrapped == {} else wrapped


_VALUES: dict[str, Callable[[Any], Value]] = {
    "stringValue": lambda text: text,
    "boolValue": lambda truth: truth,
    "intValue": lambda number: int(number) if isinstance(number, str) else number,
    "doubleValue": float,
    "bytesValue": _bytes,
    "arrayValue": lambda array: [json_value(item) for item in _field(array, "values", list)],
    "kvlistValue": lambda pairs: _json_attributes(pairs, "values"),
}
_VALUES |= {snake_case(kind): convert for kind, convert in _VALUES.items()}


def as_json(value: Value) -> Object:
    """The `AnyValue` that reads as this value."""
    if isinstance(value, bool | str):
        return {"boolValue" if isinstance(value, bool) else "stringValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        word = str(value).replace("inf", "Infinity").replace("nan", "NaN")
        return {"doubleValue": value if math.isfinite(value) else word}
    if isinstance(value, bytes):
        return {"bytesValue": b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": [{"key": key, "value": as_json(item)} for key, item in value.items()]}}
    return {} if value is None else {"arrayValue": {"values": list(map(as_json, value))}}
