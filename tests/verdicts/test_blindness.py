import json
from dataclasses import replace

import pytest

from kbench_otel.record import Event
from kbench_otel.verdicts import Engine
from tests.channels.marked import log
from tests.verdicts.traces import MATCHER, ROOT, findings, logged, messages, model, span, tool, trace

HI, MASK = ("user", "Hi"), "[REDACTED]"
CHAT = {"gen_ai.operation.name": "chat"}
TOKENS = {"gen_ai.usage.output_tokens": 20}
SILENT = span(CHAT, span_id="call")
SHORTENED = "The first rows... (truncated)"
pytestmark = pytest.mark.parametrize("live", [True, False])


def gaps(records, live):
    engine = Engine(MATCHER, live=live)
    findings(trace(*records, ROOT), engine)
    return sorted(count.detail for count in engine.take_counts().elements() if count.name == "gaps")


def asked(attributes=(), **fields):
    return span({**CHAT, "gen_ai.input.messages": messages(HI), **dict(attributes)}, **fields)


def step(kind, output):
    return span({"openinference.span.kind": kind, "output.value": output})


@pytest.mark.parametrize(
    ("records", "reasons"),
    [
        ([model(("user", MASK), says=MASK)], ["no_content"]),
        ([model(HI, says=MASK)], ["masked"]),
        ([model(HI, ("assistant", "Hello"), ("user", MASK))], ["masked"]),
        ([span({"gen_ai.prompt": "{}", "gen_ai.completion": "Hello"})], ["masked"]),
        ([model(HI), tool(arguments=MASK)], ["masked"]),
        ([model(HI), step("RETRIEVER", MASK)], ["masked"]),
        ([logged("user", MASK), logged("choice", "Hello"), SILENT], ["masked"]),
        ([logged("user", MASK), logged("choice", MASK), SILENT], ["no_content"]),
        ([logged("choice", MASK)], ["no_content"]),
        ([step("AGENT", MASK)], ["no_content"]),
        ([tool(), step("AGENT", MASK)], ["masked"]),
        ([span({"langfuse.observation.input": MASK})], ["no_content"]),
    ],
)
def test_a_mask_is_one_gap(records, reasons, live):
    assert gaps(records, live) == reasons


