"""Whether a search showed the text of what it found. If not, that text can turn up in a prompt with no origin."""

import re
from collections.abc import Sequence

from kbench_otel.channels.conventions import Role, first_of
from kbench_otel.channels.outline import INBOUND, Unparsed
from kbench_otel.record import Record

_VECTOR_STORE = re.compile(r"chroma|pinecone|qdrant|milvus|weaviate|lancedb|marqo|astra|vector|faiss|vespa|turbopuffer")
_QUERY = re.compile(r"query|search|scroll|recommend|discover|retrieve|fetch|near_|hybrid|bm25|peek|\bget\b")
_COUNTS = ("result_count", "results_count", "results.count", "record.count", "documents.count", "returned_rows")

_TEXT_KEY = r"(?:content|text|documents?|memory|chunk|passage|snippet|body)"
_FLATTENED_TEXT = re.compile(rf"{_TEXT_KEY}$")
_TEXT = re.compile(rf"""(?i:{_TEXT_KEY})\\?["']?(?:: ?|=)\[*\\?["'][^"'\\]|[^\W\d_][,.]?(?: [^\s"':=]{{1,40}}){{3}}""")
"""A field that is named for it, or else prose. An id, a score and a file's name are neither."""
_NOTHING = re.compile(r"""(?:["'][\w.]+["']:|[\s,\[\]{}()]|None|null)*""")
_HEAD = 20_000


def hides_documents(record: Record, role: Role | None, entries: Sequence[Unparsed]) -> bool:
    if not (role == "retriever" or (role is None and _is_vector_query(record))) or record.failed:
        return False
    found = [(key, text) for slot, key, text in entries if slot not in INBOUND]
    if any(
        (text and _FLATTENED_TEXT.search(key) and ".0." in key) or _TEXT.search(text, 0, _HEAD) for key, text in found
    ):
        return False
    if found and all(len(text) < 200 and _NOTHING.fullmatch(text) for _, text in found):
        return False
    return not any(value in (0, "0") and key.endswith(_COUNTS) for key, value in record.attributes.items())


def _is_vector_query(record: Record) -> bool:
    attributes = record.attributes
    if not (system := attributes.get("db.system.name") or attributes.get("db.system")):
        return False
    operation = first_of(attributes, ("db.operation.name", "db.operation")) or record.name
    return bool(_VECTOR_STORE.search(str(system).lower()) and _QUERY.search(operation.lower()))
