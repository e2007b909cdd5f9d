"""Put markers in place of ranges of a text, so that any JSON in it stays valid, however deeply it is quoted."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kbench_otel.matching import Place
from kbench_otel.matching.streams import joined, places_by_chunk, with_chunks_changed
from kbench_otel.record import Value

MARKER_START = "[REDACTED:"

_DECODER = json.JSONDecoder(strict=False, parse_int=str)
_DOCUMENT = re.compile(r'\A\s*(?=")|(?=\{\s*"|\[\s*[-\d"{\[tfn])')
_SCALAR = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\w]+', re.DOTALL)
_COLON = re.compile(r"\s*:")
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.", re.DOTALL)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def masked(text: str, places: Sequence[tuple[int, int, str]]) -> str:
    """`places` are (start, end, field), sorted and disjoint, and may stick out of the text.

    All else stays as it was, character for character.
    """
    pieces: list[str] = []
    at = 0
    for edit in _in_text(text, [_Edit(start, end, marker(field)) for start, end, field in places]):
        pieces += text[at : edit.start], edit.text
        at = edit.end
    return "".join([*pieces, text[at:]])


def without_streamed(value: Value, locate: Callable[[str], Sequence[Place]]) -> Any:
    """Mask what was cut across events or numbered keys, which no JSON text shows side by side."""
    return with_chunks_changed(
        value, lambda chunks: map(masked, chunks, places_by_chunk(chunks, locate(joined(chunks))))
    )


def marker(field: str) -> str:
    """It has no character that JSON would have to escape."""
    return MARKER_START + re.sub(r"[^\w.-]+", "_", field) + "]"


def _in_text(text: str, edits: list[_Edit]) -> Iterator[_Edit]:
    at = 0
    for start, end in _documents(text, until=edits[-1].end) if edits else ():
        yield from _within(edits, at, start)
        yield from _in_json(text, start, end, _within(edits, start, end))
        at = end
    yield from _within(edits, at, len(text))


class _Unnumbered(str):
    """A JSON error works out its line and column from the start of the text, which would make a search quadratic."""

    def count(self, *args: object) -> int:
        return 0

    rfind = count


def _documents(text: str, until: int) -> Iterator[tuple[int, int]]:
    """Where the text holds JSON: as a whole, one value to a line, or in the middle of prose."""
    at, text = 0, _Unnumbered(text)
    while (opening := _DOCUMENT.search(text, at)) and (start := opening.end()) < until:
        try:
            _, at = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = max(error.pos, start + 1)
        else:
            yield start, at


def _in_json(text: str, start: int, end: int, edits: list[_Edit]) -> Iterator[_Edit]:
    """Only scalars are edited. A range that runs across several of them leaves the keys in between alone."""
    for scalar in _SCALAR.finditer(text, start, end) if edits else ():
        first, last = scalar.span()
        if first >= edits[-1].end:
            return
        if last <= edits[0].start or not (inside := _within(edits, first, last)):
            continue
        if text[first] != '"':
            yield _Edit(first, last, f'"{inside[0].text}"')
        elif not (_COLON.match(text, last) and _runs_past(edits, first, last)):
            yield from _in_string(text, first + 1, last - 1, _within(inside, first + 1, last - 1))


def _in_string(text: str, start: int, end: int, edits: list[_Edit]) -> Iterator[_Edit]:
    """Edit what the string decodes to, which may be JSON in its turn, and carry the edits back."""
    raw_ends, decoded_ends = [start], [0]
    for escape in _ESCAPE.finditer(text, start, end):
        decoded_ends.append(decoded_ends[-1] + escape.start() - raw_ends[-1] + 1)
        raw_ends.append(escape.end())

    def moved(offset: int, here: list[int], there: list[int]) -> int:
        index = bisect_right(here, offset) - 1
        return there[index] + offset - here[index]

    def decoded(offset: int) -> int:
        return moved(offset, raw_ends, decoded_ends)

    def raw(offset: int) -> int:
        return moved(offset, decoded_ends, raw_ends)

    inner = [_Edit(decoded(edit.start), decoded(edit.end), edit.text) for edit in edits]
    for edit in _in_text(_DECODER.decode(text[start - 1 : end + 1]), inner):
        yield _Edit(raw(edit.start), raw(edit.end), json.dumps(edit.text, ensure_ascii=False)[1:-1])


def _within(edits: list[_Edit], start: int, end: int) -> list[_Edit]:
    """The parts of the edits that fall between `start` and `end`."""
    parts = [_Edit(max(edit.start, start), min(edit.end, end), edit.text) for edit in _touching(edits, start, end)]
    return [part for part in parts if part.start < part.end]


def _runs_past(edits: list[_Edit], start: int, end: int) -> bool:
    return any(edit.start < start or edit.end > end for edit in _touching(edits, start, end))


def _touching(edits: list[_Edit], start: int, end: int) -> list[_Edit]:
    first = bisect_right(edits, start, key=lambda edit: edit.end)
    return edits[first : bisect_right(edits, end - 1, lo=first, key=lambda edit: edit.start)]
