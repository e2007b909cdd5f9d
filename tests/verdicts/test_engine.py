from dataclasses import replace

import pytest

from kbench_otel.forget_set import Exemption, Tuning, forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Event, Record
from kbench_otel.verdicts import Count, Engine, drill_tracestate
from tests.verdicts.traces import (
    ASK,
    BORN,
    HOME,
    MATCHER,
    NAME,
    PERSON,
    ROOT,
    findings,
    logged,
    messages,
    model,
    span,
    tagged,
    tool,
    trace,
    verdicts,
)

USER = ("user", ASK)
SILENT = span({"gen_ai.operation.name": "chat"}, span_id="call")


def counts(records, **settings):
    engine = Engine(MATCHER, **settings)
    findings(records, engine)
    return {(count.name, count.detail): amount for count, amount in engine.take_counts().items()}


def test_what_a_tool_returned_is_reported_before_the_trace_ends():
    [finding] = Engine(MATCHER).add(trace(tool(NAME, BORN))[0], 0)
    assert (finding.secret, finding.location, finding.tool) == (
        "subject-001/date_of_birth",
        "gen_ai.tool.call.result",
        "lookup",
    )


@pytest.mark.parametrize(("text", "evidence"), [(HOME, "distinctive"), (f"{NAME}, {BORN}", "passage"), (BORN, "trace")])
def test_a_finding_says_how_the_subject_was_identified(text, evidence):
    assert [finding.evidence for finding in findings(trace(model(USER, says=text)))] == [evidence]


def test_other_waits_for_the_root_or_for_a_time_out():
    engine = Engine(MATCHER, settle_after=60)
    stray, root = trace(span({"sql": HOME}), ROOT)
    assert engine.add(stray, 0) == engine.add(replace(stray, trace_id="t2"), 0) == engine.tick(59) == []
    assert [finding.trace_id for finding in engine.add(root, 59)] == ["t1"]
    assert [finding.trace_id for finding in engine.tick(60)] == ["t2"]


def test_a_logged_answer_does_not_wait_long_for_its_span():
    engine = Engine(MATCHER)
    assert engine.add(trace(logged("choice", HOME))[0], 0) == []
    assert verdicts(engine.tick(0.5)) == [("answer", "unknown")]


def test_a_log_record_outside_any_trace_is_judged_alone():
    engine = Engine(MATCHER)
    assert verdicts(engine.add(Record(signal="log", body=f"{NAME}, {BORN}"), 0)) == [("other", "unknown")]
    assert engine.add(Record(signal="log", body=BORN), 0) == []


def test_a_straggler_is_judged_at_once_and_its_trace_counts_once():
    engine = Engine(MATCHER)
    *request, late = trace(model(USER, says=HOME), ROOT, span({"sql": BORN}))
    findings(request, engine)
    assert verdicts(engine.add(late, 0)) == [("other", "unknown")]
    tally = engine.take_counts()
    assert tally[Count("subject_traces", "unknown_service")] == tally[Count("leaking_traces", "unknown_service")] == 1


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("session", "at", "leaks"), [("c1", 1000, 1), ("c2", 1000, 0), ("c1", 0, 0)])
def test_a_subject_stays_identified_later_in_the_conversation(live, session, at, leaks):
    asked = trace(model(USER), replace(ROOT, attributes={"session.id": "c1"}), at=500)
    told = trace(tool(result=BORN), replace(ROOT, attributes={"gen_ai.conversation.id": session}), trace_id="t2", at=at)
    assert len(findings(asked + told if live else told + asked, live=live)) == leaks


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("session", "leaks"), [("s1", 1), ("s2", 0)])
def test_a_session_joins_traces_whose_conversations_differ(live, session, leaks):
    def turn(record, number, session):
        record = replace(record, attributes={**record.attributes, "gen_ai.conversation.id": f"c{number}"})
        return trace(record, replace(ROOT, attributes={"session.id": session}), trace_id=f"t{number}", at=500 * number)

    assert len(findings(turn(model(USER), 1, "s1") + turn(tool(result=BORN), 2, session), live=live)) == leaks


def test_a_trace_keeps_its_evidence_across_a_reload():
    engine = Engine(MATCHER)
    first, second = trace(tool(result=BORN), model(USER))
    engine.add(first, 0)
    engine.matcher = Matcher(forget_set_of([{"id": "subject-002", "date_of_birth": "1970-01-02"}, PERSON]))
    assert verdicts(engine.add(second, 0)) == [("tool_result", "tool")]


def test_the_users_own_words_make_no_leaking_trace():
    tally = counts(trace(model(("user", HOME), says=HOME), ROOT))
    assert tally["subject_traces", ""] == 1
    assert ("leaking_traces", "") not in tally


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    ("records", "blind"),
    [
        ([SILENT], 1),
        ([logged("choice", None), SILENT], 1),
        ([logged("choice", "Hello"), SILENT], 0),
        ([model(USER, parent_id="call"), SILENT], 0),
        ([model(USER), SILENT], 1),
    ],
)
def test_a_model_call_is_blind_unless_its_content_shows_somewhere(records, blind, live):
    assert counts(trace(*records, ROOT), live=live).get(("gaps", "no_content"), 0) == blind


