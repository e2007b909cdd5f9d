"""`scan --redact-to`: clean copies of saved traces and logs."""

import codecs
import gzip
import json
import math
import os
import re
import shutil
import zlib
from base64 import b64encode
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.otlp.saved import STDIN, framing_of, read_requests
from kbench_otel.otlp.walk import Object, Problem, Request, attributes_of, pairs_of
from kbench_otel.record import OWN_SCOPE, Attributes, Record, Value
from kbench_otel.redaction.removal import Cleaned, Redaction, cleaned, emptied, identified
from kbench_otel.verdicts.memory import Memory

# --- Write requests in the form that a saved file has.


_HEAD = 4096


def write_like(original: Path, requests: Iterable[Request], file: IO[bytes]) -> None:
    head, packed = _head(original)
    with gzip.GzipFile("", "wb", fileobj=file, mtime=0) if packed else nullcontext(file) as out:
        for data in _binary(requests, head) if framing_of(head) else _text(requests, head):
            out.write(data)


def _head(path: Path) -> tuple[bytes, bool]:
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            return file.read(_HEAD), False
        with suppress(EOFError, gzip.BadGzipFile, zlib.error):
            return gzip.GzipFile(fileobj=file).read1(_HEAD), True
        return b"", True


def _binary(requests: Iterable[Request], head: bytes) -> Iterator[bytes]:
    for request in requests:
        message: Any = request.message
        data = message.SerializeToString()
        yield data if head.startswith(b"\x0a") else len(data).to_bytes(4, "big") + data


def _text(requests: Iterable[Request], head: bytes) -> Iterator[bytes]:
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    start = head.decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
    indented = start.partition("\n")[0].strip() in ("{", "[")
    spaced = indented or '": ' in start[:30]

    def dumps(value: object) -> str:
        separators = ("," if indented else ", ", ": ") if spaced else (",", ":")
        return json.dumps(value, ensure_ascii=False, indent=2 if indented else None, separators=separators)

    if start.startswith("["):
        pieces = _joined("[", (dumps(request.message) for request in requests), ",", "]\n")
    else:
        pieces = _documents(requests, dumps, indented)
    # A lone surrogate comes out as the JSON escape that it came in as.
    return codecs.iterencode(pieces, encoding, "backslashreplace")


def _documents(requests: Iterable[Request], dumps: Callable[[object], str], indented: bool) -> Iterator[str]:
    """A long document is read as many requests, which are put together again here."""

    def document(request: Any) -> tuple[str, list[str]]:
        return "" if indented else request.place, list(request.message)

    for (_, keys), same in groupby(requests, document):
        messages: Iterator[Any] = (request.message for request in same)
        if len(keys) != 1:
            yield from (dumps(message) + "\n" for message in messages)
            continue
        opening, between, closing = dumps({keys[0]: [0, 0]}).rsplit("0", 2)
        groups = (dumps(group) for message in messages for group in _listed(message[keys[0]]))
        yield from _joined(opening, (group.replace("\n", "\n    ") for group in groups), between, closing + "\n")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _joined(opening: str, pieces: Iterable[str], between: str, closing: str) -> Iterator[str]:
    yield opening
    for index, piece in enumerate(pieces):
        yield between + piece if index else piece
    yield closing


# --- Clean one OTLP request, in the form of parsed JSON, in place.


_LEVELS = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_SCALARS = {bool: "boolValue", str: "stringValue"}


