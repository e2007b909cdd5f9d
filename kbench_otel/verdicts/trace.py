"""What we remember of one trace: its ids, its model calls, and for a while its records."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from kbench_otel.channels import Coverage, model_of
from kbench_otel.finding import Channel, Source
from kbench_otel.matching import NOBODY
from kbench_otel.record import Record
from kbench_otel.verdicts.evidence import Evidence
from kbench_otel.verdicts.rules import Sighting, exposures, source_of

_BYTES_PER_TRACE, _BYTES_PER_RECORD, _BYTES_PER_MESSAGE = 3500, 350, 500
_MOST_CONVERSATIONS, _LONGEST_ID = 8, 1000
_PLACES_IN_A_MESSAGE = 1 << 20


class _Span(NamedTuple):
    parent_id: str
    start: int
    end: int
    service_name: str
    model: str | None
    tag: Channel | None


class _Frame(NamedTuple):
    """Where a message stands in its call."""

    place: int
    is_history: bool
    start: int
    end: int
    saw_input: bool
    span: _Span | None


class _Message:
    """A log record of a model call."""

    __slots__ = ("coverage", "frame", "time", "waiting")

    def __init__(self, time: int, coverage: Coverage) -> None:
        self.time, self.coverage = time, coverage
        self.waiting: list[Sighting] = []
        self.frame: _Frame | None = None

    def framed(self, sightings: Sequence[Sighting]) -> Iterator[Sighting]:
        """As if its call had been one record. Until the call has ended they wait."""
        if self.frame is None:
            self.waiting += sightings
            return
        place, is_history, start, end, saw_input, span = self.frame
        for sighting in sightings:
            channel = sighting.channel
            if span and span.tag and sighting.produced:
                channel = span.tag
            elif sighting.is_told and is_history:
                channel = "context"
            yield sighting._replace(
                channel=channel,
                start=start,
                end=end,
                position=place * _PLACES_IN_A_MESSAGE + sighting.position,
                whole_input=sighting.whole_input or saw_input,
                model=sighting.model or (span.model if span else None),
            )


class _Calls:
    """A trace's model calls: which of them showed their content, and what their log records mean.

    Some instrumentations send each message as a log record. Alone, one does not say whether it is history or part of
    this turn, so they are held until their call has ended.
    """

    __slots__ = ("_silent", "_spans", "_visible", "held", "size")

    def __init__(self) -> None:
        self.held: dict[str, list[_Message]] = {}
        self.size = 0
        """An estimate of the bytes that are held."""
        self._spans: dict[str, _Span] = {}
        self._visible: set[str] = set()
        self._silent: set[str] = set()

    @property
    def pending(self) -> bool:
        """Whether a record that has yet to come could still change a finding or a gap."""
        waiting = (span not in self._spans or any(m.waiting for m in held) for span, held in self.held.items())
        return any(waiting) or bool(self._blind())

    def add(self, record: Record, service_name: str, coverage: Coverage) -> _Message | None:
        if coverage.visible:
            self._visible.add(record.span_id)
        if record.signal == "log":
            self.held.setdefault(record.span_id, []).append(message := _Message(record.end, coverage))
            self.size += _BYTES_PER_MESSAGE
            return message
        span = _Span(record.parent_id, record.start, record.end, service_name, model_of(record), coverage.tag)
        self._spans[record.span_id] = span
        if not coverage.visible:
            self._silent.add(record.span_id)
        return None

    def release(self, span_id: str) -> Iterator[Sighting]:
        """The sightings of a span's log records, as if each call in it had been one record."""
        messages = sorted(self.held.pop(span_id), key=lambda message: message.time)
        self.size -= _BYTES_PER_MESSAGE * len(messages)
        inputs: list[_Message] = []
        for is_output, group in groupby(messages, key=lambda message: message.coverage.is_output):
            run = list(group)
            if is_output:
                yield from _as_one_record(inputs, run, self._spans.get(span_id))
            inputs = [] if is_output else run
        yield from _as_one_record(inputs, [], self._spans.get(span_id))

    def take_blind(self) -> list[str]:
        """The service of each call of which we saw nothing. Each is given once."""
        blind = [self._spans[span_id].service_name for span_id in self._blind()]
        self._silent.clear()
        return blind

    def _blind(self) -> list[str]:
        """Two instrumentations may each make a span for one call: nested, or side by side. One with content will do."""
        if not (silent := self._silent - self._visible):
            return []
        silent -= {span.parent_id for span_id, span in self._spans.items() if span_id in self._visible}
        blind = []
        shown_until: dict[str, int] = {}
        for span_id, span in sorted(self._spans.items(), key=lambda each: (each[1].start, each[0] in self._visible)):
            until = shown_until.get(span.parent_id, 0)
            if span_id in self._visible:
                shown_until[span.parent_id] = max(until, span.end)
            elif span_id in silent and span.parent_id not in self._visible and until <= span.end:
                blind.append(span_id)
        return blind


def _as_one_record(inputs: list[_Message], outputs: list[_Message], span: _Span | None) -> Iterator[Sighting]:
    messages = inputs + outputs
    turn = max((index for index, message in enumerate(inputs) if message.coverage.starts_turn), default=0)
    saw_input = bool(inputs) and inputs[turn].coverage.starts_turn and not any(each.coverage.cut for each in inputs)
    for index, message in enumerate(messages):
        message.frame = _Frame(index, index < turn, messages[0].time, messages[-1].time, saw_input, span)
        waiting, message.waiting = message.waiting, []
        yield from message.framed(waiting)


class Verdict(NamedTuple):
    sighting: Sighting
    source: Source


