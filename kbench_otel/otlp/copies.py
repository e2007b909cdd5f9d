"""`scan --redact-to`: clean copies of saved traces and logs, each in the form that its original has.

The files are read twice: first to learn whom each trace is about, then to clean it. A request is cleaned as parsed
JSON, in place, so that what did not have to change stays as it was written. What could not be read has not been
scanned, and is left out.
"""

import codecs
import gzip
import json
import math
import os
import re
import shutil
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, OnProgress, encoding_of, opened
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.matching.matches import NOBODY
from kbench_otel.otlp.exports.forms import Export
from kbench_otel.otlp.fields import JsonMessage, Object, as_json, attributes_of
from kbench_otel.otlp.saved import framing_of, read_parts
from kbench_otel.otlp.walk import OnProblem, Problem, Request, walk
from kbench_otel.record import Attributes, Record
from kbench_otel.redaction.removal import Redaction, cleaned, emptied, identified
from kbench_otel.verdicts.memory import Memory

_About = Mapping[Path, Set[str] | None]
"""The subjects of each file, of whom even a surname must not be in the name of its copy."""
_SUFFIXES = re.compile(r"(\.(jsonl?|ndjson|pb|binpb|gz))*$")


def places_of_copies(files: Sequence[Path], folder: Path, matcher: Matcher, about: _About) -> dict[Path, Path]:
    """Each file keeps its path below the folder that holds them all, so equal names do not meet."""
    if any(path == STDIN or (path.exists() and not path.is_file() and not path.is_dir()) for path in files):
        raise InputError("--redact-to reads its input twice, which a pipe does not allow. Save it to a file first.")
    sources = _absolute(files)
    root = Path(os.path.commonpath([path.parent for path in sources] or [folder]))
    places: dict[Path, Path] = {}
    for number, source in enumerate(sources, 1):
        name = str(source.relative_to(root))
        if matcher.reveals(name, about.get(source) or NOBODY):
            name = f"file-{number}{''.join(found[0] for found in _SUFFIXES.finditer(name))}"
        if os.path.lexists(folder / name):
            raise InputError(f"--redact-to: {name} is there already, and nothing is overwritten. Name a new folder.")
        next(_requests(source, lambda problem: None, lambda size: None, name), None)
        places.setdefault(source, folder / name)
    return places


def write_clean_copies(files: Sequence[Path], folder: Path, cleaner: "RequestCleaner", on_progress: OnProgress) -> int:
    """Gives the number of copies. A file of which nothing can be read gets none."""
    about = {source: _learn(source, cleaner, on_progress) for source in dict.fromkeys(_absolute(files))}
    readable = [source for source, subjects in about.items() if subjects is not None]
    places = places_of_copies(files, folder, cleaner.matcher, about)
    try:
        for source in readable:
            _copy(source, places[source], cleaner, on_progress)
    except OSError as error:
        raise InputError(f"--redact-to: the copies cannot be written: {error.strerror}.") from None
    return len(readable)


def _absolute(files: Sequence[Path]) -> list[Path]:
    return [Path(os.path.abspath(path)) for path in files]  # noqa: PTH100 - A link keeps its own name.


def _requests(source: Path, on_problem: OnProblem, on_progress: OnProgress, name: str = "a file") -> Iterator[Request]:
    """An export repeats its text in fields that only its back end knows, so no copy of one can be vouched for."""
    for part in read_parts(source, on_problem, on_progress):
        if isinstance(part, Export):
            raise InputError(
                f"--redact-to copies only OTLP, and {name} holds an export of {part.form or 'a back end'}. Nothing was"
                " written. Scan it without --redact-to, and delete the traces that leak in the back end."
            )
        yield part


def _learn(source: Path, cleaner: "RequestCleaner", on_progress: OnProgress) -> Set[str] | None:
    """Whom the file is about. None if there is nothing to copy."""
    problems: deque[Problem] = deque(maxlen=1)
    requests, subjects = 0, set[str]()
    for request in _requests(source, problems.append, on_progress):
        subjects.update(cleaner.learn(request))
        requests += 1
    return subjects if requests or not problems else None


