"""The spans that have started and not ended, for redaction, which cannot wait for them.

What names the subject is often on a span that ends after the one with the value: the root, a sibling, or the parent of
a task. So each record that is cleaned has the open spans of its trace read first. A trace can have thousands, and to
keep that from costing their square, a span is read again only once it has been written to.

Nothing here takes a lock, which a fork or a finalizer could meet held: each step is one operation on a dict.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary, ref

from opentelemetry.sdk.trace import Span

from kbench_otel.sdk.patches import Patch

_KEY = "_kbench_trace"
_Unread = dict[int, object]
"""By a span's id, a token that each write replaces."""


class _OpenTrace:
    """It lives as long as one of its open spans, each of which holds it."""

    def __init__(self) -> None:
        self.span_ids: dict[int, object] = {}
        self.readers: dict[object, tuple[object, _Unread]] = {}

    def written(self, span_id: int) -> None:
        for _, unread in self.readers.copy().values():
            unread[span_id] = object()


_spans: WeakValueDictionary[tuple[int, int], Span] = WeakValueDictionary()
_traces: dict[int, ref[_OpenTrace]] = {}


def opened(span: Any) -> None:
    if _KEY in vars(span):
        return
    trace_id, span_id, new = span.context.trace_id, span.context.span_id, _OpenTrace()
    trace = vars(span)[_KEY] = _traces.setdefault(trace_id, ref(new, partial(_traces.pop, trace_id)))() or new
    _spans[trace_id, span_id], trace.span_ids[span_id] = span, None
    trace.written(span_id)


def closed(span: Any) -> None:
    if trace := vars(span).pop(_KEY, None):
        _spans.pop((span.context.trace_id, span.context.span_id), None)
        trace.span_ids.pop(span.context.span_id, None)


def open_span(trace_id: int, span_id: int) -> Span | None:
    return _spans.get((trace_id, span_id))


def unread_spans(trace_id: int, reader: object, basis: Callable[[], object], *, but: int = 0) -> Iterator[Span]:
    """Those that are new or changed since this reader had them, or all if its `basis` for reading them has changed.

    One counts as read only when the next is asked for, so that no other thread skips it before it has been taken in.
    """
    if not (trace := (known := _traces.get(trace_id)) and known()):
        return
    before, unread = trace.readers.get(reader, (None, {}))
    if before != basis():
        trace.readers[reader] = basis(), (unread := dict(trace.span_ids))
        unread.update(trace.span_ids)  # One may have started in between.
    for span_id, token in unread.copy().items():
        if span_id == but:
            continue
        if span := open_span(trace_id, span_id):
            yield span
        else:  # It has ended, or was abandoned and collected.
            trace.span_ids.pop(span_id, None)
        with suppress(KeyError):
            if unread[span_id] is token:
                del unread[span_id]
    trace.readers[reader] = basis(), unread  # The reading itself may have changed it.


def _write(write: Callable[..., object], span: Any, /, *args: Any, **kwargs: Any) -> object:
    result = write(span, *args, **kwargs)
    if trace := vars(span).get(_KEY):
        trace.written(span._context.span_id)
    return result


WRITE_HOOKS = tuple(
    Patch(Span, name, _write)
    for name in ("set_attribute", "set_attributes", "add_event", "add_link", "update_name", "set_status")
)
