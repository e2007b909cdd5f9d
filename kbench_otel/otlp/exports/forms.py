"""Which form an export has, told by its shape, and the envelopes that APIs put around their items.

To add a form, write its reader with `taking.py`, and give it a row in `Unpacker`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kbench_otel.otlp.exports import console, jaeger, langfuse, langsmith, phoenix, tempo, zipkin
from kbench_otel.otlp.exports.taking import TRACE_DIGITS, hashed_id, take_rest
from kbench_otel.otlp.fields import Object
from kbench_otel.record import Record, Value

CONSOLE = "the console exporter"
OTHER_FORMS = f"an export of Jaeger, Tempo, Zipkin v2, Phoenix, Langfuse, LangSmith or {CONSOLE}"

PAGES = frozenset(
    (
        "data",
        "result",
        "results",
        "items",
        "traces",
        "runs",
        "post",
        "patch",
        "batches",
        "resourceSpans",
        "resource_spans",
    )
)
"""The keys of an envelope whose members can each be read alone."""
_ENVELOPES = PAGES | {"trace", "spans", "observations"}
_DEEPEST = 8
_REMEMBERED = 1 << 15


class Export(NamedTuple):
    """What one document of a file gives."""

    form: str
    """Whose it is, for a message. Empty if it has no item that we know."""
    records: list[Record]
    has_unknown: bool = False
    """Whether it is of no known form, or has members that are not."""
    is_partial: bool = False
    """Whether the back end says that it could not give everything."""


class _Form(NamedTuple):
    owner: str
    fits: Callable[[Object], bool]
    read: Callable[[Object], Iterator[Record]]


class Unpacker:
    """Reads the documents of one file, and uses them up."""

    def __init__(self) -> None:
        self._halves = langsmith.Halves()
        self._seen: dict[int, int] = {}
        self._trace_id = ""
        self._forms = (
            _Form("Jaeger", jaeger.is_trace, jaeger.read_trace),
            _Form("Jaeger", jaeger.is_span, jaeger.read_span),
            _Form("Tempo or Jaeger", tempo.is_batch, tempo.read_batch),
            _Form("Phoenix", tempo.is_span, tempo.read_span),
            _Form("Phoenix", phoenix.is_span, phoenix.read_span),
            _Form(CONSOLE, console.is_span, console.read_span),
            _Form(CONSOLE, console.is_log, console.read_log),
            _Form("LangSmith", langsmith.is_run, self._halves.read),
            _Form("Langfuse", langfuse.is_download, langfuse.read_download),
            _Form("Langfuse", langfuse.is_observation, langfuse.read_observation),
            _Form("Langfuse", langfuse.is_score, langfuse.read_score),
            _Form("Langfuse", langfuse.is_trace, langfuse.read_trace),
            _Form("Zipkin", zipkin.is_span, zipkin.read_span),
        )

    def unpack(self, document: Any) -> Export:
        owner, has_unknown = "", False
        records: list[Record] = []
        items = list(self._items(document, 0))
        if not any(form for _, form in items) and (items or isinstance(document, list)):
            return Export("", [], has_unknown=True)
        for item, form in items:
            if form is None:
                has_unknown = True
                continue
            own = self._placed(form.read(item))
            records += own + _remainder(take_rest(item), own)
            owner = form.owner
        is_partial = _is_partial(document)
        records += _remainder(take_rest({"export": document}).get("export"), records)
        return Export(owner, records, has_unknown, is_partial)

    def finish(self) -> Export:
        return Export("LangSmith", self._placed(self._halves.unmatched()))

    def _items(self, node: Any, depth: int) -> Iterator[tuple[Any, _Form | None]]:
        if depth > _DEEPEST or not isinstance(node, dict | list):
            yield node, None
        elif isinstance(node, list):
            for member in node:
                yield from self._items(member, depth + 1)
        elif form := next((form for form in self._forms if form.fits(node)), None):
            yield node, form
        elif inside := [value for key, value in node.items() if key in _ENVELOPES and isinstance(value, dict | list)]:
            yield from self._items(inside, depth)
        elif node:
            yield node, None

    def _placed(self, records: Iterator[Record]) -> list[Record]:
        """In the order in which they ended. One that names no trace belongs to the one before it."""
        placed = []
        for record in records:
            if record.signal == "span":
                self._trace_id = record.trace_id or self._trace_id or hashed_id(record.span_id, TRACE_DIGITS)
            placed.append(self._told_apart(record) if record.signal == "span" else record)
        return sorted(placed, key=lambda record: record.end)

    def _told_apart(self, span: Record) -> Record:
        """The engine skips a span with the id, name and end of an earlier one, but an export may tell one in parts."""
        end, content = span.end, hash(repr(span.content))
        while self._seen.setdefault(hash((self._trace_id, span.span_id, span.name, end)), content) != content:
            end = max(end + 1, span.end + content % 1000)
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        return span if span.trace_id and end == span.end else replace(span, trace_id=self._trace_id, end=end)


def _is_partial(envelope: Any) -> bool:
    """Once its items have been taken out. Several answers may have been joined into one list."""
    if isinstance(envelope, list):
        return any(map(_is_partial, envelope))
    return isinstance(envelope, dict) and bool(envelope.get("errors") or envelope.get("status") == "PARTIAL")


def _remainder(rest: Value, records: list[Record]) -> list[Record]:
    """What belongs to no span. It is part of their trace, if they have only one."""
    is_one_trace = len({record.trace_id for record in records}) == 1
    return [loose_record(rest, records[-1] if records else None, in_trace=is_one_trace)] if rest else []


def loose_record(body: Value, neighbour: Record | None, *, in_trace: bool = False) -> Record:
    """A log record for text that stands among records."""
    neighbour = neighbour or Record()
    return Record(
        signal="log",
        trace_id=neighbour.trace_id if in_trace else "",
        start=neighbour.end,
        end=neighbour.end,
        body=body,
        resource={"service.name": neighbour.service_name},
    )