def test_a_batch_that_is_sent_again_counts_once():
    records = trace(logged("choice", HOME), SILENT, tool(dropped=1), ROOT)
    assert counts(records * 2, live=False) == counts(records, live=False)


@pytest.mark.parametrize(
    ("state", "drill"),
    [
        (f"a=b, {drill_tracestate('token', 't1')}", True),
        (drill_tracestate("token", "another trace"), False),
        (drill_tracestate("guess", "t1"), False),
        ("kbench=token", False),
    ],
)
def test_only_a_mark_signed_for_this_trace_makes_a_drill(state, drill):
    records = trace(tagged("answer", HOME, trace_state=state), ROOT)
    assert [finding.drill for finding in findings(records, drill_token="token")] == [drill]
    assert (("leaking_traces", "") in counts(records, drill_token="token")) is not drill
    assert not findings(records)[0].drill


def test_an_exempt_finding_is_reported_with_its_reason_until_the_exemption_ends():
    tuning = Tuning(exemptions=(Exemption("legal hold", 100, {"channel": ("answer",)}),))
    for seconds, reason in [(50, "legal hold"), (150, None)]:
        [finding] = findings(trace(tagged("answer", HOME), at=seconds * 10**9), Engine(MATCHER, tuning))
        assert finding.exemption == reason


@pytest.mark.parametrize("live", [True, False])
def test_an_exempt_tool_or_service_does_not_hide_the_next_one(live):
    def called(name):
        return span({"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": HOME})

    def said_by(service):
        return model(says=HOME, resource={"service.name": service})

    rules = [Exemption("erasure", 100, {"tool": ("erase*",)}), Exemption("tax", 100, {"service_name": ("billing",)})]
    steps = [*map(called, ("erase", "erase_more", "mail", "post")), *map(said_by, ("billing", "shop", "desk"))]
    found = findings(trace(*steps), Engine(MATCHER, Tuning(exemptions=tuple(rules)), live=live))
    assert [(each.tool or each.service_name, each.exemption) for each in found] == [
        ("erase", "erasure"),
        ("mail", None),
        ("billing", "tax"),
        ("shop", None),
    ]


def test_records_in_any_order_are_judged_though_their_trace_never_goes_quiet():
    engine, records = Engine(MATCHER, live=False), trace(tagged("answer", HOME), *[span({})] * 4)
    assert [len(engine.add(record, 20 * step)) for step, record in enumerate(records)] == [0, 0, 0, 1, 0]


@pytest.mark.parametrize(("year", "counts"), [(2029, False), (2031, True)])
def test_a_finding_counts_from_the_subjects_effective_date(year, counts):
    engine = Engine(Matcher(forget_set_of([{**PERSON, "effective_from": "2030-06-01"}])))
    [finding] = findings(trace(tagged("answer", HOME), at=(year - 1970) * 365 * 86400 * 10**9), engine)
    assert finding.counts is counts


def test_no_name_or_value_leaves_in_a_finding_or_a_count():
    engine = Engine(MATCHER)
    attributes = {"gen_ai.tool.name": f"find {NAME}", "gen_ai.request.model": BORN, "session.id": NAME.replace(" ", "")}
    resource = {"service.name": NAME, "service.instance.id": HOME}
    records = trace(
        span({**attributes, "gen_ai.tool.call.result": BORN}, resource=resource),
        span(
            {
                "retrieval.documents.0.document.id": "tamsin_exampleton.pdf",
                "retrieval.documents.0.document.content": BORN,
            }
        ),
    ) + trace(span({}, events=[Event(NAME, {HOME: 1})]), trace_id="t2")
    found = findings(records, engine)
    shown = f"{[finding.to_json() for finding in found]} {found} {engine.take_counts()} {records}".lower()
    assert {finding.channel for finding in found} == {"tool_result", "retrieval", "other"}
    assert not [word for word in ("tamsin", "exampleton", BORN, "sample lane") if word in shown]


def test_state_stays_within_its_budget_and_only_a_real_loss_is_counted():
    def run(*records):
        engine, found = Engine(MATCHER, live=False, max_bytes=200_000), []
        for number in range(500):
            found += [each for record in trace(*records, trace_id=f"t{number}") for each in engine.add(record, 0)]
            assert engine.size <= 200_000
        return len(found + engine.settle_all(0)), engine.take_counts()[Count("gaps", "unknown_service", "evicted")]

    assert run(tool()) == (0, 0)
    assert run(tool(result=HOME), ROOT) == (500, 0)
    leaks, evicted = run(tool(result=HOME))
    assert leaks == 500
    assert 400 < evicted < 500


