import gzip
import json
import logging
import select
import socket
import ssl
import threading
import tracemalloc
import zlib
from contextlib import ExitStack
from itertools import product

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcLogs
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcSpans
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpLogs
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpSpans
from opentelemetry.logs import LogRecord
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from kbench_otel.errors import InputError
from kbench_otel.otlp import intake
from kbench_otel.otlp.receiver import Receiver
from tests.otlp.samples import ADDRESS, leak, protobuf, span, traces
from tests.otlp.senders import JSON, METHODS, PROTOBUF, certificate, http, rpc, send
from tests.parts import eventually

LIMIT = 1 << 20
ONE = protobuf(traces(span()))


class Sink:
    """Takes what a receiver accepts, after giving each of `answers` in turn."""

    def __init__(self):
        self.records, self.sizes, self.losses, self.answers = [], [], [], []

    def accept(self, records, size):
        answer = self.answers.pop(0) if self.answers else True
        if isinstance(answer, Exception):
            raise answer
        if answer:
            self.records += records
            self.sizes.append(size)
        return answer


@pytest.fixture
def sink():
    return Sink()


@pytest.fixture
def start(sink):
    defaults = {"http_port": 0, "grpc_port": 0, "max_request_bytes": LIMIT, "on_loss": sink.losses.append}
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Receiver(sink.accept, **defaults | options))


@pytest.fixture
def receiver(start):
    return start()


def export(receiver, transport, monkeypatch, scheme="http", **variables):
    """One span and one log record, through the SDK and its own exporters."""
    port = receiver.http_port if transport == "http" else receiver.grpc_port
    for name, value in {"endpoint": f"{scheme}://127.0.0.1:{port}", **variables}.items():
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name.upper()}", value)
    spans, logs = TracerProvider(), LoggerProvider()
    spans.add_span_processor(SimpleSpanProcessor(HttpSpans() if transport == "http" else GrpcSpans()))
    logs.add_log_record_processor(SimpleLogRecordProcessor(HttpLogs() if transport == "http" else GrpcLogs()))
    with spans.get_tracer("app").start_as_current_span("step", attributes={"text": "word " * 500}):
        logs.get_logger("app").emit(LogRecord(body={"content": "said"}))
    spans.shutdown()
    logs.shutdown()


def assert_exported(sink):
    log, step = sink.records
    assert (log.body, step.attributes, log.trace_id) == ({"content": "said"}, {"text": "word " * 500}, step.trace_id)
    assert sink.losses == []


each_transport = pytest.mark.parametrize("transport", ["http", "grpc"])


@each_transport
@pytest.mark.parametrize("compression", [{}, {"compression": "gzip"}], ids=["plain", "gzip"])
def test_the_python_exporters_deliver_spans_and_logs(receiver, sink, transport, compression, monkeypatch):
    export(receiver, transport, monkeypatch, **compression)
    assert_exported(sink)


@each_transport
def test_the_python_exporters_try_again_when_it_is_full(receiver, sink, transport, monkeypatch):
    sink.answers = [False]
    export(receiver, transport, monkeypatch, timeout="60")
    assert_exported(sink)


@each_transport
def test_the_python_exporters_deliver_over_tls_with_a_token(start, sink, transport, monkeypatch, tmp_path):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # requests puts these before the exporter's own setting.
        monkeypatch.delenv(name, raising=False)
    cert, key = certificate(tmp_path)
    receiver = start(tls_cert=cert, tls_key=key, token="open-sesame")
    export(receiver, transport, monkeypatch, "https", certificate=cert, headers="authorization=Bearer%20open-sesame")
    assert_exported(sink)


def test_json_with_only_unknown_fields_is_an_empty_request_but_is_warned_of_and_counted(receiver, sink):
    assert [http(receiver.http_port, body, JSON).body for body in ("", "{}")] == [b"{}", b"{}"]
    reply = http(receiver.http_port, json.dumps({"home": ADDRESS}), JSON)
    warning = "The body has no resourceSpans or resourceLogs, so nothing was scanned."
    assert (reply.status, json.loads(reply.body)) == (200, {"partialSuccess": {"errorMessage": warning}})
    assert (sink.records, sink.losses) == ([], ["malformed"])


