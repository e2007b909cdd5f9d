"""The texts in a value of any shape and depth, and their pieces. The screen and the reading both get just these.

A leaf is written as JSON would have it, so one set of rules serves parsed values and JSON text. A text is cut where
its objects end, so that a resent history has the pieces that it had before, and what they gave can be remembered.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from kbench_otel.matching.separate_keys import part_named
from kbench_otel.matching.streams import (
    LONGEST_KEY,
    begins_like_chunks,
    in_objects,
    joined,
    joined_deltas,
    may_hold_chunks,
    numbered_chunks,
    text_of,
    whole_texts,
)
from kbench_otel.matching.tokens import HALF_A_CHARACTER, ITEM_KEYS, holds_other_tokens, may_be_spelt, spelt
from kbench_otel.matching.view import APART, View

SLICE = 64 * 1024
"""Longer text is read in slices, so that no call into C keeps the other threads waiting."""
OBJECT_END = "},"
"""No value runs on past the end of a JSON object, so text can be cut here with no overlap."""

_SHORT = 24
"""A text this short needs its key to say what it is. A longer one is the same under any key."""

_LEAVES = (str, int, float, bytes, bytearray)
_SCALARS = frozenset((str, int, float, bool, type(None)))
_PIECE = 512
_LONGEST_CELL, _LONGEST_ROW = 120, 64
_MOST_REMEMBERED = 20_000

_Result = TypeVar("_Result")
_Items = list[tuple[str, Any]]


class Stream(str):
    """A text that was joined from chunks, so that two words may have run together by chance."""

    __slots__ = ()


class Memo(dict[int, _Result]):
    """Results by the hash of what they came from, so that no text is kept.

    Each step is one operation on a dict, so threads can share it. At worst two of them do the same work.
    """

    def keep(self, name: int, result: _Result) -> _Result:
        self.make_room()
        self[name] = result
        return result

    def make_room(self) -> None:
        # Starting afresh costs one more reading of the boilerplate, where ageing would cost something on each use.
        if len(self) >= _MOST_REMEMBERED:
            self.clear()


def texts_in(value: Any) -> list[str]:
    texts: list[str] = []
    pending: _Items = [("", value)]
    visited: dict[tuple[str, int], Any] = {}
    while pending:
        key, value = pending.pop()
        if isinstance(value, _LEAVES):
            texts.append(_with_key(key, text_of(value)))
        elif value and (visit := (key, id(value))) not in visited:
            visited[visit] = value  # A log record's body can hold itself.
            if isinstance(value, (list, tuple)):  # An abstract class is slow to say no.
                _open_sequence(key, value, texts, pending)
            elif isinstance(value, (dict, Mapping)):
                _open_mapping(value, texts, pending)
            elif isinstance(value, Sequence):
                _open_sequence(key, value, texts, pending)
            else:
                pending.append((key, str(value)))
    return texts


def as_text(value: Any) -> str:
    """The whole value as one text, in which its entries show."""
    if isinstance(value, _LEAVES):
        return text_of(value)
    try:
        return _ENCODER.encode(value)
    except (RecursionError, TypeError, ValueError):
        return APART.join(texts_in(value))


# Pieces, streams and slices of one text.


_MARGIN = 4096
_NEAR_THE_EDGE = 512
_STREAM_WINDOW, _STREAM_OVERLAP = 128 * 1024, 16 * 1024
_signs: Memo[bool] = Memo()
"""Whether a piece has a sign of a stream. Pieces recur where whole texts do not."""


def pieces_of(text: str) -> list[str]:
    """The text, cut where objects end, and then the streams in it.

    A history grows at its end, so all its pieces but the last few are those that it had a turn ago.
    """
    pieces = cut(text) if len(text) > _PIECE else [text]
    if begins_like_chunks(text) or any(map(_has_a_sign, pieces)):
        pieces += [Stream(stream.text) for stream in streams(text)]
    return pieces


def cut(text: str) -> list[str]:
    pieces, start = [], 0
    while (end := text.find(OBJECT_END, start + _PIECE) + len(OBJECT_END)) > start + _PIECE:
        pieces.append(type(text)(text[start:end]))
        start = end
    return [*pieces, type(text)(text[start:])] if pieces else [text]


def may_hold_streams(text: str) -> bool:
    """A long text is not searched for the signs, which would be one long call into C."""
    return len(text) > SLICE or begins_like_chunks(text) or may_hold_chunks(text) or may_be_spelt(text)


def _has_a_sign(piece: str) -> bool:
    """A sign may begin with the end of the piece before."""
    if (has_one := _signs.get(hash(piece))) is None:
        has_one = len(piece) > SLICE or may_hold_chunks(OBJECT_END + piece) or may_be_spelt(piece)
        _signs.keep(hash(piece), has_one)
    return has_one


def streams_in(value: Any) -> list[str]:
    texts = texts_in(value)
    inside = (stream for text in texts if may_hold_streams(text) for stream in streams(text))
    return [*(text for text in texts if type(text) is Stream), *(Stream(stream.text) for stream in inside)]


def streams(text: str) -> Iterator[View]:
    """What the deltas or the tokens in a text join up to. They are joined before the text is cut at their ends."""
    whole, with_tokens = View(text), []
    for start in range(0, max(len(text) - _STREAM_OVERLAP, 1), _STREAM_WINDOW - _STREAM_OVERLAP):
        window = whole.joined([(start, min(start + _STREAM_WINDOW, len(text)))])
        if may_hold_chunks(window.text) or begins_like_chunks(window.text) or begins_like_chunks(text):
            yield from in_objects(window)
        if may_be_spelt(window.text):
            with_tokens.append(start)
    if with_tokens:  # A token and the others in its place can be far apart.
        yield from spelt(whole, with_tokens[0], with_tokens[-1] + _STREAM_WINDOW)


class _Slice(NamedTuple):
    """`start:end` of a text, of which `low:high` is its own. The rest is there to be read as context."""

    start: int
    low: int
    high: int
    end: int

    @property
    def has_margins(self) -> bool:
        return self.start < self.low or self.high < self.end

    def owns(self, view: View, start: int, end: int) -> bool:
        """A hit at the very edge may be the stump of something longer. The next slice sees it whole."""
        if not self.has_margins or _NEAR_THE_EDGE < start < end < len(view.text) - _NEAR_THE_EDGE:
            return True
        return any(self.low <= self.start + low < self.high for low, _ in view.origin(start, end))


def parts_of(text: str) -> Iterable[str]:
    """The text of each slice."""
    return (text,) if len(text) <= SLICE else (text[part.start : part.end] for part in slices(text))


def slices(text: str) -> Iterator[_Slice]:
    start = low = 0
    while len(text) - low > SLICE:
        cut = text.rfind(OBJECT_END, low + SLICE // 2, low + SLICE)
        high, margin = (cut + len(OBJECT_END), 0) if cut >= 0 else (low + SLICE, _MARGIN)
        yield _Slice(start, low, high, high + margin)
        start, low = high - margin, high
    yield _Slice(start, low, len(text), len(text))


# Mappings and lists as texts.


class _Grouping(NamedTuple):
    """What the keys of a mapping say by themselves, as positions."""

    parts: tuple[int, ...] = ()
    """Those that are parts of one value."""
    streams: tuple[tuple[int, ...], ...] = ()
    """Numbered chunks, such as `chunks.0.text` and `chunks.1.text`, in order."""


_USUAL = _Grouping()
_groupings: Memo[_Grouping] = Memo()
"""Spans have few distinct sets of keys."""


def _open_mapping(mapping: Mapping[Any, Any], texts: list[str], pending: _Items) -> None:
    """This runs for every attribute of every span. Keys and labels seldom change, and numbers always do."""
    try:
        keys = APART.join(mapping)
        items: Any = mapping.items()
    except TypeError:
        items = [(text_of(key), value) for key, value in mapping.items()]
        keys = APART.join([key for key, _ in items])
    if (grouping := _groupings.get(hash(keys))) is None:
        grouping = _groupings.keep(hash(keys), _grouping_of([key for key, _ in items]))
    if grouping is not _USUAL:
        items = _together(list(items), grouping, texts)
    labels, numbers = [], []
    for key, value in items:
        if type(value) is str:
            if len(value) > _SHORT or "{" in value:
                texts.append(value)
            else:
                labels.append(f'"{key}": "{value}"')
        elif type(value) in _SCALARS:
            numbers.append(f'"{key}": "{text_of(value)}"')
        else:
            pending.append((key, value))
    texts += keys, ", ".join(labels), APART.join(numbers)


def _grouping_of(keys: Sequence[str]) -> _Grouping:
    wholes: dict[tuple[str, str], list[int]] = {}
    for at, key in enumerate(keys):
        if len(key) <= LONGEST_KEY and (part := part_named(key)):
            wholes.setdefault((part.whole, part.prefix), []).append(at)
    grouping = _Grouping(
        tuple(at for group in wholes.values() if len(group) > 1 for at in group),
        tuple(stream for stream in numbered_chunks(keys) if not part_named(keys[stream[0]])),
    )
    return grouping if any(grouping) else _USUAL


def _together(items: _Items, grouping: _Grouping, texts: list[str]) -> _Items:
    """Add the items that belong together, and return those that are left to take one by one."""
    parts = {at: cell for at in grouping.parts if (cell := _cell(items[at][1]))}
    texts.append(", ".join(f'"{items[at][0]}": "{cell}"' for at, cell in parts.items()))
    texts += (Stream(joined([items[at][1] for at in stream])) for stream in grouping.streams)
    return [item for at, item in enumerate(items) if at not in parts or not isinstance(item[1], _LEAVES)]


def _cell(value: Any) -> str:
    """The text of a part of a value. FHIR has the given names in a list."""
    leaf = value[0] if isinstance(value, (list, tuple)) and value else value
    text = text_of(leaf) if isinstance(leaf, _LEAVES) else ""
    return text if len(text) <= _LONGEST_CELL else ""


def _open_sequence(key: str, items: Sequence[Any], texts: list[str], pending: _Items) -> None:
    if type(items[-1]) in _SCALARS and _SCALARS.issuperset(map(type, items)):
        texts += _flat(key, items)
        return
    if len(items) > 1 and type(items[0]) is type(items[1]):
        texts += map(Stream, joined_deltas(key, items))
    if type(items[-1]) is dict and not ITEM_KEYS.isdisjoint(items[-1]) and not holds_other_tokens(key):
        texts += _spelt_by(items)
    pending += [(key, item) for item in items if item]


def _spelt_by(items: Sequence[Any]) -> list[str]:
    try:
        text = _ENCODER.encode(items)
    except (RecursionError, TypeError, ValueError):
        return []
    return [Stream(stream.text) for stream in spelt(View(text), 0, len(text))]


def _flat(key: str, items: Sequence[Any]) -> list[str]:
    """A short list may also be the cells of one row, or the lines of one address."""
    if len(items) == 1:
        return [_with_key(key, text_of(items[0]))]
    is_row = len(items) <= _LONGEST_ROW and all(type(item) is not str or len(item) <= _LONGEST_CELL for item in items)
    if not is_row and str not in map(type, items):
        is_embedding = all(type(item) is float and -1 <= item <= 1 for item in items)
        return [] if is_embedding else [", ".join(map(text_of, items))]
    wholes = whole_texts(key, items)
    singly = [_with_key(key, text_of(item)) for item in wholes]
    texts = [*(singly if is_row else [APART.join(singly)]), Stream(joined(items).replace(HALF_A_CHARACTER, "\\"))]
    if is_row:
        cells = (_ENCODER.encode(cell) if type(cell) is str else text_of(cell) for cell in wholes)
        texts.append(f'"{key[-LONGEST_KEY:]}": [{", ".join(cells)}]')
    return texts


def _with_key(key: str, text: str) -> str:
    return f'"{key[-LONGEST_KEY:]}": "{text}"' if key and len(text) <= _SHORT and "{" not in text else text


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Sequence) and not isinstance(value, _LEAVES) else text_of(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)
