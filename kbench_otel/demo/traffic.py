"""Traffic for the status page and the dashboards: mostly clean, with a little of all that they can show."""

import logging
import random
import secrets
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

from kbench_otel.demo.agent import Person
from kbench_otel.demo.scenes import FILTERED, FORGOTTEN, HARMLESS, LEAKS, LOOK_ALIKE, Act
from kbench_otel.forget_set import ForgetSet
from kbench_otel.monitor import LeakMonitor, Settings
from kbench_otel.sdk.processors import LeakSpanProcessor
from kbench_otel.verdicts import drill_tracestate

_PENDING: Person = {"id": "customer-19", "name": "Ada Marchpane", "date_of_birth": "1992-11-19"}
"""Her deletion is still under way, so her findings are exempt."""
_SERVICES = ("support-agent", "billing-agent", "research-agent")
_CLEAN = (*HARMLESS[1:], *(replace(scene, person=LOOK_ALIKE) for scene in LEAKS), *HARMLESS[2:] * 8)


def start_monitor(settings: Settings) -> LeakMonitor:
    """The demo's own people are the forget set, unless the settings name one."""
    settings = replace(settings, drill_token=settings.drill_token or secrets.token_hex())
    if settings.forget_set or settings.forget_set_command:
        return LeakMonitor(**vars(settings))
    people = ForgetSet.of([FORGOTTEN, {**_PENDING, "effective_from": "2100-01-01"}])
    return LeakMonitor(**{**vars(settings), "forget_set": people})


def traffic(monitor: LeakMonitor) -> Iterator[None]:
    """One round for each step, without end. The first has every kind of trace; later ones vary."""
    tracers = [_tracer(monitor, service) for service in _SERVICES]
    legacy = _tracer(monitor, "legacy-agent", SpanLimits(max_span_attribute_length=150))
    logging.getLogger("opentelemetry.attributes").setLevel(logging.ERROR)  # It would warn of each value that it cuts.
    chance = random.Random(0)
    for turn in count():
        rare = (*LEAKS, HARMLESS[0], replace(FILTERED, person=_PENDING))
        for index, scene in enumerate(rare):
            if turn == 0 or chance.random() < 0.06:
                _ask(scene, tracers[index % len(tracers)])
        for tracer in tracers:
            _ask(chance.choice(_CLEAN), tracer)
        if turn % 30 == 0:
            _drill(monitor, tracers[0])
            _ask(_CLEAN[0], legacy)
            replace(_CLEAN[0].agent(legacy), shows_content=False).ask(_CLEAN[0].question)
        yield


def _tracer(monitor: LeakMonitor, service: str, limits: SpanLimits | None = None) -> trace.Tracer:
    provider = TracerProvider(resource=Resource({"service.name": service}), span_limits=limits)
    provider.add_span_processor(LeakSpanProcessor(monitor))
    return provider.get_tracer("demo")


def _ask(scene: Act, tracer: trace.Tracer) -> None:
    scene.agent(tracer).ask(scene.question)


def _drill(monitor: LeakMonitor, tracer: trace.Tracer) -> None:
    trace_id = secrets.token_hex(16)
    mark = trace.TraceState.from_header([drill_tracestate(monitor.settings.drill_token or "", trace_id)])
    caller = trace.SpanContext(int(trace_id, 16), 1, True, trace.TraceFlags(trace.TraceFlags.SAMPLED), mark)
    with trace.use_span(trace.NonRecordingSpan(caller)):
        _ask(FILTERED, tracer)
