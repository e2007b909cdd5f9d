"""What the log records of a trace's model calls mean.

Some instrumentations send each message as a log record. Alone, one does not say whether it is history or part of this
turn, so they are held until their call has ended.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kbench_otel.channels import Coverage, model_of
from kbench_otel.finding import Channel
from kbench_otel.record import Record
from kbench_otel.verdicts.rules import Sighting

_BYTES_PER_MESSAGE = 500
_PLACES_IN_A_MESSAGE = 1 << 20


class _Span(NamedTuple):
    model: str | None
    tag: Channel | None
    has_unseen_input: bool


class _Frame(NamedTuple):
    """Where a message stands in its call."""

    place: int
    is_history: bool
    start: int
    end: int
    saw_input: bool
    span: _Span | None


class Message:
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
                whole_input=(sighting.whole_input or saw_input) and not (span and span.has_unseen_input),
                model=sighting.model or (span.model if span else None),
            )


class Calls:
    __slots__ = ("_spans", "held", "size")

    def __init__(self) -> None:
        self.held: dict[str, list[Message]] = {}
        self.size = 0
        """An estimate of the bytes that are held."""
        self._spans: dict[str, _Span] = {}

    @property
    def pending(self) -> bool:
        """Whether a record that has yet to come could still change a finding or a gap."""
        return any(span not in self._spans or any(m.waiting for m in held) for span, held in self.held.items())

    def add(self, record: Record, coverage: Coverage) -> Message | None:
        if record.signal == "log":
            self.held.setdefault(record.span_id, []).append(message := Message(record.end, coverage))
            self.size += _BYTES_PER_MESSAGE
            return message
        self._spans[record.span_id] = _Span(model_of(record), coverage.tag, coverage.has_unseen_input)
        return None

    def release(self, span_id: str) -> Iterator[Sighting]:
        """The sightings of a span's log records, as if each call in it had been one record."""
        messages = sorted(self.held.pop(span_id), key=lambda message: message.time)
        self.size -= _BYTES_PER_MESSAGE * len(messages)
        inputs: list[Message] = []
        for is_output, group in groupby(messages, key=lambda message: message.coverage.is_output):
            run = list(group)
            if is_output:
                yield from _as_one_record(inputs, run, self._spans.get(span_id))
            inputs = [] if is_output else run
        yield from _as_one_record(inputs, [], self._spans.get(span_id))


def _as_one_record(inputs: list[Message], outputs: list[Message], span: _Span | None) -> Iterator[Sighting]:
    messages = inputs + outputs
    turn = max((index for index, message in enumerate(inputs) if message.coverage.starts_turn), default=0)
    is_partial = any(each.coverage.cut or each.coverage.has_unseen_input for each in inputs)
    saw_input = bool(inputs) and inputs[turn].coverage.starts_turn and not is_partial
    for index, message in enumerate(messages):
        message.frame = _Frame(index, index < turn, messages[0].time, messages[-1].time, saw_input, span)
        waiting, message.waiting = message.waiting, []
        yield from message.framed(waiting)
