"""The gaps that only a whole trace shows. What one record lacks, another may have.

A call's messages can be in log records, two instrumentations can each make a span for one call, and a marker at the
end of a tool's result hides nothing if the model was given the same.
"""

from dataclasses import dataclass
from typing import NamedTuple

from kbench_otel.channels import Coverage, Cuts, Gap
from kbench_otel.record import Record


class _Outcome(NamedTuple):
    parent_id: str
    start: int
    end: int
    visible: bool
    is_output: bool
    shows_some: bool
    masked: bool
    without_reply: Gap | None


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
        if self.span is None:  # It may never come, so only a mask says anything.
            return ("masked" if self.shown else "no_content") if self.masked else None
        seen = self.span
        if seen.visible and not (self.masked and not seen.is_output):
            return None
        if not (self.shown or seen.shows_some):
            return "no_content"
        if self.masked or (seen.masked and not (self.shown and self.answered)):
            return "masked"
        return None if self.shown and self.answered else seen.without_reply


class Blindness:
    __slots__ = ("_agent", "_calls", "_markers", "_masked_agent", "_showed_input", "_showed_work")

    def __init__(self) -> None:
        self._calls: dict[str, _ModelCall] = {}
        self._showed_work = False
        """Whether there was a model call, or content in any channel."""
        self._showed_input = False
        self._agent: str | None = None
        self._masked_agent: str | None = None
        self._markers: _Markers | None = None

    @property
    def pending(self) -> bool:
        """Whether a record that has yet to come could still close a gap."""
        return bool(self._blind_calls())

    def add(self, record: Record, service_name: str, seen: Coverage) -> None:
        self._showed_work |= seen.is_model or bool(seen.channels)
        if seen.cuts and not seen.cut:
            self._markers = self._markers or _Markers()
            self._markers.add(service_name, seen.cuts)
        if not seen.is_model:
            if seen.masked and not seen.is_step:
                self._masked_agent = service_name
            elif seen.is_agent:
                self._agent = service_name
            return
        self._showed_input |= "context" in seen.channels
        call = self._calls.get(record.span_id) or self._calls.setdefault(record.span_id, _ModelCall(service_name))
        if record.signal == "span":
            shown = seen.visible, seen.is_output, seen.shows_some, seen.masked, seen.without_reply
            call.service_name, call.span = service_name, _Outcome(record.parent_id, record.start, record.end, *shown)
        else:
            call.shown |= seen.shows_some or seen.visible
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
        return gaps + (self._markers.take() if self._markers else [])

    def _blind_calls(self) -> list[tuple[_ModelCall, Gap]]:
        """Two spans for one call are nested, or side by side. One with content will do."""
        gaps = {span_id: gap for span_id, call in self._calls.items() if (gap := call.gap)}
        if all(self._calls[span_id].counted for span_id in gaps):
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


class _Markers:
    """A marker that a step returned and a model was given is the step's own. One on a single side is telemetry's."""

    __slots__ = ("_doubtful", "_prompted", "_returned")

    def __init__(self) -> None:
        self._returned: set[int] = set()
        self._prompted: set[int] = set()
        self._doubtful: dict[int, str] = {}

    def add(self, service_name: str, cuts: Cuts) -> None:
        self._returned |= cuts.returned
        self._prompted |= cuts.prompted
        self._doubtful.update(dict.fromkeys(cuts.returned | cuts.unexplained, service_name))

    def take(self) -> list[tuple[str, Gap]]:
        doubtful, self._doubtful = self._doubtful, {}
        explained = self._returned & self._prompted
        return [(service_name, "cut") for marker, service_name in doubtful.items() if marker not in explained]
