"""Processors never see the spans that a sampler drops. Here they are brought back, or else counted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from opentelemetry.context import Context
from opentelemetry.sdk.trace import SpanProcessor, Tracer
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision, Sampler, SamplingResult
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind
from opentelemetry.util.types import Attributes

from kbench_otel.sdk.patches import Patch


def record_all(sampler: Sampler) -> Sampler:
    """A sampler that decides as `sampler` does, but lets processors see the spans that it would drop.

    Those spans stay unsampled: the SDK's exporting processors skip them, and `traceparent` is as before.
    """
    return sampler if isinstance(sampler, _RecordAll) else _RecordAll(sampler)


class _RecordAll(Sampler):
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    def should_sample(
        self,
        parent_context: Context | None,
        trace_id: int,
        name: str,
        kind: SpanKind | None = None,
        attributes: Attributes = None,
        links: Sequence[Link] | None = None,
        *more: Any,
        **named: Any,
    ) -> SamplingResult:
        result = self._sampler.should_sample(parent_context, trace_id, name, kind, attributes, links, *more, **named)
        if result.decision is not Decision.DROP:
            return result
        # Older SDKs give a span only the attributes that the sampler hands back, and a dropping sampler returns none.
        return SamplingResult(Decision.RECORD_ONLY, {**(attributes or {}), **result.attributes}, result.trace_state)

    def get_description(self) -> str:
        return f"RecordAll{{{self._sampler.get_description()}}}"


class Drop(NamedTuple):
    """A span that a sampler has just dropped, and the call that asked for it."""

    tracer: Tracer
    span: Span
    start_with: Callable[[Tracer], Span]

    def record_for(self, processor: SpanProcessor) -> Span:
        """The same span, recording, that only this processor sees. Not every vendor's skips unsampled spans."""
        twin, replay = object.__new__(Tracer), _Replay(self.span.get_span_context())
        vars(twin).update(
            self.tracer.__dict__, sampler=record_all(replay), id_generator=replay, span_processor=processor
        )
        return self.start_with(twin)


class _Replay(Sampler, IdGenerator):
    """Gives a span the context that another has got."""

    def __init__(self, context: SpanContext) -> None:
        self._context = context

    def should_sample(self, *args: Any, **kwargs: Any) -> SamplingResult:
        return SamplingResult(Decision.DROP, None, self._context.trace_state)

    def get_description(self) -> str:
        return "Replay"

    def generate_trace_id(self) -> int:
        return self._context.trace_id

    def generate_span_id(self) -> int:
        return self._context.span_id

    def is_trace_id_random(self) -> bool:
        return getattr(self._context.trace_flags, "random_trace_id", False)


def drop_catcher(handler: Callable[[Drop], Span]) -> Patch:
    """While it is in place, a tracer whose sampler drops a span returns what `handler` gives instead.

    The SDK has no hook for this, and looking at the sampler would not do: the default one drops nothing until a
    caller sends an unsampled `traceparent`, and one that drops everything is never shown to a processor.
    """

    def watched(start_span: Callable[..., Span], tracer: Tracer, /, *args: Any, **kwargs: Any) -> Span:
        span = start_span(tracer, *args, **kwargs)
        if type(span) is NonRecordingSpan:
            with suppress(Exception):
                return handler(Drop(tracer, span, lambda twin: start_span(twin, *args, **kwargs)))
        return span

    return Patch(Tracer, "start_span", watched)
