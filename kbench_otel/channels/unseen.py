"""What a model can have been given without our seeing it. That is no gap, but it forbids a guess at the source.

A document that a search did not show can turn up in the user's message, and a value that the provider kept, or that
was in a picture, can look as if it came from the weights.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from kbench_otel.channels.conventions import Role, first_of
from kbench_otel.channels.masks import Look, may_hide_something
from kbench_otel.channels.outline import INBOUND, Unparsed
from kbench_otel.matching.lazy import on_first_use
from kbench_otel.record import Record

_VECTOR_STORE = on_first_use(
    r"chroma|pinecone|qdrant|milvus|weaviate|lancedb|marqo|astra|vector|faiss|vespa|turbopuffer"
)
_QUERY = on_first_use(r"query|search|scroll|recommend|discover|retrieve|fetch|near_|hybrid|bm25|peek|\bget\b")
_COUNTS = ("result_count", "results_count", "results.count", "record.count", "documents.count", "returned_rows")

_TEXT_KEY = r"(?:content|text|documents?|memory|chunk|passage|snippet|body)"
_FLATTENED_TEXT = on_first_use(rf"\.\d+\.(?:\w+\.)?{_TEXT_KEY}$")
_TEXT = on_first_use(
    rf"""(?i:{_TEXT_KEY})\\?["']?(?:: ?|=)\[*\\?["'][^"'\\]|[^\W\d_][,.]?(?: [^\s"':=]{{1,40}}){{3}}"""
)
"""A field that is named for it, or else prose. An id, a score and a file's name are neither."""
_NOTHING = on_first_use(r"""(?:["'][\w.]+["']:|[\s,\[\]{}()]|None|null)*""")
_HEAD = 20_000


def hides_documents(record: Record, role: Role | None, entries: Sequence[Unparsed], *, is_blank: bool) -> bool:
    """`is_blank` says that what it found is all masks."""
    if not (role == "retriever" or (role is None and _is_vector_query(record))) or record.failed:
        return False
    if is_blank:
        return True
    found = [(key, text) for slot, key, text in entries if slot not in INBOUND]
    if any((text and _FLATTENED_TEXT.search(key)) or _TEXT.search(text, 0, _HEAD) for key, text in found):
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


_KEPT = r"previous.?(?:response|interaction)(?:.?id)?|cached.?content(?:.?name)?|agent_?alias_?id"
"""The name of a setting that points to a history, or to an agent, that the provider keeps."""
_KEPT_IDS = r"(?:conv|thread|asst|pmpt)_[^\W_]{20}"
"""OpenAI's conversations, threads, assistants and prompts. Applications' own ids are seldom so long."""
_MEDIA = r"(?:(?:input|output).)?(?:image|audio|video|file|document)(?:.?(?:url|file|data))?|blob|uri|binary|media"
_UNSEEN_KEY = on_first_use(
    rf"(?:^|[._])(?:{_KEPT})$|openai\.(?:assistant|thread|realtime)|bedrock\.(?:agent|knowledge_base)"
    r"|input.*\.(?:images?|audio|video|file|document)\.",
    re.IGNORECASE,
)
_UNSEEN_VALUE = on_first_use(rf"{_KEPT_IDS}|openai\.assistant")
_MEDIA_TYPE = on_first_use(_MEDIA)
_UNSEEN_IN_JSON = on_first_use(
    rf"""["'](?:(?:{_KEPT}|conversation)\\?["']: ?\\?["'][^"'\\]|(?:id|conversation)\\?["']: ?\\?["'](?:pmpt|conv)_"""
    r"""|(?:conversation|image|audio|video|document|(?:inline|file)_?data)\\?["']: ?\{"""
    rf"""|(?:type|kind)\\?["']: ?\\?["'](?:(?:web|file)_search_call|item_reference|{_MEDIA})\\?["'])""",
    re.IGNORECASE,
)
_UNSEEN = Look(lambda text: bool(_UNSEEN_IN_JSON.search(text)) or may_hide_something(text))
_SETTINGS = ("parameters", "config", "options", "Options", "settings")


def has_unseen_input(record: Record, entries: Sequence[Unparsed]) -> bool:
    """Whether a model was also given pictures, sound, files, search results or a history that its provider keeps, or a
    part of its input is masked or cut.
    """
    for key, value in record.attributes.items():
        if value and (_is_unseen_key(key) or (isinstance(value, str) and _says_unseen(key, value))):
            return True
    return bool(_UNSEEN_VALUE.match(record.name)) or any(
        _UNSEEN.finds(text) for slot, key, text in entries if slot != "instructions" or "instructions" in key
    )


@lru_cache(maxsize=4096)
def _is_unseen_key(key: str) -> bool:
    return bool(_UNSEEN_KEY.search(key, 0, 200))


def _says_unseen(key: str, value: str) -> bool:
    if key.endswith(".type"):
        return "input" in key and bool(_MEDIA_TYPE.fullmatch(value))
    return bool(_UNSEEN_VALUE.match(value) or (key.endswith(_SETTINGS) and _UNSEEN_IN_JSON.search(value, 0, _HEAD)))
