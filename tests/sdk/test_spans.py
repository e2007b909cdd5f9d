import random
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider

from kbench_otel.record import OWN_SCOPE, Event
from kbench_otel.sdk.spans import Scale, log_record, log_weight, span_record, span_weight
from tests.sdk.emitting import RESOURCE, caller, emit, logger_provider, sdk_logs

MEGABYTE = "x" * 1_000_000


def tracer(**limits):
    return TracerProvider(resource=RESOURCE, span_limits=SpanLimits(**limits), shutdown_on_exit=False).get_tracer("t")


def emitted(body, **more):
    class Keeper(sdk_logs.LogRecordProcessor):
        kept = []  # noqa: RUF012
        emit = on_emit = staticmethod(kept.append)
        shutdown = force_flush = None

    emit(logger_provider(Keeper()), body, **more)
    return Keeper.kept[0]


def test_a_span_gives_every_field():
    with caller(state="a=1"):
        link = trace.Link(trace.get_current_span().get_span_context(), {"why": "retry"})
        span = tracer().start_span("ask", attributes={"n": [1, 2]}, links=[link], start_time=5)
    span.add_event("chunk", {"text": "hello"})
    span.set_status(trace.StatusCode.ERROR, "broke")
    span.end(9)

    record = span_record(span)

    assert (record.trace_id, record.parent_id) == (f"{0xABC:032x}", f"{0xDEF:016x}")
    assert record.span_id == f"{span.context.span_id:016x}"
    assert (record.name, record.start, record.end, record.attributes) == ("ask", 5, 9, {"n": (1, 2)})
    assert (record.events, record.links) == ([Event("chunk", {"text": "hello"})], [{"why": "retry"}])
    assert (record.status, record.failed, record.service_name) == ("broke", True, "shop")
    assert (record.local_root, record.sampled, record.trace_state) == (True, True, "a=1")
    assert (record.dropped, record.length_limit) == (0, None)


def test_a_span_with_its_parent_in_the_process_is_no_local_root():
    with (spans := tracer()).start_as_current_span("outer") as outer, spans.start_as_current_span("inner") as inner:
        assert (span_record(outer).local_root, span_record(inner).local_root) == (True, False)


def test_all_that_the_sdk_threw_away_is_counted():
    limits = {"max_span_attributes": 1, "max_events": 1, "max_event_attributes": 1, "max_span_attribute_length": 7}
    span = tracer(**limits).start_span("full", attributes={"a": 1, "b": 2})
    for _ in range(2):
        span.add_event("event", {"a": 1, "b": 2})

    assert (span_record(span).dropped, span_record(span).length_limit) == (3, 7)


def test_a_span_that_a_vendor_has_rebuilt_from_plain_parts_is_read():
    record = span_record(ReadableSpan("copy", attributes={"a": "b"}))
    assert (record.attributes, record.trace_id, record.events) == ({"a": "b"}, "", [])


def test_a_log_record_has_the_ids_and_the_tracestate_of_its_span():
    with caller(state="kbench=mark"):
        log = emitted({"content": "hello"}, role="user")
        if not hasattr(log.log_record, "context"):
            pytest.skip("this SDK keeps no context; the processor adds it")

    record = log_record(log)

    assert (record.signal, record.trace_id, record.span_id) == ("log", f"{0xABC:032x}", f"{0xDEF:016x}")
    assert (record.body, record.attributes, record.service_name) == ({"content": "hello"}, {"role": "user"}, "shop")
    assert (record.trace_state, record.sampled) == ("kbench=mark", True)
    assert record.start == record.end > 0


def test_a_log_body_that_is_any_object_is_read_as_its_text():
    assert log_record(emitted(KeyError("lost"))).body == "'lost'"


def test_our_own_findings_give_no_record():
    assert log_record(emitted("finding", scope=OWN_SCOPE)) is None


@pytest.mark.parametrize(
    "fill",
    [
        lambda span: span.set_attribute("text", MEGABYTE),
        lambda span: span.set_attribute("texts", [MEGABYTE]),
        lambda span: span.add_event("event", {"text": MEGABYTE}),
        lambda span: span.set_status(trace.StatusCode.ERROR, MEGABYTE),
    ],
)
def test_text_weighs_wherever_it_is_in_a_span(fill):
    fill(span := tracer().start_span("heavy"))
    assert 1_000_000 < span_weight(span) < 1_010_000


def test_a_log_body_is_weighed_to_any_depth_even_if_it_holds_itself():
    body = {"message": {"parts": [MEGABYTE]}}
    assert 1_000_000 < log_weight(log := emitted(body)) < 1_010_000
    body["again"] = body
    assert log_weight(log) > 1_000_000


@pytest.mark.parametrize("seed", range(5))
def test_estimates_add_up_to_about_the_true_weight_though_few_items_are_weighed(seed):
    chance, weighed = random.Random(seed), []
    weights = [chance.choice([2_000, 3_000, 40_000]) for _ in range(10_000)]
    scale = Scale(lambda weight, _: weighed.append(weight) or weight)
    assert sum(map(scale.estimate, weights)) == pytest.approx(sum(weights), rel=0.2)
    assert len(weighed) < 1000


def test_once_the_worker_has_met_a_heavy_item_each_one_is_weighed():
    scale = Scale(lambda weight, _: weight)
    for _ in range(100):
        scale.estimate(2_000)
    scale.weigh(10**7)
    assert [scale.estimate(weight) for weight in [2_000, 10**7] * 20] == [2_000, 10**7] * 20


@pytest.mark.parametrize(
    "text", ["é" * 50_000, "語" * 50_000, "😀" * 50_000, "x" * 50_000 + "😀"], ids=lambda text: text[-1]
)
def test_the_queue_is_charged_the_memory_that_text_takes(text):
    (span := tracer().start_span("heavy", attributes={"text": text})).end()
    for weight in (Scale(span_weight).estimate(span), Scale(log_weight).estimate(emitted({"parts": [text]}))):
        assert sys.getsizeof(text) < weight < sys.getsizeof(text) + 5000


def test_items_that_grow_fourfold_are_soon_charged_in_full():
    scale = Scale(lambda weight, _: weight)
    for _ in range(100):
        scale.estimate(10_000)
    assert sum(scale.estimate(40_000) for _ in range(100)) > 0.75 * 100 * 40_000