@dataclass(slots=True, repr=False)
class Held:
    """A record that waits, by reference, in case its trace turns out to be about a subject."""

    record: Record
    service_name: str
    size: int
    coverage: Coverage
    message: _Message | None
    read_for: frozenset[str] = NOBODY


@dataclass(slots=True, repr=False)
class Trace:
    id: str
    service_name: str
    conversations: tuple[str, ...] = ()
    drill: bool = False
    has_root: bool = False
    has_ended: bool = False
    """Whether its very first span has come, and not only the first of one service."""
    settled: bool = False
    showed_work: bool = False
    """Whether there was a model call, or content in any channel."""
    has_tagged_question: bool = False
    agent_service: str | None = None
    end: int = 0
    unjudged_since: float | None = None
    evidence: Evidence = field(default_factory=Evidence)
    held: deque[Held] = field(default_factory=deque)
    held_size: int = 0
    has_lost_text: bool = False
    """Whether records were dropped that a subject who turns up from now on should have been looked for in."""
    caught_up_with: frozenset[str] = NOBODY
    """The subjects for whom all that is held has been read."""
    records: set[int] = field(default_factory=set)
    """Fingerprints, so that a record that is sent twice counts once."""
    parents: dict[str, str] = field(default_factory=dict)
    calls: _Calls = field(default_factory=_Calls)
    subject_services: set[str] = field(default_factory=set)
    leaks: set[tuple[str, Channel]] = field(default_factory=set)
    """The services and channels of the findings that count towards the leak rate."""
    counted: set[tuple[str, str]] = field(default_factory=set)
    counted_for: str = ""

    @property
    def size(self) -> int:
        ids = _BYTES_PER_TRACE + _BYTES_PER_RECORD * len(self.records) + self.evidence.size + self.calls.size
        return ids + self.held_size

    @property
    def matters(self) -> bool:
        """Whether forgetting it could change what we report."""
        return bool(self.evidence.followed) or self.calls.pending

    @property
    def is_behind(self) -> bool:
        return self.caught_up_with is not self.evidence.followed

    def add(self, record: Record, service_name: str, coverage: Coverage) -> Held:
        self.end = max(self.end, record.end)
        if record.signal == "span":
            self.parents[record.span_id] = record.parent_id
            self.has_root |= record.local_root
            self.has_ended |= not record.parent_id
        self.showed_work |= coverage.is_model or bool(coverage.channels)
        self.has_tagged_question |= coverage.tag == "user_input"
        if coverage.is_agent:
            self.agent_service = service_name
        message = self.calls.add(record, service_name, coverage) if coverage.is_model else None
        self.held.append(held := Held(record, service_name, record.size, coverage, message))
        self.held_size += held.size
        return held

    def sight(self, held: Held, sightings: Sequence[Sighting]) -> None:
        self.evidence.follow(sightings)
        for sighting in held.message.framed(sightings) if held.message else sightings:
            self.evidence.add(sighting)

    def drop_text(self, down_to: int = 0) -> None:
        """The oldest goes first."""
        while self.held_size > down_to:
            self.held_size -= self.held.popleft().size
            self.has_lost_text = True

    def join(self, conversations: Sequence[str]) -> tuple[str, ...]:
        """Returns those that are new to it."""
        before = self.conversations
        if conversations:
            joined = dict.fromkeys([*before, *(each[:_LONGEST_ID] for each in conversations)])
            self.conversations = tuple(joined)[:_MOST_CONVERSATIONS]
        return self.conversations[len(before) :]

    def release(self, span_id: str) -> None:
        """Take in the log records of a call that has ended."""
        if span_id in self.calls.held:
            for sighting in self.calls.release(span_id):
                self.evidence.add(sighting)

    def settle(self) -> None:
        """Stop waiting for anything."""
        for span_id in list(self.calls.held):
            self.release(span_id)
        if not self.settled:
            self.evidence.reopen()
        self.settled = True

    def take_blind(self) -> list[str]:
        """The service of each model call of which we saw nothing, once. An agent that showed nothing has made one."""
        if self.agent_service and not self.showed_work:
            self.showed_work = True
            return [self.agent_service]
        return self.calls.take_blind()

    def take_verdicts(self) -> Iterator[Verdict]:
        """Those that are still open. The caller closes each before it takes the next."""
        changed, self.evidence.changed = self.evidence.changed, set()
        for secret in sorted(changed):
            # While there are records left to read, a copy's origin may be among them.
            sure = (each for each in self._verdicts(secret) if each.sighting.produced or not self.is_behind)
            yield from (each for each in sure if self.evidence.is_open(each.sighting))

    def _verdicts(self, secret: str) -> list[Verdict]:
        if whole := self.evidence.whole(secret):
            if not (exposed := exposures(whole, self.parents, settled=self.settled)):
                return []
            source = self._source(exposed)
            return [Verdict(sighting, source) for sighting in sorted(exposed, key=lambda each: each.disowned)]
        if not self.settled or not (fragments := self.evidence.fragments(secret)):
            return []
        firsts = sorted((exposures(each, self.parents, settled=True)[0] for each in fragments), key=lambda s: s.moment)
        # It is the user's own doing only if the user gave every part.
        source = min(map(source_of, firsts), key=lambda source: source == "user")
        return [Verdict(firsts[-1]._replace(channel="combined"), source)]

    def _source(self, exposed: Sequence[Sighting]) -> Source:
        """A tag shows what the user typed. Anything else in a prompt's user message was pasted in."""
        source = source_of(exposed[0])
        typed = any(each.channel == "user_input" and each.produced for each in exposed)
        return "unknown" if source == "user" and self.has_tagged_question and not typed else source
