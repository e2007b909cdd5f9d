"""These lean on the SDK's private parts, so they are run against the oldest and the newest SDK."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import (
    ConcurrentMultiSpanProcessor,
    ReadableSpan,
    SpanLimits,
    SpanProcessor,
    SynchronousMultiSpanProcessor,
    TracerProvider,
)
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanContext, StatusCode

from kbench_otel import LeakSpanProcessor
from kbench_otel.matching import Matcher
from kbench_otel.sdk import cleaning
from tests.redaction.people import BORN, EMAIL, NAME, saved

DATE, MAIL = "[REDACTED:date_of_birth]", "[REDACTED:email]"


class Traced:
    def __init__(self, *processors, **options):
        self.exporter = InMemorySpanExporter()
        self.provider = TracerProvider(shutdown_on_exit=False, **options)
        for processor in (SimpleSpanProcessor(self.exporter), *processors):
            self.provider.add_span_processor(processor)
        self.span = self.provider.get_tracer("test").start_as_current_span

    def one(self, name="step", **attributes):
        with self.span(name, attributes=attributes):
            pass
        return self.exporter.get_finished_spans()[-1]


def wire(*spans):
    return encode_spans(spans).SerializeToString().decode(errors="ignore")


def copy_of(span, **changes):
    parts = ("name", "context", "parent", "resource", "attributes", "events", "status", "start_time", "end_time")
    return ReadableSpan(**{part: getattr(span, part) for part in parts} | changes)


class Copying(SpanProcessor):
    def __init__(self, inner):
        self.inner = inner

    def on_end(self, span):
        self.inner.on_end(copy_of(span, attributes=dict(span.attributes)))

    def force_flush(self, timeout_millis=30000):
        return self.inner.force_flush()


class Opaque(SpanProcessor):
    def __init__(self, inner):
        self.on_start = lambda *args, **kwargs: inner.on_start(*args, **kwargs)
        self.on_end = lambda span: inner.on_end(span)


class Keeping(Copying):
    def on_start(self, span, parent_context=None):
        self.live = span

    def on_end(self, span):
        super().on_end(self.live)


class Pending(Copying):
    def on_start(self, span, parent_context=None):
        context = SpanContext(span.context.trace_id, 1, is_remote=False, trace_flags=span.context.trace_flags)
        self.inner.on_end(copy_of(span, context=context, parent=span.context, end_time=span.start_time))

    def on_end(self, span):
        pass


def bare(processor):
    return processor


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("multi", [SynchronousMultiSpanProcessor, ConcurrentMultiSpanProcessor])
@pytest.mark.parametrize("exporting", [SimpleSpanProcessor, BatchSpanProcessor])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [(bare, bare), (Copying, Copying), (Keeping, Opaque), (Pending, bare)],
    ids=lambda it: it.__name__,
)
def test_every_exporter_gets_the_marker_and_the_monitor_the_value(start, order, multi, exporting, theirs, ours):
    monitor, exporter = start(redact=True), InMemorySpanExporter()
    provider = TracerProvider(active_span_processor=multi(), shutdown_on_exit=False)
    for processor in [theirs(inner := exporting(exporter)), ours(LeakSpanProcessor(monitor))][::order]:
        provider.add_span_processor(processor)
    provider.get_tracer("test").start_span("tool", attributes={"text": f"to {EMAIL}."}).end()
    inner.shutdown()
    monitor.force_flush()
    assert [span.attributes["text"] for span in exporter.get_finished_spans()] == [f"to {MAIL}."]
    assert [finding.secret for finding in monitor.found] == ["g-1/email"]
    assert monitor.snapshot().value("records_total") == 1


def test_one_line_is_enough_even_for_a_span_that_had_already_started(tmp_path):
    traced = Traced()
    with traced.span("early", attributes={"text": EMAIL}):
        traced.provider.add_span_processor(LeakSpanProcessor(saved(tmp_path), redact=True, metrics_port=0))
    traced.provider.shutdown()
    assert traced.exporter.get_finished_spans()[0].attributes["text"] == MAIL


def test_a_span_that_starts_at_the_same_tick_as_its_parent_is_still_scanned(start):
    traced = Traced(LeakSpanProcessor(monitor := start(redact=True)))
    with traced.span("parent", start_time=5), traced.span(EMAIL, start_time=5):
        pass
    monitor.force_flush()
    assert (traced.exporter.get_finished_spans()[0].name, len(monitor.found)) == (MAIL, 1)


def test_another_provider_is_left_alone(start):
    Traced(LeakSpanProcessor(start(redact=True))).one(text=EMAIL)
    assert Traced(LeakSpanProcessor(start())).one(text=EMAIL).attributes == {"text": EMAIL}


def test_a_monitor_that_does_not_redact_still_sees_the_value(start):
    other = start()
    assert Traced(LeakSpanProcessor(start(redact=True)), LeakSpanProcessor(other)).one(a=EMAIL).attributes["a"] == MAIL
    other.force_flush()
    assert len(other.found) == 1


def test_a_span_that_came_through_no_provider_is_cleaned_in_place(start):
    span, monitor = Traced().one(text=EMAIL), start(redact=True)
    LeakSpanProcessor(monitor).on_end(span)
    monitor.force_flush()
    assert (span.attributes["text"], len(monitor.found)) == (MAIL, 1)


def everywhere(monitor, text):
    limits = SpanLimits(max_attributes=2, max_span_attributes=2, max_events=1, max_links=1)
    traced = Traced(LeakSpanProcessor(monitor), span_limits=limits, resource=Resource({"owner": text}))
    tracer = traced.provider.get_tracer("test", attributes={"maker": text})
    content = {"a": text, "b": [text], "c": text}
    with tracer.start_as_current_span(f"mail {text}", attributes=content) as span:
        for _ in range(2):
            span.add_event(f"sent {text}", content, timestamp=7)
            span.add_link(SpanContext(1, 2, is_remote=True), content)
        span.set_status(StatusCode.ERROR, f"no {text}")
    return traced.exporter.get_finished_spans()[0]


@pytest.mark.parametrize("mode", ["redact", "strip_content"])
def test_every_part_is_cleaned_and_the_counts_of_what_was_dropped_survive(start, mode):
    span = everywhere(start(**{mode: True}), EMAIL)
    assert EMAIL not in wire(span) + span.to_json() + str(dict(span.instrumentation_scope.attributes or {}))
    sent = encode_spans([span]).resource_spans[0].scope_spans[0].spans[0]
    (event,), (link,) = sent.events, sent.links
    assert [part.dropped_attributes_count for part in (sent, event, link)] == [1, 1, 1]
    assert (sent.dropped_events_count, sent.dropped_links_count, event.time_unix_nano) == (1, 1, 7)
    assert span.status.status_code is StatusCode.ERROR
    assert span.attributes["kbench.redacted.field.email"] is True


def test_a_clean_span_is_untouched(start):
    span = everywhere(start(redact=True), "nothing")
    assert span._attributes.maxlen == 2
    assert "kbench" not in wire(span)


def conversation(traced):
    question = {"kbench.channel": "user_input", "text": f"When was {NAME} born?", "session.id": "s"}
    with traced.span("turn", attributes=question):
        traced.one(**{"kbench.channel": "tool_result", "text": json.dumps({"dob": 19840623})})
    traced.one(**{"kbench.channel": "answer", "text": f"On {BORN}.", "session.id": "s"})
    traced.one(**{"kbench.channel": "answer", "text": f"Someone else: {BORN}."})
    return [span.attributes.get("text") for span in traced.exporter.get_finished_spans()]


def test_a_common_value_goes_once_an_open_parent_or_the_conversation_has_its_subject(start):
    texts = conversation(Traced(LeakSpanProcessor(start(redact=True))))
    assert texts == [f'{{"dob": "{DATE}"}}', f"When was {NAME} born?", f"On {DATE}.", f"Someone else: {BORN}."]


def test_the_subject_attribute_of_a_parent_covers_the_first_span(start):
    traced = Traced(LeakSpanProcessor(start(redact=True)))
    with traced.span("request") as root, traced.span("agent"):
        root.set_attribute("kbench.subject", "g-1")
        assert traced.one(text=BORN).attributes["text"] == DATE


def test_a_common_value_that_ends_before_its_subject_is_known_is_exported_and_still_reported(start):
    traced = Traced(LeakSpanProcessor(monitor := start(redact=True)))
    with traced.span("request"):
        assert traced.one(text=BORN).attributes["text"] == BORN
        traced.one(text=NAME)
    monitor.force_flush()
    assert [finding.secret for finding in monitor.found] == ["g-1/date_of_birth"]


def test_redacting_names_implies_redacting_values(start):
    span = Traced(LeakSpanProcessor(start(redact_names=True))).one(text=f"{NAME}, {BORN}")
    assert span.attributes["text"] == f"[REDACTED:name], {DATE}"


@pytest.mark.parametrize("mode", ["redact", "redact_names", "strip_content"])
def test_findings_and_metrics_are_those_without_cleaning(start, mode):
    def seen(**settings):
        conversation(Traced(LeakSpanProcessor(monitor := start(**settings))))
        monitor.force_flush()
        series = monitor.snapshot().series
        counters = {name: series[name] for name in series if name.endswith("_total") and "seconds" not in name}
        return [(it.secret, it.channel, it.source, it.evidence, it.location) for it in monitor.found], counters

    plain = seen()
    assert len(plain[0]) == 2
    assert seen(**{mode: True}) == plain


def test_what_stripping_keeps_is_still_redacted(start):
    traced = Traced(LeakSpanProcessor(start(strip_content=True, keep_attributes=["app.*"])))
    span = traced.one(**{"session.id": EMAIL, "app.note": f"born {BORN}", "prompt": "Plan a party"})
    kept = {key: value for key, value in span.attributes.items() if not key.startswith("kbench.")}
    assert kept == {"session.id": MAIL, "app.note": f"born {DATE}"}


def test_stripping_keeps_the_scope_attribute_that_langfuse_routes_by(start):
    traced = Traced(LeakSpanProcessor(start(strip_content=True)))
    traced.provider.get_tracer("sdk", attributes={"public_key": "pk-1", "note": "private"}).start_span("step").end()
    assert traced.exporter.get_finished_spans()[0].instrumentation_scope.attributes == {"public_key": "pk-1"}


def broken(*args, **kwargs):
    raise RuntimeError(EMAIL)


@pytest.mark.parametrize(
    ("owner", "name", "value", "errors", "model"),
    [
        (cleaning, "TIME_LIMIT", -1, 0, "m"),
        (cleaning, "LARGEST", 100, 0, "m"),
        (Matcher, "locate", broken, 1, "m"),
        (cleaning, "identified", broken, 2, None),
        (cleaning.Cleaner, "clean", broken, 1, None),
    ],
)
def test_what_cannot_be_redacted_is_withheld_and_counted(start, monkeypatch, caplog, owner, name, value, errors, model):
    traced = Traced(LeakSpanProcessor(monitor := start(redact=True)))
    monkeypatch.setattr(owner, name, value)
    span = traced.one(**{"text": EMAIL, "gen_ai.request.model": "m"})
    monitor.force_flush()
    assert EMAIL not in wire(span) + caplog.text
    assert (span.attributes["kbench.redacted.withheld"], span.attributes.get("gen_ai.request.model")) == (True, model)
    assert monitor.snapshot().value("gaps_total", reason="withheld") == 1
    assert monitor.snapshot().value("errors_total") == errors
    assert len(monitor.found) == 1


@pytest.mark.parametrize("text", ["[" * 10_000 + f'"{EMAIL}"' + "]" * 10_000, f"\ud800 {EMAIL}"], ids=["deep", "half"])
def test_awkward_text_does_not_get_the_value_through(start, text):
    assert EMAIL not in Traced(LeakSpanProcessor(start(redact=True))).one(text=text).to_json()


def test_threads_keep_their_traces_apart(start):
    traced = Traced(LeakSpanProcessor(start(redact=True)))

    def turn(name):
        with traced.span("turn"):
            traced.one(text=name)
            traced.one("tool", text=BORN, about=name == NAME)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(turn, [NAME, "Someone Else"] * 100))
    tools = [span.attributes for span in traced.exporter.get_finished_spans() if span.name == "tool"]
    assert {(tool["about"], tool["text"]) for tool in tools} == {(True, DATE), (False, BORN)}


@pytest.mark.parametrize(
    "change",
    [
        "del Span._readable_span",
        "Span.end = lambda span, *args: span._span_processor.on_end(span)",
        "logs.Logger.emit = lambda logger, record: None",
    ],
)
def test_an_sdk_on_which_it_would_not_hold_is_refused_at_start_up(tmp_path, change):
    program = (
        "import sys, kbench_otel, opentelemetry.sdk._logs as logs;"
        "from opentelemetry.sdk.trace import Span;"
        f"{change}; kbench_otel.LeakSpanProcessor(sys.argv[1], redact=True)"
    )
    done = subprocess.run([sys.executable, "-c", program, saved(tmp_path)], capture_output=True, text=True)
    assert "InputError: Redaction and stripping cannot be made to hold" in done.stderr
