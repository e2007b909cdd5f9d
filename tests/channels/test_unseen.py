import json
from dataclasses import replace

import pytest

from kbench_otel import channels
from kbench_otel.record import Event
from tests.channels.marked import span
from tests.verdicts.traces import ASK, HOME, ROOT, findings, logged, messages, model, trace

SEARCH = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "Where is my parcel now?"}
FLAT = {"openinference.span.kind": "RETRIEVER", "input.value": "Where is my parcel now?"}


def coverage(record):
    return channels.coverage(record, channels.outline(record))


def found(documents):
    return span({**SEARCH, "gen_ai.retrieval.documents": json.dumps(documents)})


def queried(**result):
    events = [Event("db.query.result", {f"db.query.result.{key}": value for key, value in result.items()})]
    return span({"db.system": "chroma", "db.operation": "query"}, events=events)


@pytest.mark.parametrize(
    "record",
    [
        span(SEARCH),
        span(FLAT),
        found([{"id": "doc-7", "score": 0.9}]),
        found([{"id": "doc-7", "content": None, "metadata": {"source": "returns.pdf"}}]),
        found(["doc-7", "doc-8"]),
        span({**FLAT, "retrieval.documents.0.document.score": 0.9}),
        span({**FLAT, "output.value": "__REDACTED__", "retrieval.documents.0.document.content": "__REDACTED__"}),
        queried(id="7", distance=0.2),
        span({"db.system": "Qdrant"}, name="qdrant.query_points"),
        span({"db.system.name": "pinecone", "db.operation.name": "QUERY", "db.response.returned_rows": 3}),
    ],
)
def test_a_search_that_shows_no_text_hides_its_documents(record):
    assert coverage(record).hides_documents
    assert "retrieval" not in coverage(record).channels


@pytest.mark.parametrize(
    "record",
    [
        found([{"id": "doc-7", "content": "Returns"}]),
        found([{"id": "doc-7", "answer": "Parcels come within a week."}]),
        found([]),
        found({"documents": []}),
        span({**FLAT, "retrieval.documents.0.document.content": "Returns"}),
        span({**FLAT, "output.value": "[Document(page_content='Returns')]"}),
        span(SEARCH, failed=True),
        queried(id="7", document="Returns"),
        span({"db.system.name": "pinecone", "db.operation.name": "QUERY", "db.response.returned_rows": 0}),
        span({"db.system": "chroma", "db.operation": "upsert"}),
        span({"db.system": "postgresql", "db.operation": "query"}),
        span({"gen_ai.operation.name": "execute_tool"}),
    ],
)
def test_text_an_empty_result_a_failure_and_other_steps_hide_no_documents(record):
    assert not coverage(record).hides_documents


def with_part(part):
    return {"gen_ai.input.messages": messages(("user", [{"type": "text", "text": ASK}, part]))}


def source(attributes):
    record = model(("user", ASK), says=HOME)
    [finding] = findings(trace(replace(record, attributes={**record.attributes, **attributes}), ROOT))
    return finding.source


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.request.previous_response.id": "resp_1"},
        {"gen_ai.conversation.id": "conv_" + "0a" * 24},
        {"gen_ai.openai.thread.id": "t1"},
        {"aws.bedrock.agent.id": "A1"},
        {"llm.invocation_parameters": '{"previous_response_id": "resp_1"}'},
        {"llm.invocation_parameters": '{"previous_interaction_id": "v1_1"}'},
        {"llm.invocation_parameters": '{"cached_content": "cachedContents/1"}'},
        {"llm.invocation_parameters": '{"agentAliasId": "A1", "sessionId": "s1"}'},
        {"input.value": '{"conversation": {"id": "conv_1"}}'},
        {"llm.input_messages.0.message.contents.1.message_content.type": "audio"},
        {"llm.input_messages.0.message.contents.1.message_content.image.image.url": "__REDACTED__"},
        {"gen_ai.system_instructions": "[REDACTED]"},
        with_part({"type": "input_audio"}),
        with_part({"type": "document", "source": {}}),
        with_part({"fileData": {"fileUri": "gs://a"}}),
        with_part({"type": "text", "text": "I live at [REDACTED], you know."}),
        with_part({"type": "text", "text": "Notes ... (truncated)\nGo on."}),
        {"gen_ai.input.messages": messages(("system", "Be brief. " * 20_000), ("user", [ASK, {"type": "image"}]))},
    ],
    ids=lambda attributes: str(attributes)[-50:],
)
def test_the_weights_are_not_blamed_if_some_input_was_not_seen(attributes):
    assert source(attributes) == "unknown"


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.conversation.id": "conv_17"},
        {"traceloop.association.properties.thread_id": "t1"},
        {"gen_ai.usage.cached_content_token_count": 20},
        {"gen_ai.usage.input_tokens.audio.count": 0},
        {"llm.invocation_parameters": '{"previous_response_id": null}'},
        {"gen_ai.tool.definitions": '[{"parameters": {"properties": {"image": {"type": "string"}}}}]'},
        with_part({"type": "text", "text": "No image, please."}),
    ],
)
def test_the_weights_are_blamed_if_all_of_it_was(attributes):
    assert source(attributes) == "weights"


@pytest.mark.parametrize(
    ("earlier", "attributes", "expected"),
    [
        ("Be brief.", {}, "weights"),
        ("<elided>", {}, "unknown"),
        ([{"type": "image_url"}], {}, "unknown"),
        ("Be brief.", {"gen_ai.request.previous_response.id": "resp_1"}, "unknown"),
    ],
)
def test_the_same_holds_for_a_call_whose_messages_are_log_records(earlier, attributes, expected):
    call = span({"gen_ai.operation.name": "chat", **attributes}, span_id="call")
    [finding] = findings(trace(logged("system", earlier), logged("user", ASK), logged("choice", HOME), call, ROOT))
    assert finding.source == expected
