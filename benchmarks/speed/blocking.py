"""How long redaction holds the agent in `Span.end`, when a span is large."""

import json
from collections.abc import Iterator
from random import Random
from statistics import median

from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Span

from benchmarks.data.conversations import conversation, look_up, question, small_talk
from benchmarks.data.frameworks import Node
from benchmarks.data.people import Person, birthday, forget_set, strangers, subjects
from benchmarks.data.runs import run_of
from benchmarks.data.spans import emit, tracer_with
from benchmarks.driving import drain, processor_for, require
from benchmarks.measuring import cpu, scaled
from benchmarks.table import Row, figure, judged

_LIMIT = 20
_SECRET_TURN = 5
_WITHHELD = "kbench.redacted.withheld"


class _Agent:
    """Its spans are redacted, and then exported."""

    def __init__(self, listed: list[Person]) -> None:
        self._processor = processor_for(forget_set(listed), redact=True)
        self._exporter = InMemorySpanExporter()
        self._tracer = tracer_with(self._processor, SimpleSpanProcessor(self._exporter))

    def run(self, trace: Node) -> tuple[float, str]:
        """The ms that the slowest span takes to end, and what is exported.

        The worker is idle before each, and its CPU counts, in case the agent is made to wait for it.
        """
        ends = list[float]()

        def end(span: Span) -> None:
            ends.append(cpu(span.end))
            drain(self._processor)

        self._exporter.clear()
        emit(self._tracer, trace, end)
        return max(ends) * 1e3, str([dict(span.attributes or {}) for span in self._exporter.get_finished_spans()])

    def verdict(self, measure: str, milliseconds: float) -> Row:
        """Redaction that runs out of time withholds the content, which is no way to meet the target."""
        self._processor.monitor.shutdown()
        snapshot = self._processor.monitor.snapshot()
        withheld = snapshot.value("gaps_total", reason="withheld")
        require(snapshot.value("gaps_total") == withheld and not snapshot.value("errors_total"), "all was scanned")
        result = f"{figure(milliseconds)} ms{f' ({withheld:.0f} spans withheld)' if withheld else ''}"
        return judged(measure, result, f"at most {_LIMIT} ms", milliseconds <= _LIMIT and not withheld)


def large_spans(scale: float) -> Iterator[Row]:
    listed, random = subjects(), Random("blocking")
    agent, turns = _Agent(listed), max(_SECRET_TURN + 1, scaled(200, scale))
    measure = f"Redaction: time to end a model call with a history of {turns} turns and one secret"
    yield agent.verdict(measure, _history(agent, random, random.choice(listed), turns))
    size = scaled(200_000, scale)
    for about, people in (("nobody", strangers(random, listed)), ("a subject", iter(listed))):
        agent = _Agent(listed)
        times = [_dates(agent, random, next(people), size, secret=about != "nobody") for _ in range(scaled(7, scale))]
        measure = f"Redaction: time to end a span with {size / 1e3:g} KB of dates, in a trace about {about}"
        yield agent.verdict(measure, median(times))


def _history(agent: _Agent, random: Random, person: Person, turns: int) -> float:
    """Every turn is played, and the last ten count."""
    runs, times = small_talk(random, turns), []
    runs[_SECRET_TURN - 1] = run_of(random, f"When was {person.name} born?", [], f"The date of birth is {person.born}.")
    for turn in conversation(random, runs):
        time, exported = agent.run(turn)
        require(str(person.born) not in exported, "the secret was redacted")
        times.append(time)
    require("The date of birth is" in exported or _WITHHELD in exported, "the rest of the history was exported")
    return median(times[-10:])


def _dates(agent: _Agent, random: Random, person: Person, size: int, *, secret: bool) -> float:
    """The person's own date of birth is among them."""
    days = [str(birthday(random)) for _ in range(size // len('"1999-12-31", '))]
    days.insert(len(days) // 2, str(person.born))
    time, exported = agent.run(Node("report", {}, [question(random, person.name), look_up(random, json.dumps(days))]))
    if _WITHHELD not in exported:
        require((str(person.born) in exported) != secret, "a subject's date was redacted, and a stranger's was not")
    return time
