"""Whatever shape a record has, the engine neither raises nor loses what is in it."""

import json
import random

import pytest

from kbench_otel.channels import messages as words
from kbench_otel.channels.conventions import EVENTS, SLOTS
from kbench_otel.record import Event, Record
from kbench_otel.verdicts import Engine, rules
from tests.verdicts.traces import HOME, MATCHER, findings, logged, tool, trace

KEYS = [*sorted(words.MESSAGE_KEYS), *words.SPEAKERS_BY_KEY, *["role", "type", "id", "name", "lc", "node", 7] * 4]
LEAVES = [*words.SPEAKERS, *words.KINDS_BY_TYPE, *words.HOSTED_TOOLS, *[None, "", 0, 1.5, True, b"\xff", [], {}] * 5]
ROLES = [{}, *({"openinference.span.kind": kind} for kind in ("LLM", "TOOL", "RETRIEVER", "AGENT", "CHAIN"))]


def around(value, chance):
    for _ in range(chance.randrange(5)):
        siblings = {chance.choice(KEYS): chance.choice(LEAVES) for _ in range(chance.randrange(4))}
        value = chance.choice([{**siblings, chance.choice(KEYS): value}, [chance.choice(LEAVES), value], (value,)])
    return chance.choice([value, value, repr(value), json.dumps(value, default=str)])


def odd_record(chance):
    value, attributes = around(HOME, chance), chance.choice(ROLES)
    key = chance.choice(list(SLOTS)) + chance.choice(["", "", ".0", ".0.content", ".1.0."])
    name = chance.choice(["", *EVENTS])
    return chance.choice(
        [
            Record(attributes={**attributes, key: value}, local_root=chance.random() < 0.3),
            Record(attributes=attributes, events=[Event(name, {chance.choice([key, "content"]): value})]),
            Record(signal="log", span_id="call", name=name, attributes=attributes, body=value),
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_secret_in_a_record_of_any_shape_is_a_finding(seed):
    chance = random.Random(seed)
    for _ in range(200):
        record = odd_record(chance)
        assert findings(trace(record)), record.content


def test_a_log_record_outside_any_trace_counts_once_when_it_is_sent_again():
    record = Record(signal="log", start=5, end=5, body=HOME)
    assert len(findings([record, record], live=False)) == 1
    assert len(findings([record, record], live=True)) == 2


def test_messages_that_wait_for_their_call_count_towards_the_state():
    clean, leaking = Engine(MATCHER), Engine(MATCHER)
    clean.add(*trace(logged("user", "Hi")), 0)
    leaking.add(*trace(logged("user", HOME)), 0)
    assert leaking.size > clean.size


@pytest.mark.parametrize("call", [tool(result=HOME), tool(HOME, HOME), tool(status=HOME)])
def test_a_tool_that_keeps_giving_a_secret_does_not_have_the_trace_judged_each_time(call, monkeypatch):
    judged = []
    monkeypatch.setattr(
        "kbench_otel.verdicts.sources.exposures", lambda *a, **k: judged.append(1) or rules.exposures(*a, **k)
    )
    assert len(findings(trace(*[call] * 100))) == 1
    assert len(judged) <= 2  # When it is first seen, and perhaps when the trace settles.
