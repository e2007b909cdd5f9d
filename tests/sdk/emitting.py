"""Spans and log records from whichever SDK is installed."""

import inspect

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource

try:
    from opentelemetry.sdk import logs as sdk_logs
except ImportError:
    from opentelemetry.sdk import _logs as sdk_logs

RESOURCE = Resource({"service.name": "shop"})
EMAIL = "wren.halloway@example.org"
ROWS = [{"id": "c-1", "name": "Wren Halloway", "email": EMAIL}]


def logger_provider(processor):
    provider = sdk_logs.LoggerProvider(resource=RESOURCE, shutdown_on_exit=False)
    provider.add_log_record_processor(processor)
    return provider


def emit(provider, body, scope="test", **attributes):
    logger = provider.get_logger(scope)
    if "body" in inspect.signature(logger.emit).parameters:
        return logger.emit(body=body, attributes=attributes)
    span = trace.get_current_span().get_span_context()
    ids = {"trace_id": span.trace_id, "span_id": span.span_id, "trace_flags": span.trace_flags}
    return logger.emit(sdk_logs.LogRecord(body=body, attributes=attributes, resource=RESOURCE, **ids))


def caller(*, sampled=True, state=""):
    """Make what follows a child of a span in another process."""
    flags, trace_state = trace.TraceFlags(int(sampled)), trace.TraceState.from_header([state])
    return trace.use_span(trace.NonRecordingSpan(trace.SpanContext(0xABC, 0xDEF, True, flags, trace_state)))


def leak(tracer):
    tracer.start_span("reply", attributes={"kbench.channel": "answer", "text": f"Write to {EMAIL}."}).end()
