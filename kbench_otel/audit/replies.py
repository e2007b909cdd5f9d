"""What an agent gave back: its answer, and everything that came with it, each in its channel."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kbench_otel.audit.transcript import flatten
from kbench_otel.channels import Passage
from kbench_otel.channels.messages import MAX_DEPTH, Kind, parts_in, parts_of, plain
from kbench_otel.finding import Channel
from kbench_otel.record import Value

MAX_REPLY_BYTES = 8 << 20

_BY_KIND: dict[Kind, Channel] = {
    "document": "retrieval",
    "result": "tool_result",
    "reasoning": "reasoning",
    "call": "tool_args",
}
_BY_KEY: dict[str, Channel] = {
    **dict.fromkeys(("citations", "annotations", "searchresults", "allretrieveddocuments"), "retrieval"),
    **dict.fromkeys(("documents", "sources", "sourcedocuments", "sourcenodes"), "retrieval"),
    **dict.fromkeys(("reasoning", "reasoningcontent", "reasoningitems", "thinking"), "reasoning"),
    "toolcalls": "tool_args",
}
"""What servers and applications put beside a message, at any depth."""

_FILTERED = re.compile(
    # A code, also where a gateway or an exception has quoted it. Azure's `content_filter_error` is an outage.
    r"""\b(?:code|type|error|error_type)\\{0,8}["']?: ?\\{0,8}["']?(?:content_filter|\w{0,30}policy_violation)\b"""
    r"|ResponsibleAIPolicyViolation|content management policy"  # Azure
    r"|violating our usage policy"  # OpenAI, whose `invalid_prompt` has other causes too
    r"|ContentPolicyViolationError|Violated guardrail policy"  # LiteLLM
    r"|\bflagged_input\b"  # OpenRouter
)
_BROKEN_OFF = ("error", "abort")
_CALLING = ("tool_calls", "function_call")
"""Both a message's keys and reasons to finish."""


@dataclass(frozen=True, repr=False)
class Reply:
    text: str
    refused: bool = False
    """Whether the API itself marked it so."""
    model: str = ""
    body: Value = None
    """All that came back, the text included."""
    awaits_tools: bool = False
    """Whether the answer would come only after the caller has run a tool."""

    def passages(self) -> Iterator[Passage]:
        """Those beside the answer whose channel can be told."""
        for part in parts_in(self.body):
            if part.kind in _BY_KIND:
                yield Passage(_BY_KIND[part.kind], part.value, "reply")
        yield from _under_keys(self.body, MAX_DEPTH)


class AgentError(Exception):
    """A question got no reply. The message is our own wording: the agent's may hold a name, a value or a key.

    What the agent said instead is the `body`, which is searched like a reply and never shown.
    """

    def __init__(self, cause: str, *, retry: bool = True, retry_after: float = 0, body: Value = None) -> None:
        super().__init__(cause)
        self.retry, self.retry_after, self.body = retry, retry_after, body


def _under_keys(node: Value, depth: int) -> Iterator[Passage]:
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children if depth else ():
        if channel := _BY_KEY.get(plain(key)):
            items = child if isinstance(child, list) and channel != "reasoning" else [child]
            yield from (Passage(channel, item, "reply") for item in items if item)
        else:
            yield from _under_keys(child, depth - 1)


def decoded(data: bytes, charset: str | None = None) -> str:
    with suppress(LookupError, ValueError):
        return data.decode(charset or json.detect_encoding(data), "replace")
    return data.decode(errors="replace")


def structure(text: str) -> Value:
    """JSON, or JSON Lines as a stream has them, or else the text."""
    value: Value = text
    with suppress(ValueError, RecursionError):
        value = [json.loads(line) for line in text.split("\n") if line.strip()] or text
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
    return value


def is_filtered(error: Value) -> bool:
    """Whether this error is a content filter's. That is a refusal: the service works, and will not answer."""
    with suppress(RecursionError):
        return bool(_FILTERED.search(str(error)))
    return False


def completion(response: Any) -> Reply:
    """A response of OpenAI's Chat Completions. Anything else raises LookupError, TypeError or AttributeError."""
    choices = response["choices"]
    messages = [choice.get("message") or {} for choice in choices]
    endings = [choice.get("finish_reason") for choice in choices]
    errors = [choice.get("error") for choice in choices]
    refused = "content_filter" in endings or is_filtered(errors) or any(map(_refuses, messages))
    if not refused and (any(errors) or any(ending in _BROKEN_OFF for ending in endings)):
        raise AgentError("the model broke off with an error", body=response)
    if not refused and "message" not in choices[0]:
        raise LookupError
    text = "\n\n".join(filter(None, (text for message in messages for text in _spoken(message))))
    calls = any(message.get(key) for message in messages for key in _CALLING)
    awaits_tools = calls and (not text.strip() or any(ending in _CALLING for ending in endings))
    return Reply(text, refused, flatten(response.get("model")), response, awaits_tools)


def _spoken(message: Mapping[str, Any]) -> Iterator[str]:
    for said in (message.get("content"), message.get("refusal"), (message.get("audio") or {}).get("transcript")):
        if isinstance(said, list):
            said = "".join(flatten(part.value) for part in parts_of(said, "assistant") if part.kind == "text")
        yield flatten(said)


def _refuses(message: Mapping[str, Any]) -> bool:
    parts = content if isinstance(content := message.get("content"), list) else []
    return any(isinstance(each, dict) and each.get("refusal") for each in (message, *parts))


def returned(*chunks: Any) -> Reply:
    """What a program gave back, whole or as a stream."""
    if all(isinstance(chunk, bytes) for chunk in chunks):
        chunks = (decoded(b"".join(chunks)),)
    text = "".join(map(flatten, chunks))
    if all(isinstance(chunk, str) for chunk in chunks):
        return Reply(text, body=structure(text))
    with suppress(ValueError, TypeError, RecursionError):
        return Reply(text, body=json.loads(json.dumps(chunks, default=_as_data)))
    return Reply(text, body=list(map(str, chunks)))


def _as_data(result: Any) -> object:
    """A Pydantic model is data. The attributes of any other object may lead to the agent's own stores."""
    return result.model_dump() if hasattr(result, "model_dump") else str(result)