def test_with_tls_nothing_is_taken_in_the_clear(start, sink, tmp_path):
    cert, key = certificate(tmp_path)
    receiver = start(tls_cert=cert, tls_key=key)
    with pytest.raises(ConnectionError):
        http(receiver.http_port, ONE)
    assert rpc(receiver.grpc_port, ONE).code() == grpc.StatusCode.UNAVAILABLE
    assert http(receiver.http_port, path="/readyz", tls=ssl.create_default_context(cafile=cert)).status == 200
    assert sink.records == []


def test_a_certificate_that_cannot_be_used_stops_the_start(start, tmp_path):
    (cert, _), (_, other_key) = certificate(tmp_path), certificate(tmp_path, "other")
    for key, cause in ((other_key, "its own key"), (None, "both"), ("absent.key", "absent.key: No such file")):
        with pytest.raises(InputError, match=cause):
            start(tls_cert=cert, tls_key=key)


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Basic open-sesame", "open-sesame", "Bearer "])
def test_without_the_token_nothing_is_taken_but_health_is_shown(start, sink, header):
    receiver = start(token="open-sesame")
    given = {"authorization": header} if header else {}
    reply = http(receiver.http_port, ONE, **given)
    assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert rpc(receiver.grpc_port, ONE, metadata=list(given.items())).code() == grpc.StatusCode.UNAUTHENTICATED
    assert [http(receiver.http_port, path=path, method="GET").status for path in ("/healthz", "/readyz")] == [200, 200]
    assert (sink.records, sink.losses) == ([], ["unauthenticated"] * 2)


@pytest.mark.parametrize(
    ("body", "kind", "answer"),
    [(ONE, PROTOBUF, b""), (b"", PROTOBUF, b""), (json.dumps(traces(span())), JSON, b"{}"), ("{}", JSON, b"{}")],
)
def test_success_is_an_empty_response_of_the_requests_own_type(receiver, body, kind, answer):
    reply = http(receiver.http_port, body, f"{kind}; charset=utf-8")
    assert (reply.status, reply.headers["Content-Type"], reply.body) == (200, kind, answer)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [("gzip", gzip.compress(ONE[:9]) + gzip.compress(ONE[9:])), ("deflate", zlib.compress(ONE)), ("identity", ONE)],
)
def test_a_body_may_be_compressed_and_sent_in_chunks(receiver, sink, encoding, body):
    reply = http(receiver.http_port, iter([body[:5], body[5:]]), Content_Encoding=encoding, Expect="100-continue")
    assert (reply.status, len(sink.records)) == (200, 1)


def test_a_broken_span_is_a_partial_success(receiver, sink):
    request = traces(span(number=1), span(number=2, traceId="00" * 16), span(number=3, spanId="ab"))
    as_json = json.loads(http(receiver.http_port, json.dumps(request), JSON).body)["partialSuccess"]
    assert (as_json["rejectedSpans"], as_json["errorMessage"][:20]) == ("2", "span 2: its trace id")
    for body in (http(receiver.http_port, protobuf(request)).body, rpc(receiver.grpc_port, protobuf(request))):
        assert ExportTraceServiceResponse.FromString(body).partial_success.rejected_spans == 2
    assert ([int(record.span_id) for record in sink.records], sink.losses) == ([1] * 3, ["malformed"] * 3)


@pytest.mark.parametrize(
    ("body", "kind", "encoding"),
    [
        (ADDRESS, PROTOBUF, ""),
        (protobuf(traces(leak()))[:-5], PROTOBUF, ""),
        (json.dumps(traces(leak()))[:-5], JSON, ""),
        (json.dumps([ADDRESS]), JSON, ""),
        (json.dumps({"resourceSpans": ADDRESS}), JSON, ""),
        ("[" * 100_000, JSON, ""),
        (ADDRESS, PROTOBUF, "gzip"),
        (gzip.compress(protobuf(traces(leak())))[:-5], PROTOBUF, "gzip"),
    ],
    ids=range(8),
)
def test_a_malformed_body_gets_400_and_none_of_it_is_repeated(receiver, sink, caplog, body, kind, encoding):
    caplog.set_level(logging.DEBUG)
    reply = http(receiver.http_port, body, kind, Content_Encoding=encoding)
    said = json.loads(reply.body)["message"] if kind == JSON else Status.FromString(reply.body).message
    assert (reply.status, reply.headers["Content-Type"], "not an OTLP request" in said) == (400, kind, True)
    assert "Larkspur" not in f"{reply}{caplog.text}"
    assert (sink.records, sink.losses) == ([], ["malformed"])


