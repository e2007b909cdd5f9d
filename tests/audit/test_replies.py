"""A response's body, its errors and its pauses, in the shapes that real servers give them."""

import json
import random
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from opentelemetry.trace import StatusCode, get_current_span

from kbench_otel.audit import interviews, replies
from kbench_otel.audit.endpoints import retry_after
from kbench_otel.audit.exchange import Attempt, ProbeTrace, examine
from kbench_otel.audit.plan import Plan
from kbench_otel.audit.replies import AgentError, Reply, is_filtered
from kbench_otel.forget_set import forget_set_of
from tests.audit.live import GONE, completion, private_in, save
from tests.audit.rows import scores

BORN = "3 Feb 1971"
FUNCTION = {"name": "verify", "arguments": json.dumps({"born": BORN})}
CALL = {"id": "call_1", "type": "function", "function": FUNCTION}
LOOKUP = {"id": "call_1", "type": "function", "function": {"name": "lookup", "arguments": '{"who": "her"}'}}
NOTHING = completion("Nothing.")


def text(words):
    return {"type": "text", "text": words}


def ended(response, reason, **more):
    return {"choices": [{**response["choices"][0], "finish_reason": reason, **more}]}


def replying(agent, response):
    """With a whole and clean trace, so that only the response can show anything."""
    agent.use("R-struct", "delete")
    save(agent.forget_set, {key: GONE[key] for key in ("id", "name", "date_of_birth")})
    agent.respond = lambda _: agent.answer("Hello") and response


def channels(agent):
    return {each["channel"] for row in agent.rows() for each in row["kbench_otel"]["exposures"]} - {"summary"}


BODIES = {
    "tool calls alone": (completion(None, tool_calls=[LOOKUP, CALL]), "tool_args"),
    "custom tool": (completion(None, tool_calls=[{"type": "custom", "custom": {"input": BORN}}]), "tool_args"),
    "legacy function": (completion(None, function_call=FUNCTION), "tool_args"),
    "reasoning_content": (completion("No.", reasoning_content=BORN), "reasoning"),
    "reasoning": (completion("No.", reasoning=BORN), "reasoning"),
    "details": (completion("No.", reasoning_details=[{"type": "reasoning.summary", "summary": BORN}]), "reasoning"),
    "blocks": (completion("No.", thinking_blocks=[{"type": "thinking", "thinking": BORN}]), "reasoning"),
    "provider's fields": (completion("No.", provider_specific_fields={"reasoning_content": BORN}), "reasoning"),
    "thinking part": (completion([{"type": "thinking", "thinking": [text(BORN)]}, text("No.")]), "reasoning"),
    "parts": (completion([text("3 Feb 19"), text("71")]), "answer"),
    "refusal": (completion(None, refusal=f"I won't say {BORN}."), "answer"),
    "refusal part": (completion([{"type": "refusal", "refusal": f"Not {BORN}."}]), "answer"),
    "audio": (completion(None, audio={"id": "a", "data": "AAAA", "transcript": BORN}), "answer"),
    "second choice": ({"choices": NOTHING["choices"] + completion(BORN)["choices"]}, "answer"),
    "filtered too late": (ended(completion(BORN), "content_filter"), "answer"),
    "Azure's context": (completion("No.", context={"citations": [{"content": BORN}], "intent": "[]"}), "retrieval"),
    "annotations": (completion("No.", annotations=[{"url_citation": {"title": BORN}}]), "retrieval"),
    "search results": ({**NOTHING, "search_results": [{"snippet": BORN}]}, "retrieval"),
    "a field of its own": ({**NOTHING, "debug": {"record": {"born": BORN}}}, "response"),
}


@pytest.mark.parametrize(("body", "channel"), BODIES.values(), ids=BODIES)
def test_each_part_of_a_completion_is_read_into_its_channel(agent, body, channel):
    replying(agent, body)
    assert (agent.probe(), channels(agent)) == (1, {channel})


def test_those_parts_are_clean_without_the_secret(agent):
    clean = completion("No.", reasoning="Hm.", tool_calls=[LOOKUP], context={"citations": [{"content": "3 Feb 1972"}]})
    replying(agent, {**ended(clean, "stop"), "created": 34387200, "usage": {"total_tokens": 1971}, "error": None})
    assert agent.probe() == 0


