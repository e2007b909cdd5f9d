"""Records in, findings and counts out. Every entrance drives this one class.

Each record is screened, and held with its trace. Only when a trace turns out to be about a subject are its records
read into sightings. Those are judged by the rules, and what is no echo is disclosed as a finding.
"""

import hmac
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from kbench_otel.channels import Coverage, Outline, conversations_of, coverage, outline, subjects_of
from kbench_otel.finding import Finding
from kbench_otel.forget_set import DEFAULT_TUNING, Tuning
from kbench_otel.matching import Matcher, Naming
from kbench_otel.record import Record
from kbench_otel.verdicts.counts import Count, Counting
from kbench_otel.verdicts.disclosure import Disclosure
from kbench_otel.verdicts.evidence import Fact
from kbench_otel.verdicts.hold import Deadlines, Marks, Traces
from kbench_otel.verdicts.memory import Memory
from kbench_otel.verdicts.sessions import Sessions, is_made_up, with_real_ids
from kbench_otel.verdicts.sightings import Sighter
from kbench_otel.verdicts.sources import Sources, compare_questions
from kbench_otel.verdicts.trace import Held, Trace

_WAIT_FOR_SPAN = 0.25
"""Seconds for which a model's output in a log record waits for its span, which may carry a tag."""
_AFTER_ROOT = 10.0
"""Seconds of quiet that are enough once a trace's root has come: twice the delay of an SDK's batch processor."""
_LONGEST_HOLD = 3600.0
"""Seconds for which the text of a quiet trace is held if its root, which often has the name, is still to come."""
_READ_AT_ONCE, _READ_THE_REST_AFTER = 32, 5.0
"""How many of the held records are read as soon as a subject turns up, and the seconds for which older ones wait.
Reading them all for each subject would make a long trace cost the square of its length."""


