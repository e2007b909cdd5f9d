"""The JSON documents in a text, however long it is: one, one to a line, or several run together.

A long document is given in pieces, each a copy of it with one member, so that memory stays flat. What is broken costs
as little of the rest as can be.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from kbench_otel.otlp.exports.forms import PAGES

WHOLE_DOCUMENT = 4 << 20
"""A longer document is given in pieces."""
LONGEST_ITEM = 64 << 20
"""Of what an export does not let us split, such as a trace of Jaeger, which names its services after its spans."""
_LONGEST_VALUE = 256 << 20
"""Of one span in OTLP."""
_DEEPEST = 6

_NEXT_LINE = re.compile(r"\n[^\s\]}]")
_NEXT_DOCUMENT = re.compile(r'\n[^\s\]}]|\{(?:\s*"resource_?(?:spans|logs)"|\r?\n {4}"(?:name|body)": )', re.IGNORECASE)
"""The start of a line, of a request, or of what the console exporter prints."""
_HEADERS = {"resourcespans": "", "resourcelogs": "", "scopespans": "resource", "scopelogs": "resource"}
_HEADERS |= {"spans": "scope", "logrecords": "scope"}
"""The lists that lead to spans and log records in OTLP, each with the key that its members cannot do without."""

_NOT_JSON = "not valid JSON, or cut short"
_TOO_LONG = "one trace or value of over {} MiB, which cannot be read in pieces. Export it as OTLP, or in smaller parts"
_DECODER = json.JSONDecoder()
_CONTENT = re.compile(r"[^ \t\r\n\ufeff]")  # Files that were joined with `cat` have byte-order marks inside.
_CHUNK = 1 << 16
_MARGIN = 64
"""Longer than any number, literal or escape, so that one cut by the end of the buffer is not taken for an error."""


class Document(NamedTuple):
    line: int
    value: Any
    is_salvaged: bool = False
    """Whether it is a whole piece of a stray, which has been given already."""


class Stray(NamedTuple):
    """Text that is not a document."""

    line: int
    text: str | None
    """None if it is too long to hold, or is what remains of a document that was read in pieces."""
    cause: str
    """Empty if it does not even start as JSON does."""


def documents(read: Callable[[int], str]) -> Iterator[Document | Stray]:
    text = _JsonText(read)
    while first := text.peek():
        line, is_long = text.line, False
        try:
            if first not in "{[":
                raise _BrokenError(line, "")
            try:
                yield Document(line, text.value(WHOLE_DOCUMENT))
            except _TooLongError:
                is_long = True
                yield from (Document(text.line, piece) for piece in _pieces(text))
        except _TooLongError as error:
            yield Stray(error.line, None, error.cause)
            text.skip_to(_NEXT_LINE, keep=0)
        except _BrokenError as error:
            passed = text.skip_to(_NEXT_DOCUMENT, keep=2 * WHOLE_DOCUMENT)
            # The parser may have run on into the next line before it noticed that this one was cut short.
            last_line = text.line - passed.endswith("\n")
            is_whole = not is_long and len(passed) < 2 * WHOLE_DOCUMENT
            yield Stray(min(error.line, last_line), passed if is_whole else None, error.cause)
            with suppress(_BrokenError):
                salvaged = _pieces(_JsonText(io.StringIO(passed).read))
                yield from (Document(line, piece, is_salvaged=True) for piece in salvaged)


def _pieces(text: _JsonText, depth: int = 0, *, may_be_otlp: bool = True) -> Iterator[Any]:
    """The value at the cursor, as copies of itself that hold one span, log record or item of an export each."""
    if text.peek() == "[":
        for _ in text.members("[", "]"):
            yield from _whole_or_pieces(text, depth + 1, may_be_otlp=may_be_otlp)
        return
    head: dict[str, Any] = {}
    split = False
    for key in text.names():
        if may_be_otlp and _header_of(key) == "" and text.peek() == "[":
            split = True
            yield from ({**head, key: [piece]} for _ in text.members("[", "]") for piece in _otlp_pieces(text))
        elif key in PAGES and text.peek() in ("[", "{"):
            head[key] = []
            yield from ({key: piece} for piece in _whole_or_pieces(text, depth + 1, may_be_otlp=False))
        else:
            head[key] = text.value(LONGEST_ITEM)
    if not split:
        yield head


def _whole_or_pieces(text: _JsonText, depth: int, *, may_be_otlp: bool) -> Iterator[Any]:
    try:
        yield text.value(WHOLE_DOCUMENT)
    except _BrokenError:
        if depth > _DEEPEST:
            raise
        yield from _pieces(text, depth, may_be_otlp=may_be_otlp)


def _otlp_pieces(text: _JsonText) -> Iterator[Any]:
    head: dict[str, Any] = {}
    split = False
    for key in text.names():
        header = _header_of(key)
        if not header or header not in head or text.peek() != "[":
            head[key] = text.value(_LONGEST_VALUE)
            continue
        split = True
        for _ in text.members("[", "]"):
            pieces = [text.value(_LONGEST_VALUE)] if header == "scope" else _otlp_pieces(text)
            yield from ({**head, key: [piece]} for piece in pieces)
    if not split:
        yield head


def _header_of(key: str) -> str | None:
    return _HEADERS.get(key.replace("_", "").lower())


class _BrokenError(Exception):
    """The text is not JSON, from `line` on."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class _TooLongError(_BrokenError):
    pass


