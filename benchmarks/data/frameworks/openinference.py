"""OpenInference round the OpenAI client: each request and response whole, and again flattened."""

import json
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any

from benchmarks.data.frameworks.node import Node, steps
from benchmarks.data.runs import MODEL, TOOL, Message, Run, tools

_dumps = partial(json.dumps, ensure_ascii=False)


def trace(random: Random, run: Run) -> Node:
    return Node("answer_question", {}, steps(run, partial(_completion, random)))


def retrieval(*documents: str) -> Node:
    contents = {f"retrieval.documents.{at}.document.content": text for at, text in enumerate(documents)}
    return Node("retrieve", {"openinference.span.kind": "RETRIEVER", **contents})


def exchange(kind: str, given: object, returned: object) -> dict[str, str]:
    return {
        "openinference.span.kind": kind,
        "input.value": _dumps(given),
        "input.mime_type": "application/json",
        "output.value": _dumps(returned),
        "output.mime_type": "application/json",
    }


def usage(random: Random) -> dict[str, int]:
    prompt, completion = random.randrange(50, 2000), random.randrange(10, 200)
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


def model_call(random: Random, run: Run) -> dict[str, Any]:
    return {
        **dict(_flattened("llm.input_messages", run[:-1])),
        **dict(_flattened("llm.output_messages", run[-1:])),
        **{f"llm.tools.{at}.tool.json_schema": _dumps(tool) for at, tool in enumerate(_functions())},
        **{f"llm.token_count.{key.removesuffix('_tokens')}": tokens for key, tokens in usage(random).items()},
        "llm.invocation_parameters": _dumps({"model": MODEL, "stream": False, "tools": _functions()}),
        "llm.finish_reason": "tool_calls" if run[-1].is_call else "stop",
        "llm.model_name": MODEL,
        "llm.provider": "openai",
        "llm.system": "openai",
    }


def _completion(random: Random, run: Run) -> Node:
    request = {"model": MODEL, "messages": [_message(message) for message in run[:-1]], "tools": _functions()}
    response = {
        "id": f"chatcmpl-{run[-1].id}",
        "object": "chat.completion",
        "created": random.randrange(1_790_000_000, 1_800_000_000),
        "model": MODEL,
        "choices": [{"index": 0, "finish_reason": "stop", "message": _message(run[-1])}],
        "usage": usage(random),
    }
    server = {"server.address": "models.example.org", "server.port": 443}
    return Node("ChatCompletion", {**server, **exchange("LLM", request, response), **model_call(random, run)})


def _functions() -> list[dict[str, Any]]:
    return [{"type": "function", "function": tool} for tool in tools()]


def _message(message: Message) -> dict[str, Any]:
    if message.is_call:
        call = {"id": message.call, "type": "function", "function": {"name": TOOL, "arguments": message.text}}
        return {"role": message.role, "content": None, "tool_calls": [call]}
    return {"role": message.role, "content": message.text, **({"tool_call_id": message.call} if message.call else {})}


def _flattened(prefix: str, messages: Run) -> Iterator[tuple[str, str]]:
    for at, message in enumerate(messages):
        key = f"{prefix}.{at}.message"
        yield f"{key}.role", message.role
        if message.is_call:
            yield f"{key}.tool_calls.0.tool_call.id", message.call
            yield f"{key}.tool_calls.0.tool_call.function.name", TOOL
            yield f"{key}.tool_calls.0.tool_call.function.arguments", message.text
        else:
            yield f"{key}.content", message.text
        if message.role == "tool":
            yield f"{key}.tool_call_id", message.call
