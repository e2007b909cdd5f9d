"""What both transports do with a request: admit it, decode it within a limit of size, and hand on all of it or none."""

import hmac
import json
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from enum import Enum
from http import HTTPStatus
from typing import Any, NamedTuple

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import DecodeError, Message
from google.rpc.error_details_pb2 import BadRequest, RetryInfo  # type: ignore[import-untyped, unused-ignore]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped, unused-ignore]
from grpc import StatusCode
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from kbench_otel.monitor.scanner import LARGEST_ITEM
from kbench_otel.otlp.saved import is_request
from kbench_otel.otlp.walk import Problem, Request, parse
from kbench_otel.record import Record

Accept = Callable[[Sequence[Record], int], bool]
"""Given a request's records and the bytes that they take in memory. False means full."""
OnLoss = Callable[[str], object]
"""Given the reason each time that a sender's data is turned away for good."""
OnBusy = Callable[[], object]
"""Called for each request that is turned away for lack of room or time, before `Accept` could be asked."""

RETRY_AFTER = 1
"""Seconds. SDK exporters give up after about ten, so a longer wait would cost them data."""
RETRY_INFO = RetryInfo(retry_delay=Duration(seconds=RETRY_AFTER))

_REST = 0.1
"""Seconds for which requests are turned away unread once full. To decode them would take time from the scan."""
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_SLICE = 1 << 12
"""Of compressed bytes. It inflates to about 4 MiB at the most."""


class Signal(NamedTuple):
    path: str
    service: str
    request: type[Any]
    response: Callable[..., Message]
    rejected: str
    """The field of a partial success that holds the count."""


SIGNALS = (
    Signal(
        "/v1/traces",
        "opentelemetry.proto.collector.trace.v1.TraceService",
        traces.ExportTraceServiceRequest,
        traces.ExportTraceServiceResponse,
        "rejected_spans",
    ),
    Signal(
        "/v1/logs",
        "opentelemetry.proto.collector.logs.v1.LogsService",
        logs.ExportLogsServiceRequest,
        logs.ExportLogsServiceResponse,
        "rejected_log_records",
    ),
)


class Refusal(Enum):
    """Each way to say no, in the words of both transports. None repeats anything of the request."""

    TRY_LATER = (
        HTTPStatus.SERVICE_UNAVAILABLE,
        StatusCode.UNAVAILABLE,
        "The receiver cannot take this now. Try again later.",
    )
    UNAUTHENTICATED = (
        HTTPStatus.UNAUTHORIZED,
        StatusCode.UNAUTHENTICATED,
        "Send the receiver's token in the header 'Authorization: Bearer <token>'.",
    )
    TOO_LARGE = (
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        StatusCode.RESOURCE_EXHAUSTED,
        "The request is over the receiver's limit. Send smaller batches, or raise --max-request-bytes.",
    )
    MALFORMED = (
        HTTPStatus.BAD_REQUEST,
        StatusCode.INVALID_ARGUMENT,
        "The body is not an OTLP request for this signal, in the stated type and encoding.",
    )
    UNSUPPORTED = (
        HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
        StatusCode.INVALID_ARGUMENT,
        "Send application/x-protobuf or application/json, plain or with gzip.",
    )
    NOT_FOUND = (HTTPStatus.NOT_FOUND, StatusCode.UNIMPLEMENTED, "Send traces to /v1/traces and logs to /v1/logs.")
    NOT_POST = (HTTPStatus.METHOD_NOT_ALLOWED, StatusCode.UNIMPLEMENTED, "Send OTLP with POST.")

    def __init__(self, http: HTTPStatus, grpc: StatusCode, message: str) -> None:
        self.http, self.grpc, self.message = http, grpc, message

    @property
    def loses_data(self) -> bool:
        """Whether traces or logs were meant for us, and their sender will now drop them."""
        return self not in (Refusal.TRY_LATER, Refusal.NOT_FOUND, Refusal.NOT_POST)

    def status(self) -> Status:
        status = Status(code=self.grpc.value[0], message=self.message)
        if self is Refusal.TRY_LATER:
            status.details.add().Pack(RETRY_INFO)
        if self is Refusal.MALFORMED:
            status.details.add().Pack(BadRequest(field_violations=[{"description": self.message}]))
        return status


