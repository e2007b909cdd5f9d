"""Saved OTLP, whatever its form. The content tells the form, never the name.

A text file holds JSON: one document, one to a line, or several run together. A binary file holds bare protobuf, or
each message behind its length, as the Collector's file exporter writes. Either is read in flat memory, and what is
broken is reported and costs as little of the rest as can be.
"""

from __future__ import annotations

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import count
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, OnProgress, OpenFile, encoding_of, opened
from kbench_otel.otlp.walk import SPAN_ID_BYTES, TRACE_ID_BYTES, OnProblem, Problem, ProtobufRequest, Request, parse
from kbench_otel.record import Record

_ZSTD = b"\x28\xb5\x2f\xfd"
_LONGEST_MESSAGE = 256 << 20
_FIRST_FIELD, _SECOND_FIELD = b"\x0a", b"\x12"

WHOLE_DOCUMENT = 4 << 20
"""A longer document is given as many requests of one span each, so that memory stays flat."""
_LONGEST_VALUE = 256 << 20

_OTHER_TEXT = "For other text, pass --text"
_REQUEST_KEY = re.compile(r"resource_?(spans|logs|metrics|profiles)", re.IGNORECASE)
_NEXT_DOCUMENT = re.compile(r'\n[^\s\]}]|\{\s*"resource_?(spans|logs)"', re.IGNORECASE)
_HEADERS = {"resourcespans": "", "resourcelogs": "", "scopespans": "resource", "scopelogs": "resource"}
_HEADERS |= {"spans": "scope", "logrecords": "scope"}
"""The lists that lead to spans and log records, each with the key that its members cannot do without."""

_NOT_JSON = "not valid JSON, or cut short"
_DECODER = json.JSONDecoder()
_CONTENT = re.compile(r"[^ \t\r\n\ufeff]")  # Files that were joined with `cat` have byte-order marks inside.
_CHUNK = 1 << 16
_MARGIN = 64
"""Longer than any number, literal or escape, so that one cut by the end of the buffer is not taken for an error."""

_NextMessage = Callable[[BufferedIOBase], bytes | None]


def read_records(
    path: Path | str, on_problem: OnProblem, on_progress: OnProgress = lambda size: None
) -> Iterator[Record]:
    for request in read_requests(Path(path), on_problem, on_progress):
        yield from (record for _, record in request.entries(on_problem))


def read_requests(path: Path, on_problem: OnProblem, on_progress: OnProgress = lambda size: None) -> Iterator[Request]:
    """Every request of one file that can be read."""
    try:
        with opened(path, lambda cause: on_problem(Problem("", cause)), on_progress) as file:
            if _ZSTD in (file.head[:4], file.head[4:8]):
                cause = "compressed with zstd. Unpack it, or have the file exporter write without compression"
                on_problem(Problem("", cause))
            elif framing := framing_of(file.head):
                yield from _binary_requests(file.stream, framing, on_problem)
            else:
                yield from _json_requests(file, on_problem)
    except OSError as error:
        on_problem(Problem("", error.strerror or "cannot be read"))