@dataclass
class RequestCleaner:
    """Every request is to be shown to `learn` before any is cleaned, so that their order does not matter."""

    matcher: Matcher
    tuning: Tuning
    names: bool
    memory: Memory[str | int] = field(default_factory=lambda: Memory(math.inf))
    counts: Counter[str] = field(default_factory=Counter)
    """How many parts were `redacted`, `withheld` and `left out`."""

    def learn(self, request: Request) -> None:
        for record in request.records(lambda problem: None):
            self._identified(record)

    def clean(self, message: Object) -> Object:
        sound = {id(item): record for item, record in Request(message).entries(self.leave_out)}
        for resources, scopes, items in _LEVELS:
            for group in _members(message, resources):
                subjects: set[str] = set()
                for scoped in _members(group, scopes):
                    if items == "spans" or _object(scoped, "scope").get("name") != OWN_SCOPE:
                        subjects |= self._items(_members(scoped, items), sound)
                holders = [_object(group, "resource"), *(_object(it, "scope") for it in _members(group, scopes))]
                for holder in holders:
                    self._shared(holder, Redaction(self.matcher, frozenset(subjects), self.names))
        return self._rest(message)

    def leave_out(self, problem: object) -> None:
        self.counts["left out"] += 1

    def _items(self, items: list[Object], sound: Mapping[int, Record]) -> set[str]:
        """A span that could not be read has not been scanned, so it is not copied. Gives the subjects identified."""
        items[:] = [item for item in items if id(item) in sound]
        everyone: set[str] = set()
        for item in items:
            record = sound[id(item)]
            everyone |= (subjects := self._identified(record))
            clean, withheld = self._cleaned(record, Redaction(self.matcher, frozenset(subjects), self.names))
            if clean is not record:
                self.counts["withheld" if withheld else "redacted"] += 1
                _rewrite(item, record, clean)
        return everyone

    def _cleaned(self, record: Record, redaction: Redaction) -> Cleaned:
        try:
            return cleaned(record, redaction.find(record.content), redaction, self.tuning)
        except (RecursionError, ValueError):
            return Cleaned(emptied(record), withheld=True)

    def _shared(self, holder: Object, redaction: Redaction) -> None:
        """A resource or a scope."""
        try:
            if redaction.shows(old := attributes_of(pairs_of(holder))):
                _set_attributes(holder, old, redaction.withheld(redaction.redacted(old)))
                self.counts["redacted"] += 1
        except (InputError, RecursionError, ValueError) as error:
            holder.pop("attributes", None)
            self.leave_out(error)

    def _rest(self, message: Object) -> Object:
        """Metrics, tracestate and unknown fields are part of no record, so only what counts alone is found there."""
        redaction = Redaction(self.matcher, frozenset(), self.names)
        try:
            if not redaction.shows(message):
                return message
            if not redaction.shows(clean := redaction.redacted(message)):
                self.counts["redacted"] += 1
                return clean  # type: ignore[no-any-return]
        except (RecursionError, ValueError):
            pass
        self.leave_out(None)
        return {}

    def _identified(self, record: Record) -> frozenset[str]:
        return identified(record, self.matcher.find(record.content), self.matcher, self.tuning, self.memory)


def _rewrite(item: Object, old: Record, new: Record) -> None:
    _set_attributes(item, old.attributes, new.attributes)
    if new.name != old.name:
        item["name" if old.signal == "span" else _spelt(item, "eventName")] = new.name
    if new.status != old.status:
        item["status"]["message"] = new.status
    if new.body != old.body:
        item["body"] = _any_value(new.body)
    for event, before, after in zip(item.get("events") or (), old.events, new.events, strict=False):
        event["name"] = after.name
        _set_attributes(event, before.attributes, after.attributes)
    for link, was, now in zip(item.get("links") or (), old.links, new.links, strict=False):
        _set_attributes(link, was, now)


def _set_attributes(holder: Object, old: Attributes, new: Attributes) -> None:
    """An attribute that did not change stays as it was written."""
    if new != old:
        written = {pair.get("key"): pair for pair in holder.get("attributes") or ()}
        holder["attributes"] = [
            written[key] if key in written and old[key] == value else _pair(key, value) for key, value in new.items()
        ]


def _pair(key: str, value: Value) -> Object:
    return {"key": key, "value": _any_value(value)}


