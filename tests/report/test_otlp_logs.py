import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as messages
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2_grpc as services
from prometheus_client import CollectorRegistry

from kbench_otel import LeakMonitor
from kbench_otel.forget_set import forget_set_of
from kbench_otel.record import OWN_SCOPE
from kbench_otel.report.otlp_logs import Destination, OtlpLogs, destination
from tests.monitor.kit import EMAIL, NAME, finding, scan, span


@pytest.fixture
def received():
    return []


@pytest.fixture
def over_http(received):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append(messages.ExportLogsServiceRequest.FromString(body))
            self.send_response(200 if self.path == "/v1/logs" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def over_grpc(received):
    class Service(services.LogsServiceServicer):
        def Export(self, request, context):  # noqa: N802
            received.append(request)
            return messages.ExportLogsServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    services.add_LogsServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"http://127.0.0.1:{port}"
    server.stop(None).wait()


def leak_once(record, **settings):
    forget_set = forget_set_of([{"id": "s-1", "name": NAME, "email": EMAIL}])
    monitor = LeakMonitor(forget_set, registry=CollectorRegistry(), **settings)
    try:
        return scan(monitor, record)
    finally:
        monitor.shutdown()


@pytest.mark.parametrize(("way", "protocol"), [("over_http", "http/protobuf"), ("over_grpc", "grpc")])
def test_a_finding_goes_out_as_a_log_record_tied_to_its_trace(request, way, protocol, received, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", request.getfixturevalue(way))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    assert leak_once(leak := span()).value("errors_total") == 0

    [[resource]] = [each.resource_logs for each in received]
    [scope] = resource.scope_logs
    [log] = scope.log_records
    assert (log.trace_id.hex(), log.span_id.hex(), log.time_unix_nano) == (leak.trace_id, leak.span_id, leak.end)
    assert (scope.scope.name, log.severity_text, log.flags) == (OWN_SCOPE, "WARN", 1)
    assert {each.key: each.value.string_value for each in resource.resource.attributes} == {"service.name": "shop"}
    assert {each.key: each.value.string_value for each in log.attributes}["kbench.finding.secret"] == "s-1/email"
    assert json.loads(log.body.string_value)["channel"] == "tool_result"
    assert b"marchbanks" not in received[0].SerializeToString().lower()


def test_an_endpoint_that_takes_no_logs_is_counted(over_http, caplog):
    snapshot = leak_once(span(), otlp_endpoint=f"{over_http}/traces-only")
    assert snapshot.value("errors_total", part="otlp") == snapshot.value("leaks_total") == 1
    assert "OTEL_LOGS_EXPORTER=none" in caplog.text


def test_odd_findings_do_not_spoil_their_batch(over_http, received):
    findings = [
        finding(trace_id="", span_id="", source="user"),
        finding(secret="\ud800/email", sampled=False),
        finding(drill=True),
    ]
    OtlpLogs(destination(over_http)).send(findings)
    logs = received[0].resource_logs[0].scope_logs[0].log_records
    assert [(log.severity_text, log.flags) for log in logs] == [("INFO", 1), ("ERROR", 0), ("INFO", 1)]


@pytest.mark.parametrize(
    ("setting", "variables", "expected"),
    [
        (None, {}, None),
        (None, {"EXPORTER_OTLP_TRACES_ENDPOINT": "http://jaeger:4318/v1/traces"}, None),
        (None, {"EXPORTER_OTLP_ENDPOINT": "http://jaeger:4318", "LOGS_EXPORTER": "none"}, None),
        (None, {"EXPORTER_OTLP_LOGS_ENDPOINT": "http://loki/otlp/v1/logs"}, Destination(False, None)),
        (None, {"EXPORTER_OTLP_ENDPOINT": "collector:4317"}, Destination(True, None)),
        ("http://collector:4317", {}, Destination(True, "http://collector:4317")),
        ("http://loki/otlp", {"LOGS_EXPORTER": "none"}, Destination(False, "http://loki/otlp/v1/logs")),
        ("http://loki/otlp/v1/logs", {}, Destination(False, "http://loki/otlp/v1/logs")),
    ],
)
def test_which_settings_turn_it_on(setting, variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    assert destination(setting) == expected