def test_spans_that_are_each_others_parents_do_not_hang():
    documents = span({"retrieval.documents.0.document.content": HOME}, span_id="a", parent_id="b")
    assert verdicts(findings(trace(documents, tool(span_id="b", parent_id="a")), live=False)) == [
        ("retrieval", "retrieval")
    ]


def test_a_channel_with_a_finding_counts_as_seen():
    wrapper = span({"output.value": messages(("assistant", f"<think>{HOME}</think>No."))})
    assert counts(trace(wrapper))["channel_records", "reasoning"] == 1


def test_a_logged_answer_names_the_model_of_its_span():
    [finding] = findings(trace(logged("choice", HOME), span({"gen_ai.request.model": "small"}, span_id="call")))
    assert finding.model == "small"


def test_records_in_any_order_are_judged_sooner_once_their_root_has_come():
    engine = Engine(MATCHER, live=False, settle_after=60)
    for record in trace(tool(result=HOME), ROOT) + trace(tool(result=HOME), trace_id="t2"):
        assert engine.add(record, 0) == []
    assert [[finding.trace_id for finding in engine.tick(now)] for now in (9, 10, 59, 60)] == [[], ["t1"], [], ["t2"]]


@pytest.mark.parametrize(
    ("others", "blind"),
    [([], 1), ([span({"gen_ai.tool.name": "lookup"})], 1), ([model(("user", "Hi"))], 0), ([tagged("answer", "Hi")], 0)],
)
def test_an_agent_that_shows_neither_content_nor_model_calls_is_a_gap(others, blind):
    engine = Engine(MATCHER)
    findings(trace(*others, span({"gen_ai.operation.name": "invoke_agent"}), ROOT), engine)
    assert engine.take_counts()[Count("gaps", "unknown_service", "no_content")] == blind


@pytest.mark.parametrize(("start", "end", "blind"), [(11, 14, 0), (11, 16, 1), (9, 14, 1), (20, 25, 1)])
def test_a_silent_call_is_no_gap_if_it_lies_within_a_sibling_that_shows_content(start, end, blind):
    engine = Engine(MATCHER)
    shown, silent, root = trace(model(("user", "Hi")), span({"gen_ai.operation.name": "chat"}), ROOT)
    findings([shown, replace(silent, start=start, end=end), root], engine)
    assert engine.take_counts()[Count("gaps", "unknown_service", "no_content")] == blind


@pytest.mark.parametrize(("in_order", "channels", "evicted"), [(True, [], 1), (False, ["tool_result"], 0)])
def test_strangers_values_are_kept_for_long_only_if_the_input_is_out_of_order(in_order, channels, evicted):
    engine = Engine(MATCHER, live=False, in_order=True, max_bytes=2_200_000)
    traces = [trace(tool(result=BORN), ROOT, span({"name": NAME}), trace_id=f"t{n}") for n in range(200)]
    for value, root, _ in traces:
        for record in (value, root) if in_order else (root, value):
            engine.add(record, 0)
    assert (engine.size < 250_000) is in_order
    assert [finding.channel for finding in findings(traces[0][2:], engine)] == channels
    assert engine.take_counts()[Count("gaps", "unknown_service", "evicted")] == evicted


def test_a_forgotten_conversation_is_a_gap_only_if_it_goes_on():
    engine = Engine(MATCHER, max_bytes=100_000)

    def turn(record, session, trace_id):
        found = findings(trace(record, replace(ROOT, attributes={"session.id": session}), trace_id=trace_id), engine)
        return len(found), engine.take_counts()[Count("gaps", "unknown_service", "evicted")]

    assert {turn(model(USER), f"c{number}", f"t{number}") for number in range(63)} == {(0, 0)}
    assert turn(tool(result=BORN), "c62", "remembered") == (1, 0)
    assert turn(tool(result=BORN), "c0", "forgotten") == (0, 1)


@pytest.mark.parametrize("in_events", [False, True])
def test_an_answer_in_chunks_counts_though_the_input_is_an_echo(in_events):
    chunks = ["Born on Ju", "ly 23, 19", "84."]
    asked = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": messages(USER, ("tool", BORN))}
    parts = {f"llm.output_messages.0.message.contents.{n}.message_content.text": c for n, c in enumerate(chunks)}
    events = [Event("gen_ai.choice", {"content": chunk}) for chunk in chunks]
    call = span(asked, events=events) if in_events else span(asked | parts)
    assert verdicts(findings(trace(tool(result=BORN), call, ROOT))) == [("answer", "tool"), ("tool_result", "tool")]


def test_a_record_with_no_time_is_dated_by_the_wall_clock_whatever_clock_serves_the_time_outs():
    engine = Engine(Matcher(forget_set_of([{**PERSON, "effective_from": "2020-01-01"}])))
    [finding] = engine.add(Record(signal="log", body=HOME), 12.5)
    assert finding.time > "2024"
    assert finding.counts
