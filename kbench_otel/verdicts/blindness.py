"""The gaps that only a whole trace shows. What one record lacks, another may have.

A call's messages can be in log records, two instrumentations can each make a span for one call, and one record can
close the doubts of another.
"""

from dataclasses import dataclass
from typing import NamedTuple

from kbench_otel.channels import Coverage, Gap
from kbench_otel.record import Record

_BYTES_PER_DOUBT = 200


class _Outcome(NamedTuple):
    parent_id: str
    start: int
    end: int
    shows_some: bool
    is_output: bool
    lacks: Gap | None


@dataclass(slots=True)
class _ModelCall:
    """A model call's span, and what its log records showed."""

    service_name: str
    span: _Outcome | None = None
    shown: bool = False
    answered: bool = False
    masked: bool = False
    counted: bool = False

    @property
    def gap(self) -> Gap | None:
        span = self.span
        if span is None and not self.masked:
            return None  # It may never come, so only a mask says anything.
        if not (self.shown or (span and span.shows_some)):
            return "no_content"
        if span is None or (self.masked and (span.lacks or not (span.shows_some and span.is_output))):
            return "masked"
        return None if self.shown and self.answered else span.lacks


class Blindness:
    __slots__ = ("_agent", "_calls", "_doubts", "_masked_agent", "_showed_input", "_showed_prompt", "_showed_work")

    def __init__(self) -> None:
        self._calls: dict[str, _ModelCall] = {}
        self._doubts: dict[int, tuple[str, Gap] | None] = {}
        """None for those that are closed or counted."""
        self._showed_work = False
        """Whether there was a model call, or content in any channel."""
        self._showed_input = False
        """Whether a model call showed its messages. They hold a copy of the agent's input and of its tools' results."""
        self._showed_prompt = False
        """Whether any record showed what the user typed. Some show that once, and from then on only replies."""
        self._agent: str | None = None
        self._masked_agent: str | None = None

    @property
    def size(self) -> int:
        return _BYTES_PER_DOUBT * len(self._doubts)

    @property
    def pending(self) -> bool:
        """Whether a record that has yet to come could still close a gap."""
        return bool(self._open_doubts() or self._blind_calls())

    def add(self, record: Record, service_name: str, seen: Coverage) -> None:
        for name, gap in seen.doubts.items():
            self._doubts[name] = self._doubts.get(name, (service_name, gap)) if gap else None
        self._showed_prompt |= (has_prompt := "user_input" in seen.channels)
        if seen.role != "model":
            self._showed_work |= bool(seen.channels)
            if seen.masked and seen.role in ("agent", None):
                self._masked_agent = service_name
            elif seen.role == "agent":
                self._agent = service_name
            return
        self._showed_work = True
        self._showed_input |= has_prompt
        call = self._calls.get(record.span_id) or self._calls.setdefault(record.span_id, _ModelCall(service_name))
        if record.signal == "span":
            call.service_name = service_name
            call.span = _Outcome(
                record.parent_id, record.start, record.end, seen.shows_some, seen.is_output, seen.lacks
            )
        else:
            call.shown |= seen.shows_some
            call.answered |= seen.is_output
            call.masked |= seen.masked

    def take(self) -> list[tuple[str, Gap]]:
        """Each gap, once, with its service."""
        gaps = []
        for call, gap in self._blind_calls():
            call.counted = True
            gaps.append((call.service_name, gap))
        # An agent's own content is a copy of its calls'. One that shows neither has made a call that we did not see.
        if (agent := self._masked_agent or self._agent) and not self._showed_work:
            gaps.append((agent, "no_content"))
            self._showed_work = True
        elif self._masked_agent and not (self._showed_input or any(call.counted for call in self._calls.values())):
            gaps.append((self._masked_agent, "masked"))
        self._masked_agent = None
        gaps += self._open_doubts()
        self._doubts = dict.fromkeys(self._doubts)
        return gaps

    def _open_doubts(self) -> list[tuple[str, Gap]]:
        is_closed = {"no_output": self._showed_input, "no_content": self._showed_prompt}
        return [doubt for doubt in self._doubts.values() if doubt and not is_closed.get(doubt[1])]

    def _blind_calls(self) -> list[tuple[_ModelCall, Gap]]:
        """Two spans for one call are nested, or side by side. One with content will do."""
        gaps = {span_id: gap for span_id, call in self._calls.items() if (gap := call.gap)}
        if not gaps or all(self._calls[span_id].counted for span_id in gaps):
            return []
        spans = {span_id: call.span for span_id, call in self._calls.items() if call.span}
        visible = {span_id for span_id, call in self._calls.items() if call.span or call.shown} - gaps.keys()
        covered = {spans[span_id].parent_id for span_id in visible & spans.keys()}
        shown_until: dict[str, int] = {}
        for span_id, span in sorted(spans.items(), key=lambda each: (each[1].start, each[0] in visible)):
            until = shown_until.get(span.parent_id, 0)
            if span_id in visible:
                shown_until[span.parent_id] = max(until, span.end)
            elif span.parent_id in visible or until > span.end:
                covered.add(span_id)
        calls = ((self._calls[span_id], gap) for span_id, gap in gaps.items() if span_id not in covered)
        return [(call, gap) for call, gap in calls if not call.counted]
