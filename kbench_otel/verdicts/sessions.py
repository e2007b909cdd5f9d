"""The log events of a coding agent, which often have no trace and share only their session's id.

Judged one by one, each copy of a secret would be a leak, and a name would do nothing for the value before it. So the
events from one prompt to the next are given an id, and are then a trace like any other. That id stays in the engine.
"""

from collections import OrderedDict
from dataclasses import dataclass, field, replace
from itertools import takewhile

from kbench_otel.channels import Coverage, conversations_of, program_event, step_of
from kbench_otel.finding import Finding
from kbench_otel.record import Record

_MADE_UP = "~"
_ERRORS = ("error", "error.message", "error.type")
_MOST_SESSIONS, _MOST_STRETCHES = 1024, 8
_LONGEST_SILENCE = 600.0
"""Seconds for which a session's first answer is awaited. A program may stand still until its user allows a tool."""


@dataclass(slots=True)
class _Stretch:
    """Where a session's events belong from this time on."""

    start: int
    trace_id: str
    span_id: str = ""
    awaits_reply: bool = False


@dataclass(slots=True)
class _Session:
    stretches: list[_Stretch] = field(default_factory=list)
    has_prompts: bool = False
    requests: int = 0
    """Without those that failed."""
    has_answers: bool = False
    """Whether it showed one, or its gap is counted already."""

    def begin(self, stretch: _Stretch) -> None:
        others = (each for each in self.stretches if (each.start, each.span_id) != (stretch.start, stretch.span_id))
        self.stretches = sorted([*others, stretch], key=lambda each: each.start)[-_MOST_STRETCHES:]

    def at(self, time: int, *, is_reply: bool) -> _Stretch | None:
        """Calls can overlap, so a reply goes to the latest that has had none."""
        earlier = [each for each in reversed(self.stretches) if each.start <= time]
        for each in takewhile(lambda each: is_reply and each.span_id, earlier):
            if each.awaits_reply:
                each.awaits_reply = False
                return each
        return next(iter(earlier), None)


class Sessions:
    def __init__(self) -> None:
        self._sessions: OrderedDict[int, _Session] = OrderedDict()
        self._unanswered: OrderedDict[int, tuple[float, str]] = OrderedDict()
        """Those whose model has been asked, the longest silent first, with when that is a gap and for which service."""

    def placed(self, log: Record) -> Record:
        """The record in its turn, or in the traced model call that it follows. Any other stays as it is."""
        if (key := self._key(log)) is None:
            return log
        session, step, prompt = self._session(key), step_of(log), log.attributes.get("prompt.id")
        role, begins = (step.role, step.begins) if step else (None, None)
        if begins == "turn" or (begins == "call" and log.trace_id):
            trace_id = log.trace_id or _made_up(key, prompt or log.end)
            session.begin(_Stretch(log.end, trace_id, log.span_id, awaits_reply=role == "model"))
        if log.trace_id:
            return log
        stretch = None if prompt else session.at(log.end, is_reply=role == "model" and not begins)
        stretch = stretch or _Stretch(0, _made_up(key, prompt))
        # Each call of a tool is a step of its own, or its result would be taken for a repeat of another's arguments.
        span_id = _made_up(log.end, log.attributes.get("call_id")) if role == "tool" else stretch.span_id
        return replace(log, trace_id=stretch.trace_id, span_id=log.span_id or span_id)

    def note(self, log: Record, service_name: str, seen: Coverage, now: float) -> None:
        """Answers are often switched off apart from prompts, and then no event stands in their place."""
        if (key := self._key(log)) is None:
            return
        session, step = self._session(key), step_of(log)
        if step:
            session.has_prompts |= step.begins == "turn"
            has_failed = step.role == "wrapper" and any(map(log.attributes.get, _ERRORS))
            session.requests += (step.begins == "call") - has_failed
        session.has_answers |= seen.is_output
        self._unanswered.pop(key, None)
        if session.has_prompts and session.requests > 0 and not session.has_answers:
            self._unanswered[key] = now + _LONGEST_SILENCE, service_name

    def take_unanswered(self, until: float) -> list[str]:
        """The service of each session that was seen to ask a model, and never to get an answer. Each is given once."""
        services = []
        while self._unanswered:
            key, (due, service_name) = next(iter(self._unanswered.items()))
            if due > until and len(self._unanswered) <= _MOST_SESSIONS:
                break
            del self._unanswered[key]
            self._session(key).has_answers = True
            services.append(service_name)
        return services

    def _key(self, log: Record) -> int | None:
        """A program may send events under other names too, such as GenAI's."""
        is_programs = bool(program_event(log))
        if not (is_programs or self._sessions):
            return None
        name = next(iter(conversations_of(log)), None) or log.attributes.get("prompt.id")
        return key if isinstance(name, str) and ((key := hash(name)) in self._sessions or is_programs) else None

    def _session(self, key: int) -> _Session:
        self._sessions[key] = session = self._sessions.pop(key, None) or _Session()
        if len(self._sessions) > _MOST_SESSIONS:
            self._sessions.popitem(last=False)
        return session


def is_made_up(an_id: str) -> bool:
    return an_id.startswith(_MADE_UP)


def is_untraced_call(log: Record) -> bool:
    """Whether it tells of a model call for which no span is to be expected."""
    return is_made_up(log.trace_id) and (step := step_of(log)) is not None and step.begins == "call"


def with_real_ids(finding: Finding) -> Finding:
    if not (is_made_up(finding.trace_id) or is_made_up(finding.span_id)):
        return finding
    trace_id, span_id = ("" if is_made_up(each) else each for each in (finding.trace_id, finding.span_id))
    return replace(finding, trace_id=trace_id, span_id=span_id)


def _made_up(*parts: object) -> str:
    return f"{_MADE_UP}{hash(tuple(map(str, parts))):x}"
