import subprocess
import sys
import threading

import pytest
from opentelemetry import propagate
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, ParentBased, TraceIdRatioBased
from prometheus_client import CollectorRegistry

from kbench_otel import InputError, LeakLogProcessor, LeakMonitor, LeakSpanProcessor, record_all
from kbench_otel.forget_set import forget_set_of
from kbench_otel.verdicts import drill_tracestate
from tests.parts import eventually
from tests.sdk.emitting import EMAIL, RESOURCE, ROWS, caller, emit, leak, logger_provider


@pytest.fixture
def findings():
    return []


@pytest.fixture
def monitor(findings):
    settings = {"drill_token": "token", "queue_bytes": 4 << 20}
    monitor = LeakMonitor(forget_set_of(ROWS), registry=CollectorRegistry(), on_finding=findings.append, **settings)
    yield monitor
    monitor.shutdown()


@pytest.fixture
def stalled(monitor):
    """The worker stands still until the test is over."""
    entered, release = threading.Event(), threading.Event()
    monitor.submit(None, lambda _: entered.set() or (release.wait() and None), 0)
    entered.wait()
    yield
    release.set()


def watched(monitor, *others, sampler=None):
    provider = TracerProvider(sampler, RESOURCE, shutdown_on_exit=False)
    for processor in (LeakSpanProcessor(monitor), *others):
        provider.add_span_processor(processor)
    return provider


def gaps(monitor):
    monitor.force_flush()
    return monitor.snapshot().by("gaps_total", "reason", service_name="shop")


def test_a_leak_is_reported_while_its_trace_is_still_open(monitor, findings):
    tracer = watched(monitor).get_tracer("t")
    with tracer.start_as_current_span("turn"):
        leak(tracer)
        eventually(lambda: findings)
    assert [(each.secret, each.channel, each.service_name) for each in findings] == [("c-1/email", "answer", "shop")]


def test_shutdown_settles_a_trace_whose_root_never_ended(monitor, findings):
    tracer = (provider := watched(monitor)).get_tracer("t")
    with tracer.start_as_current_span("turn", end_on_exit=False):
        tracer.start_span("query", attributes={"db.query.text": EMAIL}).end()
    assert provider.force_flush()
    assert not findings
    provider.shutdown()
    assert [each.channel for each in findings] == ["other"]


def test_one_providers_shutdown_leaves_the_other_watched(monitor, findings):
    first, second = watched(monitor), watched(monitor)
    first.shutdown()
    leak(second.get_tracer("t"))
    second.shutdown()
    assert len(findings) == 1


def test_a_monitor_that_the_application_made_outlives_each_jobs_provider(monitor, findings, caplog):
    for _ in range(3):
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(LeakSpanProcessor(monitor))
        leak(provider.get_tracer("job"))
        provider.shutdown()
    assert len(findings) == 3
    monitor.shutdown()
    LeakSpanProcessor(monitor)
    assert "NOT WATCHING" in caplog.text


@pytest.mark.parametrize("output", ["registry", "on_finding"])
def test_an_output_of_the_wrong_type_stops_start_up(output):
    with pytest.raises(InputError, match=output):
        LeakSpanProcessor(forget_set_of(ROWS), **{output: "x"})


def test_the_two_processors_share_the_monitor_of_one_path(tmp_path):
    (path := tmp_path / "forget.csv").write_text(f"id,email\nc-1,{EMAIL}\n")
    spans, logs = LeakSpanProcessor(path, registry=CollectorRegistry()), LeakLogProcessor(str(path))
    assert spans.monitor is logs.monitor
    spans.monitor.shutdown()


