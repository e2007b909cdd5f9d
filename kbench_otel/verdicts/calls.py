"""A trace's model calls: which of them showed their content, and what their log records mean.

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
                whole_input=sighting.whole_input or saw_input,
                model=sighting.model or (span.model if span else None),
            )


class Calls:
    __slots__ = ("_silent", "_spans", "_visible", "held", "size")

    def __init__(self) -> None:
        self.held: dict[str, list[Message]] = {}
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

    def add(self, record: Record, service_name: str, coverage: Coverage) -> Message | None:
        if coverage.visible:
            self._visible.add(record.span_id)
        if record.signal == "log":
            self.held.setdefault(record.span_id, []).append(message := Message(record.end, coverage))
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
        inputs: list[Message] = []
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


def _as_one_record(inputs: list[Message], outputs: list[Message], span: _Span | None) -> Iterator[Sighting]:
    messages = inputs + outputs
    turn = max((index for index, message in enumerate(inputs) if message.coverage.starts_turn), default=0)
    saw_input = bool(inputs) and inputs[turn].coverage.starts_turn and not any(each.coverage.cut for each in inputs)
    for index, message in enumerate(messages):
        message.frame = _Frame(index, index < turn, messages[0].time, messages[-1].time, saw_input, span)
        waiting, message.waiting = message.waiting, []
        yield from message.framed(waiting)
