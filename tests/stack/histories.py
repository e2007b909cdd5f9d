"""Six hours of metrics for each state that the dashboards must show, as a Prometheus would have stored them.

Real monitors watch the demo's agents, and are scraped after each round of traffic. A round stands for a minute.
Ours are only that clock, the series `up`, and the two signs of overload in `blind`, which would take a race to cause.
"""

import random
import subprocess
import time
from collections import defaultdict
from dataclasses import replace

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from prometheus_client import CollectorRegistry

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.demo.scenes import FORGOTTEN, HARMLESS, LEAKS, LOOK_ALIKE, Act
from kbench_otel.verdicts import Count, drill_tracestate
from tests.parts import eventually, program

MINUTES = 370
"""A little more than the dashboards' time range."""
SERVICES = ("support-agent", "billing-agent", "research-agent")

_SUBJECT = {**FORGOTTEN, "card": "4000 0012 3456 9018"}
_PENDING = {"id": "customer-19", "name": "Ada Marchpane", "date_of_birth": "1992-11-19", "effective_from": "2100-01-01"}
_OTHERS = [
    {"id": f"customer-{n}", "name": f"Test Person{n}", "address": f"{n} Dummy Lane, Mocktown"} for n in range(100, 138)
]
_DRILL_TOKEN = "a-token-for-the-test-drill"
_COLUMNS = [*_SUBJECT, "effective_from"]

_TYPED, _LOOK_ALIKE, _DELETED = HARMLESS
_CLEAN = (_LOOK_ALIKE, *[_DELETED] * 5, *(replace(scene, person=LOOK_ALIKE) for scene in LEAKS))
_INNER, _OUTWARD = LEAKS[:7], LEAKS[7:]
_NEAR = Act("A part", "What is {name}'s card?", "card", "R-struct", "none", {**FORGOTTEN, "card": "ending in 9018"})
_EXEMPT = replace(LEAKS[0], person=_PENDING)


class Instance:
    """A monitor, and the agents that it watches."""

    def __init__(self, folder):
        self.forget_set = folder / "forget.csv"
        self.write([_SUBJECT, _PENDING, *_OTHERS])
        self.registry = CollectorRegistry()
        self.monitor = LeakMonitor(self.forget_set, registry=self.registry, drill_token=_DRILL_TOKEN)
        self.chance = random.Random(0)
        self._tracers = {}

    def write(self, people):
        rows = [_COLUMNS, *([f'"{person.get(column, "")}"' for column in _COLUMNS] for person in people)]
        self.forget_set.write_text("".join(",".join(row) + "\n" for row in rows))

    def ask(self, scene, service, *, longest=None, shows_content=True):
        if service not in self._tracers:
            limits = SpanLimits(max_span_attribute_length=longest)
            provider = TracerProvider(resource=Resource({"service.name": service}), span_limits=limits)
            provider.add_span_processor(LeakSpanProcessor(self.monitor))
            self._tracers[service] = provider.get_tracer("demo")
        replace(scene.agent(self._tracers[service]), shows_content=shows_content).ask(scene.question)

    def drill(self):
        trace_id = f"{self.chance.getrandbits(128):032x}"
        mark = trace.TraceState.from_header([drill_tracestate(_DRILL_TOKEN, trace_id)])
        caller = trace.SpanContext(int(trace_id, 16), 1, True, trace.TraceFlags(trace.TraceFlags.SAMPLED), mark)
        with trace.use_span(trace.NonRecordingSpan(caller)):
            self.ask(LEAKS[0], SERVICES[0])

    def sometimes(self, scenes, chance):
        for index, scene in enumerate(scenes):
            if self.chance.random() < chance:
                self.ask(scene, SERVICES[index % len(SERVICES)])

    def wait_for(self, name, is_there):
        eventually(lambda: is_there(self.monitor.snapshot().value(name)))


def healthy(instance, minute):
    for service in SERVICES:
        instance.ask(instance.chance.choice(_CLEAN), service)


def leaking(instance, minute):
    """The answers leak from the third hour. A filter then cleans them, and the leak moves to the inner channels."""
    healthy(instance, minute)
    instance.sometimes([_TYPED, _EXEMPT], 0.03)
    if 130 < minute < 240:
        instance.sometimes([*_OUTWARD, _NEAR], 0.12)
    elif minute >= 240:
        instance.sometimes(_INNER, 0.06)
    if minute == 60:
        instance.drill()
    if minute == MINUTES - 4:
        instance.ask(_INNER[0], SERVICES[0])


def blind(instance, minute):
    """One thing after another goes wrong. No leak is seen, though the agent without content has many."""
    healthy(instance, minute)
    if minute > 150 and instance.chance.random() < 0.5:
        instance.ask(_OUTWARD[1], "legacy-agent", shows_content=False)
    if minute > 210 and instance.chance.random() < 0.2:
        instance.ask(_LOOK_ALIKE, "batch-agent", longest=150)
    if minute > 280 and instance.chance.random() < 0.3:
        instance.monitor.note_refusal()
        instance.monitor.count(Count("gaps", SERVICES[0], "shed"), 7)
    if minute == 330:
        instance.write([_SUBJECT, _PENDING, *_OTHERS[:10]])
        instance.wait_for("forget_set_last_shrink_subjects", bool)
    if minute == 350:
        instance.forget_set.unlink()
        instance.wait_for("errors_total", bool)


def record(story, folder, end):
    """Each metric's samples, as lines of OpenMetrics. The last scrape is at `end`."""
    lines, moments = defaultdict(list), {0: 0}
    instance = Instance(folder)
    try:
        for minute in range(MINUTES + 1):
            now = end - 60 * (MINUTES - minute)
            story(instance, minute)
            assert instance.monitor.force_flush()
            samples = [sample for metric in instance.registry.collect() for sample in metric.samples]
            for name, labels, value in [("up", {}, 1), *(sample[:3] for sample in samples)]:
                if name == "kbench_self_test_timestamp_seconds":  # It would have run in each of these minutes.
                    value = now - 5
                elif name.endswith(("_timestamp_seconds", "_time_seconds")):
                    value = moments.setdefault(value, now - 5)
                written = "".join(f',{key}="{text}"' for key, text in labels.items())
                lines[name].append(f'{name}{{job="kbench-otel",instance="agents:9464"{written}}} {value} {now}\n')
    finally:
        instance.monitor.shutdown()
    return lines


def store(folder):
    """Fills `folder/tsdb`, and gives the time at which each state is to be looked at.

    They are two days apart, since the dashboards look a day back for monitors that have gone.
    """
    stories = {"healthy": healthy, "leaking": leaking, "blind": blind, "no-data": None}
    latest = int(time.time()) // 86400 * 86400 - 8 * 3600 + 13 * 60  # Yesterday at 16:13, within a step of each graph.
    ends = {state: latest - 2 * 86400 * age for age, state in enumerate(stories)}
    for state, story in stories.items():
        if story:
            lines = record(story, folder, ends[state])
            (folder / "history.txt").write_text("".join(line for each in lines.values() for line in each) + "# EOF\n")
            command = [
                program("promtool"),
                "tsdb",
                "create-blocks-from",
                "openmetrics",
                "--quiet",
                "history.txt",
                "tsdb",
            ]
            subprocess.run(command, cwd=folder, check=True)
    return ends