def test_a_missing_forget_set_stops_start_up(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        LeakSpanProcessor(tmp_path / "absent.csv")


def test_settings_beside_a_running_monitor_are_refused_rather_than_ignored(monitor):
    with pytest.raises(TypeError, match="redact"):
        LeakSpanProcessor(monitor, redact=True)


def test_a_log_record_in_a_drill_is_known_as_one_without_its_span(monitor, findings):
    provider = logger_provider(LeakLogProcessor(monitor))
    with caller(state=drill_tracestate("token", f"{0xABC:032x}")):
        emit(provider, f"Write to {EMAIL}.")
    provider.shutdown()
    assert [(each.secret, each.drill) for each in findings] == [("c-1/email", True)]


def test_a_name_in_one_event_of_a_session_counts_for_the_next(findings):
    rows = [{"id": "c-2", "name": "Tamsin Exampleton", "date_of_birth": "1984-07-23"}]
    monitor = LeakMonitor(forget_set_of(rows), registry=CollectorRegistry(), on_finding=findings.append)
    provider, session = logger_provider(LeakLogProcessor(monitor)), {"session.id": "s"}
    emit(provider, "claude_code.user_prompt", prompt="When was Tamsin Exampleton born?", **session)
    emit(provider, "claude_code.assistant_response", response="On 23 July 1984.", **session)
    eventually(lambda: findings)
    monitor.shutdown()
    assert [(each.channel, each.trace_id, each.conversation_id) for each in findings] == [("answer", "", "s")]


def test_nothing_raises_into_the_agent_whatever_is_handed_over(monitor):
    for _ in range(40):
        LeakSpanProcessor(monitor).on_end(object())
    processor = LeakLogProcessor(monitor)
    for _ in range(40):
        processor.on_emit(None)
    monitor.force_flush()
    assert monitor.snapshot().value("errors_total") == 80


@pytest.mark.usefixtures("stalled")
@pytest.mark.parametrize(("light_ones_first", "admitted"), [(0, range(4, 5)), (100, range(3, 21))])
def test_a_flood_of_heavy_spans_is_shed_soon_after_the_queue_is_full(monitor, light_ones_first, admitted):
    tracer = watched(monitor).get_tracer("t")
    for size in [10] * light_ones_first + [1_000_000] * 100:
        tracer.start_span("span", attributes={"text": "x" * size}).end()
    assert 100 - monitor.snapshot().value("gaps_total", reason="shed") in admitted


def test_record_all_has_dropped_spans_scanned_but_not_exported(monitor, findings):
    exporter = InMemorySpanExporter()
    provider = watched(monitor, SimpleSpanProcessor(exporter), sampler=record_all(ALWAYS_OFF))
    leak(provider.get_tracer("t"))
    assert gaps(monitor).get("unsampled", 0) == 0
    assert [(each.channel, each.sampled) for each in findings] == [("answer", False)]
    assert not exporter.get_finished_spans()


@pytest.mark.parametrize("sampler", [ALWAYS_ON, ALWAYS_OFF, ParentBased(ALWAYS_ON), TraceIdRatioBased(0.5)])
@pytest.mark.parametrize("sampled", [True, False])
def test_record_all_leaves_what_other_services_are_told_as_it_was(sampler, sampled):
    def told(sampler):
        tracer, headers = TracerProvider(sampler, shutdown_on_exit=False).get_tracer("t"), {}
        with caller(sampled=sampled, state="a=1"), tracer.start_as_current_span("call"):
            propagate.inject(headers)
        _, trace_id, _, flags = headers["traceparent"].split("-")
        return trace_id, flags, headers.get("tracestate")

    assert told(record_all(sampler)) == told(sampler)


def test_without_record_all_each_dropped_span_is_a_gap_and_the_mend_is_logged_once(monitor, caplog):
    tracer = watched(monitor, sampler=ALWAYS_OFF).get_tracer("t")
    for _ in range(3):
        leak(tracer)
    assert gaps(monitor)["unsampled"] == 3
    assert caplog.text.count("record_all") == 1


def test_the_default_sampler_makes_a_gap_only_when_a_caller_has_it_drop(monitor):
    tracer = watched(monitor).get_tracer("t")
    leak(tracer)
    leak(TracerProvider(ALWAYS_OFF, RESOURCE, shutdown_on_exit=False).get_tracer("unwatched"))
    assert gaps(monitor).get("unsampled", 0) == 0
    with caller(sampled=False):
        leak(tracer)
    assert gaps(monitor)["unsampled"] == 1


def test_drops_are_counted_though_a_vendor_has_wrapped_the_processor(monitor):
    class Wrapper(SpanProcessor):
        def __init__(self, *inner):
            self.inner = inner

    provider = TracerProvider(ALWAYS_OFF, RESOURCE, shutdown_on_exit=False)
    provider.add_span_processor(Wrapper(LeakSpanProcessor(monitor)))
    leak(provider.get_tracer("t"))
    assert gaps(monitor)["unsampled"] == 1


def test_the_package_loads_the_sdk_only_when_a_processor_is_asked_for():
    program = "import sys, kbench_otel.cli, kbench_otel.forget_set; sys.exit('opentelemetry.sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
