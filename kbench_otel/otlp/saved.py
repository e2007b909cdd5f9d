"""Saved traces and logs, whatever their form. The content tells the form, never the name.

A text file holds JSON: OTLP, or what a back end exports. A binary file holds bare protobuf, or each message behind its
length, as the Collector's file exporter writes. Either is read in flat memory, and what is broken is reported and costs
as little of the rest as can be.
"""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import count
from pathlib import Path

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, OnProgress, OpenFile, encoding_of, opened
from kbench_otel.otlp.documents import Document, Stray, documents
from kbench_otel.otlp.exports.forms import CONSOLE, OTHER_FORMS, Export, Unpacker, loose_record
from kbench_otel.otlp.walk import SPAN_ID_BYTES, TRACE_ID_BYTES, OnProblem, Problem, ProtobufRequest, Request, parse
from kbench_otel.record import Record

_ZSTD = b"\x28\xb5\x2f\xfd"
_SQLITE = b"SQLite format 3\0"
_LONGEST_MESSAGE = 256 << 20
_FIRST_FIELD, _SECOND_FIELD = b"\x0a", b"\x12"

_UNKNOWN = f"not OTLP or {OTHER_FORMS}. For other text, pass --text"
_PARTIAL = "the back end says that this export is not complete. Export it again"
_REQUEST_KEY = re.compile(r"resource_?(spans|logs|metrics|profiles)", re.IGNORECASE)
_STARTS_AS_OBJECT = re.compile(r'\{\s*"')
_MOST_PRINTED = 4 << 20
"""How much a program may print before its first span. It is also the most that goes into one record."""

_NextMessage = Callable[[BufferedIOBase], bytes | None]


def read_records(
    path: Path | str, on_problem: OnProblem, on_progress: OnProgress = lambda size: None
) -> Iterator[Record]:
    for part in read_parts(Path(path), on_problem, on_progress):
        yield from part.records if isinstance(part, Export) else (record for _, record in part.entries(on_problem))


def read_parts(
    path: Path, on_problem: OnProblem, on_progress: OnProgress = lambda size: None
) -> Iterator[Request | Export]:
    """Every request or export of one file that can be read."""
    try:
        with opened(path, lambda cause: on_problem(Problem("", cause)), on_progress) as file:
            if _ZSTD in (file.head[:4], file.head[4:8]):
                cause = "compressed with zstd. Unpack it, or have the file exporter write without compression"
                on_problem(Problem("", cause))
            elif file.head.startswith(_SQLITE):
                on_problem(Problem("", "a SQLite database, not an export of traces. Pass --text to scan its rows"))
            elif framing := framing_of(file.head):
                yield from _binary_requests(file.stream, framing, on_problem)
            else:
                yield from _JsonFile(on_problem).parts(file)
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


class _JsonFile:
    """The console exporter shares its output with the program. So text of no known form waits for what follows it.

    In the exporter's output it is scanned as what the program printed. In any other file it is reported.
    """

    def __init__(self, on_problem: OnProblem) -> None:
        self._on_problem = on_problem
        self._unpacker = Unpacker()
        self._waiting: list[tuple[Problem, str]] = []
        self._waiting_size = 0
        self._last_on_console: Record | None = None

    def parts(self, file: OpenFile) -> Iterator[Request | Export]:
        for found in documents(_decoded(file, self._on_problem)):
            if isinstance(found, Stray):
                self._stray(found)
            elif is_request(found.value):
                yield Request(found.value, f"line {found.line}")
            else:
                yield from self._document(found)
            if self._waiting_size > _MOST_PRINTED:
                yield from self._release()
        yield from self._release()
        if (rest := self._unpacker.finish()).records:
            yield rest

    def _document(self, document: Document) -> Iterator[Request | Export]:
        line, value, is_salvaged = document
        place = f"line {line}"
        if isinstance(value, list) and any(map(is_request, value)):
            yield from (Request(member, place) for member in value if is_request(member))
            if not (value := [member for member in value if not is_request(member)]):
                return
        try:
            export = self._unpacker.unpack(value)
            if export.has_unknown and not export.form:
                if not is_salvaged:
                    self._wait(Problem(place, f"JSON, but {_UNKNOWN}"), json.dumps(value, ensure_ascii=False))
                return
        except RecursionError:
            self._on_problem(Problem(place, "a value is nested too deeply to read"))
            return
        if export.has_unknown:
            self._on_problem(Problem(place, f"some of its members are {_UNKNOWN}"))
        if export.is_partial:
            self._on_problem(Problem(place, _PARTIAL))
        if export.form == CONSOLE and export.records:
            self._last_on_console = export.records[-1]
            yield from self._release()
        yield export

    def _stray(self, stray: Stray) -> None:
        problem = Problem(f"line {stray.line}", stray.cause or _UNKNOWN)
        if stray.text is None or _STARTS_AS_OBJECT.match(stray.text):
            self._on_problem(problem)
        else:
            self._wait(problem, stray.text)

    def _wait(self, problem: Problem, text: str) -> None:
        self._waiting.append((problem, text.rstrip()))
        self._waiting_size += len(text) + 100

    def _release(self) -> Iterator[Export]:
        waiting, self._waiting, self._waiting_size = self._waiting, [], 0
        if not self._last_on_console:
            for problem, _ in waiting:
                self._on_problem(problem)
        elif waiting:
            yield Export(CONSOLE, [loose_record("\n".join(text for _, text in waiting), self._last_on_console)])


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
