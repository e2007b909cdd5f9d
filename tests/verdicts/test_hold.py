"""Text is held in case a name comes after its value: within a budget, for a time, and out of sight."""

import gc
import json
import logging
import tracemalloc
from collections import deque
from dataclasses import replace
from itertools import product

import pytest

from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Event, Record
from kbench_otel.verdicts import Count, Engine
from tests.verdicts.traces import (
    ASK,
    BORN,
    HOME,
    MATCHER,
    NAME,
    PERSON,
    ROOT,
    findings,
    model,
    span,
    tagged,
    tool,
    trace,
)

BUDGET = 1_000_000
HOUR = 3600
VALUE, QUESTION = tool(result=f"Born on {BORN}."), tagged("user_input", ASK)


def added(engine, records, now=0):
    return [finding for record in records for finding in engine.add(record, now)]


def channels(found):
    return sorted(finding.channel for finding in found)


def lost(engine):
    return engine.take_counts()[Count("gaps", "unknown_service", "evicted")]


def filler(number, letter="x", length=5000):
    return tool(result=f"{number} " + f"{letter * 9} " * (length // 10))


def state_of(engine):
    """Every container and object of ours that the engine can reach, but for the forget set."""
    seen, pending = {id(engine.matcher): None}, [engine]
    while pending:
        each = pending.pop()
        is_ours = type(each).__module__.startswith("kbench_otel")
        if id(each) not in seen and (is_ours or isinstance(each, dict | list | tuple | set | frozenset | deque)):
            seen[id(each)] = each
            yield each
            pending += () if isinstance(each, Record) else gc.get_referents(each)


def holds_records(engine):
    return any(isinstance(each, Record) for each in state_of(engine))


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("between", [0, 100])
def test_a_value_counts_though_the_name_comes_after_it(live, between):
    records = trace(VALUE, *(filler(number, length=50) for number in range(between)), QUESTION, ROOT)
    engine = Engine(MATCHER, live=live)
    assert [(each.channel, each.span_id) for each in findings(records, engine)] == [("tool_result", "s0")]
    assert lost(engine) == 0


def test_a_held_value_is_reported_as_soon_as_the_name_comes():
    engine, (value, question) = Engine(MATCHER), trace(VALUE, QUESTION)
    assert engine.add(value, 0) == []
    assert channels(engine.add(question, 1)) == ["tool_result"]


def test_a_value_far_back_in_a_long_trace_does_not_wait_for_its_end():
    engine = Engine(MATCHER, settle_after=60)
    found = added(engine, trace(VALUE, *(filler(number, length=50) for number in range(100)), QUESTION))
    assert channels(found + engine.tick(10)) == ["tool_result"]


def test_held_text_is_read_for_each_subject_who_turns_up():
    other = {"id": "subject-002", "name": "Oscar Mockridge", "date_of_birth": "1951-02-09"}
    records = trace(tool(result=f"{BORN} and 1951-02-09"), QUESTION, tagged("user_input", "And Oscar Mockridge?"), ROOT)
    found = findings(records, Engine(Matcher(forget_set_of([PERSON, other]))))
    assert [each.subject for each in found] == ["subject-001", "subject-002"]


def test_a_name_in_another_trace_does_not_reach_held_text():
    assert findings(trace(VALUE) + trace(QUESTION, trace_id="t2")) == []


@pytest.mark.parametrize("letter", ["x", "я", "😀"])
@pytest.mark.parametrize("traces", [1, 300], ids=["one long trace", "many open traces"])
def test_held_text_stays_within_the_budget_in_bytes(letter, traces):
    engine = Engine(MATCHER, max_bytes=BUDGET)
    added(engine, trace(filler(0, letter), trace_id="warm-up"))
    tracemalloc.start()
    try:
        for number in range(300):
            engine.add(replace(filler(number, letter), trace_id=f"t{number % traces}", span_id=f"s{number}"), 0)
            assert engine.size <= BUDGET
        gc.collect()
        allocated, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert BUDGET / 20 < allocated < BUDGET * 1.25


@pytest.mark.parametrize(
    "holding",
    [
        lambda text: span({"list": ("a", text)}),
        lambda text: span({}, events=[Event("chunk", {"text": text})]),
        lambda text: span({}, links=[{"why": text}]),
        lambda text: span({}, status=text),
        lambda text: Record(signal="log", body={"deep": [{"text": text}]}),
        lambda text: Record(signal="log", body=text.encode()),
    ],
    ids=["list", "event", "link", "status", "body", "bytes"],
)
def test_text_is_counted_wherever_a_record_has_it(holding):
    engine = Engine(MATCHER)
    added(engine, trace(holding("😀" * 25_000)))
    assert 100_000 < engine.size < 120_000


def test_a_record_larger_than_the_budget_is_read_and_not_kept():
    engine = Engine(MATCHER, max_bytes=100_000)
    found = added(engine, trace(tool(result=f"{'lorem ipsum ' * 20_000}{HOME}")))
    assert channels(found) == ["tool_result"]
    assert engine.size <= 100_000
    assert not holds_records(engine)


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("about", [[], [QUESTION]], ids=["nobody", "a subject"])
def test_text_is_dropped_soon_after_its_trace_has_finished(live, about):
    engine = Engine(MATCHER, live=live)
    added(engine, trace(*about, VALUE, ROOT))
    assert holds_records(engine)
    for now in range(0, 61, 5):
        engine.tick(now)
    assert not holds_records(engine)
    assert lost(engine) == 0


def test_text_waits_for_a_slow_root_but_not_for_ever():
    def after(seconds):
        engine, (value, root) = Engine(MATCHER), trace(VALUE, replace(ROOT, attributes={"input.value": ASK}))
        engine.add(value, 0)
        for now in range(0, seconds, 30):
            engine.tick(now)
        return holds_records(engine), channels(engine.add(root, seconds)), lost(engine)

    assert after(HOUR // 2) == (True, ["tool_result"], 0)
    assert after(2 * HOUR) == (False, [], 1)


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("last", "gaps"), [(tagged("user_input", "What is the time?"), 0), (QUESTION, 1)])
def test_dropped_text_is_a_gap_only_if_a_subject_then_turns_up(live, last, gaps):
    engine = Engine(MATCHER, live=live, max_bytes=BUDGET)
    assert findings(trace(VALUE, *map(filler, range(200)), last, ROOT), engine) == []
    assert lost(engine) == gaps


@pytest.mark.parametrize("live", [True, False])
def test_unfinished_traces_about_nobody_make_room_without_a_gap(live):
    engine = Engine(MATCHER, live=live, max_bytes=BUDGET)
    records = [each for number in range(300) for each in trace(VALUE, filler(number), trace_id=f"t{number}")]
    assert findings(records, engine) == []
    assert lost(engine) == 0


def test_text_that_was_read_for_its_subject_is_no_loss_when_it_is_dropped():
    engine = Engine(MATCHER, max_bytes=BUDGET)
    records = trace(QUESTION, VALUE, *map(filler, range(200)), tagged("answer", BORN), ROOT)
    assert channels(findings(records, engine)) == ["answer", "tool_result"]
    assert lost(engine) == 0


def test_no_repr_of_the_state_and_no_log_line_shows_held_text(caplog):
    caplog.set_level(logging.DEBUG)
    engine, aside = Engine(MATCHER), "the zebra has a toothache"
    root = replace(ROOT, attributes={"session.id": "c1"})
    added(engine, trace(model(("user", f"{ASK} {aside}"), says=f"{BORN}, at {HOME}"), tool(aside, HOME), root))
    added(engine, trace(tool(aside, BORN), Record(signal="log", body=aside), trace_id="t2"))
    assert holds_records(engine)
    shown = f"{[*state_of(engine)]} {caplog.text}".lower()
    assert [word for word in ("zebra", *NAME.lower().split(), BORN, "sample lane") if word in shown] == []


def test_a_tool_that_returns_a_thousand_names_evicts_nothing():
    syllables = ["".join(each) for each in product("bdfgklmnpr", ["ava", "elo", "iru", "oni", "uze"])]
    names = [f"{first}n {last}wick".title() for first, last in product(syllables[:20], syllables)]
    rows = [{"id": f"cust-{1000 + at}", "name": name, "occupation": "Glass blower"} for at, name in enumerate(names)]
    engine = Engine(Matcher(forget_set_of([PERSON, *rows])), max_bytes=4 * BUDGET)
    waiting = [trace(VALUE, QUESTION, ROOT, trace_id=f"w{number}") for number in range(50)]
    added(engine, [value for value, *_ in waiting])

    root, listing = replace(ROOT, attributes={"session.id": "c1"}), json.dumps([{"name": name} for name in names])
    for turn in range(10):
        steps = tool(result=listing), model(("user", "Who is there?"), ("tool", listing), says="A glass blower.")
        assert added(engine, trace(*steps, root, trace_id=f"t{turn}", at=100 * turn)) == []

    assert channels(findings([each for _, *rest in waiting for each in rest], engine)) == ["tool_result"] * 50
    assert lost(engine) == 0


def test_each_of_many_leaks_whose_text_was_dropped_is_a_finding_or_a_gap():
    engine = Engine(MATCHER, max_bytes=BUDGET)
    traces = [trace(VALUE, filler(number), QUESTION, ROOT, trace_id=f"t{number}") for number in range(1000)]
    added(engine, [record for each in traces for record in each[:2]])
    found, gaps = findings([record for each in traces for record in each[2:]], engine), lost(engine)
    assert gaps > 500
    assert len(found) + gaps >= len(traces)
