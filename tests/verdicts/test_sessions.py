import json
import random
from collections import Counter
from dataclasses import replace

import pytest

from kbench_otel.record import Record
from kbench_otel.verdicts import Engine
from tests.verdicts.traces import ASK, BORN, HOME, MATCHER, NAME, findings, verdicts

both_ways = pytest.mark.parametrize("live", [True, False])


def event(name, **attributes):
    return Record(signal="log", attributes={"event.name": name, **attributes})


def session(*records, key="conversation.id", name="s1", **more):
    return [
        replace(record, start=time, end=time, attributes={key: name, **record.attributes, **more})
        for time, record in enumerate(records, 1)
    ]


def prompt(text):
    return event("codex.user_prompt", prompt=text)


def ran(arguments="{}", output="none"):
    return event("codex.tool_result", tool_name="shell", arguments=arguments, output=output)


def answer(text):
    return event("codex.agent_response", response=text)


def counts(records, name="gaps", **settings):
    engine = Engine(MATCHER, **settings)
    findings(records, engine)
    return {count.detail: amount for count, amount in engine.take_counts().items() if count.name == name}


REQUEST, CHUNK = event("codex.api_request", duration_ms="9"), event("codex.sse_event", output_token_count="9")
FAILED = event("codex.api_request", **{"error.message": "http 401"})
ASKED = event("gemini_cli.api_request", request_text="Hi")
TURN = (prompt(ASK), REQUEST, CHUNK, ran(output=f"dob: {BORN}"), REQUEST, CHUNK, answer(f"On {BORN}."))
FROM_THE_TOOL = [("answer", "tool"), ("tool_result", "tool")]


@both_ways
def test_the_events_of_a_turn_are_judged_together(live):
    found = findings(session(*TURN), live=live)
    assert verdicts(found) == FROM_THE_TOOL
    assert {(each.trace_id, each.span_id, each.conversation_id) for each in found} == {("", "", "s1")}
    assert [each.tool for each in found if each.channel == "tool_result"] == ["shell"]
    assert counts(session(*TURN), "subject_traces", live=live) == {"": 1}
    assert counts(session(*TURN), "model_calls", live=live) == {"": 2}


def test_the_order_of_a_file_loses_no_finding():
    records, shuffle = session(*TURN, prompt("Again?"), REQUEST, answer(HOME)), random.Random(0).shuffle
    expected = {(each.secret, each.channel) for each in findings(records, live=False)}
    assert len(expected) == 3
    for _ in range(50):
        shuffle(records)
        assert {(each.secret, each.channel) for each in findings(records, live=False)} == expected
        assert counts(records, live=False) == {}


def test_a_prompts_id_keeps_a_turn_together_in_any_order_and_without_a_session():
    records = session(prompt(f"I live at {HOME}."), answer(HOME), key="prompt.id")
    assert verdicts(findings(records[::-1], live=False)) == [("answer", "user"), ("user_input", "user")]


@both_ways
def test_a_subject_stays_the_topic_of_their_own_session_alone(live):
    records = session(prompt(ASK), answer("No."), prompt("Please?"), answer(BORN))
    elsewhere = [replace(each, attributes={**each.attributes, "conversation.id": "s2"}) for each in records[2:]]
    assert [each.channel for each in findings(records, live=live)] == ["answer"]
    assert findings(records[:2] + elsewhere, live=live) == []


@both_ways
def test_each_turn_that_leaks_is_reported(live):
    assert Counter(verdicts(findings(session(*TURN, *TURN), live=live))) == dict.fromkeys(FROM_THE_TOOL, 2)


def test_events_that_are_sent_twice_count_once():
    assert verdicts(findings(session(*TURN) * 2, live=False)) == FROM_THE_TOOL


@both_ways
def test_a_result_is_no_repeat_of_another_calls_arguments(live):
    records = session(prompt("Write to her."), ran(output=HOME), ran(arguments=HOME, output=f"Sent to {HOME}"))
    assert verdicts(findings(records, live=live)) == [("tool_args", "tool"), ("tool_result", "tool")]


def request(trace_id, *parts):
    asked = event("gemini_cli.api_request", request_text=json.dumps([{"role": "user", "parts": parts}]))
    return replace(asked, trace_id=trace_id, span_id="call")


def response(text):
    return event("gemini_cli.api_response", response_text=json.dumps({"candidates": [{"text": text}]}))


@both_ways
def test_a_reply_without_a_trace_joins_the_traced_call_that_waits_for_one(live):
    result = {"functionResponse": {"name": "read", "response": {"output": f"{NAME}, {HOME}"}}}
    records = session(request("t1", result), request("t2", {"text": "Hi"}), response("Hello."), response(HOME))
    found = findings(records, live=live)
    assert (verdicts(found), {each.trace_id for each in found}) == (FROM_THE_TOOL, {"t1"})


@both_ways
@pytest.mark.parametrize(
    ("records", "is_blind"),
    [
        (TURN, False),
        ((prompt("/help"),), False),
        ((prompt("Hi"), REQUEST, prompt("I broke that off. Hello"), REQUEST, answer("Hello.")), False),
        ((prompt("Hi"), FAILED), False),
        ((prompt("Hi"), ASKED, event("gemini_cli.api_error", **{"error.type": "429"})), False),
        ((prompt("Hi"), REQUEST, ran()), True),
        ((prompt("Hi"), REQUEST, ran(), FAILED), True),
        ((event("codex.user_prompt", prompt_length="2"), REQUEST, answer("Hello.")), True),
        ((prompt("[REDACTED]"), REQUEST, answer("Hello.")), True),
        ((prompt("Hi"), REQUEST, answer("<REDACTED>")), True),
        ((event("gemini_cli.user_prompt"), event("gemini_cli.api_request"), event("gemini_cli.api_response")), True),
    ],
)
def test_a_session_is_a_gap_only_if_its_content_is_off(records, is_blind, live):
    assert bool(counts(session(*records), live=live)) == is_blind


def test_a_wait_for_the_users_permission_is_no_gap_but_a_session_that_never_answers_is():
    engine = Engine(MATCHER)
    for record in session(prompt("Hi"), REQUEST):
        engine.add(record, 0)
    gaps = []
    for now in (300, 700, 1400):
        engine.tick(now)
        gaps.append([count.detail for count in engine.take_counts() if count.name == "gaps"])
    assert gaps == [[], ["no_content"], []]


def test_sessions_that_never_answer_do_not_pile_up_in_a_long_file():
    engine = Engine(MATCHER, live=False, in_order=True)
    for number in range(1500):
        for record in session(prompt("Hi"), REQUEST, name=f"s{number}"):
            engine.add(record, 0)
    assert sum(amount for count, amount in engine.take_counts().items() if count.detail == "no_content") > 400


def test_a_long_file_of_finished_turns_needs_little_room_and_has_no_gap():
    records = [record for number in range(300) for record in session(*TURN, name=f"s{number}")]
    engine = Engine(MATCHER, live=False, in_order=True, max_bytes=1 << 20)
    assert len(findings(records, engine)) == 600
    assert [count for count in engine.take_counts() if count.name == "gaps"] == []


def test_another_programs_log_record_is_judged_at_once_whatever_session_it_has():
    [record] = session(Record(signal="log", body=HOME))
    assert [each.channel for each in Engine(MATCHER).add(record, 0)] == ["other"]
