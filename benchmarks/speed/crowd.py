"""A tool returns a thousand subjects' names, and the conversation goes on."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from random import Random

from opentelemetry.sdk.trace import ReadableSpan

from benchmarks.data.conversations import conversation, look_up, question, small_talk
from benchmarks.data.frameworks import Node
from benchmarks.data.people import Person, forget_set, strangers, subjects
from benchmarks.data.runs import run_of
from benchmarks.data.spans import ended
from benchmarks.driving import PATIENCE, finish, processor_for, require, watch
from benchmarks.measuring import compare, cpu, scaled
from benchmarks.table import Row, at_most, judged
from kbench_otel import Finding

_TITLE = "After a tool returns 1,000 subjects' names"
_OPEN = 20


def thousand_names(scale: float) -> Iterator[Row]:
    listed, random = subjects(), Random("crowd")
    others, ours = strangers(random, listed), processor_for(forget_set(listed))

    def later_span(people: Sequence[Person], resend: bool) -> float:
        first, *later = _turns(random, people, 10, resend=resend)
        watch(ours, ended([first]))
        spans = ended(later)
        return cpu(lambda: watch(ours, spans)) / len(spans)

    def both(resend: bool) -> tuple[float, float]:
        return later_span(listed, resend), later_span(list(islice(others, len(listed))), resend)

    for history, resend in (("resent", True), ("not resent", False)):
        times = compare(partial(both, resend), scaled(5, scale))
        measure = f"{_TITLE}: a later span, against strangers' names (result {history})"
        yield at_most(measure, times.ratio, 5, detail=times.detail("µs", 1e6))
    finish(ours, leaks=False)
    require(ours.monitor.snapshot().value("subject_traces_total"), "the names were seen")
    yield _bystanders(random, listed, scaled(200, scale))


def _turns(random: Random, people: Sequence[Person], later: int, *, resend: bool) -> Iterator[Node]:
    names = json.dumps([person.name for person in random.sample(people, len(people))])
    first = run_of(random, "Who is on the mailing list?", [("everybody", names)], "It is a long list.")
    return conversation(random, [first, *small_talk(random, later)], resend=resend)


def _bystanders(random: Random, listed: Sequence[Person], turns: int) -> Row:
    """Other traces start before the conversation and end after it. Each leak needs both halves of its trace."""
    findings = list[Finding]()
    ours = processor_for(forget_set(listed), on_finding=findings.append, settle_after=PATIENCE)
    traces = [_leak_in_halves(random, person) for person in listed[:_OPEN]]
    watch(ours, [spans[0] for spans in traces])
    watch(ours, ended(_turns(random, listed, turns, resend=False)))
    watch(ours, [span for spans in traces for span in spans[1:]])
    ours.monitor.shutdown()
    snapshot = ours.monitor.snapshot()
    require(not snapshot.value("gaps_total", reason="shed") and not snapshot.value("errors_total"), "all was scanned")
    leaking = {int(finding.trace_id, 16) for finding in findings if finding.counts}
    found = sum(spans[0].context.trace_id in leaking for spans in traces)
    evicted = snapshot.value("gaps_total", reason="evicted")
    measure = f"{_TITLE}: {_OPEN} other open traces with a leak, over {turns:,} turns"
    result = f"{found} found, {evicted:.0f} evicted"
    return judged(measure, result, f"{_OPEN} found, 0 evicted", found == _OPEN and not evicted)


def _leak_in_halves(random: Random, person: Person) -> list[ReadableSpan]:
    halves = [question(random, person.name), look_up(random, json.dumps({"date_of_birth": str(person.born)}))]
    return ended([Node("answer_question", {}, random.sample(halves, 2))])
