"""Runs as spans of the real SDK."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random, getrandbits

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, Tracer, set_span_in_context

from benchmarks.data.frameworks import FRAMEWORKS, Node
from benchmarks.data.people import Person
from benchmarks.data.runs import ID_START, runs

BATCH = 512
"""How many spans the SDK exports at once."""


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return int.from_bytes(ID_START.encode(), "big") << 64 | getrandbits(64)


class _Keeper(SpanProcessor):
    def __init__(self) -> None:
        self.spans: list[ReadableSpan] = []

    def on_end(self, span: ReadableSpan) -> None:
        self.spans.append(span)


def tracer_with(*processors: SpanProcessor) -> Tracer:
    resource = Resource.create({"service.name": "service-desk"})
    provider = TracerProvider(resource=resource, id_generator=_Ids(), shutdown_on_exit=False)
    for processor in processors:
        provider.add_span_processor(processor)
    return provider.get_tracer("benchmarks")


def emit(tracer: Tracer, node: Node, end: Callable[[Span], None] | None = None, parent: Span | None = None) -> None:
    span = tracer.start_span(node.name, set_span_in_context(parent) if parent else None, attributes=node.attributes)
    for event in node.events:
        span.add_event(*event)
    for child in node.children:
        emit(tracer, child, end, span)
    (end or type(span).end)(span)


_KEEPER = _Keeper()
_TRACER = tracer_with(_KEEPER)


def ended(traces: Iterable[Node]) -> list[ReadableSpan]:
    """The spans as a processor gets them."""
    for trace in traces:
        emit(_TRACER, trace)
    spans, _KEEPER.spans = _KEEPER.spans, []
    return spans


def agent_traces(seed: str, listed: Sequence[Person], *, leaking: bool = True) -> Iterator[Node]:
    random = Random(seed)
    return (random.choice(FRAMEWORKS)(random, run) for run in runs(random, listed, leaking=leaking))


def next_spans(traces: Iterator[Node], count: int) -> list[ReadableSpan]:
    """The spans of the next `count` traces."""
    return ended(islice(traces, count))


def encoded(spans: Sequence[ReadableSpan]) -> list[bytes]:
    """The bodies of the OTLP exporter's requests."""
    return [encode_spans(spans[start : start + BATCH]).SerializeToString() for start in range(0, len(spans), BATCH)]
