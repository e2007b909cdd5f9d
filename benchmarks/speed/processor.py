"""The span processor, against the SDK's own export."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import mean

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Span

from benchmarks.data.people import forget_set, subjects
from benchmarks.data.spans import agent_traces, emit, encoded, ended, next_spans, tracer_with
from benchmarks.driving import drain, finish, processor_for, watch
from benchmarks.measuring import compare, cpu, scaled
from benchmarks.table import Row, at_most, noted


def on_end(scale: float) -> Iterator[Row]:
    listed = subjects()
    traces, ours = agent_traces("on_end", listed), processor_for(forget_set(listed))
    theirs = BatchSpanProcessor(exporter := InMemorySpanExporter())

    def one_round() -> tuple[float, float]:
        spans = next_spans(traces, 60)
        times = _hand_over(ours, spans), _hand_over(theirs, spans)
        exporter.clear()
        return times

    times = compare(one_round, scaled(25, scale))
    finish(ours)
    measure = "Time in `on_end`, against `BatchSpanProcessor.on_end`"
    yield at_most(measure, times.ratio, 1.5, detail=times.detail("µs", 1e6))


def _hand_over(processor: SpanProcessor, spans: Sequence[ReadableSpan]) -> float:
    start = time.thread_time()
    for span in spans:
        processor.on_end(span)
    spent = time.thread_time() - start
    processor.force_flush()
    return spent / len(spans)


def all_cpu(scale: float) -> Iterator[Row]:
    listed = subjects()
    traces, ours = agent_traces("cpu", listed), processor_for(forget_set(listed))

    def one_round() -> tuple[float, float]:
        spans = next_spans(traces, 120)
        return cpu(lambda: watch(ours, spans)) / len(spans), cpu(lambda: encoded(spans)) / len(spans)

    times = compare(one_round, scaled(15, scale))
    finish(ours)
    measure = "All our CPU for agent traces, against the OTLP exporter's encoding"
    yield at_most(measure, times.ratio, 1, detail=times.detail("µs a span", 1e6))
    yield _shape(next_spans(traces, count := scaled(1000, scale)), count)


def _shape(spans: Sequence[ReadableSpan], traces: int) -> Row:
    maps = [span.attributes or {} for span in spans]
    size = mean(sum(len(key) + len(str(value)) for key, value in each.items()) for each in maps)
    shape = f"{len(spans) / traces:.1f} spans, each with {mean(map(len, maps)):.0f} attributes and {size / 1e3:.1f} KB"
    return noted("The mean agent trace", shape)


def redaction(scale: float) -> Iterator[Row]:
    """The whole of `Span.end` is counted as ours, since the cleaning is hooked in ahead of every `on_end`."""
    listed = subjects()
    traces = agent_traces("redaction", listed, leaking=False)
    tracer = tracer_with(ours := processor_for(forget_set(listed), redact=True))

    def one_round() -> tuple[float, float]:
        batch, ends = list(islice(traces, 120)), list[float]()

        def end(span: Span) -> None:
            ends.append(cpu(span.end, time.thread_time))

        for trace in batch:
            emit(tracer, trace, end)
        drain(ours)
        spans = ended(batch)
        return mean(ends), cpu(lambda: encoded(spans)) / len(spans)

    times = compare(one_round, scaled(9, scale))
    finish(ours, leaks=False)
    measure = "Redaction: time to end a clean span, against encoding it"
    yield at_most(measure, times.ratio, 1.5, detail=times.detail("µs", 1e6))
