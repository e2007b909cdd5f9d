import json

import pytest

from kbench_otel import channels
from kbench_otel.record import Event
from tests.channels.marked import span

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
