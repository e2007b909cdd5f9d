"""A text that was streamed, and is now the items of a parsed list: strings, delta objects or span events."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from kbench_otel.matching.part_keys import LONGEST_KEY
from kbench_otel.matching.view import BREAK, Range, View
from kbench_otel.record import Event

# --- A text that was streamed, and is now in pieces inside one string: an array, delta objects, JSON Lines or SSE.


CHUNK_KEYS = frozenset(
    (
        "args",
        "arguments",
        "chunk",
        "completion",
        "content",
        "data",
        "delta",
        "partial_json",
        "piece",
        "reasoning",
        "reasoning_content",
        "response",
        "text",
        "textDelta",
        "text_delta",
        "thinking",
        "token",
    )
)
"""The keys under which the pieces of a stream are sent."""

# A string ends at a quote with as many backslashes as its first one has, so this reads JSON inside JSON too.
_STRING = r"""(?P<quote>\\{0,31}["'])(?P<text>(?:(?!(?P=quote))(?:[^\\\n]|\\+[^\\\n])){0,4000})(?P=quote)"""
_ITEM = re.compile(rf"(?:\s|\\+n){{0,80}}{_STRING}(?:\s|\\+n){{0,80}}(?P<next>[,\]])")
_ARRAY = re.compile(r"""\[(?=(?:\s|\\+n){0,80}\\{0,31}["'])""")
_KEYS = "|".join(sorted(CHUNK_KEYS))
_KEY = re.compile(rf"""\b(?P<key>{_KEYS})(?:\\{{0,31}}["'])? ?[:=] ?""")
_CHUNK = re.compile(_STRING)
_LONG_CHUNK = 40
_ENDS_A_SENTENCE = re.compile(r"\w \w{3,}[.!?]\Z")
_EVENT_DATA = re.compile(r"(?:^|(?<=\\n)|(?<=[\"']))data: ?(?!\{|\[DONE)((?:[^\\\r\n]|\\+[^\\rn\r\n])*)", re.MULTILINE)
# One pattern each, since a search skips ahead only if its pattern begins with a literal.
_STREAM_WORDS = {
    word: re.compile(word + r"""s?\\{0,31}(?:\(|["']?[:=]|["'],)""") for word in ("elta", "hunk", "done", "candidates")
}
_NEXT_OBJECT = re.compile(r"\}[,\s]{1,12}\{")
_SMALL_OBJECTS = re.compile(
    r"""[^{]{0,40}\{(?P<key>\s*\\*["'](?!role)\w+\\*["']:)(?:[^{}]{1,160}| ?"[^\n]{1,60}?")\}[,\s]{1,12}\{(?P=key)"""
)
_LONE_CHUNK = rf"""\{{\\*["'](?:{_KEYS})\\*["']: ?\\*["'][^"]{{0,{_LONG_CHUNK}}}?["']"""
"""An object with nothing but a short text in it, such as `{"text": "ch 17"}`."""
_LONE_CHUNKS = re.compile(rf"\}},\s?{_LONE_CHUNK}\}}")
_LONE_CHUNK_APART = re.compile(rf"{BREAK} \s?{_LONE_CHUNK}(?:\}}| {BREAK})")


def speaks_of_chunks(text: str) -> bool:
    """Whether a word says that there is a stream. Without a sign, objects in a row are messages or documents."""
    if ":" not in text and "=" not in text:
        return False
    for word, pattern in _STREAM_WORDS.items():
        if word in text and pattern.search(text):
            return True
    return "data: " in text


def begins_like_chunks(text: str) -> bool:
    """Another sign of a stream: small objects of one shape, which are no messages."""
    found = _SMALL_OBJECTS.match(text) if _NEXT_OBJECT.search(text, 0, 300) and "role" not in text[:12] else None
    return found is not None and "role" not in found[0]


def has_a_chunk(objects: str) -> bool:
    """The same signs, where a break stands in place of the end of each object."""
    return speaks_of_chunks(objects) or bool(_LONE_CHUNK_APART.search(objects))


def may_hold_chunks(text: str) -> bool:
    return speaks_of_chunks(text) or ("{" in text and (begins_like_chunks(text) or bool(_LONE_CHUNKS.search(text))))


def in_arrays(view: View) -> Iterator[View]:
    """`["Born on Mar", "ch 17"]`"""
    done = 0
    for array in _ARRAY.finditer(view.text):
        if array.start() < done:
            continue
        chunks, done = [], array.end()
        while item := _ITEM.match(view.text, done):
            chunks.append(item.span("text"))
            done = item.end()
            if item["next"] == "]":
                break
        yield from _joined(view, chunks)


def in_objects(view: View) -> Iterator[View]:
    """`{"delta": "Born on Mar"}, {"delta": "ch 17"}`, and the `data:` lines of server-sent events."""
    streams: dict[str, list[Range]] = {}
    done = 0
    for key in _KEY.finditer(view.text):
        # A chunk's own text is not searched, but a long string may be a whole stream inside JSON.
        if key.start() >= done and (chunk := _CHUNK.match(view.text, key.end())):
            streams.setdefault(key["key"] + chunk["quote"], []).append(chunk.span("text"))
            done = chunk.end() if chunk.end() - chunk.start() < _LONG_CHUNK else 0
    if "data:" in view.text:
        streams["data:"] = [line.span(1) for line in _EVENT_DATA.finditer(view.text)]
    for chunks in streams.values():
        yield from _joined(view, chunks)


def are_apart(one: str, other: str) -> bool:
    """A stream has a space between its sentences. Two that would run together are documents in a list."""
    return other[:1].isupper() and bool(_ENDS_A_SENTENCE.search(one[-_LONG_CHUNK:]))


def _joined(view: View, chunks: Sequence[Range]) -> Iterator[View]:
    parts: list[Range | str] = [*chunks[:1]]
    for (start, end), chunk in pairwise(chunks):
        if are_apart(view.text[start:end], view.text[chunk[0]]):
            parts.append(BREAK)
        parts.append(chunk)
    if parts.count(BREAK) < len(chunks) - 1:
        stream = view.joined(parts)
        stream.streamed = True
        yield stream


# --- A text that was streamed, and is now the items of a parsed list: strings, delta objects or span events.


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
