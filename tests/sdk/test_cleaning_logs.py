"""These lean on the SDK's private parts, so they are run against the oldest and the newest SDK."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import get_current_span

from kbench_otel import LeakLogProcessor, LeakSpanProcessor
from tests.redaction.people import BORN, EMAIL, NAME, saved

try:
    import opentelemetry.sdk.logs as logs
except ImportError:
    import opentelemetry.sdk._logs as logs
export = import_module(f"{logs.__name__}.export")

DATE, MAIL = "[REDACTED:date_of_birth]", "[REDACTED:email]"


class Logged:
    def __init__(self, *ours, exporting=export.SimpleLogRecordProcessor, order=1, owner="", **options):
        self.exported = []
        self.resource = Resource({"service.name": "desk", "owner": owner})
        self.provider = logs.LoggerProvider(self.resource, shutdown_on_exit=False, **options)
        self.theirs = exporting(SimpleNamespace(export=self.exported.extend, shutdown=lambda **_: None))
        for processor in [self.theirs, *ours][::order]:
            self.provider.add_log_record_processor(processor)

    def emit(self, body, level=None, **attributes):
        logger = self.provider.get_logger("test")
        if not hasattr(logs, "LogRecord"):
            return logger.emit(body=body, severity_text=level, attributes=attributes)
        span = get_current_span().get_span_context()
        ids = {"timestamp": 1, "trace_id": span.trace_id, "span_id": span.span_id, "trace_flags": span.trace_flags}
        severity = import_module("opentelemetry._logs").SeverityNumber.INFO
        return logger.emit(
            logs.LogRecord(
                **ids,
                severity_number=severity,
                severity_text=level,
                body=body,
                attributes=attributes,
                resource=self.resource,
            )
        )

    def bodies(self):
        return [log.log_record.body for log in self.exported]

    def wire(self):
        return "".join((log if hasattr(log, "to_json") else log.log_record).to_json() for log in self.exported)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("multi", ["Synchronous", "Concurrent"])
@pytest.mark.parametrize("exporting", [export.SimpleLogRecordProcessor, export.BatchLogRecordProcessor])
def test_every_exporter_gets_the_marker_and_the_monitor_the_value(start, order, multi, exporting):
    monitor = start(redact=True)
    root = getattr(import_module(logs.LoggerProvider.__module__), f"{multi}MultiLogRecordProcessor")()
    logged = Logged(
        LeakLogProcessor(monitor), exporting=exporting, order=order, owner=EMAIL, multi_log_record_processor=root
    )
    logged.emit(body := {"message": [{"dob": 19840623}]}, note=NAME)
    logged.theirs.shutdown()
    monitor.shutdown()
    assert logged.bodies() == [{"message": [{"dob": DATE}]}]
    assert body == {"message": [{"dob": 19840623}]}
    assert EMAIL not in logged.wire()
    assert "g-1/date_of_birth" in [finding.secret for finding in monitor.found]
    assert monitor.snapshot().value("records_total") == 1


def test_a_program_that_redacts_only_its_spans_has_its_logs_redacted_too(start):
    logged = Logged()
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(LeakSpanProcessor(monitor := start(redact=True)))
    with provider.get_tracer("test").start_as_current_span("turn", attributes={"question": NAME}):
        logged.emit(f"Born on {BORN}")
    monitor.shutdown()
    logged.emit(EMAIL)
    later = Logged()
    later.emit(EMAIL)
    assert (logged.bodies(), later.bodies()) == ([f"Born on {DATE}", MAIL], [EMAIL])


def test_stripping_leaves_no_body(start):
    logged = Logged(LeakLogProcessor(start(strip_content=True)))
    logged.emit("Plan a party", **{"gen_ai.system": "openai", "prompt": "Plan a party"})
    assert "party" not in logged.wire()
    assert "openai" in logged.wire()


def test_stripping_keeps_a_level_only_if_it_is_one(start):
    logged = Logged(LeakLogProcessor(start(strip_content=True)))
    for level in ("WARN", EMAIL):
        logged.emit("Hello", level)
    assert [log.log_record.severity_text for log in logged.exported] == ["WARN", None]


def test_a_body_of_any_kind_does_not_get_the_value_through(start):
    logged = Logged(LeakLogProcessor(start(redact=True)))
    deep = EMAIL
    for _ in range(5000):
        deep = [deep]
    for body in (KeyError(EMAIL), [KeyError(EMAIL)], {(1, 2): EMAIL}, deep):
        logged.emit(body)
    assert len(logged.exported) == 4
    assert EMAIL not in str(logged.bodies())


def test_a_log_processor_given_only_the_path_shares_the_redacting_monitor(tmp_path):
    spans = LeakSpanProcessor(saved(tmp_path), redact=True, metrics_port=0)
    logged = Logged(ours := LeakLogProcessor(saved(tmp_path)))
    logged.emit(EMAIL)
    spans.monitor.shutdown()
    assert (ours.monitor, logged.bodies()) == (spans.monitor, [MAIL])


@pytest.mark.parametrize(("settings", "expected"), [({}, f"Mail {EMAIL}"), ({"redact": True}, f"Mail {MAIL}")])
@pytest.mark.parametrize("attached", ["spans", "logs"])
def test_a_later_set_up_gets_what_it_asks_for_while_an_earlier_one_still_strips(start, attached, settings, expected):
    earlier = LeakSpanProcessor(start(strip_content=True))
    provider, monitor = TracerProvider(shutdown_on_exit=False), start(**settings)
    if attached == "spans":
        provider.add_span_processor(LeakSpanProcessor(monitor))
    logged = Logged(LeakLogProcessor(monitor)) if attached == "logs" else Logged()
    with provider.get_tracer("test").start_as_current_span("turn"):
        logged.emit(f"Mail {EMAIL}")
    earlier.shutdown()
    assert logged.bodies() == [expected]


def test_a_log_under_a_redacted_span_is_redacted_whatever_its_own_processor_asks(start):
    logged, provider = Logged(LeakLogProcessor(start())), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(LeakSpanProcessor(start(redact=True)))
    with provider.get_tracer("test").start_as_current_span("turn"):
        logged.emit(EMAIL)
    assert logged.bodies() == [MAIL]