class _JsonText:
    """A cursor over JSON text that is too long to hold."""

    def __init__(self, read: Callable[[int], str]) -> None:
        self._source = read
        self._buffer = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """Move to the next character that is not white space, and give it. Empty at the end."""
        while not (found := _CONTENT.search(self._buffer, self._at)):
            self._move(len(self._buffer))
            if not self._read():
                return ""
        self._move(found.start())
        return found.group()

    def value(self, limit: int) -> Any:
        """The value at the cursor, of at most about `limit` characters. After an error the cursor has not moved."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos + _MARGIN > len(self._buffer) or error.msg.startswith("Unterminated")
                if not (cut and self._grow(limit)):
                    line = self.line + self._buffer.count("\n", self._at, error.pos)
                    raise _BrokenError(line, _NOT_JSON) from None
            except (RecursionError, ValueError):
                raise _BrokenError(self.line, "JSON that is nested too deeply, or has too long a number") from None
            else:
                if end + _MARGIN <= len(self._buffer) or not isinstance(value, int | float) or not self._read():
                    self._move(end)
                    return value

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stop at each member of an array or an object, for the caller to read."""
        self.expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.expect(",")
                yield
        self.expect(closing)

    def names(self) -> Iterator[str]:
        """Stop at each value of an object, and give its key."""
        for _ in self.members("{", "}"):
            key = str(self.value(WHOLE_DOCUMENT))
            self.expect(":")
            yield key

    def expect(self, character: str) -> None:
        if self.peek() != character:
            raise _BrokenError(self.line, _NOT_JSON)
        self._move(self._at + 1)

    def skip_to(self, pattern: re.Pattern[str], keep: int) -> str:
        """Move on to the next match, and give the first `keep` characters of what was passed."""
        passed = ""
        start = self._at + 1
        while True:
            found = pattern.search(self._buffer, start)
            end = found.start() if found else max(self._at, len(self._buffer) - _MARGIN)
            passed += self._buffer[self._at : min(end, self._at + keep - len(passed))]
            stuck = end == self._at
            self._move(end)
            if found:
                return passed
            if not self._read():
                passed += self._buffer[self._at :]
                self._move(len(self._buffer))
                return passed[:keep]
            start = int(stuck)

    def _grow(self, limit: int) -> bool:
        held = len(self._buffer) - self._at
        if held > limit:
            raise _TooLongError(self.line, _TOO_LONG.format(limit >> 20))
        # Doubling keeps the time spent on parsing again in proportion to the value's length.
        return self._read(min(held, limit - held))

    def _read(self, size: int = 0) -> bool:
        if more := self._source(max(size, _CHUNK)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to