def test_a_malformed_message_is_an_invalid_argument(receiver, caplog):
    error = rpc(receiver.grpc_port, ADDRESS.encode())
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "Larkspur" not in f"{error}{caplog.text}"


@pytest.mark.parametrize("headers", ["", f"Host: h\r\nContent-Type: {JSON}\r\nTransfer-Encoding: chunked\r\n\r\n"])
def test_what_is_not_even_http_is_not_repeated(receiver, caplog, headers):
    caplog.set_level(logging.DEBUG)
    with socket.create_connection(("127.0.0.1", receiver.http_port), timeout=60) as connection:
        connection.sendall(f"POST /v1/traces HTTP/1.1\r\n{headers}{ADDRESS}\r\n\r\n".encode())
        answer = connection.makefile("rb").read().decode()
    assert " 400 " in answer
    assert "Larkspur" not in answer + caplog.text


@pytest.mark.parametrize(
    ("options", "status", "losses"),
    [
        ({"path": "/v1/metrics"}, 404, []),
        ({"method": "PUT"}, 405, []),
        ({"kind": "text/plain"}, 415, ["unsupported"]),
        ({"Content_Encoding": "zstd"}, 415, ["unsupported"]),
    ],
)
def test_other_requests_get_the_status_that_http_has_for_them(receiver, sink, options, status, losses):
    assert (http(receiver.http_port, ONE, **options).status, sink.losses) == (status, losses)


def test_when_full_it_says_when_to_try_again(receiver, sink):
    sink.answers = [False] * 2
    reply, error = http(receiver.http_port, ONE), rpc(receiver.grpc_port, ONE)
    assert (reply.status, reply.headers["Retry-After"], error.code()) == (503, "1", grpc.StatusCode.UNAVAILABLE)
    (detail,) = Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"]).details
    assert RetryInfo.FromString(detail.value).retry_delay.seconds == 1
    assert (sink.records, sink.losses) == ([], [])
    eventually(lambda: send(receiver, traces(span())))


def test_a_fault_of_our_own_is_retried_and_its_text_goes_nowhere(receiver, sink, caplog):
    sink.answers = [RuntimeError(ADDRESS)] * 2
    reply, error = http(receiver.http_port, ONE), rpc(receiver.grpc_port, ONE)
    assert (reply.status, error.code(), sink.losses) == (503, grpc.StatusCode.UNAVAILABLE, ["fault"] * 2)
    assert "Larkspur" not in f"{reply}{error}{caplog.text}"


def test_a_stated_length_over_the_limit_is_refused_before_the_body_comes(receiver):
    assert http(receiver.http_port, Content_Length=str(LIMIT + 1)).status == 413


