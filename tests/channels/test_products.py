"""Each row is a record as its product writes it, with a marked word, and the channel that the word must get."""

# A table reads best with one row to a line.
# ruff: noqa: E501
import json

import pytest

from kbench_otel.channels import model_of, passages
from kbench_otel.record import Event, Record
from tests.channels.marked import X, channels_of, log, span


def event(name, **attributes):
    return log("event src/events.rs:1", None, {"event.name": name, **attributes})


def claude(name, **attributes):
    return log("", f"claude_code.{name}", {"event.name": name, **attributes})


def gemini(operation, key, value):
    return span({"gen_ai.operation.name": operation, f"gen_ai.{key}.messages": json.dumps(value)})


def chunks(*parts):
    return json.dumps([{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts])


def monocle(kind, *, given="", gave=""):
    events = [Event("data.input", {"input": given}), Event("data.output", {"response": gave})]
    return Record(attributes={"span.type": kind, "entity.1.name": "lookup", "entity.2.name": "m"}, events=events)


def keyed(*pairs):
    return [json.dumps({role: said}) for role, said in pairs]


def chat_context(*items):
    return json.dumps({"items": [{"type": "message", "role": "user", "content": ["Hi"]}, *items]})


RESULT = {"functionResponse": {"name": "lookup", "response": {"output": X}}}
CALL_LLM = {"gen_ai.operation.name": "call_llm"}
LLM_NODE = {"lk.function_tools": []}

ROWS = {
    "Gemini CLI's prompt span": (gemini("user_prompt", "input", X), "user_input"),
    "Gemini CLI's thought": (gemini("llm_call", "output", [{"role": "model", "parts": [{"text": X, "thought": True}]}]), "reasoning"),
    "Gemini CLI's tool span": (gemini("tool_call", "output", {"response": {"responseParts": [RESULT]}}), "tool_result"),
    "Gemini CLI's prompt": (event("gemini_cli.user_prompt", prompt=X), "user_input"),
    "Gemini CLI's request": (event("gemini_cli.api_request", request_text=json.dumps([{"role": "user", "parts": [RESULT]}])), "tool_result"),
    "Gemini CLI's response": (event("gemini_cli.api_response", response_text=chunks({"text": X})), "answer"),
    "Gemini CLI's compression": (event("gemini_cli.api_response", role="utility_compressor", response_text=chunks({"text": X})), "summary"),
    "Gemini CLI's call": (event("gemini_cli.tool_call", function_name="lookup", function_args=X), "tool_args"),
    "Gemini CLI's model as system": (log("", "", {"gen_ai.output.messages": json.dumps([{"role": "system", "finish_reason": "stop", "parts": [{"content": X}]}])}), "answer"),
    "Claude Code's prompt": (claude("user_prompt", prompt=X), "user_input"),
    "Claude Code's answer": (claude("assistant_response", response=X), "answer"),
    "Claude Code's compaction": (claude("assistant_response", response=X, query_source="compact"), "summary"),
    "Claude Code's call": (claude("tool_result", tool_name="lookup", tool_input=X), "tool_args"),
    "Claude Code's refused call": (claude("tool_decision", tool_name="lookup", tool_parameters=X), "tool_args"),
    "Claude Code's raw request": (claude("api_request_body", body=json.dumps({"system": X, "messages": [{"role": "user", "content": "Hi"}]})), "context"),
    "Claude Code's interaction": (span({"user_prompt": X}, name="claude_code.interaction"), "user_input"),
    "Claude Code's request span": (span({"response.model_output": X}, name="claude_code.llm_request"), "answer"),
    "Claude Code's tool span": (span({"tool_name": "lookup"}, name="claude_code.tool", events=[Event("tool.output", {"content": X})]), "tool_result"),
    "Codex's prompt": (event("codex.user_prompt", prompt=X), "user_input"),
    "Codex's call": (event("codex.tool_result", tool_name="lookup", arguments=X), "tool_args"),
    "Codex's result": (event("codex.tool_result", tool_name="lookup", output=X), "tool_result"),
    "Codex's answer": (event("codex.agent_response", response=X), "answer"),
    "LiveKit's question": (span({"lk.pii.user_input": X}), "user_input"),
    "LiveKit's transcript": (span({"lk.user_transcript": X}), "user_input"),
    "LiveKit's turn": (span({"lk.response.text": X}), "answer"),
    "LiveKit's speech": (span({"lk.pii.input_text": X}), "answer"),
    "LiveKit's history": (span({**LLM_NODE, "lk.pii.chat_ctx": chat_context({"type": "function_call_output", "output": X})}), "tool_result"),
    "LiveKit's call": (span({**LLM_NODE, "lk.response.function_calls": json.dumps([{"name": "lookup", "arguments": X}])}), "tool_args"),
    "LiveKit's result": (span({"lk.function_tool.name": "lookup", "lk.pii.function_tool.output": X}), "tool_result"),
    "Monocle's system prompt": (monocle("inference", given=keyed(("system", X), ("user", "Hi"))), "context"),
    "Monocle's question": (monocle("inference.framework", given=keyed(("system", "Hi"), ("human", X))), "user_input"),
    "Monocle's answer": (monocle("inference", gave=json.dumps({"assistant": X})), "answer"),
    "Monocle's answer in no known role": (monocle("inference", gave=json.dumps({"email": X})), "answer"),
    "Monocle's call": (monocle("inference", gave=json.dumps({"tools": [{"tool_name": "lookup", "tool_arguments": X}]})), "tool_args"),
    "Monocle's call in a role": (monocle("inference", gave=json.dumps({"assistant": [{"tool_name": "lookup", "tool_arguments": X}]})), "tool_args"),
    "Monocle's result": (monocle("agentic.tool.invocation", gave=X), "tool_result"),
    "Monocle's retrieval": (monocle("retrieval", gave=X), "retrieval"),
    "Monocle's turn": (monocle("agentic.turn", given=X), "user_input"),
    "any-agent's answer": (span({**CALL_LLM, "gen_ai.output": X}), "answer"),
    "any-agent's call": (span({**CALL_LLM, "gen_ai.output": json.dumps([{"tool.name": "lookup", "tool.args": X}])}), "tool_args"),
    "any-agent's arguments": (span({"gen_ai.tool.name": "lookup", "gen_ai.tool.args": X}), "tool_args"),
    "any-agent's result": (span({"gen_ai.tool.name": "lookup", "gen_ai.output": X}), "tool_result"),
}  # fmt: skip
UNNAMED = ("Gemini CLI's tool span", "LiveKit's history")


@pytest.mark.parametrize("row", ROWS)
def test_a_products_record_gives_the_channel_and_the_tool(row):
    record, channel = ROWS[row]
    assert channels_of(record) == {channel}
    if channel.startswith("tool") and row not in UNNAMED:
        assert {each.tool for each in passages(record) if each.channel == channel} == {"lookup"}


@pytest.mark.parametrize(
    "record",
    [
        log("", "user_prompt", {"event.name": "user_prompt", "prompt": X}),
        event("shop.tool_result", output=X),
        event("codex.sse_event", output=X),
        span({"response": X, "span.type": "http.process"}),
        span({"gen_ai.operation.name": "call_llm", "gen_ai.output.type": X}),
    ],
)
def test_a_plain_key_means_nothing_outside_its_step(record):
    assert channels_of(record) == set()


def test_a_step_names_its_model():
    assert model_of(claude("assistant_response", model="m")) == model_of(monocle("inference")) == "m"
    assert model_of(monocle("agentic.tool.invocation")) is None