def _copy(source: Path, target: Path, cleaner: "RequestCleaner", on_progress: OnProgress) -> None:
    """The copy takes its name once it is whole. Like any temporary file, it is readable by its owner only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    before = cleaner.counts.total(), _version(source)
    with NamedTemporaryFile(dir=target.parent, prefix=".kbench-", delete=False) as file:
        try:
            _write_like(source, _clean_requests(source, cleaner, on_progress), file)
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


def _clean_requests(source: Path, cleaner: "RequestCleaner", on_progress: OnProgress) -> Iterator[Request]:
    for request in _requests(source, cleaner.leave_out, on_progress):
        message, before = request.message, cleaner.counts.total()
        if isinstance(message, dict):
            yield Request(cleaner.clean(message), request.place)
            continue
        clean = cleaner.clean(MessageToDict(message))
        try:
            yield request if cleaner.counts.total() == before else Request(ParseDict(clean, type(message)()))
        except ParseError as error:
            cleaner.leave_out(error)


@dataclass
class RequestCleaner:
    """Every request is to be shown to `learn` before any is cleaned, so that their order does not matter."""

    matcher: Matcher
    tuning: Tuning
    names: bool
    memory: Memory[str | int] = field(default_factory=lambda: Memory(math.inf))
    counts: Counter[str] = field(default_factory=Counter)
    """How many parts were `redacted`, `withheld` and `left out`."""

    def learn(self, request: Request) -> Set[str]:
        """Gives the subjects that it is about."""
        return NOBODY.union(*map(self._identified, request.records(lambda problem: None)))

    def clean(self, message: Object) -> Object:
        unread: dict[tuple[int, Any], Any] = {}

        def reject(_: object, part: JsonMessage, name: str) -> None:
            whole = None if name and isinstance(part.written, dict) else part.place
            holder, key = whole or (part.written, part.key(name))
            unread[id(holder), key] = holder

        for group in walk(message, reject):
            subjects = frozenset[str]().union(*(self._item(*entry) for entry in group.entries))
            for owner, name in ((group.message, "resource"), *((scoped, "scope") for scoped in group.scopes)):
                try:
                    self._shared(getattr(owner, name), Redaction(self.matcher, subjects, self.names))
                except (RecursionError, ValueError) as error:
                    reject(error, owner, name)
        for (_, key), holder in reversed(unread.items()):  # From the end, so that the other indices stay right.
            del holder[key]
            self.leave_out(key)
        return self._rest(message)

    def leave_out(self, problem: object) -> None:
        self.counts["left out"] += 1

    def _item(self, item: JsonMessage, record: Record) -> frozenset[str]:
        """A span or a log record. Gives the subjects identified."""
        subjects = self._identified(record)
        redaction = Redaction(self.matcher, subjects, self.names)
        try:
            clean, withheld = cleaned(record, redaction.find(record.content), redaction, self.tuning)
        except (RecursionError, ValueError):
            clean, withheld = emptied(record), True
        if clean is not record:
            self.counts["withheld" if withheld else "redacted"] += 1
            _rewrite(item, record, clean)
        return subjects

    def _shared(self, holder: JsonMessage, redaction: Redaction) -> None:
        """A resource or a scope."""
        if redaction.shows(old := attributes_of(holder)):
            _set_attributes(holder, old, redaction.withheld(redaction.redacted(old)))
            self.counts["redacted"] += 1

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


def _rewrite(item: JsonMessage, old: Record, new: Record) -> None:
    _set_attributes(item, old.attributes, new.attributes)
    if new.name != old.name:
        item.written[item.key("name" if old.signal == "span" else "eventName")] = new.name
    if new.status != old.status:
        item.status.written["message"] = new.status
    if new.body != old.body:
        item.written["body"] = as_json(new.body)
    if old.signal == "span":
        for event, before, after in zip(item.events, old.events, new.events, strict=False):
            event.written["name"] = after.name
            _set_attributes(event, before.attributes, after.attributes)
        for link, was, now in zip(item.links, old.links, new.links, strict=False):
            _set_attributes(link, was, now)


def _set_attributes(holder: JsonMessage, old: Attributes, new: Attributes) -> None:
    """An attribute that did not change stays as it was written."""
    if new != old:
        written = {pair.get("key"): pair for pair in holder.written.get("attributes") or ()}
        holder.written["attributes"] = [
            written[key] if key in written and old[key] == value else {"key": key, "value": as_json(value)}
            for key, value in new.items()
        ]


def _write_like(original: Path, requests: Iterable[Request], file: IO[bytes]) -> None:
    with opened(original, lambda cause: None) as source:
        head, gzipped = source.head, source.gzipped
    with gzip.GzipFile("", "wb", fileobj=file, mtime=0) if gzipped else nullcontext(file) as out:
        for data in _binary(requests, head) if framing_of(head) else _text(requests, head):
            out.write(data)


def _binary(requests: Iterable[Request], head: bytes) -> Iterator[bytes]:
    for request in requests:
        message: Any = request.message
        data = message.SerializeToString()
        yield data if head.startswith(b"\x0a") else len(data).to_bytes(4, "big") + data


def _text(requests: Iterable[Request], head: bytes) -> Iterator[bytes]:
    encoding = encoding_of(head)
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