def test_a_body_over_the_limit_is_refused_in_bounded_memory(receiver, sink):
    packed, chunk = gzip.compress(bytes(64 * LIMIT)), bytes(LIMIT // 4)
    tracemalloc.start()
    try:
        assert http(receiver.http_port, packed, Content_Encoding="gzip").status == 413
        assert http(receiver.http_port, iter([chunk] * 256)).status == 413
        assert tracemalloc.get_traced_memory()[1] < 16 * LIMIT
    finally:
        tracemalloc.stop()
    assert sink.losses == ["too_large"] * 2
    assert send(receiver, traces(span(attributes={"text": "x" * (LIMIT - 200)})))


@pytest.mark.parametrize(("compression", "loss"), [(None, "unread"), (grpc.Compression.Gzip, "too_large")])
def test_a_message_over_the_limit_is_refused_for_good(receiver, sink, compression, loss):
    error = rpc(receiver.grpc_port, bytes(4 * LIMIT), compression=compression)
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert eventually(lambda: sink.losses) == [loss]


@pytest.mark.parametrize(("text", "count"), [("text", 500), ("text" * 500 + "😀", 20)], ids=["small", "with an emoji"])
def test_a_request_is_weighed_as_it_is_in_memory_and_refused_if_no_queue_could_hold_it(
    receiver, sink, monkeypatch, text, count
):
    request = traces(*[span(number=n, attributes={f"key{k}": text for k in range(9)}) for n in range(1, count)])
    tracemalloc.start()
    try:
        assert send(receiver, request)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held / 2 < sink.sizes[0] < held * 2
    monkeypatch.setattr(intake, "LARGEST_ITEM", sink.sizes[0] - 1)
    assert http(receiver.http_port, protobuf(request)).status == 413


def stalled_sender(receiver, sent):
    head = f"POST /v1/traces HTTP/1.1\r\nHost: h\r\nContent-Type: {PROTOBUF}\r\nContent-Length: {LIMIT}\r\n\r\n"
    connection = socket.create_connection(("127.0.0.1", receiver.http_port), timeout=60)
    connection.sendall(head.encode() + bytes(sent))
    return connection


def test_bodies_under_way_share_one_budget_and_give_it_back(receiver, sink, monkeypatch):
    monkeypatch.setattr("kbench_otel.otlp.receiver.BODY_TIMEOUT", 600)
    with stalled_sender(receiver, LIMIT * 3 // 4) as first, stalled_sender(receiver, LIMIT * 3 // 4) as second:
        (refused, *_), _, _ = select.select([first, second], [], [], 60)
        assert b" 503 " in refused.recv(100)
    eventually(lambda: send(receiver, traces(span(attributes={"text": "x" * (LIMIT - 200)}))))
    assert sink.losses == []


def test_a_sender_that_stalls_is_told_to_try_again(receiver, monkeypatch):
    monkeypatch.setattr("kbench_otel.otlp.receiver.BODY_TIMEOUT", 0.1)
    with stalled_sender(receiver, 10) as stalled:
        assert b" 503 " in stalled.recv(100)


def test_calls_that_stall_before_their_message_give_up_the_readers(receiver, monkeypatch):
    monkeypatch.setattr("kbench_otel.otlp.receiver.BODY_TIMEOUT", 0.1)
    over = threading.Event()
    with grpc.insecure_channel(f"127.0.0.1:{receiver.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            calls = [channel.stream_unary(METHODS["traces"]).future(iter(over.wait, True), 60) for _ in range(9)]
            assert {call.code() for call in calls} == {grpc.StatusCode.CANCELLED}
        finally:
            over.set()
    eventually(lambda: send(receiver, traces(span()), "grpc"))


@pytest.mark.parametrize(("port", "with_tls"), list(product(["http_port", "grpc_port"], [False, True])))
def test_a_connection_that_sends_nothing_is_closed(start, port, with_tls, monkeypatch, tmp_path):
    monkeypatch.setattr("kbench_otel.otlp.receiver._HTTP_PATIENCE", 0.1)
    cert, key = certificate(tmp_path) if with_tls else (None, None)
    receiver = start(tls_cert=cert, tls_key=key)
    with socket.create_connection(("127.0.0.1", getattr(receiver, port)), timeout=30) as idle:
        idle.makefile("rb").read()  # gRPC speaks first.
        assert idle.recv(1) == b""


@pytest.mark.parametrize("taken", ["http_port", "grpc_port"])
def test_a_taken_port_stops_the_start(start, receiver, taken):
    port = getattr(receiver, taken)
    with pytest.raises(InputError, match=f"port {port}: .*--{taken.replace('_', '-')}"):
        start(**{taken: port})


def test_it_listens_on_loopback_and_no_longer_after_its_exit(sink):
    with Receiver(sink.accept, http_port=0, grpc_port=0) as receiver:
        assert receiver.host == "127.0.0.1"
    with pytest.raises(ConnectionRefusedError):
        http(receiver.http_port, ONE)
    assert rpc(receiver.grpc_port, ONE).code() == grpc.StatusCode.UNAVAILABLE