def _any_value(value: Value) -> Object:
    if isinstance(value, bool | str):
        return {_SCALARS[type(value)]: value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {
            "doubleValue": value
            if math.isfinite(value)
            else str(value).replace("inf", "Infinity").replace("nan", "NaN")
        }
    if isinstance(value, bytes):
        return {"bytesValue": b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": [_pair(*pair) for pair in value.items()]}}
    return {} if value is None else {"arrayValue": {"values": list(map(_any_value, value))}}


def _members(owner: Object, name: str) -> list[Object]:
    """The list itself, to be edited. Whatever stands there and is not a list of objects is broken, and goes."""
    if (members := owner.get(key := _spelt(owner, name))) is None:
        return []
    owner[key] = sound = [it for it in members if isinstance(it, dict)] if isinstance(members, list) else []
    return sound


def _object(owner: Object, name: str) -> Object:
    if not isinstance(owner.get(name), dict | None):
        del owner[name]
    return owner.get(name) or {}


def _spelt(owner: Object, name: str) -> str:
    return name if owner.get(name) is not None else re.sub("[A-Z]", r"_\g<0>", name).lower()


# --- `scan --redact-to`: clean copies of saved traces and logs.


OnProgress = Callable[[int], object]

_SUFFIXES = re.compile(r"(\.(jsonl?|ndjson|pb|binpb|gz))*$")


def places_of_copies(files: Sequence[Path], folder: Path, reveals: Callable[[str], bool]) -> dict[Path, Path]:
    """Each file keeps its path below the folder that holds them all, so equal names do not meet."""
    if any(path == STDIN or (path.exists() and not path.is_file() and not path.is_dir()) for path in files):
        raise InputError("--redact-to reads its input twice, which a pipe does not allow. Save it to a file first.")
    sources = [Path(os.path.abspath(path)) for path in files]  # noqa: PTH100 - A link keeps its own name.
    root = Path(os.path.commonpath([path.parent for path in sources] or [folder]))
    places: dict[Path, Path] = {}
    for number, source in enumerate(sources, 1):
        name = str(source.relative_to(root))
        if reveals(name):
            name = f"file-{number}{''.join(found[0] for found in _SUFFIXES.finditer(name))}"
        if os.path.lexists(folder / name):
            raise InputError(f"--redact-to: {name} is there already, and nothing is overwritten. Name a new folder.")
        places.setdefault(source, folder / name)
    return places


def write_clean_copies(places: dict[Path, Path], cleaner: RequestCleaner, on_progress: OnProgress) -> int:
    """Gives the number of copies. A file of which nothing can be read gets none."""
    readable = [source for source in places if _learn(source, cleaner, on_progress)]
    try:
        for source in readable:
            _copy(source, places[source], cleaner, on_progress)
    except OSError as error:
        raise InputError(f"--redact-to: the copies cannot be written: {error.strerror}.") from None
    return len(readable)


def _learn(source: Path, cleaner: RequestCleaner, on_progress: OnProgress) -> bool:
    """Whether there is anything to copy."""
    problems: deque[Problem] = deque(maxlen=1)
    requests = 0
    for request in read_requests(source, problems.append, on_progress):
        cleaner.learn(request)
        requests += 1
    return bool(requests) or not problems


def _copy(source: Path, target: Path, cleaner: RequestCleaner, on_progress: OnProgress) -> None:
    """The copy takes its name once it is whole. Like any temporary file, it is readable by its owner only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    before = cleaner.counts.total(), _version(source)
    with NamedTemporaryFile(dir=target.parent, prefix=".kbench-", delete=False) as file:
        try:
            write_like(source, _cleaned(source, cleaner, on_progress), file)
            if (cleaner.counts.total(), _version(source)) == before:
                file.seek(0)
                with source.open("rb") as original:
                    shutil.copyfileobj(original, file)
                # What a Collector has appended meanwhile has not been scanned.
                file.truncate(before[1][0])
            file.close()
            Path(file.name).replace(target)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _cleaned(source: Path, cleaner: RequestCleaner, on_progress: OnProgress) -> Iterator[Request]:
    for request in read_requests(source, cleaner.leave_out, on_progress):
        message, before = request.message, cleaner.counts.total()
        if isinstance(message, dict):
            yield Request(cleaner.clean(message), request.place)
            continue
        clean = cleaner.clean(MessageToDict(message))
        try:
            yield request if cleaner.counts.total() == before else Request(ParseDict(clean, type(message)()))
        except ParseError as error:
            cleaner.leave_out(error)
