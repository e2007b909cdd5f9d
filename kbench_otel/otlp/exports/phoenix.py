"""Phoenix's spans, from its REST API or as the rows of a data frame. They are near the console exporter's."""

from collections.abc import Iterator
from typing import Any

from kbench_otel.otlp.exports import console
from kbench_otel.otlp.exports.taking import given, joined, merged, opened_part, take
from kbench_otel.otlp.fields import Object, distinct
from kbench_otel.record import Record


def is_span(item: Object) -> bool:
    return "context.trace_id" in item or ("span_kind" in item and console.is_span(item))


def read_span(span: Object) -> Iterator[Record]:
    opened_part(span, "attributes")  # Its database keeps them as JSON in a string.
    context = joined(take(span, dict, "context"), _columns(span, "context."))
    written = joined(take(span, dict, "attributes"), _columns(span, "attributes."))
    kind = given({"openinference.span.kind": take(span, str, "span_kind")})
    flat = distinct([pair for key, value in written.items() for pair in _flattened(key, value)])
    span.update(merged(span, {"context": context, "attributes": joined(kind, flat)}))
    yield from console.read_span(span, "phoenix.")


def _columns(row: Object, prefix: str) -> Object:
    return given({key.removeprefix(prefix): row.pop(key) for key in list(row) if key.startswith(prefix)})


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Phoenix nests the attributes that it is sent. This gives them back their keys."""
    if value and isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(f"{key}.{name}", inner)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        yield from _flattened(key, dict(enumerate(value)))
    else:
        yield key, value