def files_in(path: Path) -> list[Path]:
    """The files under a folder, in order and without hidden ones. Any other path stands for itself.

    So does a folder that cannot be listed: reading it then reports the cause.
    """
    found: list[Path] = []
    unlisted: list[OSError] = []
    visited = set()
    if path == STDIN or not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        return [path]
    for folder, folders, names in os.walk(path, onerror=unlisted.append, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(found + [Path(error.filename) for error in unlisted])


def hidden_in(path: Path) -> int:
    """How many files and folders `files_in` passes over."""
    count = 0
    for _, folders, files in os.walk(path):
        count += sum(name.startswith(".") for name in (*folders, *files))
        folders[:] = [name for name in folders if not name.startswith(".")]
    return count


# Protobuf


def framing_of(head: bytes) -> _NextMessage | None:
    """How to read a file that starts so, if it is binary. The first field's tag is also a newline."""
    if head.startswith(_FIRST_FIELD) and _SECOND_FIELD in head:
        return _next_resource
    if head[:1] < b"\x09" and head[4:5] == _FIRST_FIELD:
        return _next_prefixed
    return None


def _binary_requests(stream: BufferedIOBase, next_message: _NextMessage, on_problem: OnProblem) -> Iterator[Request]:
    for number in count(1):
        place = f"message {number}"
        try:
            data = next_message(stream)
        except InputError as error:
            on_problem(Problem(place, f"{error}, so the rest of the file cannot be read"))
            return
        if data is None:
            return
        if (message := _traces_or_logs(data)) is None:
            on_problem(Problem(place, "not OTLP traces or logs in protobuf"))
        else:
            yield Request(message, place)


def _next_prefixed(stream: BufferedIOBase) -> bytes | None:
    if not (first := stream.read(1)):
        return None
    return _exactly(stream, int.from_bytes(first + _exactly(stream, 3), "big"))


def _next_resource(stream: BufferedIOBase) -> bytes | None:
    """A bare request is a run of resources, and each of them is a valid request by itself."""
    if not (header := stream.read(1)):
        return None
    size = 0
    for shift in range(0, 35, 7):
        header += _exactly(stream, 1)
        size |= (header[-1] & 0x7F) << shift
        if header[-1] < 0x80 and header.startswith(_FIRST_FIELD):
            return header + _exactly(stream, size)
    raise InputError("it does not start as an OTLP message does")


def _exactly(stream: BufferedIOBase, size: int) -> bytes:
    if size > _LONGEST_MESSAGE:
        raise InputError(f"its stated length is over {_LONGEST_MESSAGE >> 20} MiB")
    if len(data := stream.read(size)) < size:
        raise InputError("it is cut short")
    return data


def _traces_or_logs(data: bytes) -> ProtobufRequest | None:
    """Nothing in the bytes names the signal, and one often parses as another, so the content has to tell."""
    with suppress(DecodeError):
        traces = parse(ExportTraceServiceRequest, data)
        spans = [span for group in traces.resource_spans for scoped in group.scope_spans for span in scoped.spans]
        if not spans or any(
            span.start_time_unix_nano or (len(span.trace_id), len(span.span_id)) == (TRACE_ID_BYTES, SPAN_ID_BYTES)
            for span in spans
        ):
            return traces
    with suppress(DecodeError):
        logs = parse(ExportLogsServiceRequest, data)
        records = (log for group in logs.resource_logs for scoped in group.scope_logs for log in scoped.log_records)
        if any(log.time_unix_nano or log.observed_time_unix_nano or log.body.ListFields() for log in records):
            return logs
    return None


# JSON


def _json_requests(file: OpenFile, on_problem: OnProblem) -> Iterator[Request]:
    for line, document in _documents(_JsonText(_decoded(file, on_problem)), on_problem):
        for part in document if isinstance(document, list) and document else [document]:
            if is_request(part):
                yield Request(part, f"line {line}")
            else:
                cause = f"JSON, but not OTLP: it has no resourceSpans or resourceLogs. {_OTHER_TEXT}"
                on_problem(Problem(f"line {line}", cause))


def is_request(document: object) -> bool:
    """An empty request is one, and so is a request of metrics: a Collector may write all signals to one file."""
    return isinstance(document, dict) and (not document or any(map(_REQUEST_KEY.fullmatch, document)))


def _decoded(file: OpenFile, on_problem: OnProblem) -> Callable[[int], str]:
    encoding = encoding_of(file.head)
    decoder = codecs.getincrementaldecoder(encoding)()

    def read(size: int) -> str:
        data = file.stream.read(size)
        try:
            return decoder.decode(data, final=not data)
        except UnicodeDecodeError:
            on_problem(Problem("", f"some characters are not {encoding}, so a value that holds them would be missed"))
            decoder.errors = "replace"
            return decoder.decode(data, final=not data)

    return read


def _documents(text: _JsonText, on_problem: OnProblem) -> Iterator[tuple[int, Any]]:
    while text.peek():
        line = text.line
        try:
            yield from _document(text)
        except _BrokenError as error:
            passed = text.skip_to(_NEXT_DOCUMENT, keep=2 * WHOLE_DOCUMENT)
            # The parser may have run on into the next line before it noticed that this one was cut short.
            last_line = text.line - passed.endswith("\n")
            on_problem(Problem(f"line {min(error.line, last_line)}", error.cause))
            with suppress(_BrokenError):
                yield from (
                    (line, piece) for piece in _pieces(_JsonText(io.StringIO(passed).read)) if is_request(piece)
                )


def _document(text: _JsonText) -> Iterator[tuple[int, Any]]:
    if text.peek() not in "{[":
        raise _BrokenError(text.line, f"not OTLP in JSON or protobuf. {_OTHER_TEXT}")
    try:
        yield text.line, text.value(WHOLE_DOCUMENT)
    except _TooLongError:
        yield from ((text.line, piece) for piece in _pieces(text))


def _pieces(text: _JsonText) -> Iterator[Any]:
    """The document at the cursor, as copies of itself that hold one span or log record each."""
    if text.peek() == "[":
        for _ in text.members("[", "]"):
            yield from _object_pieces(text)
    else:
        yield from _object_pieces(text)


def _object_pieces(text: _JsonText) -> Iterator[Any]:
    head: dict[str, Any] = {}
    split = False
    for _ in text.members("{", "}"):
        key = str(text.value(_LONGEST_VALUE))
        text.expect(":")
        header = _HEADERS.get(key.replace("_", "").lower())
        if header is None or (header and header not in head) or text.peek() != "[":
            head[key] = text.value(_LONGEST_VALUE)
            continue
        split = True
        for _ in text.members("[", "]"):
            pieces = [text.value(_LONGEST_VALUE)] if header == "scope" else _object_pieces(text)
            yield from ({**head, key: [piece]} for piece in pieces)
    if not split:
        yield head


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
            raise _TooLongError(self.line, f"a single value of over {limit >> 20} MiB")
        # Doubling keeps the time spent on parsing again in proportion to the value's length.
        return self._read(held)

    def _read(self, size: int = 0) -> bool:
        if more := self._source(max(size, _CHUNK)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to
