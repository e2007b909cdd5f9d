import json

import pytest

from kbench_otel.channels import conversations_of, outline, passages
from kbench_otel.forget_set import Tuning
from kbench_otel.record import Event, Record
from tests.channels.marked import X, channels_of, span

ASKED = json.dumps([{"role": "user", "content": X}])


@pytest.mark.parametrize(("tag", "channel"), [("summary", "summary"), ("Z_CoT", "reasoning"), (" Z_rag", "retrieval")])
def test_a_tag_in_either_spelling_covers_the_whole_span(tag, channel):
    tagged = {"kbench.channel": tag}
    for record in (span({**tagged, "text": X}), span(tagged, name=X), span(tagged, events=[Event("e", {"a": X})])):
        assert channels_of(record) == {channel}


@pytest.mark.parametrize(
    ("attributes", "tuning", "tool"),
    [
        ({"kbench.channel": "tool_result"}, Tuning(), "crm"),
        ({"kbench.channel": "tool_args", "tool.name": "lookup"}, Tuning(), "lookup"),
        ({}, Tuning(span_channels={"cr*": "tool_result"}), "crm"),
        ({}, Tuning(attribute_channels={"rows": "tool_result"}), "crm"),
        ({"kbench.channel": "summary"}, Tuning(), None),
        ({"kbench.channel": "tool_args", "gen_ai.operation.name": "chat"}, Tuning(), None),
    ],
)
def test_a_span_that_is_said_to_be_a_tools_names_the_tool(attributes, tuning, tool):
    told = passages(span({**attributes, "rows": X}, name="crm"), tuning)
    assert {each.tool for each in told if each.channel != "other"} == {tool}


def test_an_unknown_tag_is_ignored():
    assert channels_of(span({"kbench.channel": "answers", "gen_ai.completion": X})) == {"answer"}


def test_a_tag_renames_a_models_output_but_not_its_input():
    tagged = {"kbench.channel": "summary", "gen_ai.operation.name": "chat"}
    assert channels_of(span({**tagged, "gen_ai.completion": X})) == {"summary"}
    assert channels_of(span({**tagged, "gen_ai.prompt": ASKED})) == {"user_input"}
    assert channels_of(span({**tagged, "gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": X})) == {"context"}


def test_a_tuned_graph_node_gives_its_channel_to_its_model_call_and_not_to_its_state():
    tuning = Tuning(span_channels={"summar*": "summary"})
    call = {"gen_ai.completion": X, "metadata": json.dumps({"langgraph_node": "summarise"})}
    node = {"openinference.span.kind": "CHAIN"}
    assert channels_of(span(call, name="ChatOpenAI"), tuning) == {"summary"}
    assert channels_of(span({**node, "output.value": X}, name="summarise"), tuning) == {"summary"}
    assert channels_of(span({**node, "input.value": X}, name="summarise"), tuning) == set()


def test_a_tuned_attribute_gets_its_channel_in_place_of_the_conventions():
    tuning = Tuning(attribute_channels={"app.scratch.*": "reasoning", "gen_ai.completion": "summary"})
    assert channels_of(span({"app.scratch.note": X}), tuning) == {"reasoning"}
    assert channels_of(span({}, events=[Event("step", {"app.scratch.note": X})]), tuning) == {"reasoning"}
    assert channels_of(span({"gen_ai.completion": X}), tuning) == {"summary"}
    assert channels_of(span({"app.note": X}), tuning) == set()


def named(operation, model="m", key="gen_ai.operation.name"):
    return {key: operation, "gen_ai.request.model": model}


@pytest.mark.parametrize(
    "attributes",
    [
        *map(named, ("embeddings", "embed_content", "rerank", "moderations", "plan", "a_future_step")),
        {**named("aembedding", key="llm.request.type"), "gen_ai.prompt.0.content": X},
        named("ai.embedMany.doEmbed", key="ai.operationId"),
        named("RERANKER", key="openinference.span.kind"),
        {"gen_ai.request.model": "text-embedding-3-small"},
        {"gen_ai.request.model": "gpt-4o-mini-tts"},
        {"gen_ai.request.model": "m", "lk.pii.user_transcript": X},
        {"gen_ai.request.model": "omni-moderation-latest", "response_data": "{}"},
        {"gen_ai.operation.name": "schedule_tool_calls", "gen_ai.input.messages": "[]"},
    ],
)
def test_a_step_is_no_model_call_just_because_it_names_a_model(attributes):
    assert outline(span(attributes)).role != "model"


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.request.model": "m"},
        {"gen_ai.request.model": "embedded-assistant"},
        {"gen_ai.operation.name": "llm_call"},
        named("acompletion", key="llm.request.type"),
        named("chat", model="embedded-assistant"),
        {**named("a_future_step"), "gen_ai.input.messages": ASKED},
        {**named("a_future_step"), "gen_ai.response.finish_reasons": ["stop"]},
    ],
)
def test_a_step_that_shows_the_signs_of_a_model_call_is_one(attributes):
    assert outline(span(attributes)).role == "model"


@pytest.mark.parametrize("name", ["tts_node", "tts_request_run", "user_turn", "llm_request_run", "embeddings m"])
def test_a_spans_name_can_say_that_it_has_no_messages_to_show(name):
    assert outline(span({"gen_ai.request.model": "m"}, name=name)).role == "wrapper"
    assert outline(span({"gen_ai.request.model": "m", "gen_ai.completion": X}, name=name)).role == "model"


def test_a_resources_session_stands_in_only_for_a_log_records_own():
    resource = {"session.id": "process"}
    assert conversations_of(Record(signal="log", resource=resource)) == ["process"]
    assert conversations_of(Record(signal="log", resource=resource, attributes={"conversation.id": "c"})) == ["c"]
    assert conversations_of(Record(resource=resource)) == []
