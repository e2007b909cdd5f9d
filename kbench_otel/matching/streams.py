"""A text that was streamed in chunks: how to tell them, how they join, and the way back to each.

Chunks stand inside one string (an array, delta objects, JSON Lines, server-sent events), or are the items of a parsed
list, or the values of numbered keys. Wherever they are found, `_seams` says what goes between them.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import add, itemgetter
from typing import Any

from kbench_otel.matching.lazy import on_first_use
from kbench_otel.matching.matches import Place
from kbench_otel.matching.view import BREAK, Range, View
from kbench_otel.record import Event

LONGEST_KEY = 100
"""Of a longer key, only so much is read."""

_CHUNK_KEYS = frozenset(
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
_LONG_CHUNK = 40
_ENDS_A_SENTENCE = on_first_use(r"\w \w{3,}[.!?]\Z")


def joined(chunks: Sequence[Any]) -> str:
    """The text of a stream. What is no string is no chunk."""
    texts = [chunk for chunk in chunks if isinstance(chunk, str)]
    return "".join(map(add, _seams(texts), texts))


def places_by_chunk(chunks: Sequence[str], places: Sequence[Place]) -> Iterator[list[Place]]:
    """For each chunk, those sorted and disjoint places of the joined text that touch it, counted from its start."""
    end = 0
    for seam, chunk in zip(_seams(chunks), chunks, strict=True):
        start = end + len(seam)
        end = start + len(chunk)
        first, last = bisect_right(places, start, key=itemgetter(1)), bisect_left(places, end, key=itemgetter(0))
        yield [Place(low - start, high - start, field) for low, high, field in places[first:last]]


def _joined_view(view: View, chunks: Sequence[Range]) -> Iterator[View]:
    """The same for chunks inside one text, if any two of them join. The view knows the way back."""
    if len(chunks) > 1 and not all((seams := _seams([view.text[start:end] for start, end in chunks]))[1:]):
        stream = view.joined([part for pair in zip(seams, chunks, strict=True) for part in pair if part])
        stream.streamed = True
        yield stream


def _seams(chunks: Sequence[str]) -> list[str]:
    """What goes before each. A stream has a space between its sentences, so two that would run together are documents
    in a list, and are kept apart."""
    return [
        BREAK if chunk[:1].isupper() and _ENDS_A_SENTENCE.search(last[-_LONG_CHUNK:]) else ""
        for last, chunk in pairwise(["", *chunks])
    ]


# Chunks inside one string.


# A string ends at a quote with as many backslashes as its first one has, so this reads JSON inside JSON too.
_ESCAPED_BACKSLASH = r"(?P=level)\\(?P=level)\\"
_CHARACTER = rf"[^\\\n]|{_ESCAPED_BACKSLASH}|(?!{_ESCAPED_BACKSLASH})\\+[^\\\n]"
_SIMPLE, _ANY = r"""[^\\\n"']{0,4000}""", rf"(?:(?!(?P=quote))(?:{_CHARACTER})){{0,4000}}"
"""Most strings hold no quote and no escape, and are read ten times as fast."""
STRING = rf"""(?P<quote>(?P<level>\\{{0,31}})["'])(?P<text>{_SIMPLE}|{_ANY})(?P=quote)"""
_SPACE = r"\s{0,80}(?:\\+n\s{0,80}){0,8}"
_ITEM = on_first_use(rf"{_SPACE}{STRING}{_SPACE}(?P<next>[,\]])")
_ARRAY = on_first_use(rf"""\[(?!\s{{0,80}}[\w{{\]])(?={_SPACE}\\{{0,31}}["'])""")
_KEYS = "|".join(sorted(_CHUNK_KEYS))
# It is matched against the text backwards, so that the search skips from colon to colon in C.
_KEY_BACKWARDS = on_first_use(rf""": ?(?:["']\\{{0,31}})?(?P<key>{_KEYS[::-1]})\b""")
_CHUNK = on_first_use(STRING)
_DATA = r"""data:(?:(?<![^\n"']data:)|(?<=\\ndata:))"""
_EVENT_DATA = on_first_use(rf"{_DATA} ?(?!\{{|\[DONE)((?:[^\\\r\n]|\\+[^\\rn\r\n])*)")
# One pattern each, since a search skips ahead only if its pattern begins with a literal.
_AS_A_KEY = r"""s?\\{0,31}(?:\(|["']?[:=]|["'],)"""
_HUNK, _ELTA = on_first_use(rf"k(?<=hunk){_AS_A_KEY}"), on_first_use(rf"lta(?<=elta){_AS_A_KEY}")
"""These may end a longer word, such as `AIMessageChunk`."""
STREAM_WORDS = {
    "done": on_first_use(rf"done{_AS_A_KEY}"),
    "candidates": on_first_use(rf"candidates{_AS_A_KEY}"),
    "data": on_first_use(r": (?<=data: )(?<![^\W_n]data: )"),
}
_NEXT_OBJECT = on_first_use(r"\}[,\s]{1,12}\{")
_SMALL_OBJECTS = on_first_use(
    r"""[^{]{0,40}\{(?P<key>\s*\\*["'](?!role)\w+\\*["']:)(?:[^{}]{1,160}\}| ?"[^\n]{1,60}?"\})[,\s]{1,12}\{(?P=key)"""
)
_LONE_CHUNK = rf"""\{{\\*["'](?:{_KEYS})\\*["']: ?\\*["'][^"]{{0,{_LONG_CHUNK}}}?["']"""
"""An object with nothing but a short text in it, such as `{"text": "ch 17"}`."""
_LONE_CHUNKS = on_first_use(rf"\}},\s?{_LONE_CHUNK}\}}")
_LONE_CHUNK_APART = on_first_use(rf"{BREAK} \s?{_LONE_CHUNK}(?:\}}| {BREAK})")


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
        yield from _joined_view(view, chunks)


def in_objects(view: View) -> Iterator[View]:
    """`{"delta": "Born on Mar"}, {"delta": "ch 17"}`, and the `data:` lines of server-sent events."""
    streams: dict[str, list[Range]] = {}
    text, done = view.text, 0
    for key in reversed([*_KEY_BACKWARDS.finditer(text.replace("=", ":")[::-1])]):
        start, end = len(text) - key.end(), len(text) - key.start()
        # A chunk's own text is not searched, but a long string may be a whole stream inside JSON.
        if start >= done and (chunk := _CHUNK.match(text, end + text.startswith(" ", end))):
            streams.setdefault(key["key"] + chunk["quote"], []).append(chunk.span("text"))
            done = chunk.end() if chunk.end() - chunk.start() < _LONG_CHUNK else 0
    if "data:" in view.text:
        streams["data:"] = [line.span(1) for line in _EVENT_DATA.finditer(view.text)]
    for chunks in streams.values():
        yield from _joined_view(view, chunks)


def may_hold_chunks(text: str) -> bool:
    """By a sign that can stand anywhere in it."""
    return _speaks_of_chunks(text) or ("{" in text and bool(_LONE_CHUNKS.search(text)))


def has_a_chunk(objects: str, words: Iterable[str]) -> bool:
    """The signs of a stream, where a break stands in place of the end of each object, and the words are known."""
    return _speaks_of_chunks(objects, words) or ("{" in objects and bool(_LONE_CHUNK_APART.search(objects)))


def begins_like_chunks(text: str) -> bool:
    """A sign of a stream: small objects of one shape, which are no messages."""
    if "}" not in text or "role" in text[:12] or not _NEXT_OBJECT.search(text, 0, 300):
        return False
    found = _SMALL_OBJECTS.match(text)
    return found is not None and "role" not in found[0]


def _speaks_of_chunks(text: str, words: Iterable[str] = STREAM_WORDS) -> bool:
    """Whether a word says that there is a stream. Without a sign, objects in a row are messages or documents."""
    if ":" not in text and "=" not in text:
        return False
    if _HUNK.search(text) or _ELTA.search(text):
        return True
    return bool(cues := STREAM_WORDS.keys() & words) and any(STREAM_WORDS[cue].search(text) for cue in cues)


# Chunks in a parsed value.


_STREAM_WORD = on_first_use("chunk|delta|stream|token", re.IGNORECASE)

_SURELY_STREAMED = on_first_use(r"(?:chunk|delta|stream)s?\Z", re.IGNORECASE)

_NUMBER_IN_KEY = on_first_use(r"(?<=[._\[])\d{1,9}")
_DIGITS = on_first_use(r"\d+")

_ENVELOPES = frozenset(("candidates", "choices", "chunk", "contentBlockDelta", "delta", "done", "textDelta"))
_FEW_KEYS = 4
_LONGEST_RUN = 1000
_DEEPEST = 9
_LONGEST_OBJECT = 20_000

_Path = tuple[str, ...]


def joined_deltas(key: str, items: Sequence[Any]) -> Iterator[str]:
    """The strings that successive items have in the same place, joined, if the items look like a stream."""
    if isinstance(items[0], bytes):  # A cut can fall inside a character.
        yield text_of(b"".join([item for item in items if isinstance(item, bytes)]))
    streams: dict[_Path, list[str]] = {}
    for item in items:
        for path, text in _deltas(key, item):
            streams.setdefault(path, []).append(text)
    yield from (joined(chunks) for chunks in streams.values() if len(chunks) > 1)


def numbered_chunks(keys: Sequence[str]) -> list[tuple[int, ...]]:
    """For each stream under keys such as `chunks.0.text` and `chunks.1.text`, their positions in its order."""
    streams: dict[str, list[tuple[int, int]]] = {}
    for at, key in enumerate(keys):
        if len(key) <= LONGEST_KEY and _STREAM_WORD.search(key) and (number := _NUMBER_IN_KEY.search(key)):
            streams.setdefault(_NUMBER_IN_KEY.sub("", key), []).append((int(number[0]), at))
    return [tuple(at for _, at in sorted(chunks)) for chunks in streams.values() if len(chunks) > 1]


def whole_texts(key: str, items: Sequence[Any]) -> Sequence[Any]:
    """The items that can be read alone. The chunk `Ada Quill` names nobody if the next one is `on was born`."""
    is_streamed = _SURELY_STREAMED.search(key[-LONGEST_KEY:])
    if not (is_streamed and all(type(item) is str and len(item) <= _LONG_CHUNK for item in items)):
        return items
    texts = [""]
    for chunk in items:
        last, first = texts[-1][-1:], chunk[:1]
        runs_on = (last.isalpha() and first.islower()) or (last.isdigit() and first.isdigit())
        texts.append(texts.pop() + chunk if runs_on and len(texts[-1]) < _LONGEST_RUN else chunk)
    return texts[1:]


def with_chunks_changed(value: Any, change: Callable[[list[str]], Iterable[str]]) -> Any:
    """A copy of the value, in which each stream has the chunks that `change` gives for its own.

    This is for redaction, which is better too eager: any strings that stand at the same path, but for indices and
    numbers, are taken for a stream. So a second copy of the chunks, under a key that we do not know, is changed too.
    """
    streams: dict[_Path, list[str]] = {}

    def note(path: _Path, text: str) -> str:
        streams.setdefault(path, []).append(text)
        return text

    _mapped(value, (), note)
    changed = {path: iter(change(chunks) if len(chunks) > 1 else chunks) for path, chunks in streams.items()}
    return _mapped(value, (), lambda path, _: next(changed[path]))


def text_of(leaf: object) -> str:
    if isinstance(leaf, str):
        return leaf
    if isinstance(leaf, (bytes, bytearray)):
        return leaf.decode("utf-8", "replace")
    if isinstance(leaf, float) and leaf.is_integer() and abs(leaf) < 1e20:
        return str(int(leaf))
    # Python refuses to write out a huge integer.
    return "" if leaf is None or (isinstance(leaf, int) and leaf.bit_length() > 4096) else str(leaf)


def _deltas(key: str, item: Any) -> Iterator[tuple[_Path, str]]:
    if isinstance(item, Event):
        name = _stream_name(item)
        return _strings(item.attributes, (name,), any_key=bool(_STREAM_WORD.search(name)))
    if isinstance(item, (dict, Mapping)) and "role" not in item:
        if not _ENVELOPES.isdisjoint(item) or _STREAM_WORD.search(key, 0, LONGEST_KEY):
            return _strings(item, ("",), any_key=False)
        if len(item) <= _FEW_KEYS:
            return (((name,), item[name]) for name in _CHUNK_KEYS.intersection(item) if type(item[name]) is str)
    return iter(())


def _strings(value: Any, path: _Path, *, any_key: bool) -> Iterator[tuple[_Path, str]]:
    if isinstance(value, str):
        if any_key and (inside := _object_in(value)):
            yield from _strings(inside, path, any_key=False)
        elif any_key or path[-1].rpartition(".")[2] in _CHUNK_KEYS:
            yield path, value
    elif len(path) <= _DEEPEST and isinstance(value, (list, tuple)) and value:
        yield from _strings(value[0], (*path, path[-1]), any_key=any_key)
    elif len(path) <= _DEEPEST and isinstance(value, (dict, Mapping)):
        for key, inner in value.items():
            yield from _strings(inner, (*path, text_of(key)), any_key=any_key)


def _mapped(value: Any, path: _Path, change: Callable[[_Path, str], str]) -> Any:
    if isinstance(value, str):
        if (inside := _object_in(value)) is None:
            return change(path, value)
        return value if (changed := _mapped(inside, path, change)) == inside else json.dumps(changed)
    if isinstance(value, Event):
        return Event(value.name, _mapped(value.attributes, (*path, _stream_name(value)), change))
    if isinstance(value, Mapping):
        return {key: _mapped(item, (*path, _DIGITS.sub("", str(key))), change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_mapped(item, (*path, ""), change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _stream_name(event: Event) -> str:
    """`chunk.0` and `chunk.1` are one stream."""
    return event.name[:LONGEST_KEY].rstrip("0123456789")


def _object_in(text: str) -> Any:
    """An event can hold its whole delta object as JSON. None if it does not."""
    try:
        return json.loads(text) if text.startswith('{"') and text[-1] == "}" and len(text) < _LONGEST_OBJECT else None
    except (ValueError, RecursionError):
        return None