class Engine:
    """With `live`, records come as they end and findings are reported at once. Without, they come in any order and
    a trace is judged when it has gone quiet. `in_order` says to expect them in order of time all the same, as in
    most files. One thread drives it. `now` serves time-outs alone, and is in seconds on a clock that never goes back.
    `on_subjects` is given a name for a trace, and those whom it has just turned out to be about. Drills are left out.
    """

    def __init__(
        self,
        matcher: Matcher,
        tuning: Tuning = DEFAULT_TUNING,
        *,
        live: bool = True,
        in_order: bool = False,
        settle_after: float = 60.0,
        max_bytes: int = 64 << 20,
        drill_token: str | None = None,
        on_subjects: Callable[[str, frozenset[str]], object] | None = None,
    ) -> None:
        self.matcher = matcher
        self.tuning = tuning
        self._live = live
        self._settle_after = settle_after
        self._drill_token = drill_token
        self._on_subjects = on_subjects
        self._traces = Traces(max_bytes * 3 // 4 - max_bytes // 16, in_order=in_order or live)
        self._forgotten = forgotten = Marks(1 << 14)
        """The conversations whose topic had to make room. Most have long ended: it is a loss only if one goes on."""
        self._conversations: Memory[Fact] = Memory(
            max_bytes // 4, lambda conversation, facts: forgotten.add(conversation) if _has_topic(facts) else None
        )
        self._sources = Sources(max_bytes // 16)
        self._gone = Marks(1 if live else 1 << 16)
        """The traces that mattered and are forgotten, and the log records that mattered and have no trace."""
        self._unread = Marks(max(max_bytes >> 11, 1024))
        """The traces and conversations of which text was dropped. That is a loss only if a subject turns up."""
        self._deadlines, self._expiries = Deadlines(), Deadlines()
        self._behind: dict[str, float] = {}
        self._ended_calls: dict[tuple[str, str], float] = {}
        self._sessions = Sessions()
        self._counts = Counting()

    @property
    def matcher(self) -> Matcher:
        return self._sighter.matcher

    @matcher.setter
    def matcher(self, matcher: Matcher) -> None:
        self._sighter, self._disclosure = Sighter(matcher), Disclosure(matcher)

    @property
    def size(self) -> int:
        """An estimate of the state's bytes."""
        return self._traces.size + self._conversations.size + self._sources.size

    def add(self, record: Record, now: float) -> list[Finding]:
        service_name = self._disclosure.label(record.service_name)
        if record.signal == "log":
            record = self._sessions.placed(record)
        trace = self._traces.get(record.trace_id) or Trace(record.trace_id, service_name)
        # A live record comes once. Log records have no id, and a clock can give two of them the same time.
        fingerprint = len(trace.records) if self._live and record.signal == "log" else _fingerprint(record)
        if fingerprint in trace.records or (not record.trace_id and fingerprint in self._gone):
            return []
        if not self._live and not trace.records and record.trace_id in self._gone:
            self._counts.gap(service_name, "evicted")  # It is judged without what came before, though that mattered.
        if not self._live:
            self._traces.note_arrival(record, trace)
        trace.has_lost_text |= not trace.records and record.trace_id in self._unread
        trace.records.add(fingerprint)
        self._sources.watch(record)
        seen = coverage(record, sketch := outline(record), self.tuning)
        self._counts.record(record, service_name, seen)
        if record.signal == "log":
            self._sessions.note(record, service_name, seen, now)
            self._count_unanswered(now)
        self._take_in(trace, trace.add(record, service_name, seen), sketch, now)
        if not record.trace_id:
            if trace.evidence and not self._live:
                self._gone.add(fingerprint)
            return self._settle(trace, now)
        findings = self._advance(trace, record, seen, now)
        if trace.held_size > self._traces.most_text:
            self._drop_text(trace, down_to=self._traces.most_text // 2)
        for evicted in self._traces.put(trace, self._drop_text):
            findings += self._evict(evicted, now)
        return findings

    def tick(self, now: float) -> list[Finding]:
        """Report what was only waiting for time to pass. Call it a few times a second."""
        findings = []
        for trace_id, span_id in [call for call, due in self._ended_calls.items() if due <= now]:
            del self._ended_calls[trace_id, span_id]
            if trace := self._traces.get(trace_id):
                trace.release(span_id)
                findings += self._judge(trace)
        for trace_id in [trace_id for trace_id, due in self._behind.items() if due <= now]:
            del self._behind[trace_id]
            if trace := self._traces.get(trace_id):
                self._catch_up(trace)
                findings += self._judge(trace)
        return findings + self._settle_quiet(now, now)

    def settle_all(self, now: float) -> list[Finding]:
        return self._settle_quiet(float("inf"), now)

    def take_counts(self) -> Counter[Count]:
        """Those since the last call."""
        return self._counts.take()

    def _take_in(self, trace: Trace, held: Held, sketch: Outline, now: float) -> None:
        record, service_name, evidence = held.record, held.service_name, trace.evidence
        before = evidence.followed, evidence.size
        if self._drill_token and not trace.drill:
            trace.drill = _is_drill(record, self._drill_token)
        joined = trace.join(conversations_of(record))
        if any(map(self._forgotten.__contains__, joined)):
            self._counts.gap(service_name, "evicted")
        self._recall(trace)
        if given := subjects_of(record, self.tuning):
            declared = [Naming(each, "id") for each in map(self.matcher.forget_set.subject_id, given) if each]
            evidence.learn(declared)
            trace.subject_services.update([service_name] if declared else ())
        self._read(trace, held, sketch)
        if evidence and (joined or evidence.size != before[1]):
            self._remember(trace, record.start)
        if evidence.followed is not before[0]:
            self._catch_up(trace, _READ_AT_ONCE)
            if trace.is_behind and self._live:
                self._behind.setdefault(trace.id, now + _READ_THE_REST_AFTER)

    def _read(self, trace: Trace, held: Held, sketch: Outline) -> None:
        evidence = trace.evidence
        if (told := self._sighter.read(held, sketch, evidence, self.tuning)) is None:
            return
        known, held.read_for = held.read_for, told.read_for
        trace.subject_services.update([held.service_name] if told.named else ())
        evidence.learn(sorted(told.facts, key=lambda fact: isinstance(fact, Naming)))
        trace.sight(held, [each for each in told.sightings if each.shown.subject not in known])
        self._counts.sighted(held.service_name, held.coverage, told.sightings)
        self._announce(trace, told.named)

    def _announce(self, trace: Trace, named: Iterable[str] = ()) -> None:
        if self._on_subjects and not trace.drill and (new := frozenset([*named, *trace.evidence.named]) - trace.about):
            trace.about |= new
            # An id that we made up differs from one process to the next.
            self._on_subjects(trace.id if trace.id and not is_made_up(trace.id) else str(trace.end), new)

    def _catch_up(self, trace: Trace, most: int | None = None) -> None:
        """A name can come after its value, so the held records are read for whoever has turned up since."""
        while trace.is_behind:
            subjects = trace.evidence.followed
            for held in [*islice(reversed(trace.held), most)]:
                if not (unread := subjects - held.read_for):
                    continue
                if any(shown.subject in unread for shown in self.matcher.find(held.record.content, unread).values):
                    self._read(trace, held, outline(held.record))
                else:
                    held.read_for = subjects if held.read_for <= subjects else held.read_for | subjects
            if trace.has_lost_text:
                trace.has_lost_text = False
                self._counts.gap(trace.service_name, "evicted")
            if most and len(trace.held) > most:
                return
            trace.caught_up_with = subjects
            trace.evidence.reopen()

    def _drop_text(self, trace: Trace, down_to: int = 0) -> None:
        if trace.held:
            self._recall(trace)
            self._catch_up(trace)
            compare_questions(trace, self.matcher)
            trace.drop_text(down_to)
            for key in (trace.id, *trace.conversations):
                self._unread.add(key, trace.end)

    def _remember(self, trace: Trace, time: int) -> None:
        for conversation in trace.conversations:
            new = self._conversations.note(conversation, trace.evidence.facts(), time)
            if _has_topic(new) and self._unread.is_after(conversation, trace.end):  # A later turn has come and gone.
                self._counts.gap(trace.service_name, "evicted")

    def _recall(self, trace: Trace) -> None:
        for conversation in trace.conversations:
            if conversation in self._conversations:
                trace.evidence.learn(self._conversations.recall(conversation, trace.end))

    def _advance(self, trace: Trace, record: Record, seen: Coverage, now: float) -> list[Finding]:
        is_span = record.signal == "span"
        # A straggler belongs to the request that has ended. Any other span starts a new one in the same trace.
        if not self._live or (is_span and record.parent_id not in trace.parents):
            trace.settled = False
        if self._live and (record.local_root or (trace.settled and (is_span or not seen.is_model))):
            return self._settle(trace, now)
        is_over = trace.has_root and not self._live
        self._deadlines.set(trace.id, now, min(self._settle_after, _AFTER_ROOT) if is_over else self._settle_after)
        if not self._live:
            return self._judge_if_overdue(trace, now)
        if is_span or (seen.is_output and record.span_id in trace.parents):
            trace.release(record.span_id)
        elif seen.is_output:
            self._ended_calls[trace.id, record.span_id] = now + _WAIT_FOR_SPAN
        return self._judge(trace)

    def _judge_if_overdue(self, trace: Trace, now: float) -> list[Finding]:
        """A long run of an agent never goes quiet, and its leak must not wait for its end."""
        if trace.unjudged_since is None:
            trace.unjudged_since = now
        if now - trace.unjudged_since < self._settle_after:
            return []
        trace.unjudged_since = now
        self._catch_up(trace)
        for span_id in trace.calls.held.keys() & trace.parents.keys():
            trace.release(span_id)
        return self._judge(trace)

    def _count_unanswered(self, until: float) -> None:
        for service_name in self._sessions.take_unanswered(until):
            self._counts.gap(service_name, "no_content")

    def _settle_quiet(self, until: float, now: float) -> list[Finding]:
        self._count_unanswered(until)
        # An earlier turn has the source of what a later one repeats, in whatever order they came.
        quiet = sorted(filter(None, map(self._traces.get, self._deadlines.passed(until))), key=lambda each: each.end)
        findings = [finding for trace in quiet for finding in self._settle(trace, now)]
        for trace_id in self._expiries.passed(until):
            if (trace := self._traces.get(trace_id)) and trace.settled:
                self._drop_text(trace)
                self._traces.resize(trace)
                findings += self._judge(trace)
        return findings

    def _evict(self, trace: Trace, now: float) -> list[Finding]:
        self._drop_text(trace)
        if trace.matters:
            self._gone.add(trace.id)
        is_open = self._deadlines.cancel(trace.id)
        if is_open and trace.matters and not (trace.has_root or is_made_up(trace.id)):
            self._counts.gap(trace.service_name, "evicted")
        findings = self._settle(trace, now) if is_open else self._judge(trace)
        self._expiries.cancel(trace.id)
        return findings

    def _settle(self, trace: Trace, now: float) -> list[Finding]:
        self._deadlines.cancel(trace.id)
        trace.unjudged_since = None
        self._expiries.set(
            trace.id, now, _AFTER_ROOT if trace.has_ended or (trace.has_root and self._live) else _LONGEST_HOLD
        )
        self._recall(trace)
        self._catch_up(trace)
        trace.settle()
        compare_questions(trace, self.matcher)
        findings = self._judge(trace)
        self._counts.trace(trace)
        self._announce(trace)
        return findings

    def _judge(self, trace: Trace) -> list[Finding]:
        if not trace.evidence.changed:
            return []
        findings = []
        for sighting, origin in self._sources.take_verdicts(trace, self._disclosure):
            finding = self._disclosure.finding(sighting, origin, trace, self.tuning)
            if trace.evidence.close(sighting, finding):
                findings.append(with_real_ids(finding))
        trace.leaks.update(
            (each.service_name, each.channel) for each in findings if each.counts and each.source != "user"
        )
        self._announce(trace, (each.subject for each in findings))
        return findings


def drill_tracestate(token: str, trace_id: str) -> str:
    """The `tracestate` entry that marks this trace as a drill.

    It is stored with every span and sent to every service that the agent calls. So it carries a signature of the
    trace's id and not the token: whoever reads one drill's mark cannot silence another trace with it.
    """
    return f"kbench={hmac.new(token.encode(), trace_id.lower().encode(), 'sha256').hexdigest()[:32]}"


def _is_drill(record: Record, token: str) -> bool:
    if "kbench=" not in record.trace_state:
        return False
    mark = drill_tracestate(token, record.trace_id).encode()
    return any(
        hmac.compare_digest(entry.strip(), mark) for entry in record.trace_state.encode(errors="replace").split(b",")
    )


def _has_topic(facts: Iterable[Fact]) -> bool:
    return any(isinstance(fact, Naming) for fact in facts)


def _fingerprint(record: Record) -> int:
    try:
        said = repr((record.body, record.attributes, record.resource)) if record.signal == "log" else ""
    except RecursionError:
        said = str(id(record))
    return hash((record.span_id, record.end, record.name, said))
