import json

import pytest

from kbench_otel.record import Event, Record
from tests.matching.people import everyone, fields_in, redacted


def openai_chunks(chunks):
    return [{"id": "c1", "choices": [{"index": 0, "delta": {"content": chunk}}]} for chunk in chunks]


SHAPES = {
    "list": list,
    "attribute": lambda chunks: {"output": tuple(chunks)},
    "bytes": lambda chunks: [chunk.encode() for chunk in chunks],
    "numbered attributes": lambda chunks: {f"llm.chunks.{at}.text": chunk for at, chunk in enumerate(chunks)},
    "JSON array": json.dumps,
    "indented array": lambda chunks: json.dumps({"n": 1, "pieces": chunks}, indent=2),
    "array in JSON in JSON": lambda chunks: json.dumps({"body": json.dumps({"pieces": chunks})}),
    "repr": repr,
    "delta objects": openai_chunks,
    "delta objects as JSON": lambda chunks: json.dumps(openai_chunks(chunks)),
    "a JSON string each": lambda chunks: [json.dumps(chunk) for chunk in openai_chunks(chunks)],
    "bare objects as JSON": lambda chunks: json.dumps([{"text": chunk} for chunk in chunks]),
    "Anthropic": lambda chunks: json.dumps([{"delta": {"type": "text_delta", "text": chunk}} for chunk in chunks]),
    "Ollama": lambda chunks: "\n".join(
        json.dumps({"message": {"role": "assistant", "content": chunk}, "done": False}) for chunk in chunks
    ),
    "LangChain": lambda chunks: ", ".join(f"AIMessageChunk(content={chunk!r}, id='run-1')" for chunk in chunks),
    "SSE": lambda chunks: "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in openai_chunks(chunks)) + "data: [DONE]",
    "SSE in JSON": lambda chunks: json.dumps("".join(f"data: {json.dumps(c)}\n\n" for c in openai_chunks(chunks))),
    "plain SSE": lambda chunks: "".join(f"data: {chunk}\n\n" for chunk in chunks),
    "events": lambda chunks: Record(events=[Event("new_token", {"token": chunk}) for chunk in chunks]).content,
    "numbered events": lambda chunks: [Event(f"chunk.{n}", {"text": chunk}) for n, chunk in enumerate(chunks)],
    "events with any key": lambda chunks: [Event("stream.chunk", {"part": chunk, "n": 1}) for chunk in chunks],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("field", "chunks"),
    [
        ("date_of_birth", ["Born on Mar", "ch 27, 19", "84."]),
        ("address", ["It's ", "Mö", "wen", "allee", " ", "12", "b", "."]),
        ("email", ['{"to', '": "a.qu', "ill@exam", 'ple.org"}']),
        ("token", ["demo_7h", "Wq3Z", "pK9mXc2TvB"]),
        ("employer", list("At Tarn and Daughters")),
    ],
)
def test_a_value_is_found_across_chunks(shape, field, chunks):
    assert fields_in(SHAPES[shape](chunks)) == {field}


@pytest.mark.parametrize(
    "shape", ["SSE", "delta objects as JSON", "Anthropic", "Ollama", "JSON array", "bare objects as JSON", "plain SSE"]
)
@pytest.mark.parametrize("key", ["response", "content", "output"])
def test_a_stream_is_joined_inside_a_json_string(shape, key):
    text = json.dumps(
        [{"role": "tool", "parts": [{"id": "c1", key: SHAPES[shape](["Born on Mar", "ch 27, 19", "84."])}]}]
    )
    assert fields_in(text) == {"date_of_birth"}
    assert not fields_in(redacted(text))


def test_a_long_stream_is_joined_across_slices():
    for filler in range(1590, 1620, 3):
        assert fields_in(SHAPES["SSE"](["word "] * filler + list("Marine surveyor") + [" word"] * 300)) == {
            "occupation"
        }


@pytest.mark.parametrize(
    "value",
    [
        [{"role": "user", "content": "Ada Qu"}, {"role": "assistant", "content": "ill"}],
        json.dumps([{"role": "user", "content": "Ada Qu"}, {"role": "assistant", "content": "ill"}]),
        [{"code": "Ada Qu"}, {"code": "ill"}],
        [["Ada Qu"], ["ill"]],
        {"a": "Ada Qu", "b": "ill"},
        Record(name="Ada Qu", status="ill").content,
    ],
)
def test_unrelated_neighbours_are_not_joined(value):
    assert not everyone().find(value)


def test_a_chunk_that_ends_inside_a_word_holds_no_whole_value():
    assert not everyone().find({"chunks": ["Ada Quill", "on has parcel 99", "4065550177", "12"]})
    assert fields_in({"chunks": ["4065550177", "Ada Quill"]}) == {"phone"}


def test_documents_called_chunks_are_still_read_one_by_one():
    assert fields_in(
        {"chunks": ["She is a marine surveyor", "tide tables are sent each week to a.quill@example.org", "more"]}
    ) == {
        "occupation",
        "email",
    }
