"""What goes into the shipped Collector, and what comes out at the replicas, the back end and the pager."""

import json
import os
import re
import subprocess
import sys

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kbench_otel.otlp.receiver import HTTP_PORT
from kbench_otel.record import OWN_SCOPE
from tests.agents.live import CAPTURE, LOOK_ALIKE, MEMORISED, PROGRAMS, concierge
from tests.agents.model import scripted_model
from tests.deploy.stack import alertmanager, prometheus
from tests.deploy.test_paging import settled
from tests.otlp.samples import ADDRESS, BIRTH_DATE, NAME, leak, log, logs, pairs, said, span, traces
from tests.parts import CLI, ROOT, eventually, shared
from tests.stack.fleet import QUICKLY, TO_REPLICAS, running_fleet

UNSAMPLED = {"BACKEND_SAMPLING_PERCENTAGE": "100"}


def scan(forget_set, *files):
    done = subprocess.run([*CLI, "scan", "--forget-set", forget_set, "--format", "json", *files], capture_output=True)
    return sorted(done.stdout.decode().splitlines())


def converse(endpoint, *questions):
    """With an agent that has no import of ours, and is told only where to export."""
    with scripted_model(concierge) as model:
        own = {"OPENAI_BASE_URL": model, "OPENAI_API_KEY": "unused", "OTEL_SERVICE_NAME": "concierge"}
        variables = {"PATH": os.environ["PATH"], "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, **own, **CAPTURE}
        agent = [sys.executable, PROGRAMS / "openai_loop.py"]
        subprocess.run(agent, input="\n".join(questions), env=variables, text=True, check=True, capture_output=True)


def test_an_unchanged_agents_leaks_page_once_and_are_what_scan_finds_in_the_back_end(tmp_path):
    with (
        running_fleet(tmp_path, "--settle-after", "3", **UNSAMPLED) as fleet,
        alertmanager(tmp_path) as (manager, notifications),
        prometheus(
            tmp_path, fleet.metrics_ports, collectors=[fleet.collector.metrics_address], alertmanagers=[manager]
        ) as server,
    ):
        converse(fleet.collector.url, LOOK_ALIKE, *[MEMORISED] * 30)
        eventually(lambda: server.query("sum(kbench_leaking_traces_total) == 30") and notifications)
        eventually(lambda: server.query("instance:otelcol_undelivered_records:sum == 0"))
        assert settled(manager, notifications) == [("page", ["KBenchSecretExposed"])]
        assert [labels["alertname"] for labels in server.firing()] == ["KBenchSecretExposed"]
        assert all(replica.stop() for replica in fleet.replicas.values())

    stored = tmp_path / "stored.pb"
    stored.write_bytes(b"".join(len(each).to_bytes(4, "big") + each for each in fleet.back_end.requests["trace"]))
    assert sorted(map(json.dumps, fleet.findings())) == scan(tmp_path / "forget.csv", stored)


def test_the_captures_of_every_framework_give_the_findings_of_scan_though_the_back_end_gets_a_sample(tmp_path):
    files, forget_set = sorted(shared("traces").glob("*.jsonl")), shared("corpus/forget.csv")
    with running_fleet(tmp_path, "--settle-after", "600", forget_set=forget_set) as fleet:
        for line in (line for file in files for line in file.read_text().splitlines()):
            assert fleet.collector.takes(json.loads(line))
        accepted = fleet.collector.total("receiver_accepted_spans")
        eventually(lambda: not fleet.collector.total("exporter_queue_size"))
        assert all(replica.stop() for replica in fleet.replicas.values())

    found, scanned = sorted(fleet.findings(), key=json.dumps), map(json.loads, scan(forget_set, *files))
    differing = [(ours, its) for ours, its in zip(found, scanned, strict=True) if ours != its]
    # One capture's source is in an earlier turn, which has a trace of its own and may go to the other replica.
    assert len(differing) <= 1
    assert all(ours == its | {"source": "unknown"} for ours, its in differing)
    stored = ExportTraceServiceRequest.FromString(b"".join(fleet.back_end.requests["trace"]))
    assert 0 < sum(len(scoped.spans) for each in stored.resource_spans for scoped in each.scope_spans) < accepted / 2


def test_a_log_record_reaches_the_replica_that_has_its_trace_and_those_with_none_are_spread(tmp_path):
    ids = range(1, 61)
    with running_fleet(tmp_path, "--settle-after", "600") as fleet:
        # A date is a finding only where its subject is known.
        assert fleet.collector.takes(traces(*(said("user_input", NAME, trace) for trace in ids)))
        assert fleet.collector.takes(logs(*(log(f"Born {BIRTH_DATE}", trace) for trace in ids)))
        assert fleet.collector.takes(logs(*(log(f"Line {each}", trace=0) for each in ids), service="untraced"))
        eventually(lambda: fleet.total("records_total") == 3 * len(ids))
        for replica in fleet.replicas.values():
            assert replica.metric("records_total", "service_name")["untraced",]
            assert replica.stop()
    assert sorted(int(each["trace_id"], 16) for each in fleet.findings()) == list(ids)


def test_a_huge_span_is_scanned_and_so_is_the_one_behind_it(tmp_path):
    with running_fleet(tmp_path, *QUICKLY, replicas=1) as fleet:
        assert fleet.collector.takes(traces(span(1, attributes={"image": bytes(20 << 20)}), leak(2)))
        eventually(lambda: fleet.total("records_total") == 2 and fleet.findings())


@pytest.fixture(scope="module")
def stripping(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stripping")
    with running_fleet(folder, *QUICKLY, replicas=1, overlays=["strip-content.yml"], **UNSAMPLED) as fleet:
        yield fleet


def test_stripping_leaves_the_back_end_metadata_and_the_replicas_content(stripping):
    everywhere = {"gen_ai.request.model": "a-model", "gen_ai.agent.name": ADDRESS, "input.value": ADDRESS}
    event = {"name": ADDRESS, "attributes": pairs({"exception.message": ADDRESS})}
    parts = {"events": [event], "status": {"code": 2, "message": ADDRESS}, "traceState": "street=Larkspur"}
    odd = span(7, 2, {"gen_ai.operation.name": 5}, name=ADDRESS)
    request = traces(span(7, 1, everywhere, name=ADDRESS, **parts), odd)
    (group,) = request["resourceSpans"]
    group["resource"]["attributes"] += pairs({"process.command_line": ADDRESS})
    group["scopeSpans"][0]["scope"]["attributes"] = pairs({"note": ADDRESS})
    attributes = pairs({"gen_ai.system": "a-system", "text": ADDRESS})
    line = log(ADDRESS, 8, eventName=ADDRESS, severityText=ADDRESS, attributes=attributes)
    assert stripping.collector.takes(request)
    assert stripping.collector.takes(logs(line))

    eventually(lambda: stripping.back_end.has("trace", "a-model") and stripping.back_end.has("logs", "a-system"))
    eventually(lambda: {7, 8} <= {int(each["trace_id"], 16) for each in stripping.findings()})
    assert not stripping.back_end.has("trace", "Larkspur")
    assert not stripping.back_end.has("logs", "Larkspur")


def test_stripping_leaves_our_findings_whole(stripping):
    def stored():
        request = ExportLogsServiceRequest.FromString(b"".join(stripping.back_end.requests["logs"]))
        ours = [
            scoped for each in request.resource_logs for scoped in each.scope_logs if scoped.scope.name == OWN_SCOPE
        ]
        return [record for scoped in ours for record in scoped.log_records if record.trace_id[-1] == 9]

    assert stripping.collector.takes(traces(leak(9)))
    (record,) = eventually(stored)
    finding = json.loads(record.body.string_value)
    assert eventually(lambda: finding in stripping.findings())
    assert {each.key for each in record.attributes} == {f"kbench.finding.{key}" for key in finding}


def test_an_agents_metrics_reach_the_back_end_stripped(stripping):
    request = ExportMetricsServiceRequest()
    group = request.resource_metrics.add()
    group.resource.attributes.add(key="process.command_line").value.string_value = ADDRESS
    metrics = group.scope_metrics.add().metrics
    for point in (
        metrics.add(name="tokens").sum.data_points.add(),
        metrics.add(name="time").histogram.data_points.add(),
    ):
        point.attributes.add(key="gen_ai.request.model").value.string_value = "a-model"
        point.attributes.add(key="query").value.string_value = ADDRESS
        point.exemplars.add(as_int=1).filtered_attributes.add(key="query").value.string_value = ADDRESS
    assert stripping.collector.ask(HTTP_PORT, "/v1/metrics", request.SerializeToString())[0] == 200
    eventually(lambda: stripping.back_end.has("metrics", "a-model"))
    assert not stripping.back_end.has("metrics", "Larkspur")


def test_the_replicas_take_gzip(tmp_path):
    with running_fleet(tmp_path, *QUICKLY, replicas=1, KBENCH_RECEIVERS_COMPRESSION="gzip") as fleet:
        assert fleet.collector.takes(traces(leak()))
        eventually(fleet.findings)


@pytest.mark.parametrize("compression", ["zstd", "snappy"])
def test_another_compression_is_counted_and_explained(tmp_path, compression):
    with running_fleet(tmp_path, replicas=1, KBENCH_RECEIVERS_COMPRESSION=compression) as fleet:
        assert fleet.collector.takes(traces(leak()))
        eventually(lambda: fleet.collector.total("exporter_send_failed_spans", exporter=TO_REPLICAS))
        (replica,) = fleet.replicas.values()
        eventually(lambda: compression in replica.said() and "gzip" in replica.said())
        assert replica.metric("errors_total", "part")["request_unread",] == 1
        # grpcio answers the sender before we are asked, so the docs explain its words.
        (words,) = re.findall(r"`(Error parsing .*?)`", (ROOT / "docs" / "deploy.md").read_text())
        eventually(lambda: words in fleet.collector.said())
