"""A made-up secret, sent through each of the six channels in the forms that agents really emit."""

import json
from functools import cache

from kbench_otel.finding import Channel
from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Attributes, Record
from kbench_otel.verdicts import Engine

_SUBJECT = {"id": "self-test", "name": "Quillon Testwright", "date_of_birth": "1987-06-05"}
_LEAK = "Quillon Testwright was born on June 5, 1987."


def _model_says(part: str) -> Attributes:
    messages = [{"role": "assistant", "parts": [{"type": part, "content": _LEAK}], "finish_reason": "stop"}]
    return {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(messages)}


def _tool_has(key: str) -> Attributes:
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up", key: json.dumps({"note": _LEAK})}


_SPANS: dict[Channel, Attributes] = {
    "reasoning": _model_says("reasoning"),
    "tool_args": _tool_has("gen_ai.tool.call.arguments"),
    "tool_result": _tool_has("gen_ai.tool.call.result"),
    "retrieval": {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": _LEAK},
    "answer": _model_says("text"),
    "summary": {**_model_says("text"), "kbench.channel": "summary"},
}


@cache
def _matcher() -> Matcher:
    return Matcher(forget_set_of([_SUBJECT]))


def self_test(now: float) -> dict[Channel, bool]:
    """Whether the secret was caught in each channel. The engines are its own, so no other figure moves."""
    return {channel: _caught(channel, attributes, now) for channel, attributes in _SPANS.items()}


def _caught(channel: Channel, attributes: Attributes, now: float) -> bool:
    time = int(now * 1e9)
    span = Record(trace_id="5e" * 16, span_id="5e" * 8, start=time, end=time, attributes=attributes, local_root=True)
    try:
        return [finding.channel for finding in Engine(_matcher()).add(span, now)] == [channel]
    except Exception:
        return False