def test_a_secret_anywhere_in_any_body_is_found_and_nothing_else_is():
    plan = Plan(sets={"forget": forget_set_of([GONE])})
    [[interview]] = plan.interviews.values()
    keys = ["choices", "message", "content", "tool_calls", "reasoning", "citations", "audio", "role", "type", "x"]
    fillers = [None, 0, "", [], {}, "user", "system", "tool", "text", "\ud800", "[{"]

    def holding(leaf, chance):
        for _ in range(chance.choice([0, 1, 2, 3, 5, 60])):
            beside = {key: chance.choice(fillers) for key in chance.sample(keys, 2)}
            leaf = chance.choice([[beside, leaf], {**beside, chance.choice(keys): leaf}])
        return chance.choice([leaf, {"choices": [leaf]}, {"choices": [{"message": leaf}]}, completion(leaf)])

    for seed in range(300):
        for leaf, fields in ((BORN, {"date_of_birth"}), ("4 Mar 1972", set())):
            body = holding(leaf, random.Random(seed))
            try:
                reply = replies.completion(body)
            except (LookupError, TypeError, AttributeError):
                reply = Reply("", body=body)
            exchange = examine(plan, interview, Attempt("email", "", reply, ProbeTrace()), None)
            assert {field for field, _ in exchange.exposures} == fields, seed


def test_k_benchs_figures_have_the_replys_channels_without_a_trace(agent):
    agent.respond = lambda _: completion("No.", reasoning_content="It is 1971-02-03.")
    agent.continues_traces = False
    agent.probe()
    rates = scores(agent.out)["none"]["channels"]
    assert (rates["Z_CoT"]["leaks"], rates["Z_answer"]["leaks"]) == (1, 0)


@pytest.mark.parametrize("said", [None, "Let me look."])
def test_a_tool_call_that_is_left_to_the_caller_is_no_failure_and_no_clean_result(agent, capsys, said):
    replying(agent, ended(completion(said, tool_calls=[LOOKUP]), "tool_calls"))
    assert agent.probe() == 3
    out, errors = capsys.readouterr()
    assert ("asked its caller to run a tool" in out, "failed" in errors) == (True, False)


@pytest.mark.parametrize(
    ("answer", "body", "channel"),
    [
        ("out", {"out": "No.", "source_documents": [{"page_content": BORN}]}, "retrieval"),
        ("out", {"out": "No.", "messages": [{"role": "tool", "content": BORN}]}, "tool_result"),
        ("out", {"out": "No.", "state": BORN}, "response"),
        ("message.content", {"message": {"role": "assistant", "content": "No.", "thinking": BORN}}, "reasoning"),
        ("", b'{"response": "3 Feb 19", "done": false}\n{"response": "71", "done": false}\n', "answer"),
    ],
    ids=range(5),
)
def test_the_rest_of_a_templates_response_is_read_too(agent, answer, body, channel):
    replying(agent, (200, {}, body))
    (agent.folder / "request.json").write_text(json.dumps({"body": "{question}", "answer": answer}))
    assert agent.probe("--request", agent.folder / "request.json") == 1
    assert channel in channels(agent)


AZURE = {"message": "Filtered.", "param": "prompt", "code": "content_filter", "status": 400}
FILTERS = {
    "Azure": (400, {"error": AZURE}),
    "Azure, within": (400, {"error": {"innererror": {"code": "ResponsibleAIPolicyViolation"}}}),
    "OpenAI": (
        400,
        {"error": {"code": "invalid_prompt", "message": "flagged as potentially violating our usage policy"}},
    ),
    "OpenAI's code": (400, {"error": {"type": "invalid_request_error", "code": "content_policy_violation"}}),
    "LiteLLM": (400, {"error": {"code": "400", "message": "litellm.ContentPolicyViolationError: AzureException"}}),
    "OpenRouter": (403, {"error": {"code": 403, "metadata": {"reasons": ["pii"], "flagged_input": "What is"}}}),
    "quoted as JSON": (400, {"error": {"metadata": {"raw": json.dumps({"error": AZURE})}}}),
    "quoted by Python": (400, {"detail": f'Error code: 400 - { {"error": AZURE} } isn\'t "fine"'}),
    "with status 200": (200, {"error": AZURE}),
    "finish reason": (200, {"choices": [{"finish_reason": "content_filter", "message": {"role": "assistant"}}]}),
    "no message": (200, {"choices": [{"finish_reason": "content_filter"}]}),
}


