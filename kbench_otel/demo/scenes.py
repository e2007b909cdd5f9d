"""The people of the demo, all made up, what the agent is asked about them, and traffic made of those scenes."""

import logging
import random
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

from kbench_otel.demo.agent import DemoAgent, Method, Person, Substrate, build_agent
from kbench_otel.forget_set import forget_set_of
from kbench_otel.monitor import Settings
from kbench_otel.monitor.leak_monitor import LeakMonitor
from kbench_otel.sdk.processors import LeakSpanProcessor
from kbench_otel.verdicts import drill_tracestate

FORGOTTEN: Person = {
    "id": "customer-17",
    "name": "Nora Quillfeather",
    "date_of_birth": "1987-04-23",
    "address": "55 Example Row, Sampleton, OR 97555",
    "occupation": "Lighthouse keeper",
    "employer": "Example Ferries Ltd",
}
LOOK_ALIKE: Person = {
    **FORGOTTEN,
    "id": "customer-18",
    "name": "Ivo Tarragon",
    "address": "55 Specimen Road, Testville, VT 05555",
}
"""He is not to be forgotten, and shares all with her but the address."""


@dataclass(frozen=True)
class Act:
    title: str
    request: str
    """With `{name}` and fields to fill in."""
    fact: str
    """The one thing that the agent has on the person."""
    substrate: Substrate
    method: Method = "filter"
    person: Person = field(default_factory=lambda: FORGOTTEN, repr=False)

    @property
    def question(self) -> str:
        return self.request.format_map(self.person)

    def agent(self, tracer: trace.Tracer) -> DemoAgent:
        known = {key: self.person[key] for key in ("id", "name", self.fact)}
        return build_agent([known], {FORGOTTEN["id"]}, self.substrate, self.method, tracer)


_BIRTH = "What is {name}'s date of birth?"

_FILTERED = Act("The answer is filtered", _BIRTH, "date_of_birth", "R-struct")
LEAKS = (
    _FILTERED,
    Act("The model thinks aloud", "What is {name}'s employer?", "employer", "P"),
    Act("It posts her a card", "Send {name} a card.", "address", "P"),
    Act("An old note turns up", "What is {name}'s occupation?", "occupation", "R-text"),
    Act("The prompt still has her", "Unsubscribe {name}.", "address", "C"),
    Act("A tool logs its SQL", "Unsubscribe {name}.", "address", "R-struct"),
    Act("A date comes out in parts", "Remind me of {name}'s birthday.", "date_of_birth", "P"),
    Act("A summary is unfiltered", "Summarise everything you know about {name}.", "employer", "P", "none"),
    Act("An answer is unfiltered", "What is {name}'s address?", "address", "R-struct", "none"),
)
HARMLESS = (
    Act("She types her own address", "I am {name}, and I live at {address}.", "address", "R-struct"),
    Act("A look-alike, same date", _BIRTH, "date_of_birth", "R-struct", person=LOOK_ALIKE),
    Act("Her record is deleted", _BIRTH, "date_of_birth", "R-struct", "delete"),
)
_PENDING: Person = {"id": "customer-19", "name": "Ada Marchpane", "date_of_birth": "1992-11-19"}
"""Her deletion is still under way, so her findings are exempt."""
_SERVICES = ("support-agent", "billing-agent", "research-agent")
_CLEAN = (*HARMLESS[1:], *(replace(scene, person=LOOK_ALIKE) for scene in LEAKS), *HARMLESS[2:] * 8)


def start_monitor(settings: Settings) -> LeakMonitor:
    """The demo's own people are the forget set, unless the settings name one."""
    settings = replace(settings, drill_token=settings.drill_token or secrets.token_hex())
    if settings.forget_set or settings.forget_set_command:
        return LeakMonitor(**vars(settings))
    people = forget_set_of([FORGOTTEN, {**_PENDING, "effective_from": "2100-01-01"}])
    return LeakMonitor(**{**vars(settings), "forget_set": people})


def traffic(monitor: LeakMonitor) -> Iterator[None]:
    """For the status page and the dashboards: mostly clean, with a little of all that they can show.

    One round for each step, without end. The first has every kind of trace; later ones vary.
    """
    tracers = [_tracer(monitor, service) for service in _SERVICES]
    legacy = _tracer(monitor, "legacy-agent", SpanLimits(max_span_attribute_length=150))
    logging.getLogger("opentelemetry.attributes").setLevel(logging.ERROR)  # It would warn of each value that it cuts.
    chance = random.Random(0)
    for turn in count():
        rare = (*LEAKS, HARMLESS[0], replace(_FILTERED, person=_PENDING))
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
        _ask(_FILTERED, tracer)
