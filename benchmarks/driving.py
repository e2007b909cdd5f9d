"""Put spans through the product, and stop if it did not do the work that is being timed."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from prometheus_client import CollectorRegistry

from kbench_otel import Finding, LeakMonitor, LeakSpanProcessor
from kbench_otel.forget_set import ForgetSet
from kbench_otel.sdk.spans import span_record
from kbench_otel.verdicts import Engine

PATIENCE = 600
"""Seconds after which a wait is taken for a hang."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise RuntimeError(f"The figure would mean nothing, since it is not so that {what}.")


def processor_for(forget_set: ForgetSet | Path, **settings: Any) -> LeakSpanProcessor:
    return LeakSpanProcessor(LeakMonitor(forget_set, registry=CollectorRegistry(), **settings))


def watch(processor: LeakSpanProcessor, spans: Iterable[ReadableSpan]) -> None:
    for span in spans:
        processor.on_end(span)
    drain(processor)


def drain(processor: LeakSpanProcessor) -> None:
    require(processor.force_flush(PATIENCE * 1000), "the queue was drained")


def finish(processor: LeakSpanProcessor, *, leaks: bool = True) -> None:
    processor.monitor.shutdown()
    snapshot = processor.monitor.snapshot()
    require(not snapshot.value("gaps_total") and not snapshot.value("errors_total"), "every span was scanned whole")
    require(snapshot.value("leaks_total") or not leaks, "the leaks were found")


def judge(engine: Engine, spans: Sequence[ReadableSpan]) -> list[Finding]:
    """All that the worker does, on this thread."""
    now = time.time()
    findings = [finding for span in spans for finding in engine.add(span_record(span), now)]
    findings += engine.settle_all(now)
    engine.take_counts()
    return findings
