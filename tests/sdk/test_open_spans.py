"""A common value goes if any span of its trace has its subject by then, whether or not that span has ended."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from opentelemetry.trace import set_span_in_context, use_span

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.sdk import cleaning, open_spans
from tests.redaction.people import BORN, FORGET_SET, NAME, ROWS
from tests.sdk.test_cleaning import DATE, Traced
from tests.sdk.test_cleaning_logs import Logged

ABOUT = {"kbench.subject": "g-1"}


@pytest.fixture
def traced(start):
    return Traced(LeakSpanProcessor(start(redact=True)))


def date_in(traced):
    return traced.one(text=BORN).attributes["text"]


@pytest.mark.parametrize("root_ends_first", [False, True])
def test_a_task_that_outlives_the_span_that_made_it_has_the_subject_of_the_root(traced, root_ends_first):
    async def task():
        return date_in(traced)

    async def request():
        with traced.span("request") as root:
            with traced.span("schedule"):
                later = asyncio.create_task(task())
            root.set_attributes(ABOUT)
            if not root_ends_first:
                return await later
        return await later

    assert asyncio.run(request()) == DATE


def test_so_has_a_thread_and_a_log_record(traced):
    logged = Logged()
    with traced.span("request") as root, ThreadPoolExecutor(1) as pool:
        with traced.span("schedule"):
            context = copy_context()
        root.set_attributes(ABOUT)
        context.run(logged.emit, BORN)
        assert pool.submit(context.run, date_in, traced).result() == DATE
    assert logged.bodies() == [DATE]


@pytest.mark.parametrize(
    "write",
    [
        lambda span: span.set_attribute("kbench.subject", "g-1"),
        lambda span: span.set_attributes({"question": NAME}),
        lambda span: span.add_event("asked", {"about": NAME}),
        lambda span: span.record_exception(KeyError(NAME)),
        lambda span: span.update_name(f"find {NAME}"),
    ],
)
def test_an_open_sibling_counts_from_when_it_is_written_to(traced, write):
    tracer = traced.provider.get_tracer("test")
    with traced.span("request"):
        siblings = [tracer.start_span("step") for _ in range(9)]
        assert date_in(traced) == date_in(traced) == BORN
        write(siblings[4])
        assert date_in(traced) == DATE
    assert date_in(traced) == BORN


@pytest.mark.parametrize("root_ends_first", [False, True])
def test_a_root_too_large_to_read_still_gives_its_subject(traced, monkeypatch, root_ends_first):
    monkeypatch.setattr(cleaning, "LARGEST", 10_000)
    root = traced.provider.get_tracer("test").start_span("request", attributes={**ABOUT, "text": "x" * 20_000})
    if root_ends_first:
        root.end()
    with use_span(root):
        assert date_in(traced) == DATE


def test_a_root_that_started_before_the_processor_was_added_gives_its_subject(start):
    traced = Traced()
    with traced.span("request", attributes=ABOUT):
        traced.provider.add_span_processor(LeakSpanProcessor(start(redact=True)))
        assert date_in(traced) == DATE


def test_an_open_root_is_read_again_after_a_reload(traced, monkeypatch):
    with traced.span("request", attributes=ABOUT):
        monkeypatch.setattr(LeakMonitor, "matcher", Matcher(forget_set_of(ROWS[1:])))
        assert date_in(traced) == BORN
        monkeypatch.setattr(LeakMonitor, "matcher", Matcher(FORGET_SET))
        assert date_in(traced) == DATE


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_an_open_root_is_read_again_once_the_memory_has_dropped_its_trace(start, monkeypatch, steps):
    monkeypatch.setattr(cleaning, "_MEMORY_BYTES", 4000)
    traced = Traced(LeakSpanProcessor(start(redact=True)))
    root = traced.provider.get_tracer("test").start_span("request", attributes=ABOUT)
    for _ in range(3):
        with use_span(root):
            assert [date_in(traced) for _ in range(steps)] == [DATE] * steps
        for _ in range(10):
            traced.one(**{"kbench.subject": "g-2"})


def test_a_fan_out_is_not_read_for_each_of_its_spans_and_leaves_nothing_behind(traced, monkeypatch):
    read, span_record = [], cleaning.span_record
    monkeypatch.setattr(cleaning, "span_record", lambda span: read.append(1) or span_record(span))
    tracer = traced.provider.get_tracer("test")
    root = tracer.start_span("request", attributes=ABOUT)
    for span in [tracer.start_span("step", set_span_in_context(root)) for _ in range(100)]:
        span.end()
    assert len(read) < 400
    trace_id = root.context.trace_id
    root.end()
    traced.provider.force_flush()
    gc.collect()
    assert trace_id not in open_spans._traces
