import json

import pytest

from kbench_otel.forget_set import Tuning
from kbench_otel.record import Event
from tests.channels.marked import X, channels_of, span

ASKED = json.dumps([{"role": "user", "content": X}])


@pytest.mark.parametrize(("tag", "channel"), [("summary", "summary"), ("Z_CoT", "reasoning"), (" Z_rag", "retrieval")])
def test_a_tag_in_either_spelling_covers_the_whole_span(tag, channel):
    tagged = {"kbench.channel": tag}
    for record in (span({**tagged, "text": X}), span(tagged, name=X), span(tagged, events=[Event("e", {"a": X})])):
        assert channels_of(record) == {channel}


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
