import json
from typing import get_args

import pytest

from kbench_otel import channels
from kbench_otel.audit import scoring
from kbench_otel.cli import scan
from kbench_otel.report import blind_spots
from tests.channels.marked import log, span

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.usage.output_tokens": 20}
ASKED = {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}])}


def coverage(record):
    return channels.coverage(record, channels.outline(record))


def listed(**content):
    choice = {"event.name": "gen_ai.choice", "message": {"role": "assistant", **content}}
    return span({**CHAT, "events": json.dumps([choice])})


def said(*parts):
    return {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}


@pytest.mark.parametrize(
    "record",
    [
        span(CHAT),
        span({**CHAT, **ASKED}),
        span({**CHAT, **said({"type": "text"})}),
        span({**CHAT, **said({"type": "tool_call", "id": "1", "name": "f"})}),
        span({**CHAT, "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.finish_reason": "stop"}),
        span({"openinference.span.kind": "LLM", "input.value": "Hi", "output.value": "__REDACTED__"}),
        span({"gen_ai.system": "openai", "gen_ai.request.model": "gpt"}),
        span({"ai.operationId": "ai.streamText.doStream"}),
        listed(),
        log("gen_ai.user.message", None),
        log("gen_ai.user.message", None, {"gen_ai.system": "openai"}),
        log("gen_ai.tool.message", {"id": "1"}),
        log("gen_ai.choice", {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"}}),
    ],
)
def test_a_model_call_without_its_content_is_not_visible(record):
    assert coverage(record).is_model
    assert not coverage(record).visible


@pytest.mark.parametrize(
    "record",
    [
        span({**CHAT, **said({"type": "text", "content": ""})}),
        span({**CHAT, "gen_ai.completion.0.tool_calls.0.arguments": "{}"}),
        span({**CHAT, "gen_ai.completion": '{"id": 7, "role": "admin"}'}),
        span({**CHAT, "kbench.channel": "answer", "text": "Hello"}),
        span({"gen_ai.operation.name": "chat", **ASKED}, failed=True),
        listed(content="Hello"),
        log("gen_ai.choice", {"finish_reason": "stop", "message": {"content": "Hello"}}),
    ],
)
def test_a_model_call_with_its_content_is_visible(record):
    assert coverage(record).visible


@pytest.mark.parametrize("attributes", [{"gen_ai.operation.name": "embeddings"}, {"http.method": "GET"}])
def test_other_spans_are_no_model_calls(attributes):
    assert not coverage(span(attributes)).is_model


def test_channels_count_as_seen_only_where_they_show():
    plain = coverage(span({**CHAT, **ASKED, **said({"type": "text", "content": "Hello"})}))
    thinking = coverage(span({**CHAT, **said({"type": "reasoning", "content": "Hm"})}))
    assert plain.channels == {"context", "user_input", "answer"}
    assert "reasoning" in thinking.channels
    assert coverage(span({"openinference.span.kind": "TOOL", "output.value": "42"})).channels == {"tool_result"}
    assert coverage(span({"kbench.channel": "Z_summary"})).channels == {"summary"}


@pytest.mark.parametrize(
    ("record", "cut"),
    [
        (span({"note": "x" * 10}, length_limit=10), True),
        (span({"notes": ("x", "x" * 10)}, length_limit=10), True),
        (span({"note": "x" * 9}, length_limit=10), False),
        (span({"gen_ai.input.messages": '[{"role": "user", "parts": [{"content": "Hi'}), True),
        (span({**CHAT, "output.value": "A long text...[truncated]"}), True),
        (span({"output.value": '{"a": 1}\n'}), False),
        (span({"output.value": '{"a": 1} is the record you asked for.'}), False),
    ],
)
def test_cut_content_is_noticed(record, cut):
    assert coverage(record).cut is cut


@pytest.mark.parametrize("wording", [scan._GAPS, blind_spots._GAPS, scoring._GAPS])
def test_each_gap_is_explained_wherever_it_is_shown(wording):
    assert set(get_args(channels.Gap)) <= wording.keys()
