"""Each row is a record with a marked word in it, and the channels that the word must get."""

# A table reads best with one row to a line.
# ruff: noqa: E501
import json

import pytest

from kbench_otel.channels import passages
from kbench_otel.record import Event, Record
from tests.channels.marked import X, channels_of, log, span

CHAT = {"gen_ai.operation.name": "chat"}
LLM = {"openinference.span.kind": "LLM"}


def message(role, *parts):
    return {"role": role, "parts": list(parts)}


def text(content):
    return {"type": "text", "content": content}


def genai(key, *messages):
    return span({**CHAT, f"gen_ai.{key}.messages": json.dumps(messages)})


def events(*pairs, **attributes):
    return Record(attributes=attributes, events=[Event(*pair) for pair in pairs])


def memory(operation):
    return span({"gen_ai.operation.name": operation, "gen_ai.memory.records": json.dumps([{"id": "m1", "content": X}])})


def outcome(response):
    return {"type": "server_tool_call_response", "id": "1", "server_tool_call_response": response}


GENAI = [
    (genai("input", message("system", text(X)), message("user", text("Hi"))), "context"),
    (genai("input", message("user", text(X), text("and this"))), "user_input"),
    (genai("input", message("user", text(X)), message("assistant", text("Oh")), message("user", text("Hi"))), "context"),
    (genai("input", message("user", text("Hi")), message("user", {"type": "tool_call_response", "result": X})), "tool_result"),
    (genai("input", message("user", text(X)), message("tool", {"type": "tool_call_response", "response": "none"})), "user_input"),
    (genai("input", message("user", text(X)), message("assistant", text("{"))), "user_input"),
    (genai("output", message("assistant", text(X))), "answer"),
    (genai("output", message("assistant", {"type": "reasoning", "content": X}, text("No"))), "reasoning"),
    (genai("output", message("assistant", {"type": "tool_call", "name": "f", "arguments": {"a": X}})), "tool_args"),
    (genai("output", message("assistant", {"type": "tool_call", "name": "final_result", "arguments": X})), "answer"),
    (genai("output", message("assistant", text(X), {"type": "tool_call", "name": "final_answer"})), "reasoning"),
    (genai("output", message("assistant", text(X), {"type": "tool_call", "name": "search"})), "answer"),
    (genai("output", message("assistant", {"type": "a_future_part", "payload": X})), "answer"),
    (span({**CHAT, "gen_ai.output.messages": [message("assistant", text(X))]}), "answer"),
    (span({**CHAT, "gen_ai.output.messages": f'[{{"role": "assistant", "parts": [{{"content": "{X} and'}), "answer"),
    (span({**CHAT, "gen_ai.system_instructions": json.dumps([text(X)])}), "context"),
    (span({**CHAT, "gen_ai.tool.definitions": json.dumps([{"description": X}])}), "context"),
    (span({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": X}), "tool_args"),
    (span({"gen_ai.tool.name": "f", "gen_ai.tool.call.result": X}), "tool_result"),
    (span({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": json.dumps([{"content": X}])}), "retrieval"),
    (span({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": X}), ""),
    (memory("search_memory"), "retrieval"),
    (memory("upsert_memory"), "tool_args"),
    (span({"gen_ai.operation.name": "search_memory", "gen_ai.memory.query.text": X}), ""),
    (genai("output", message("assistant", {"type": "compaction", "content": X}, text("No"))), "summary"),
    (genai("input", message("user", text("Hi")), message("assistant", {"type": "compaction", "content": X})), "context"),
    (genai("input", message("user", {"type": "compaction", "content": X}, text("Hi"))), "context"),
    (genai("output", message("assistant", outcome({"type": "file_search", "results": [{"text": X}]}))), "retrieval"),
    (genai("output", message("assistant", outcome({"type": "code_interpreter", "outputs": [X]}))), "tool_result"),
    (span({"gen_ai.prompt": json.dumps([{"role": "user", "content": X}])}), "user_input"),
    (span({"gen_ai.completion": X}), "answer"),
    (events(("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps([{"role": "system", "content": X}])})), "context"),
    (events(("gen_ai.content.completion", {"gen_ai.completion": X})), "answer"),
    (events(("gen_ai.user.message", {"content": X})), "user_input"),
    (events(("gen_ai.user.message", {"content": X}), ("gen_ai.assistant.message", {"content": "Oh"}), ("gen_ai.user.message", {"content": "Hi"})), "context"),
    (events(("gen_ai.choice", {"gen_ai.event.content": json.dumps({"message": {"content": X}})})), "answer"),
    (events(("gen_ai.choice", {"message": json.dumps([{"toolUse": {"input": X}}])})), "tool_args"),
    (events(("gen_ai.choice", {"message": X}), **{"gen_ai.operation.name": "execute_tool"}), "tool_result"),
    (events(("gen_ai.tool.message", {"content": X}), **{"gen_ai.operation.name": "execute_tool"}), "tool_args"),
    (log("gen_ai.system.message", {"content": X}), "context"),
    (log("gen_ai.tool.message", {"content": X, "id": "1"}), "tool_result"),
    (log("", json.dumps({"message": {"content": X}}), {"event.name": "gen_ai.choice"}), "answer"),
    (log("gen_ai.choice", {"message": {"tool_calls": [{"function": {"name": "f", "arguments": X}}]}}), "tool_args"),
    (log("gen_ai.client.inference.operation.details", None, {"gen_ai.output.messages": [message("assistant", text(X))]}), "answer"),
    (log("", f"looked up {X}"), ""),
]  # fmt: skip

OPENINFERENCE = [
    (span({**LLM, "llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": X}), "user_input"),
    (span({**LLM, "llm.input_messages.10.message.role": "user", "llm.input_messages.10.message.content": X, "llm.input_messages.9.message.role": "assistant", "llm.input_messages.9.message.content": "Oh", "llm.input_messages.2.message.role": "user", "llm.input_messages.2.message.content": "Hi"}), "user_input"),
    (span({**LLM, "llm.output_messages.0.message.content": X}), "answer"),
    (span({**LLM, "llm.output_messages.0.message.contents.0.message_content.type": "reasoning", "llm.output_messages.0.message.contents.0.message_content.text": X}), "reasoning"),
    (span({**LLM, "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": X}), "tool_args"),
    (span({**LLM, "llm.output_messages.0.message.function_call_arguments_json": X}), "tool_args"),
    (span({**LLM, "llm.tools.0.tool.json_schema": '{"name": "final_answer"}', "llm.output_messages.0.message.content": X, "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "search"}), "reasoning"),
    (span({**LLM, "llm.prompts": [f"System: {X}\nHuman: Hi"]}), "context"),
    (span({**LLM, "llm.choices.0.completion.text": X}), "answer"),
    (span({**LLM, "output.value": X}), "answer"),
    (span({**LLM, "output.value": json.dumps({"instructions": X})}), "answer"),
    (span({**LLM, "output.value": json.dumps({"messages": [f"ChatMessage({X})"], "tools": []})}), ""),
    (span({"openinference.span.kind": "TOOL", "input.value": X}), "tool_args"),
    (span({"openinference.span.kind": "TOOL", "tool.name": "final_answer", "output.value": X}), "answer"),
    (span({"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": X}), "retrieval"),
    (span({"openinference.span.kind": "RETRIEVER", "input.value": X}), ""),
    (span({"openinference.span.kind": "EMBEDDING", "input.value": X}), ""),
    (span({"openinference.span.kind": "AGENT", "input.value": X}), "user_input"),
    (span({"openinference.span.kind": "AGENT", "output.value": X}), "answer"),
    (span({"openinference.span.kind": "CHAIN", "output.value": X}), ""),
    (span({"openinference.span.kind": "CHAIN", "output.value": json.dumps({"output": X})}, local_root=True), "answer"),
    (span({"openinference.span.kind": "CHAIN", "input.value": json.dumps({"input": "Hi", "chat_history": [X]})}), "context"),
    (span({"openinference.span.kind": "CHAIN", "input.value": json.dumps([["user", "Hi"], ["ai", X]])}), "context"),
]  # fmt: skip

OPENLLMETRY = [
    (span({"gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": X}), "context"),
    (span({"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": json.dumps([{"type": "tool_result", "content": X}])}), "tool_result"),
    (span({"llm.request.type": "completion", "gen_ai.prompt.0.user": X}), "user_input"),
    (span({"gen_ai.completion.0.content": X, "gen_ai.completion.0.finish_reason": "stop"}), "answer"),
    (span({"gen_ai.completion.0.role": "thinking", "gen_ai.completion.0.content": X}), "reasoning"),
    (span({"gen_ai.completion.0.tool_calls.0.arguments": X}), "tool_args"),
    (span({"traceloop.span.kind": "tool", "traceloop.entity.output": X}), "tool_result"),
    (span({"traceloop.span.kind": "workflow", "traceloop.entity.input": json.dumps({"args": [X], "kwargs": {}})}), "user_input"),
    (span({"traceloop.span.kind": "workflow", "traceloop.entity.input": json.dumps({"args": [], "kwargs": {"question": X}})}), "user_input"),
    (span({"traceloop.span.kind": "task", "traceloop.entity.output": json.dumps([{"page_content": X}])}), "retrieval"),
    (events(("db.query.result", {"db.query.result.document": X})), "retrieval"),
]  # fmt: skip

GENERATE = {"ai.operationId": "ai.generateText.doGenerate"}
VERCEL = [
    (span({**GENERATE, "ai.response.text": X}), "answer"),
    (span({**GENERATE, "ai.response.object": json.dumps({"role": "system", "content": X})}), "answer"),
    (span({**GENERATE, "ai.response.reasoning": X, "ai.response.text": "No"}), "reasoning"),
    (span({**GENERATE, "ai.response.toolCalls": json.dumps([{"toolName": "f", "input": X}])}), "tool_args"),
    (span({**GENERATE, "ai.prompt.messages": json.dumps([{"role": "tool", "content": [{"type": "tool-result", "output": X}]}])}), "tool_result"),
    (span({"ai.operationId": "ai.generateText", "ai.prompt": json.dumps({"system": X, "prompt": "Hi"})}), "context"),
    (span({"ai.operationId": "ai.generateText", "ai.prompt": json.dumps({"system": "Help", "prompt": X})}), "user_input"),
    (span({"ai.operationId": "ai.toolCall", "ai.toolCall.args": X}), "tool_args"),
    (span({"ai.operationId": "ai.toolCall", "ai.toolCall.result": X}), "tool_result"),
]  # fmt: skip

RESPONSES = [
    ({"choices": [{"message": {"role": "assistant", "content": "No", "reasoning_content": X}}]}, "reasoning"),
    ({"choices": [{"text": X}]}, "answer"),
    ({"output": [{"type": "reasoning", "summary": [{"text": X}]}]}, "reasoning"),
    ({"output": [{"type": "file_search_call", "queries": ["who"], "results": [{"text": X}]}]}, "retrieval"),
    ({"output": [{"type": "web_search_call", "action": {"query": X}}]}, "tool_args"),
    ({"output": [{"type": "mcp_call", "arguments": "{}", "output": X}]}, "tool_result"),
    ({"instructions": X, "output": [{"role": "assistant", "content": [{"text": "No"}]}]}, "context"),
    ({"role": "assistant", "content": [{"type": "thinking", "thinking": X}]}, "reasoning"),
    ({"role": "assistant", "content": [{"type": "tool_use", "input": {"a": X}}]}, "tool_args"),
    ({"candidates": [{"content": {"role": "model", "parts": [{"text": X, "thought": True}]}}]}, "reasoning"),
    ({"candidates": [{"content": {"parts": [{"functionCall": {"args": {"a": X}}}]}}]}, "tool_args"),
    ({"output": {"message": {"role": "assistant", "content": [{"reasoningContent": {"text": X}}]}}}, "reasoning"),
    ({"role": "assistant", "content": {"born": X}}, "answer"),
    ({"role": "assistant", "content": json.dumps([{"text": "a list", "born": X}])}, "answer"),
    ({"role": "assistant", "content": json.dumps([{"type": "document", "born": X}])}, "answer"),
    ({"no": {"shape": {"we know": X}}}, "answer"),
]


@pytest.mark.parametrize(("record", "channel"), GENAI + OPENINFERENCE + OPENLLMETRY + VERCEL)
def test_a_convention_gives_the_channel(record, channel):
    assert channels_of(record) == set(channel.split())


@pytest.mark.parametrize(("response", "channel"), RESPONSES)
def test_a_vendors_raw_response_gives_the_channel(response, channel):
    assert channels_of(span({**LLM, "output.value": json.dumps(response)})) == {channel}


ASKED = {"role": "user", "content": "Hi"}
THINKING = json.dumps([message("assistant", {"type": "reasoning", "content": f"{X} and so on"})])

LOOSE_FORMS = {
    "cut JSON": ({**CHAT, "gen_ai.output.messages": THINKING[:-9]}, "reasoning"),
    "an array of JSON": ({**CHAT, "gen_ai.output.messages": [THINKING[1:-1]]}, "reasoning"),
    "prose after JSON": ({**LLM, "output.value": f'{{"role": "user", "content": "Hi"}} means {X}'}, "answer"),
    "LiteLLM's request": ({"llm.openai.messages": repr([{"role": "system", "content": X}, ASKED]), "llm.openai.choices": "[]"}, "context"),
    "LiteLLM's response": ({"llm.azure.choices": repr([{"message": {"role": "assistant", "reasoning_content": X}}])}, "reasoning"),
    "printed messages": ({**LLM, "input.value": f"[HumanMessage(content='Hi'), ToolMessage(content='{X}', id=None)]"}, "tool_result"),
    "a printed response": ({**LLM, "output.value": f"Reply(\n  message=Message(role=<Role.AI: 'assistant'>, parts=(Call(type='tool_call', input='{X}'),)))"}, "tool_args"),
    "LlamaIndex's thinking": ({**LLM, "output.value": json.dumps({"role": "assistant", "blocks": [{"content": X}, {"text": "No."}]})}, "reasoning"),
    "LlamaIndex's call": ({**LLM, "output.value": json.dumps({"role": "assistant", "blocks": [{"tool_kwargs": {"a": X}}]})}, "tool_args"),
    "LlamaIndex's nodes": ({"traceloop.span.kind": "task", "traceloop.entity.output": json.dumps([json.dumps({"node": {"text": X}, "score": 1})])}, "retrieval"),
    "Haystack's call": ({"output.value": json.dumps([f"ChatMessage(_role=<ChatRole.A: 'assistant'>, _content=[ToolCall(arguments='{X}')])"])}, "tool_args"),
    "Haystack's generator": ({"haystack.component.type": "AnyChatGenerator", "haystack.component.output": json.dumps({"replies": [{"role": "assistant", "content": [{"text": X}]}]})}, "answer"),
    "Haystack's retriever": ({"haystack.component.type": "AnyRetriever", "haystack.component.output": json.dumps({"documents": [{"content": X}]})}, "retrieval"),
    "Haystack's agent": ({"haystack.agent.step.llm.input": json.dumps({"messages": [{"role": "system", "content": [{"text": X}]}, ASKED]})}, "context"),
    "Haystack's tool": ({"haystack.agent.step.tool.input": "{}", "haystack.agent.step.tool.output": X}, "tool_result"),
    "LangSmith's template": ({**CHAT, "langsmith.span.kind": "prompt", "gen_ai.completion": json.dumps({"output": {"messages": [{"type": "human", "content": X}]}})}, "user_input"),
    "Genkit's call": ({"genkit:metadata:subtype": "model", "genkit:output": json.dumps({"message": {"role": "model", "content": [{"toolRequest": {"input": X}}]}})}, "tool_args"),
    "Genkit's result": ({"genkit:metadata:subtype": "model", "genkit:input": json.dumps({"messages": [ASKED, {"role": "tool", "content": [{"toolResponse": {"output": X}}]}]})}, "tool_result"),
    "Mastra's reasoning": ({"mastra.span.type": "model_generation", "mastra.model_generation.output": json.dumps({"text": "No.", "reasoningText": X})}, "reasoning"),
    "Mastra's answer": ({"mastra.span.type": "model_generation", "mastra.model_generation.output": json.dumps({"text": X, "toolCalls": []})}, "answer"),
    "OpenLIT's reasoning": ({**CHAT, "gen_ai.content.reasoning": X}, "reasoning"),
    "Bedrock's block as text": ({**CHAT, "gen_ai.output.messages": [message("assistant", text(json.dumps({"reasoningContent": {"reasoningText": {"text": X}}})))]}, "reasoning"),
    "a hosted search": ({**CHAT, "gen_ai.output.messages": [message("assistant", {"type": "server_tool_call", "server_tool_call": {"type": "file_search", "results": [{"text": X}]}})]}, "retrieval"),
    "another hosted tool": ({**CHAT, "gen_ai.output.messages": [message("assistant", {"type": "server_tool_call", "server_tool_call": {"type": "clock", "output": X}})]}, "tool_result"),
    "a search's result": ({**CHAT, "gen_ai.output.messages": [message("assistant", {"type": "search_tool_result", "result": X})]}, "retrieval"),
    "an answer before its history": ({**LLM, "output.value": json.dumps({"candidates": [{"text": X}], "automatic_function_calling_history": [ASKED]})}, "answer"),
    "Cohere's plan": ({**LLM, "output.value": json.dumps({"message": {"role": "assistant", "tool_plan": X}})}, "reasoning"),
    "AutoGen's thought": ({**LLM, "output.value": json.dumps({"finish_reason": "stop", "content": "No.", "thought": X})}, "reasoning"),
    "AutoGen's call": ({**LLM, "output.value": json.dumps({"finish_reason": "stop", "content": [{"name": "f", "arguments": X}]})}, "tool_args"),
    "listed input": ({**CHAT, "events": json.dumps([{"event.name": "gen_ai.tool.message", "content": X}])}, "tool_result"),
    "a listed choice": ({**CHAT, "events": json.dumps([{"event.name": "gen_ai.choice", "message": {"content": X}}])}, "answer"),
    "a tool span's call": ({"tool.name": "f", "tool_call.function.arguments": X}, "tool_args"),
    "a tool with a name like it": ({"tool.name": "final_answer_checker", "input.value": X}, "tool_args"),
}  # fmt: skip


@pytest.mark.parametrize("form", LOOSE_FORMS)
def test_content_outside_the_conventions_forms_gives_the_channel(form):
    attributes, channel = LOOSE_FORMS[form]
    assert channels_of(span(attributes)) == {channel}


@pytest.mark.parametrize("name", ["submit.__call__", "execute_tool final_answer", "final_result_Person"])
def test_a_span_without_its_tools_name_can_still_be_the_way_to_finish(name):
    assert channels_of(span({"openinference.span.kind": "TOOL", "input.value": X}, name=name)) == {"answer"}


def test_flattened_messages_with_holes_give_way_to_the_raw_request():
    history = [
        {"role": "user", "content": X},
        {"role": "assistant", "content": "Oh"},
        {"role": "user", "content": "Hi"},
    ]
    flattened = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": X}
    record = span({**LLM, "input.value": json.dumps({"messages": history}), **flattened}, dropped=4)
    assert channels_of(record) == {"context"}


def test_a_passage_names_the_tool_or_the_document_to_delete():
    documents = {"retrieval.documents.0.document.id": "doc-7", "retrieval.documents.0.document.content": X}
    call = {"type": "tool_call", "name": "geocode", "arguments": X}
    calls = [{"type": "tool_call", "id": name[0], "name": name} for name in ("lookup", "weather")]
    result = {"type": "tool_call_response", "id": "l", "response": X}
    assert passages(genai("input", message("assistant", *calls), message("tool", result)))[2].tool == "lookup"
    assert passages(span(documents))[0].document == "doc-7"
    assert passages(memory("search_memory"))[0].document == "m1"
    assert passages(memory("create_memory"))[0].tool == "create_memory"
    assert passages(genai("output", message("assistant", call)))[0].tool == "geocode"


@pytest.mark.parametrize("value", ["[" * 10_000 + json.dumps(X) + "]" * 10_000, '{"a":' * 500 + f'"{X}"' + "}" * 500])
def test_json_nested_beyond_reason_is_still_an_answer(value):
    assert {p.channel for p in passages(span({**LLM, "output.value": value})) if p.produced} == {"answer"}
