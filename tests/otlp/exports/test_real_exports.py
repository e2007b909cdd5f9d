"""What the SDK, LangChain and Jaeger really write."""

import io
import json
from functools import partial
from urllib.request import urlopen

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs import export as log_export
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags, TraceState, use_span

from kbench_otel.otlp import saved
from kbench_otel.verdicts import drill_tracestate
from tests.otlp.exports.written import LEAKS, QUESTION, REPLY, RESULT, STEPS
from tests.otlp.samples import ADDRESS, BIRTH_DATE, NAME
from tests.parts import eventually, package
from tests.sdk.jaeger import running_jaeger

RESOURCE = Resource({"service.name": "concierge"})
PRINTS = ["Starting\n", "[INFO] ready\n", "{'a': 1}\n", '{"level": "info"}\n', "[1, 2]\n", "  x\n", "{\n", "no end"]


def tracer_for(exporter):
    provider = TracerProvider(resource=RESOURCE, shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("app")


def run_turn(exporter, between=lambda: None):
    """Gives the trace's id."""
    tracer, (turn, chat, tool) = tracer_for(exporter), STEPS
    with tracer.start_as_current_span(turn.name, attributes=turn.attributes) as root:
        for step in (tool, chat):
            between()
            tracer.start_span(step.name, attributes=step.attributes).end()
    between()
    return f"{root.get_span_context().trace_id:032x}"


def printed(text="", **options):
    out = io.StringIO()
    run_turn(ConsoleSpanExporter(out=out, **options), lambda: out.write(text))
    return out.getvalue()


@pytest.mark.parametrize("text", ["", *PRINTS, "".join(PRINTS)])
def test_the_console_exporters_spans_are_read_among_whatever_the_program_prints(scan, text):
    found = scan(printed(text))
    assert (found.leaks, {each["service_name"] for each in found.findings}) == (LEAKS, {"concierge"})
    assert ("Scanned 3 spans" in found.summary, "Not " in found.summary) == (True, False)


def test_spans_that_are_printed_one_to_a_line_are_read(scan):
    assert scan(printed("Working\n", formatter=lambda span: span.to_json(indent=None) + "\n")).leaks == LEAKS


@pytest.mark.parametrize("said", [f"Home: {ADDRESS}\n", json.dumps({"name": NAME, "born": BIRTH_DATE}) + "\n"])
@pytest.mark.parametrize("layout", ["{said}{spans}", "{spans}{said}"])
def test_what_the_program_prints_is_scanned_too(scan, said, layout):
    spans = printed().replace(ADDRESS, "home").replace(BIRTH_DATE, "a Monday")
    assert [each["channel"] for each in scan(layout.format(said=said, spans=spans)).findings] == ["other"]


def test_a_span_that_is_cut_is_not_taken_for_a_print(scan):
    assert "not valid JSON" in scan(printed()[:-100]).summary


def test_prints_that_are_too_long_to_wait_for_a_span_are_reported(scan, monkeypatch):
    monkeypatch.setattr(saved, "_MOST_PRINTED", 1000)
    found = scan("Starting\n" * 50 + printed())
    assert (found.leaks, "Not read" in found.summary) == (LEAKS, True)


def test_the_console_exporters_log_records_join_their_span(scan):
    if not hasattr(log_export, "ConsoleLogRecordExporter"):
        pytest.skip("this SDK has no events in log records")
    out, logs = io.StringIO(), LoggerProvider(resource=RESOURCE, shutdown_on_exit=False)
    logs.add_log_record_processor(log_export.SimpleLogRecordProcessor(log_export.ConsoleLogRecordExporter(out=out)))
    tracer, logger = tracer_for(ConsoleSpanExporter(out=out)), logs.get_logger("app")
    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
        logger.emit(event_name="gen_ai.user.message", body=QUESTION[0])
        logger.emit(event_name="gen_ai.choice", body={"index": 0, "message": REPLY})
    found = scan(out.getvalue())
    assert found.leaks == {(f"guest-1/{field}", "answer", "weights", None) for field in ("address", "date_of_birth")}
    assert ("1 span and 2 log records" in found.summary, "Not " in found.summary) == (True, False)


def test_the_runs_that_langchain_makes_are_read(scan, monkeypatch):
    package("langchain_core")
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import ToolMessage
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import Tool
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

    def turn(question):
        result = Tool("crm_lookup", lambda guest: RESULT, "Looks a guest up.").invoke("7")
        model = FakeListChatModel(responses=[REPLY["content"]])
        return model.invoke([("user", question), ToolMessage(result, tool_call_id="1")]).content

    collector = RunCollectorCallbackHandler()
    RunnableLambda(turn).invoke(QUESTION[0]["content"], {"callbacks": [collector]})
    (root,) = collector.traced_runs
    runs = [run.model_dump() for run in (root, *root.child_runs)]
    found = scan(
        json.dumps(runs, default=lambda value: value.model_dump() if hasattr(value, "model_dump") else str(value))
    )
    assert (found.leaks, {each["trace_id"] for each in found.findings}) == (LEAKS, {root.id.hex})


def fetched(url):
    with urlopen(url, timeout=30) as response:
        return response.read().decode()


@pytest.mark.system
def test_each_of_jaegers_apis_gives_the_leaks_that_were_sent_to_it(scan, tmp_path):
    with running_jaeger(tmp_path) as jaeger:
        trace_id = run_turn(OTLPSpanExporter(f"{jaeger.endpoint}/v1/traces"))
        eventually(lambda: len(jaeger.get(f"traces/{trace_id}")[0]["spans"]) == len(STEPS))
        for path in ("traces?service=concierge", f"traces/{trace_id}", f"v3/traces/{trace_id}"):
            found = scan(eventually(partial(fetched, f"http://127.0.0.1:{jaeger.query_port}/api/{path}")))
            assert (found.leaks, {each["trace_id"] for each in found.findings}) == (LEAKS, {trace_id}), path
            assert "Not " not in found.summary


def test_a_drill_is_known_by_the_trace_state_that_is_printed(scan):
    state = TraceState.from_header([drill_tracestate("token", f"{7:032x}")])
    caller = NonRecordingSpan(SpanContext(7, 1, is_remote=True, trace_flags=TraceFlags(1), trace_state=state))
    with use_span(caller):
        found = scan(printed(), flags=["--drill-token", "token"])
    assert [each["drill"] for each in found.findings] == [True] * len(LEAKS)
