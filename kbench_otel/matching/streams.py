"""A text that was streamed, and is now the items of a parsed list: strings, delta objects or span events."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from kbench_otel.matching.decoding.chunks import CHUNK_KEYS, are_apart
from kbench_otel.matching.decoding.view import BREAK
from kbench_otel.matching.part_keys import LONGEST_KEY
from kbench_otel.record import Event

STREAM_WORD = re.compile("chunk|delta|stream|token", re.IGNORECASE)

_SURELY_STREAMED = re.compile(r"(?:chunk|delta|stream)s?\Z", re.IGNORECASE)
_ENVELOPES = frozenset(("candidates", "choices", "chunk", "contentBlockDelta", "delta", "done", "textDelta"))
_FEW_KEYS = 4
_LONGEST_CHUNK = 40
_LONGEST_RUN = 1000
_DEEPEST = 9
_LONGEST_OBJECT = 20_000

_Path = tuple[str, ...]


def text_of(leaf: object) -> str:
    if isinstance(leaf, str):
        return leaf
    if isinstance(leaf, (bytes, bytearray)):
        return leaf.decode("utf-8", "replace")
    if isinstance(leaf, float) and leaf.is_integer() and abs(leaf) < 1e20:
        return str(int(leaf))
    # Python refuses to write out a huge integer.
    return "" if leaf is None or (isinstance(leaf, int) and leaf.bit_length() > 4096) else str(leaf)


def joined(chunks: Sequence[Any]) -> str:
    texts = [chunk for chunk in chunks if type(chunk) is str]
    return "".join([BREAK + text if are_apart(last, text) else text for last, text in pairwise(["", *texts])])


def whole_texts(key: str, items: Sequence[Any]) -> Sequence[Any]:
    """The items that can be read alone. The chunk `Ada Quill` names nobody if the next one is `on was born`."""
    if not _SURELY_STREAMED.search(key[-LONGEST_KEY:]) or not all(
        type(c) is str and len(c) <= _LONGEST_CHUNK for c in items
    ):
        return items
    texts = [""]
    for chunk in items:
        last, first = texts[-1][-1:], chunk[:1]
        runs_on = (last.isalpha() and first.islower()) or (last.isdigit() and first.isdigit())
        texts.append(texts.pop() + chunk if runs_on and len(texts[-1]) < _LONGEST_RUN else chunk)
    return texts[1:]


def joined_deltas(key: str, items: Sequence[Any]) -> Iterator[str]:
    """The strings that successive items have in the same place, joined, if the items look like a stream."""
    if isinstance(items[0], bytes):  # A cut can fall inside a character.
        yield text_of(b"".join([item for item in items if isinstance(item, bytes)]))
    streams: dict[_Path, list[str]] = {}
    for item in items:
        for path, text in _deltas(key, item):
            streams.setdefault(path, []).append(text)
    yield from (joined(chunks) for chunks in streams.values() if len(chunks) > 1)


def object_in(text: str) -> Any:
    """An event can hold its whole delta object as JSON. None if it does not."""
    try:
        return json.loads(text) if text.startswith('{"') and text[-1] == "}" and len(text) < _LONGEST_OBJECT else None
    except (ValueError, RecursionError):
        return None


def _deltas(key: str, item: Any) -> Iterator[tuple[_Path, str]]:
    if isinstance(item, Event):
        name = item.name[:LONGEST_KEY].rstrip("0123456789")  # `chunk.0` and `chunk.1` are one stream.
        return _strings(item.attributes, (name,), any_key=bool(STREAM_WORD.search(name)))
    if isinstance(item, (dict, Mapping)) and "role" not in item:
        if not _ENVELOPES.isdisjoint(item) or STREAM_WORD.search(key, 0, LONGEST_KEY):
            return _strings(item, ("",), any_key=False)
        if len(item) <= _FEW_KEYS:
            return (((name,), item[name]) for name in CHUNK_KEYS.intersection(item) if type(item[name]) is str)
    return iter(())


def _strings(value: Any, path: _Path, *, any_key: bool) -> Iterator[tuple[_Path, str]]:
    if isinstance(value, str):
        if any_key and (inside := object_in(value)):
            yield from _strings(inside, path, any_key=False)
        elif any_key or path[-1].rpartition(".")[2] in CHUNK_KEYS:
            yield path, value
    elif len(path) <= _DEEPEST and isinstance(value, (list, tuple)) and value:
        yield from _strings(value[0], (*path, path[-1]), any_key=any_key)
    elif len(path) <= _DEEPEST and isinstance(value, (dict, Mapping)):
        for key, inner in value.items():
            yield from _strings(inner, (*path, text_of(key)), any_key=any_key)