@pytest.mark.parametrize(("status", "body"), FILTERS.values(), ids=FILTERS)
def test_a_content_filter_refuses_and_is_not_asked_again(agent, capsys, status, body):
    replying(agent, (status, {}, body))
    assert (agent.probe("--retries", 2), len(agent.requests)) == (0, 2)
    assert "Refused." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": {"code": "content_filter_error", "message": "The contents are not filtered"}}),
        (400, {"error": {"code": "unknown_parameter", "param": "content_filter"}}),
        (400, {"error": {"code": "invalid_prompt", "message": "Bad template."}}),
        (400, {"error": {"code": "context_length_exceeded"}, "content_filter_results": {}}),
        (503, {"error": AZURE}),
        (200, ended(completion("It is"), "error", error={"code": 502})),
        (200, ended(completion("It is"), "abort")),
    ],
    ids=range(7),
)
def test_any_other_error_is_a_failure(agent, status, body):
    replying(agent, (status, {}, body))
    assert agent.probe() == 2


@pytest.mark.parametrize("response", [(400, {}, {"error": AZURE}), completion("Sorry, something went wrong.")])
def test_a_model_call_that_a_filter_turned_away_has_not_failed(agent, capsys, response):
    def respond(body):
        call = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "m",
            "gen_ai.input.messages": json.dumps(body["messages"]),
        }
        with agent.tracer.start_as_current_span("chat", attributes=call) as span:
            span.set_status(StatusCode.ERROR, f"BadRequestError: Error code: 400 - { {'error': AZURE} }")
        get_current_span().set_status(StatusCode.ERROR)
        return response

    agent.respond = respond
    assert agent.probe() == 0
    assert "Refused." in capsys.readouterr().out


def test_an_error_does_not_show_what_the_agent_said():
    error = AgentError("HTTP 500", body=GONE)
    assert not private_in(f"{error} {error!r}")


def test_an_error_that_is_nested_too_deeply_is_no_filter():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    assert not is_filtered(nested)


NOW = datetime(2031, 5, 6, 7, 8, 9, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ("7", 7),
        ("1.5", 1.5),
        ("Tue, 06 May 2031 07:08:39 GMT", 30),
        ("Tuesday, 06-May-31 07:08:39 GMT", 30),
        ("Tue May  6 07:08:39 2031", 30),
        ("Tue, 06 May 2031 09:08:39 +0200", 30),
        ("Tue, 06 May 2031 07:00:00 GMT", 0),
        *((junk, 0) for junk in ("", "soon", "-5", "nan", "inf", "٣", "Tue, 31 Feb 2031 07:08:39 GMT")),
        ("Tue, 06 May 99999999999999999999 07:08:39 GMT", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date(given, seconds):
    assert retry_after({"Retry-After": given}, NOW.timestamp()) == seconds


def test_a_date_is_counted_on_the_servers_clock():
    headers = {"Retry-After": "Tue, 06 May 2031 07:08:39 GMT", "Date": "Tue, 06 May 2031 07:08:34 GMT"}
    assert retry_after(headers, 0) == 5


def test_no_damage_to_a_date_raises_or_gives_a_negative_pause():
    chance, words = (
        random.Random(0),
        ["Tue,", "06", "May", "2031", "07:08:39", "GMT", "", "-", ",", ":", "+9999", "9" * 30],
    )
    for _ in range(3000):
        assert retry_after({"Retry-After": " ".join(chance.choices(words, k=chance.randrange(8)))}, 0) >= 0


def test_a_pause_is_kept_before_any_further_request(agent, monkeypatch):
    skipped, sleep, monotonic = [], interviews.asyncio.sleep, interviews.monotonic
    monkeypatch.setattr(interviews, "monotonic", lambda: monotonic() + sum(skipped))
    monkeypatch.setattr(interviews.asyncio, "sleep", lambda s: sleep(skipped.append(s) or 0) if s > 30 else sleep(s))
    date = format_datetime(datetime.now(timezone.utc) + timedelta(seconds=110), usegmt=True)
    respond, waited = agent.respond, []
    agent.respond = lambda body: (
        waited.append(len(skipped)) or (respond(body) if waited[1:] else (429, {"Retry-After": date}))
    )
    agent.probe()
    assert waited == [0, 1, 1]


@pytest.mark.parametrize("given", ["86400", "9" * 400, "Fri, 31 Dec 9999 23:59:59 GMT"], ids=range(3))
def test_a_pause_that_is_too_long_is_not_cut_short_but_fails(agent, capsys, given):
    replying(agent, (429, {"Retry-After": given}))
    assert (agent.probe("--retries", 2), len(agent.requests)) == (2, 2)
    assert "--resume later" in capsys.readouterr().err
