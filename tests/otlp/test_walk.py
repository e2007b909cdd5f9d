import json
import random
from dataclasses import asdict

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Link, Status, StatusCode

from kbench_otel.otlp.walk import Request, parse
from kbench_otel.record import OWN_SCOPE, Event, Record
from kbench_otel.sdk.spans import span_record
from tests.otlp.samples import ADDRESS, START, log, logs, message, pairs, protobuf, span, traces

VALUES = {"text": "é", "empty": "", "int": -7, "zero": 0, "real": 0.5, "no": False, "raw": b"\xff", "none": None}
VALUES |= {"list": ["a", 1, ["b"]], "map": {"inner": {"deep": "c"}}}
FULL_SPAN = span(
    0xABC,
    0xDEF,
    VALUES,
    parentSpanId="00000000000000aa",
    flags=0x301,
    kind=3,
    traceState="a=b",
    events=[{"name": "exception", "attributes": pairs({"message": "m"}), "droppedAttributesCount": 1}],
    links=[{"traceId": f"{9:032x}", "spanId": f"{9:016x}", "attributes": pairs({"why": "w"})}],
    status={"code": 2, "message": "failed"},
    droppedAttributesCount=2,
    droppedEventsCount=4,
    droppedLinksCount=8,
)
FORMS = {
    "as specified": lambda request: request,
    "protobuf": message,
    "protobuf's own JSON": lambda request: MessageToDict(message(request)),
    "snake_case": lambda request: MessageToDict(message(request), preserving_proto_field_name=True),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def read(request):
    problems = []
    return [record for _, record in Request(request).entries(problems.append)], problems


@each_form
def test_every_part_of_a_span_reaches_its_record(form):
    expected = Record(
        trace_id=f"{0xABC:032x}",
        span_id=f"{0xDEF:016x}",
        parent_id="00000000000000aa",
        name="step",
        start=START + 0xDEF * 1000,
        end=START + 0xDEF * 1000 + 500,
        attributes=VALUES,
        events=[Event("exception", {"message": "m"})],
        links=[{"why": "w"}],
        status="failed",
        failed=True,
        resource={"service.name": "concierge"},
        local_root=True,
        trace_state="a=b",
        dropped=15,
    )
    (record,), problems = read(form(traces(FULL_SPAN)))
    assert (asdict(record), problems) == (asdict(expected), [])


@each_form
def test_every_part_of_a_log_record_reaches_its_record(form):
    fields = {"eventName": "gen_ai.choice", "attributes": pairs({"a": 1}), "droppedAttributesCount": 3, "flags": 0}
    sent = log(VALUES, timeUnixNano="0", observedTimeUnixNano="5", severityNumber=17, **fields)
    expected = Record(
        signal="log",
        trace_id=f"{1:032x}",
        span_id=f"{1:016x}",
        name="gen_ai.choice",
        start=5,
        end=5,
        attributes={"a": 1},
        failed=True,
        body=VALUES,
        resource={"service.name": "concierge"},
        sampled=False,
        dropped=3,
    )
    (record,), _ = read(form(logs(sent)))
    assert asdict(record) == asdict(expected)


def test_a_span_gives_the_same_record_in_process_and_over_the_wire():
    exporter, provider = InMemorySpanExporter(), TracerProvider(span_limits=SpanLimits(max_span_attributes=2))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("app")
    with (
        tracer.start_as_current_span("root") as root,
        tracer.start_as_current_span("child", links=[Link(root.get_span_context(), {"why": "w"})]) as child,
    ):
        child.set_attributes({"a": "x", "b": [1, 2], "c": True})
        child.add_event("event", {"d": 0.5})
        child.set_status(Status(StatusCode.ERROR, "failed"))
    spans = exporter.get_finished_spans()
    received, _ = read(encode_spans(spans))
    assert [json.dumps(asdict(each)) for each in received] == [json.dumps(asdict(span_record(s))) for s in spans]


def test_ids_in_upper_case_and_numbers_written_either_way_are_read():
    sent = span(startTimeUnixNano=12, endTimeUnixNano="1.3e1", droppedAttributesCount="2", status={"code": "2"})
    sent |= {"traceId": "AB" * 16, "attributes": [{"key": "n", "value": {"intValue": 19840623}}], "future": {}}
    (record,), _ = read(traces(sent))
    assert (record.trace_id, record.start, record.end, record.dropped, record.failed) == ("ab" * 16, 12, 13, 2, True)
    assert record.attributes == {"n": 19840623}


@each_form
def test_a_parent_id_of_zeros_is_no_parent_and_a_log_record_needs_no_trace(form):
    (root,), _ = read(form(traces(span(parentSpanId="0" * 16))))
    (line,), _ = read(form(logs(log("text", trace=0))))
    assert (root.parent_id, root.local_root, line.trace_id, line.sampled) == ("", True, "", True)


@each_form
def test_our_own_findings_are_not_records(form):
    assert read(form(logs(log("a finding"), scope=OWN_SCOPE))) == ([], [])


@each_form
def test_a_repeated_key_and_the_scopes_attributes_are_kept(form):
    request = traces({**span(), "attributes": pairs({"k": "first"}) + pairs({"k": "second"})})
    request["resourceSpans"][0]["scopeSpans"][0]["scope"]["attributes"] = pairs({"owner": "x", "service.name": "y"})
    (record,), _ = read(form(request))
    assert (record.attributes["k"], sorted(record.attributes.values())) == ("second", ["first", "second"])
    assert (record.resource["owner"], record.service_name) == ("x", "concierge")


@pytest.mark.parametrize(
    "value", [ADDRESS, {"newValue": ADDRESS}, {"intValue": ADDRESS}, {"bytesValue": ADDRESS}, {"arrayValue": [ADDRESS]}]
)
def test_a_value_of_an_unknown_shape_is_still_there_to_scan(value):
    (record,), _ = read(traces({**span(), "attributes": [{"key": "k", "value": value}]}))
    assert ADDRESS in json.dumps(record.attributes)


@pytest.mark.parametrize(
    "broken",
    [
        ADDRESS,
        span(traceId=ADDRESS),
        span(traceId="0" * 32),
        span(spanId=""),
        span(name=[ADDRESS]),
        span(endTimeUnixNano=ADDRESS),
        span(endTimeUnixNano="9" * 30),
        span(events=[ADDRESS]),
        {**span(), "attributes": {ADDRESS: ADDRESS}},
    ],
)
def test_a_broken_span_is_named_by_its_place_and_costs_no_other(broken):
    records, (problem,) = read(traces(span(number=1), broken, span(number=3)))
    assert ([int(record.span_id) for record in records], problem.place) == ([1, 3], "span 2")
    assert "Larkspur" not in problem.cause


def test_a_broken_resource_is_reported_and_its_spans_are_still_read():
    request = traces(span())
    request["resourceSpans"][0]["resource"] = "text"
    records, problems = read(request)
    assert (len(records), len(problems)) == (1, 1)


@pytest.mark.parametrize("beside", [{}, {"scopeSpans": []}])
def test_spans_under_the_protocols_old_names_are_read(beside):
    scoped = {"instrumentationLibrary": {"attributes": pairs({"team": "a"})}, "spans": [span()]}
    (record,), problems = read({"resourceSpans": [{**beside, "instrumentationLibrarySpans": [scoped]}]})
    assert (record.name, record.resource, problems) == ("step", {"team": "a"}, [])


def test_text_that_is_cut_inside_a_character_does_not_cost_the_batch():
    request = traces(span(attributes={"text": f"{ADDRESS} é"}), span(number=2))
    data = protobuf(request).replace("é".encode(), b" \xc3")
    records, _ = read(parse(type(message(request)), data))
    assert [record.attributes for record in records] == [{"text": f"{ADDRESS}  \ufffd"}, {}]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["values", "key", "a"]), inner),
    max_leaves=4,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(), JSON)
def test_any_json_in_any_place_gives_records_or_problems_and_no_exception(seed, intruder):
    request = json.loads(json.dumps(traces(FULL_SPAN) | logs(log(VALUES, severityNumber=9))))
    owners = [request]
    for owner in owners:
        owners += [
            part for part in (owner.values() if isinstance(owner, dict) else owner) if type(part) in (dict, list)
        ]
    choice = random.Random(seed).choice
    owner = choice([owner for owner in owners if owner])
    owner[choice(list(owner) if isinstance(owner, dict) else range(len(owner)))] = intruder
    records, _ = read(request)
    assert records, "one intruder cannot cost both the span and the log record"
    assert all(isinstance(record.name, str) and isinstance(record.end, int) for record in records)