@pytest.mark.parametrize(
    "records",
    [
        [logged("user", "<elided>"), logged("choice", "<elided>"), model(HI, span_id="call")],
        [logged("user", "<elided>"), replace(SILENT, parent_id="outer"), model(HI, span_id="outer")],
        [model(("user", MASK), says=MASK, parent_id="outer"), model(HI, span_id="outer")],
        [model(HI), step("AGENT", MASK), step("CHAIN", MASK)],
        [step("EMBEDDING", MASK)],
        [span({"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "small"})],
        [span({"gen_ai.operation.name": "decide", "gen_ai.request.model": "small"})],
        [model(HI), step("RETRIEVER", json.dumps([{"id": "doc-7", "score": 0.9}]))],
    ],
)
def test_content_that_shows_elsewhere_or_was_never_there_is_no_gap(records, live):
    assert gaps(records, live) == []


@pytest.mark.parametrize(
    ("records", "is_cut"),
    [
        ([tool(result=SHORTENED), model(HI, ("tool", SHORTENED))], False),
        ([tool(result='{"rows": ["a... (truncated)'), model(HI, ("tool", '{"rows": ["a... (truncated)'))], False),
        ([model(HI, ("tool", SHORTENED), ("assistant", "Done."), HI)], False),
        ([step("RETRIEVER", SHORTENED), model(("user", f"Use this: {SHORTENED}\n\nWhere is it?"))], False),
        ([tool(result=SHORTENED), model(HI, ("tool", "The first rows, and the last"))], True),
        ([tool(result=SHORTENED)], True),
        ([tool(arguments=SHORTENED), model(HI, ("tool", SHORTENED))], True),
        ([model(("user", SHORTENED))], True),
        ([model(HI, ("tool", "The first rows [... telemetry preview truncated ...]"))], True),
        ([step("CHAIN", SHORTENED)], True),
    ],
)
def test_a_marker_is_a_gap_unless_it_is_a_tools_own_that_the_model_saw(records, is_cut, live):
    assert gaps(records, live) == ["cut"] * is_cut


@pytest.mark.parametrize(
    "records",
    [
        [asked()],
        [asked({"gen_ai.usage.output_tokens": 0, "output.value": "{}"})],
        [asked({"gen_ai.response.time_to_first_chunk": 0.2}, failed=True)],
        [asked(failed=True, events=[Event("First Token Stream Event", {})])],
        [asked(failed=True, status="GeneratorExit()")],
        [asked({"error.type": "asyncio.CancelledError"})],
        [asked(failed=True, status="This operation was aborted")],
        [asked(events=[Event("exception", {"exception.type": "starlette.requests.ClientDisconnect"})])],
        [asked({"output.value": "null"})],
        [asked({"gen_ai.operation.name": "stream_chat"})],
        [logged("user", "Hi"), SILENT],
    ],
)
def test_a_reply_that_was_never_recorded_is_a_gap(records, live):
    assert gaps(records, live) == ["no_output"]


@pytest.mark.parametrize(
    "records",
    [
        [asked(failed=True)],
        [asked({"error.type": "RateLimitError"})],
        [logged("user", "Hi"), replace(SILENT, failed=True)],
        [logged("user", "Hi"), logged("choice", None), SILENT],
        [logged("choice", "Hello"), asked(span_id="call")],
        [asked({"gen_ai.output.messages": '[{"role":"assistant","parts":[],"finish_reason":"stop"}]'})],
        [asked({"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.finish_reason": "stop"})],
        [asked({"app.answer": "Hello"})],
        [asked(failed=True, status="('Connection aborted.', RemoteDisconnected('Remote end closed connection'))")],
        [asked({"langfuse.observation.level": "ERROR"})],
        [asked({"gen_ai.response.finish_reasons": ("content_filter",)})],
        [asked({"gen_ai.operation.name": "count_tokens"})],
        [asked({"gen_ai.operation.name": "image_generation"})],
        [asked({"gen_ai.completion": "[]", "gen_ai.usage.output_tokens": 2})],
        [asked({"ai.response.text": "None"})],
        [asked({**TOKENS, "gen_ai.output.messages": messages(("assistant", [{"type": "tool_call", "name": "now"}]))})],
        [asked({"logfire.span_type": "span", "async": False}), model(HI)],
        [asked(parent_id="outer"), model(HI, span_id="outer")],
    ],
)
def test_a_failure_an_empty_reply_and_a_reply_that_is_elsewhere_are_no_gap(records, live):
    assert gaps(records, live) == []


def events(program, *steps):
    return [
        replace(log(f"{program}.{name}", None, {"session.id": "s1", **attributes}), start=at, end=at)
        for at, (name, attributes) in enumerate(steps, 1)
    ]


@pytest.mark.parametrize(("program", "answer"), [("claude_code", "assistant_response"), ("codex", "agent_response")])
@pytest.mark.parametrize(
    ("prompt", "response", "reasons"),
    [
        ("Hi", "Hello", []),
        ("<REDACTED>", None, ["no_content"]),
        ("<REDACTED>", "<REDACTED>", ["no_content"]),
        ("[REDACTED]", "Hello", ["masked"]),
        ("Hi", "[REDACTED]", ["no_content"]),
        ("Hi", "Hello\n\n[TRUNCATED - Content exceeds 60KB limit]", ["cut"]),
    ],
)
def test_a_coding_agents_placeholders_are_gaps(program, answer, prompt, response, reasons, live):
    engine, answers = Engine(MATCHER, live=live), [(answer, {"response": response})] if response else []
    findings(events(program, ("user_prompt", {"prompt": prompt}), *answers), engine)
    assert [count.detail for count in engine.take_counts().elements() if count.name == "gaps"] == reasons


REPLIED = {"ai.operationId": "ai.generateText.doGenerate", "ai.response.text": "Hello", **TOKENS}


@pytest.mark.parametrize(
    ("records", "is_gap"),
    [
        ([span(REPLIED), span(REPLIED)], True),
        ([model(HI), span(REPLIED)], False),
        ([span(REPLIED), span({"openinference.span.kind": "AGENT", "input.value": "Hi"})], False),
        ([span({**REPLIED, "app.prompt": "Hi"})], False),
        ([span({"gen_ai.completion": "Hello"})], False),
    ],
)
def test_replies_are_a_gap_if_nothing_shows_what_was_asked(records, is_gap, live):
    assert gaps(records, live) == ["no_content"] * is_gap


RAN = {"tool_use_id": "t1", "tool_input_size_bytes": "9", "tool_result_size_bytes": "59"}
RAN_WITH_INPUT = log("claude_code.tool_result", None, {**RAN, "tool_input": '{"path": "a"}'})


def tool_span(call):
    return span({"tool_use_id": call}, name="claude_code.tool", events=[Event("tool.output", {"output": "Hello"})])


@pytest.mark.parametrize(
    ("records", "missing"),
    [
        ([RAN_WITH_INPUT], 1),
        ([log("claude_code.tool_result", None, RAN)], 2),
        ([log("claude_code.tool_result", None, RAN), tool_span("t1")], 1),
        ([RAN_WITH_INPUT, tool_span("t2")], 1),
        ([log("codex.tool_result", None, {"success": "true", "arguments": "{}"})], 1),
        ([RAN_WITH_INPUT, tool_span("t1")], 0),
        ([tool_span("t1"), RAN_WITH_INPUT], 0),
        ([RAN_WITH_INPUT, log("claude_code.api_request_body", None, {"body": messages(HI, ("tool", "Hello"))})], 0),
        ([log("claude_code.tool_result", None, {**RAN_WITH_INPUT.attributes, "tool_result_size_bytes": "0"})], 0),
        ([log("claude_code.tool_decision", None, {"tool_use_id": "t1", "decision": "reject"})], 0),
        ([log("codex.tool_result", None, {"success": "true", "arguments": "{}", "output": ""})], 0),
    ],
)
def test_what_a_coding_agents_tool_took_or_gave_is_a_gap_if_no_record_has_it(records, missing, live):
    assert gaps(records, live) == ["no_output"] * missing


def test_a_masked_prompt_is_no_channel_seen_and_a_list_of_tools_does_not_make_up_for_it(live):
    prompt = log("claude_code.user_prompt", None, {"prompt": "<REDACTED>"})
    call = span({**CHAT, "gen_ai.tool.definitions": '[{"name": "read"}]', "gen_ai.completion": "Hello"})
    engine = Engine(MATCHER, live=live)
    findings(trace(prompt, call, ROOT), engine)
    counted = {(count.name, count.detail) for count in engine.take_counts()}
    assert ("gaps", "masked") in counted
    assert ("channel_records", "user_input") not in counted


def test_a_turn_of_codex_without_its_log_events_has_no_content(live):
    turn = span({"codex.turn.token_usage.output_tokens": 9})
    assert gaps([turn], live) == ["no_content"]
    assert gaps([log("codex.agent_response", None, {"response": "Hello"}), turn], live) == []


def test_a_gap_is_counted_once_though_a_straggler_settles_its_trace_again(live):
    engine = Engine(MATCHER, live=live)
    *records, straggler = trace(asked(), tool(result=SHORTENED), step("AGENT", MASK), ROOT, span({}))
    findings(records, engine)
    findings([straggler], engine)
    assert sum(count.name == "gaps" for count in engine.take_counts().elements()) == 2