class RefusedError(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class Intake:
    """Safe from any thread. A request that is not taken raises `RefusedError`."""

    def __init__(self, accept: Accept, on_loss: OnLoss, on_busy: OnBusy, token: str | None, limit: int) -> None:
        self.limit = limit
        self.open = True
        self._accept, self.on_loss, self._on_busy = accept, on_loss, on_busy
        self._token = _bytes(token) if token else None
        self._full_until = 0.0
        # Decoding holds the GIL anyway. Taking turns means that only one request is ever held in its larger form.
        self._turn = threading.Lock()

    def admit(self, authorization: str) -> None:
        """Called before the body is read."""
        scheme, _, token = authorization.partition(" ")
        if self._token and not (scheme.lower() == "bearer" and hmac.compare_digest(_bytes(token.strip()), self._token)):
            raise RefusedError(Refusal.UNAUTHENTICATED)
        self._require_room()

    def take(self, signal: Signal, body: bytes, *, compressed: bool, is_json: bool = False) -> Message:
        """The response to a request whose sound records have all been accepted."""
        with self._turn:
            self._require_room()
            body = _inflate(body, self.limit) if compressed else body
            rejected = _Rejected()
            request = _from_json(body) if is_json else _from_protobuf(signal, body)
            if is_json and not is_request(request.message):
                # The specification has unknown fields ignored. But a sender with nothing else is not being watched.
                rejected.first = "The body has no resourceSpans or resourceLogs, so nothing was scanned."
            records, size = _records(request, len(body), rejected)
            if rejected.count and not records:
                raise RefusedError(Refusal.MALFORMED)
            if records and not self._accept(records, size):
                self._full_until = time.monotonic() + _REST
                raise RefusedError(Refusal.TRY_LATER)
        if not rejected.first:
            return signal.response()
        self.on_loss("malformed")
        return signal.response(partial_success={signal.rejected: rejected.count, "error_message": rejected.first})

    def refusal_for(self, error: Exception) -> Refusal:
        """A fault of our own is the sender's to retry. Its text may hold content, so it goes no further."""
        if not isinstance(error, RefusedError):
            self.on_loss("fault")
            return Refusal.TRY_LATER
        if error.refusal.loses_data:
            self.on_loss(error.refusal.name.lower())
        return error.refusal

    def busy(self) -> RefusedError:
        self._on_busy()
        return RefusedError(Refusal.TRY_LATER)

    def _require_room(self) -> None:
        if not self.open:
            raise RefusedError(Refusal.TRY_LATER)
        if time.monotonic() < self._full_until:
            raise self.busy()


class _Rejected:
    count = 0
    first = ""

    def add(self, problem: Problem) -> None:
        self.count += 1
        self.first = self.first or f"{problem.place}: {problem.cause}."


def _records(request: Request, sent: int, rejected: _Rejected) -> tuple[list[Record], int]:
    """With the memory that they take. What would never fit in the queue is refused for good, or its sender would try
    for ever. A record's size leaves out its resource, so the request counts as no less than was sent."""
    records, size = [], 0
    for _, record in request.entries(rejected.add):
        records.append(record)
        if (size := size + record.size) > LARGEST_ITEM:
            raise RefusedError(Refusal.TOO_LARGE)
    return records, max(size, sent)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _inflate(body: bytes, limit: int) -> bytes:
    """Gzip data may be several members, one after another."""
    inflater, parts, size = zlib.decompressobj(_GZIP_OR_ZLIB), [], 0
    for start in range(0, len(body), _SLICE):
        rest = body[start : start + _SLICE]
        while rest:
            if inflater.eof:
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                part = inflater.decompress(rest)
            except zlib.error:
                raise RefusedError(Refusal.MALFORMED) from None
            if (size := size + len(part)) > limit:
                raise RefusedError(Refusal.TOO_LARGE)
            if part:
                parts.append(part)
            rest = inflater.unused_data
    if body and not inflater.eof:
        raise RefusedError(Refusal.MALFORMED)
    return b"".join(parts)


def _from_protobuf(signal: Signal, body: bytes) -> Request:
    try:
        return Request(parse(signal.request, body))
    except DecodeError:
        raise RefusedError(Refusal.MALFORMED) from None


def _from_json(body: bytes) -> Request:
    """JSON names its own signal, so logs that are sent to the path of traces are scanned all the same."""
    try:
        document = json.loads(body.decode("utf-8-sig", "replace") or "{}")
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise RefusedError(Refusal.MALFORMED)
    return Request(document)
